"""Tell from the air before its latest cuts whether a machine still fits its calibration."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from statistics import median

from cutwatch.limits.calibration import window_noise
from cutwatch.model.cut import Cut
from cutwatch.model.machine import Calibration

# A cold spindle has up to 60% more friction for a while. A change beyond that shows within a few
# cuts; a smaller rise must last through an hour of work, which no warm-up does.
QUICK_CUTS = 5
QUICK_FRICTION = (0.55, 1.75)
QUICK_NOISE = 1.8
LASTING_S = 3600.0
LASTING_FRICTION = 1.3
# A longer pause lets the spindle cool, so the hour starts again.
COOLING_S = 900.0
# Noise and friction cannot be measured on less air.
FEWEST_AIR_TICKS = 16
# A machine has recovered once it is well inside the limits, so that one at their edge does not
# raise and clear its alarm in turn.
RECOVERED_FRICTION = (0.75, 1.25)
RECOVERED_NOISE = 1.5


@dataclass(frozen=True)
class Idle:
    """A machine's idle friction and noise before one cut, as multiples of its calibration's."""

    time: datetime
    friction: float
    noise: float


@dataclass(frozen=True)
class Drift:
    kind: str
    ratio: float
    limit: float

    @property
    def message(self) -> str:
        what = self.kind.removesuffix("_changed")
        advice = "check the spindle, then calibrate again"
        return f"idle {what} is {self.ratio:.1f} times its calibration: {advice}"


def idle_of(cut: Cut, calibration: Calibration | None) -> Idle | None:
    """None if too little air was seen before the cut to say."""
    air = cut.air
    if not (calibration and air and air.friction_ratio is not None) or air.ticks < FEWEST_AIR_TICKS:
        return None
    noise = window_noise(calibration, cut.context.period_s)[0]
    return Idle(cut.time, air.friction_ratio, air.noise / noise)


def is_odd(idle: Idle) -> bool:
    """Whether it speaks for a drift. A drift that goes on brings another such cut."""
    return not QUICK_FRICTION[0] < idle.friction < LASTING_FRICTION or idle.noise > QUICK_NOISE


def diagnose(history: Sequence[Idle]) -> Drift | None:
    """`history` is newest first, and reaches back further than `LASTING_S` if it can."""
    if len(history) < QUICK_CUTS:
        return None
    friction = median(idle.friction for idle in history[:QUICK_CUTS])
    noise = median(idle.noise for idle in history[:QUICK_CUTS])
    least, most = QUICK_FRICTION
    if not least < friction < most:
        return Drift("friction_changed", friction, least if friction < 1 else most)
    if noise > QUICK_NOISE:
        return Drift("noise_changed", noise, QUICK_NOISE)
    later = history[0].time
    for idle in history:
        if idle.friction < LASTING_FRICTION or (later - idle.time).total_seconds() > COOLING_S:
            break
        if (history[0].time - idle.time).total_seconds() >= LASTING_S:
            return Drift("friction_changed", friction, LASTING_FRICTION)
        later = idle.time
    return None


def has_recovered(history: Sequence[Idle]) -> bool:
    least, most = RECOVERED_FRICTION
    recent = history[:QUICK_CUTS]
    return all(least < idle.friction < most and idle.noise < RECOVERED_NOISE for idle in recent)
