"""What a file holds, before anything is mapped."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cutwatch.errors import InputError
from cutwatch.signals import Floats
from cutwatch.traces.clock import read_clock
from cutwatch.traces.files import about
from cutwatch.traces.roles import named_role
from cutwatch.traces.tables import open_table
from cutwatch.traces.timing import in_seconds, seconds_per_unit


@dataclass(frozen=True)
class SignalSummary:
    """A column's first and last number as the file has them; None if it holds no number."""

    name: str
    first: float | None
    last: float | None
    role: str | None


@dataclass(frozen=True)
class Summary:
    """`signals` has every named column. `period_s` is None if no time column gives one."""

    format: str
    rows: int
    period_s: float | None
    gaps: int
    signals: tuple[SignalSummary, ...]


def inspect_trace(path: Path) -> Summary:
    """Describe any readable table, whether or not it could be monitored."""
    with about(path):
        table = open_table(path)
        names = {column: name for column, name in enumerate(table.names) if name}
        values = table.read(list(names), lenient=True)
        signals = tuple(_summarise(name, values[column]) for column, name in names.items())
        time = next((column for column, name in names.items() if named_role(name) == "time"), None)
        if time is None:
            return Summary(table.format, table.count_rows(), None, 0, signals)
        try:
            clock = read_clock(values[time], list(values.values()))
        except InputError:
            return Summary(table.format, table.count_rows(), None, 0, signals)
        period_s = in_seconds(clock.period, seconds_per_unit(path, table, time, clock.period))
        return Summary(table.format, len(clock.sequence), period_s, clock.gaps, signals)


def _summarise(name: str, values: Floats) -> SignalSummary:
    known = values[np.isfinite(values)]
    first, last = (float(known[0]), float(known[-1])) if len(known) else (None, None)
    return SignalSummary(name, first, last, named_role(name))
