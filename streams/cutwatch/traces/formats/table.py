"""What every file format is read into."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from cutwatch.errors import InputError
from cutwatch.model.signals import Change, Floats
from cutwatch.traces.mapping.described import Signal
from cutwatch.traces.sampling.clock import Clock

# A day at 1 ms is 86 million.
MOST_ROWS = 500_000_000
MOST_SIGNALS = 10_000
# The time of a format that gives it no name.
TIME = Signal("time", "time", unit="s")

Value = float | str | None


@dataclass(frozen=True)
class Columns:
    """Writable values of equal length, with NaN where one is missing."""

    values: Mapping[int, Floats]
    changes: Sequence[Change] = ()
    # In seconds, from a format that states its period or has to be put on a grid.
    clock: Clock | None = None
    # The shortest time between two values of a column that was filled in.
    intervals_s: Mapping[int, float] = field(default_factory=dict)


@dataclass(frozen=True)
class TableSurvey:
    """Each of the file's own signals with its first and last value, and how they are timed."""

    ends: Sequence[tuple[Signal, Value, Value]]
    rows: int
    period_s: float | None = None
    gaps: int = 0
    notes: tuple[str, ...] = ()
    # The role of each of `ends`, where it does not follow from their descriptions alone.
    roles: Sequence[str | None] | None = None


class Table(Protocol):
    """A file whose list of signals has been read. The values are read on demand."""

    format: str
    signals: Sequence[Signal]

    def read(
        self, columns: Sequence[int], context: Mapping[str, int] = {}, *, lenient: bool = False
    ) -> Columns:
        """These columns, and the changes in the `context` ones. Text is NaN if `lenient`."""

    def survey(self) -> TableSurvey:
        """Works whether or not the file could be monitored."""


def raw_value(text: str | None) -> Value:
    """A value as the file has it: a number if it is one."""
    try:
        number = float(text or "")
    except ValueError:
        return text or None
    return number if np.isfinite(number) else text


def refuse_rows(rows: float, stored: float = np.inf) -> None:
    """`rows` may be filled in from fewer `stored` ones, but a few bytes must not fill memory."""
    if not rows <= MOST_ROWS:
        raise InputError(f"the trace spans more than the limit of {MOST_ROWS:,} samples")
    if rows > 10_000_000 + 100 * stored:
        raise InputError(
            f"{stored:,.0f} records would be filled in to {rows:,.0f} samples, which is past "
            "the limit of 10 million and 100 a record; a time is probably wrong"
        )


def refuse_signals(count: int) -> None:
    if count > MOST_SIGNALS:
        raise InputError(f"the file has more than the limit of {MOST_SIGNALS:,} signals")
