"""What kind of signal this is, by its shape alone."""

from enum import Enum, auto

import numpy as np

from cutwatch.adapters.discovery.behaviour.observed import Observed
from cutwatch.model.signals import LONGEST_PERIOD_S, Floats
from cutwatch.traces.sampling.spindle_speed import wraps_each_turn


class Shape(Enum):
    STILL = auto()
    # Whole numbers that seldom change: a tool, a mode, an override.
    STATE = auto()
    CLOCK = auto()
    POSITION = auto()
    # A position or the speed of a slow spindle: only a load can tell.
    POSITION_OR_SPEED = auto()
    SPEED = auto()
    # High and level but for its noise, as a spindle's speed is if it never changes.
    STEADY = auto()
    ANGLE = auto()
    LOAD = auto()


# Steps are judged over this long, so that a feed stands clear of an encoder's noise.
_STEP_S = 0.04
# A smaller step is noise: a share of the signal's range, and never under this many mm.
_NOISE_SHARE, _NOISE_MM = 3e-4, 0.01
# An axis that has moved less than this has not been seen to move.
_LEAST_TRAVEL_MM = 0.3
# No lathe's axis travels further in one part, or faster.
_LONGEST_TRAVEL_MM, _FASTEST_MM_S = 1200, 1800
# A spindle that cuts turns between these speeds.
_SLOWEST_RPM, _FASTEST_RPM = 100, 45_000
# Noise turns back at every second step, and a slide at under this share of them.
_SMOOTH_TURNS = 0.08
# When sampled slowly it turns more often, but this share of its steps are like the one before.
_SLOW_TURNS, _STRAIGHT_SHARE, _ALIKE = 0.3, 0.2, 0.1
# A held speed is within the first share of its level half of the time, and the second always.
_STEADY_USUALLY, _STEADY_ALWAYS = 0.002, 0.15
# A state lasts at least this long on average, and changes in under this share of the samples.
_STATE_S, _STATE_SHARE = 2.0, 0.2
# A speed rests at zero if it is within this share of its top.
_AT_REST = 0.002
# An angle turns for this share of the time, through so many degrees or more,
_TURNING_SHARE, _NEARLY_A_TURN = 0.3, 350
# with steps that differ by under the first share, and one way by a margin of the second.
_EVEN, _ONE_WAY = 0.01, 0.5
# A clock rises in this share of its changes, and is right to within the second.
_RISING_SHARE, _CLOCK_ERROR = 0.98, 0.003
# A load meter, in percent, goes no higher.
_FULL_SCALE = 300
# A speed is held, and a slide stands, in at least this share of the steps.
_HELD_SHARE = 0.1
# Above this step a pass has too few samples to look smooth.
_SLOW_S = 0.15


def shapes_of(observed: Observed) -> dict[int, Shape]:
    return {
        index: _shape_of(values, observed.step_s, observed.polls_s.get(index, 0.0))
        for index, values in observed.numbers.items()
    }


