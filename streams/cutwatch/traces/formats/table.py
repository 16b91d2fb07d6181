"""What every file format is read into."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import numpy as np

from cutwatch.errors import InputError
from cutwatch.model.signals import Change, Floats
from cutwatch.traces.mapping.described import Signal
from cutwatch.traces.sampling.clock import Clock

# A day at 1 ms is 86 million.
MOST_ROWS = 500_000_000
MOST_SIGNALS = 10_000
# Filling in may make so many samples, and so many more for each record that the file has.
FILLED_ROWS, FILLED_A_RECORD = 10_000_000, 100
# Enough to hold any format's header, and some rows below it.
HEAD_BYTES = 2**18
# The time of a format that gives it no name.
TIME = Signal("time", "time", unit="s")

Value = float | str | None


@dataclass(frozen=True)
class TraceFile:
    """A file to be opened as a `Table`, and its first HEAD_BYTES."""

    path: Path
    head: bytes
    # Whether it stands for all the files of its recording, in a format that chains them.
    chain: bool

    @property
    def newline(self) -> str:
        return "\r" if b"\r" in self.head and b"\n" not in self.head else "\n"

    @property
    def first_lines(self) -> bytes:
        """The head, without the line that it cuts."""
        if len(self.head) < HEAD_BYTES:
            return self.head
        return self.head[: self.head.rfind(self.newline.encode()) + 1] or self.head


@dataclass(frozen=True)
class Columns:
    """Writable values of equal length, with NaN where one is missing."""

    values: Mapping[int, Floats]
    changes: Sequence[Change] = ()
    # In seconds, from a format that states its period or has to be put on a grid.
    clock: Clock | None = None
    # How often a column that was filled in was really read, where that is known.
    intervals_s: Mapping[int, float] = field(default_factory=dict)
    # The format has no way to say which spindle a channel works on, so their speeds must.
    spindles_by_speed: bool = False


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
    # The values of a table of plain columns, whose period depends on which of them is time.
    columns: Mapping[int, Floats] | None = None


class Table(Protocol):
    """A file whose list of signals has been read. The values are read on demand."""

    format: str
    signals: Sequence[Signal]

    def read(
        self, columns: Sequence[int], work: Mapping[str, int] = {}, *, lenient: bool = False
    ) -> Columns:
        """These columns, and the changes in those of the `work` roles. `lenient` makes text NaN."""

    def survey(self) -> TableSurvey:
        """What `inspect` shows. Works whether or not the file could be monitored."""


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
    if rows > FILLED_ROWS + FILLED_A_RECORD * stored:
        raise InputError(
            f"{stored:,.0f} records would be filled in to {rows:,.0f} samples, which is past "
            f"the limit of {FILLED_ROWS:,} and {FILLED_A_RECORD} a record; a time is probably wrong"
        )


def refuse_signals(count: int) -> None:
    if count > MOST_SIGNALS:
        raise InputError(f"the file has more than the limit of {MOST_SIGNALS:,} signals")
