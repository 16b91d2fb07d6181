"""What a detector is, how it reports a finding, and how all are composed into the kernel."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Final

from cutwatch.detection.kernel.exclusion import is_excluded
from cutwatch.detection.kernel.stage import apart, stage
from cutwatch.detection.kernel.state import FOUND, REWORK, ChannelState, Shared
from cutwatch.model.findings import FindingKind, Severity
from cutwatch.model.ticks import SPINDLE

# Compiled code names a finding's kind and severity by their places in these.
KINDS: Final = tuple(FindingKind)
SEVERITIES: Final[tuple[Severity, ...]] = ("info", "warning", "critical")
LOAD_ROSE: Final = KINDS.index(FindingKind.LOAD_ROSE)
LOAD_FELL: Final = KINDS.index(FindingKind.LOAD_FELL)
LOAD_COLLAPSED: Final = KINDS.index(FindingKind.LOAD_COLLAPSED)
LOAD_IN_RAPID: Final = KINDS.index(FindingKind.LOAD_IN_RAPID)
LOAD_SPIKED: Final = KINDS.index(FindingKind.LOAD_SPIKED)
LOAD_ABSENT: Final = KINDS.index(FindingKind.LOAD_ABSENT)
THRUST_ROSE: Final = KINDS.index(FindingKind.THRUST_ROSE)
OVER_FIXED_LIMIT: Final = KINDS.index(FindingKind.OVER_FIXED_LIMIT)
WARNING: Final = SEVERITIES.index("warning")
CRITICAL: Final = SEVERITIES.index("critical")

Reset = Callable[[Any], None]
Step = Callable[[Any, Shared], int]


@dataclass(frozen=True)
class Detector:
    """`state` is a `@struct`, which starts as zeros and is saved with every checkpoint.

    `reset(own)` runs as each cut opens. `step(own, channel, shared)` runs at every tick, in a cut
    or not, and returns 0 or what `report` gave. Both are `@stage`s.

    `trim(own, channel)` is given a checkpoint's copy, and clears what will not be read again.
    """

    name: str
    state: type[Any]
    reset: Callable[[Any], None]
    step: Callable[[Any, ChannelState, Shared], int]
    trim: Callable[[Any, ChannelState], None] | None = None


def load_detectors(*names: str) -> tuple[Detector, ...]:
    """Each is a module of this package that defines `DETECTOR`."""
    return tuple(import_module(f"{__package__}.{name}").DETECTOR for name in names)


@apart
def report_drive(
    channel: ChannelState,
    drive: int,
    kind: int,
    severity: int,
    value: float,
    limit: float,
    window_s: float,
) -> int:
    """A cut has one alarm, which only a graver finding escalates. Any other is dropped.

    So is one from a spindle whose load may be another channel's.
    """
    cut, seen = channel.cut, channel.seen
    if drive == SPINDLE and (channel.spindle.shared or (cut.open and cut.shared_spindle)):
        return 0
    excluded = cut.has_choices and is_excluded(channel.chosen, cut.path, drive)
    muted = (cut.muted or excluded) and kind not in (LOAD_IN_RAPID, OVER_FIXED_LIMIT)
    if cut.open and (muted or severity <= cut.severity):
        return 0
    may_recut = cut.may_recut or (cut.has_choices and channel.chosen.rework)
    if cut.open and may_recut and kind in (LOAD_ABSENT, LOAD_FELL):
        # The load will come back wherever the first try was broken off, which is no fault either.
        cut.blind |= REWORK
        cut.muted = True
        return 0
    if cut.open:
        cut.severity = severity
    seen.drive, seen.kind, seen.severity = drive, kind, severity
    seen.value, seen.limit, seen.window_s = value, limit, window_s
    return FOUND


@stage
def report(
    channel: ChannelState, kind: int, severity: int, value: float, limit: float, window_s: float
) -> int:
    """As `report_drive`, of the spindle."""
    return report_drive(channel, SPINDLE, kind, severity, value, limit, window_s)


@stage
def _reset_none(slot: Any) -> None:
    pass


@stage
def _step_none(slot: Any, shared: Shared) -> int:
    return 0


def compose(detectors: Sequence[Detector], number: int = 0) -> tuple[Reset, Step]:
    """One reset and one step for those from `number` on, on a whole slot, for compiled code.

    Each level is optimised anew with all that it calls, so the first and largest are outermost.
    """
    if number == len(detectors):
        return _reset_none, _step_none
    reset_others, step_others = compose(detectors, number + 1)
    first = detectors[number]
    name, reset_first, step_first = first.name, first.reset, first.step

    @stage
    def reset(slot: Any) -> None:
        reset_first(slot[name])
        reset_others(slot)

    @stage
    def step(slot: Any, shared: Shared) -> int:
        events = 0
        if step_first(slot[name], slot.channel, shared):
            slot.channel.seen.detector, events = number, FOUND
        return events | step_others(slot, shared)

    return reset, step
