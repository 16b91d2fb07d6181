"""A table's columns, read together with the time of their rows."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from cutwatch.errors import InputError
from cutwatch.model.signals import LONGEST_PERIOD_S, Floats
from cutwatch.model.windows import windows
from cutwatch.traces import long_columns as long
from cutwatch.traces.formats.csv.table import CsvTable
from cutwatch.traces.formats.table import Columns, Table
from cutwatch.traces.mapping import units
from cutwatch.traces.sampling.timing import GivenTime, Timing, by_column, by_count, counts_samples

# A point is a decimal one if, as a thousands mark, it would give more than this.
_FASTEST_SPINDLE_RPM, _LONGEST_AXIS_MM = 100_000, 10_000
# Positions in this unit or a smaller one reach the thousands.
_MICROMETRE_MM = 1e-3
# Times that step from above the first of these to below the second have passed 1.000.
_NEARLY_THOUSAND, _JUST_OVER_ONE = 900, 1.1


def read_timed(
    path: Path,
    table: Table,
    columns: Mapping[str, int],
    work: Mapping[str, int],
    given: GivenTime,
    longest_s: float = LONGEST_PERIOD_S,
) -> tuple[Columns, Timing]:
    """`columns` has the role `time`, unless a period is given."""
    data = table.read(list(columns.values()), work)
    _refuse_marked_thousands(table, columns, data.values)
    used = {*columns.values(), *work.values()}
    return data, timing_of(path, table, data, columns.get("time"), used, given, longest_s)


def timing_of(
    path: Path,
    table: Table,
    data: Columns,
    time: int | None,
    used: set[int],
    given: GivenTime,
    longest_s: float = LONGEST_PERIOD_S,
) -> Timing:
    """`time` is the time's column, and `used` are those that have a role."""
    signals = [values for column, values in data.values.items() if column != time]
    if time is not None:
        values = data.values[time]
        return by_column(path, table.signals[time], values, signals, given, data.clock, longest_s)
    if not given.period_s:
        raise InputError("no column is time; give --map time=COLUMN, or --period as in 4ms")
    count = _counter(table, used)
    count = _row_numbers(table, signals) if count is None else count
    return by_count(count, signals, given.period_s)


def _counter(table: Table, used: set[int]) -> Floats | None:
    """A first column that is a row index or a sample counter, whose skips show what was lost."""
    if 0 in used:
        return None
    first = table.read([0], lenient=True).values[0]
    return first if counts_samples(first) else None


def _row_numbers(table: Table, signals: list[Floats]) -> Floats:
    """An empty line is no sample. A row that lacks only these signals is one."""
    if not isinstance(table, CsvTable) or not long.any_row(
        lambda *values: np.isnan(values).all(axis=0), *signals
    ):
        return long.row_numbers(len(signals[0]), float)
    filled = table.filled_rows()
    so_far = long.running(np.add, 0, windows(filled))[1:]
    return long.each(lambda own, number: np.where(own, number, np.nan), filled, so_far)


def _refuse_marked_thousands(
    table: Table, columns: Mapping[str, int], values: Mapping[int, Floats]
) -> None:
    """In a speed, and in a position or time in a small unit, 1.200 could as well be 1200."""
    if not isinstance(table, CsvTable):
        return
    for role, column in columns.items():
        factor = 1.0 if role == "time" else units.factor_of(role, table.signals[column])
        if units.measure_of(role) == "speed":
            table.refuse_marked_thousands(column, values, _FASTEST_SPINDLE_RPM / factor)
        elif units.measure_of(role) == "position" and factor <= _MICROMETRE_MM:
            table.refuse_marked_thousands(column, values, _LONGEST_AXIS_MM / factor)
        elif role == "time" and _falls_to_one(values[column]):
            table.refuse_marked_thousands(column, values, np.inf)


def _falls_to_one(time: Floats) -> bool:
    """As milliseconds do where 992 is followed by 1.000."""
    return long.any_row(
        lambda last, own: (last >= _NEARLY_THOUSAND) & (own >= 1) & (own < _JUST_OVER_ONE),
        *(time[:-1], time[1:]),
    )
