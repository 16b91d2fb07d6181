"""What every source's messages are turned into, and the rules that their clocks share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cutwatch.model.signals import Floats
from cutwatch.settings.adapters import WORK
from cutwatch.traces.mapping.changes import reported
from cutwatch.traces.sampling.clock import Indices

# Fields of `settings.adapters.WORK` with their new values. None is "no longer known".
Work = Mapping[str, str | int | None]

# A clock or counter that leaps this far ahead of the wall clock was set, and lost nothing.
LEAP_S = 60.0
REPEATS_S = 2.0


@dataclass(frozen=True)
class SampleBlock:
    """Samples at a constant period. Blocks with the same `run` share one sequence."""

    run: object
    period_s: float
    sequence: Indices
    time: Floats
    signals: Mapping[str, Floats]
    # Each holds from its row on, which may be the one after the last.
    changes: Sequence[tuple[int, Work]] = ()


def work_of(field: str, value: object) -> Work:
    """A source's word on one of the WORK fields, as a context can carry it."""
    assert field in WORK
    if field == "block":
        return {field: reported(0, field, value).block}
    return {field: reported(0, "tool", value).tool}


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
