"""What every source's messages are turned into, and the rules that their clocks share."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cutwatch.errors import InputError
from cutwatch.model.roles import PARTS, SPINDLES, spindle_role
from cutwatch.model.signals import Floats
from cutwatch.traces.mapping.changes import reported
from cutwatch.traces.sampling.clock import Indices

# Some of `settings.adapters.WORK_FIELDS`, with their new values. None is "no longer known".
ReportedWork = Mapping[str, str | int | None]

SPEEDS = tuple(spindle_role(spindle, "speed") for spindle in SPINDLES)
# The measured speed of a standing spindle flickers by less than this.
STANDING_RPM = 5.0
# A clock or counter that leaps this far ahead of the wall clock was set, and lost nothing.
LEAP_S = 60.0
# A server has sent all its repeats within this long after a reconnect.
REPEATS_S = 2.0
# The most changes of work that wait for their samples, so that memory is bounded if none come.
MOST_PENDING = 10_000


class Columns(Mapping[str, Floats]):
    """Signals as the rows of one array. For a dozen samples, numpy's cost is all in its calls."""

    __slots__ = ("array", "roles")

    def __init__(self, roles: tuple[str, ...], array: Floats) -> None:
        self.roles, self.array = roles, array

    @classmethod
    def of(cls, signals: Mapping[str, Floats], roles: tuple[str, ...]) -> "Columns":
        """These of the signals, in this order."""
        if type(signals) is cls and signals.roles == roles:
            return signals
        return cls(roles, np.array([signals[role] for role in roles], float))

    def at(self, rows: slice | NDArray[np.bool_]) -> "Columns":
        return Columns(self.roles, np.ascontiguousarray(self.array[:, rows]))

    def __getitem__(self, role: str) -> Floats:
        if role not in self.roles:
            raise KeyError(role)
        column: Floats = self.array[self.roles.index(role)]
        return column

    def __iter__(self) -> Iterator[str]:
        return iter(self.roles)

    def __len__(self) -> int:
        return len(self.roles)


@dataclass(slots=True)
class SampleBlock:
    """Samples at a constant period. Blocks with the same `run` share one sequence."""

    run: object
    period_s: float
    sequence: Indices
    time: Floats
    signals: Mapping[str, Floats]
    # Each holds from its row on, which may be the one after the last.
    changes: Sequence[tuple[int, ReportedWork]] = ()

    def at(self, rows: slice) -> "SampleBlock":
        """These of its samples, with no changes."""
        signals = {role: values[rows] for role, values in self.signals.items()}
        return SampleBlock(self.run, self.period_s, self.sequence[rows], self.time[rows], signals)


def work_of(field: str, value: object) -> ReportedWork:
    """What a source says of one of `WORK_FIELDS`, as a context can carry it. Raises InputError."""
    # The names of a material and a part are cleaned as a tool's is.
    role = field if field in PARTS else "tool"
    stated = getattr(reported(0, role, value), PARTS[role].base)
    if PARTS[role].base != "spindle":
        return {field: stated}
    # A control says 0 while a channel has no spindle. The channel keeps its last until the next.
    if stated and stated not in SPINDLES:
        numbers = f"{SPINDLES[0]} to {SPINDLES[-1]}"
        raise InputError(f"{field} is {str(value)[:40]!r}, not a spindle's number from {numbers}")
    return {field: stated} if stated else {}


class Rewind:
    """Tells a source that has started again from one that repeats itself after a reconnect.

    Repeats come in a burst. A source that started again stays behind, and keeps advancing.
    """

    def __init__(self) -> None:
        self._first: tuple[float, float] | None = None

    def restarted(self, position: float, newest: float, now: float) -> bool:
        if position >= newest:
            self._first = None
            return False
        if self._first is None or position < self._first[0]:
            self._first = (position, now)
        return position > self._first[0] and now - self._first[1] >= REPEATS_S