def _shape_of(values: Floats, step_s: float, poll_s: float) -> Shape:
    span = float(np.ptp(values))
    if not span or len(values) < 4:
        return Shape.STILL
    whole = _in_steps_of(values, 1.0)
    changes = np.count_nonzero(np.diff(values))
    if whole and changes < len(values) * min(step_s / _STATE_S, _STATE_SHARE):
        return Shape.STATE
    if shape := _running(values, step_s, whole):
        return shape
    level, top = float(np.median(np.abs(values))), float(np.abs(values).max())
    if span < _LEAST_TRAVEL_MM and span < _NOISE_SHARE * level:
        return Shape.STILL
    if whole and top <= _FULL_SCALE:
        return Shape.LOAD
    every = max(1, round(max(_STEP_S, min(poll_s, LONGEST_PERIOD_S)) / step_s))
    every = min(every, len(values) // 3)
    values, step_s = values[::every], every * step_s
    steps = np.diff(values)
    smooth = _is_smooth(steps, max(_NOISE_SHARE * span, _NOISE_MM))
    usually = np.median(np.abs(np.abs(values) - level))
    steady = usually < _STEADY_USUALLY * level and span < _STEADY_ALWAYS * level
    if steady and not smooth and _SLOWEST_RPM <= level <= _FASTEST_RPM:
        return Shape.STEADY
    away = np.abs(values[1:]) > _AT_REST * top
    if span > _LONGEST_TRAVEL_MM or (top > _FULL_SCALE and _is_sudden(steps, step_s)):
        holds = away & (np.abs(steps) < _STEADY_USUALLY * np.abs(values[1:]))
        held = np.count_nonzero(holds) > _HELD_SHARE * np.count_nonzero(away)
        return Shape.SPEED if top <= _FASTEST_RPM and held else Shape.LOAD
    if top >= _SLOWEST_RPM and not (away[1:] | away[:-1]).all() and smooth:
        return Shape.POSITION_OR_SPEED
    # Sampled slowly, a slide turns as often as noise does. But no load stands as still.
    stands = np.mean(away & (np.abs(steps) < _NOISE_SHARE * span)) > _HELD_SHARE
    # A control gives positions to a hundredth of a mm or better.
    if (smooth or (stands and step_s > _SLOW_S)) and not _in_steps_of(values, 0.1):
        return Shape.POSITION if span >= _LEAST_TRAVEL_MM else Shape.LOAD
    return Shape.LOAD


def _is_sudden(steps: Floats, step_s: float) -> bool:
    """For two steps in a row, as a position may jump with an offset or between two files."""
    fast = np.sign(steps) * (np.abs(steps) > _FASTEST_MM_S * step_s)
    return bool((fast[1:] * fast[:-1] > 0).any())


def _in_steps_of(values: Floats, step: float) -> bool:
    return bool(np.abs(values / step - np.rint(values / step)).max() < 1e-4)


def _is_smooth(steps: Floats, noise: float) -> bool:
    moving = np.abs(steps) > noise
    if not (count := np.count_nonzero(moving)):
        return False
    both = moving[1:] & moving[:-1]
    turns = np.count_nonzero(both & (steps[1:] * steps[:-1] < 0)) / count
    straight = (
        np.count_nonzero(both & (np.abs(np.diff(steps)) < _ALIKE * np.abs(steps[1:]))) / count
    )
    return bool(turns < _SMOOTH_TURNS or (turns < _SLOW_TURNS and straight > _STRAIGHT_SHARE))


def speed_of_angle(angle: Floats, step_s: float) -> Floats:
    """In rpm. A jump, as between two recordings, takes the usual speed."""
    steps = np.diff(angle, prepend=2 * angle[0] - angle[1])
    if wraps_each_turn(angle):
        steps = (steps + 180) % 360 - 180
    rpm = steps / (6 * step_s)
    return np.where(np.abs(rpm) > _FASTEST_RPM, np.median(rpm), rpm)


def _running(values: Floats, step_s: float, whole: bool) -> Shape | None:
    """A signal that runs on one way is a clock, a counter or a spindle's angle."""
    steps = np.diff(values)
    turning = np.abs(rpm := speed_of_angle(values, step_s)) > _SLOWEST_RPM / 2
    if turning.mean() > _TURNING_SHARE and np.ptp(values) > _NEARLY_A_TURN and not whole:
        usual = float(np.median(np.abs(rpm[turning])))
        even = np.median(np.abs(np.diff(rpm))[turning[1:]]) < _EVEN * usual
        one_way = abs(np.sign(rpm[turning]).mean()) > _ONE_WAY
        if even and one_way and not _is_clock_rate(usual * 6):
            return Shape.ANGLE
    # A clock may start again with each recording.
    if np.count_nonzero(steps > 0) > _RISING_SHARE * np.count_nonzero(steps):
        return Shape.CLOCK if whole or _is_clock_rate(np.median(steps) / step_s) else None
    return None


def _is_clock_rate(per_second: float) -> bool:
    """A clock counts seconds, milliseconds or microseconds."""
    return any(abs(per_second / rate - 1) < _CLOCK_ERROR for rate in (1, 1e3, 1e6))
