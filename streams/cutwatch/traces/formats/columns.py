"""What the formats that hold plain columns share: CSV, TNCscope and Parquet."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import polars as pl

from cutwatch.errors import InputError
from cutwatch.model.signals import Change, Floats
from cutwatch.traces.formats.table import TIME, Table, TableSurvey
from cutwatch.traces.mapping.changes import reported
from cutwatch.traces.mapping.roles import unaided_roles
from cutwatch.traces.sampling.clock import read_clock
from cutwatch.traces.sampling.time_unit import in_seconds, seconds_per_unit


def changes_in(role: str, cells: pl.Series) -> Iterator[Change]:
    """Where a column of programs, blocks or tools changes. An empty cell changes nothing."""
    held = cells.cast(pl.String).forward_fill()
    rows = held.ne_missing(held.shift()).arg_true()
    return (reported(row, role, text) for row, text in zip(rows, held.gather(rows), strict=True))


def survey_columns(path: Path, table: Table, count_rows: Callable[[], int]) -> TableSurvey:
    named = [column for column, signal in enumerate(table.signals) if signal.name]
    values = table.read(named, lenient=True).values
    ends = [
        (signal, *_ends(values[column]))
        for column in named
        if (signal := table.signals[column]).quantity != TIME.quantity
    ]
    time = unaided_roles(table.signals, {}).get("time")
    if not time:
        return TableSurvey(ends, count_rows())
    try:
        clock = read_clock(values[time[0]], list(values.values()))
    except InputError as error:
        return TableSurvey(ends, count_rows(), notes=(f"There is no period: {error}.",))
    factor = seconds_per_unit(path, table.signals[time[0]], clock.period)
    return TableSurvey(ends, len(clock.sequence), in_seconds(clock.period, factor), clock.gaps)


def _ends(values: Floats) -> tuple[float | None, float | None]:
    known = values[np.isfinite(values)]
    return (float(known[0]), float(known[-1])) if len(known) else (None, None)
