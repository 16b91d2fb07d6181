"""Spindle speed from the spindle's angle."""

import numpy as np

from cutwatch.errors import InputError
from cutwatch.model.signals import Floats
from cutwatch.model.windows import spans
from cutwatch.traces import long_columns as long
from cutwatch.traces.sampling.clock import Indices

_TURN = 360.0
# Beyond this period, half a turn a sample is under 3000 rpm, which ordinary spindles exceed.
_LONGEST_WRAPPED_PERIOD_S = 0.01
# In degrees. So near half a turn, the direction of a step cannot be told.
_LARGEST_WRAPPED_STEP = 175.0
# In degrees, by which a rounded angle may pass a whole turn.
_ROUNDING = 0.1
# If this share of the steps wrap, those that wrap cannot be told from those that do not.
_MOST_WRAPS = 0.45


def wraps_each_turn(angle: Floats) -> bool:
    low, high = long.reduced(np.fmin, angle), long.reduced(np.fmax, angle)
    return bool(max(high - low, high, -low) <= _TURN + _ROUNDING)


def fastest_wrapped_rpm(period_s: float) -> float:
    """The speed of half a turn a sample, above which a wrapped angle reads as a slower one."""
    return 30 / period_s


def speed_from_angle(
    angle: Floats, sequence: Indices, period_s: float, stride: int, drive: str = "spindle"
) -> Floats:
    """Signed rpm from each angle and the one before it; NaN where the angle is missing.

    Where the step says nothing (after a gap, or where a counter wraps) the last speed stands.
    The first sample takes the second's.
    """
    known = long.rows_where(lambda own: ~np.isnan(own), angle)
    steps, lengths = (long.steps_of(long.taken(column, known)) for column in (angle, sequence))
    usable = long.each(lambda length: length <= stride, lengths)
    speed = long.filled(len(angle), np.nan)
    if not (usable_steps := long.count(np.asarray, usable)):
        return speed
    if wraps_each_turn(angle):
        steps = long.each(lambda step: (step + _TURN / 2) % _TURN - _TURN / 2, steps)
        if period_s * stride > _LONGEST_WRAPPED_PERIOD_S or long.any_row(
            lambda step, used: used & (np.abs(step) > _LARGEST_WRAPPED_STEP), steps, usable
        ):
            raise _ambiguous(drive, period_s * stride, "at 360 degrees")
    elif long.reduced(np.minimum, steps) < 0 < long.reduced(np.maximum, steps):
        half = (long.reduced(np.fmax, angle) - long.reduced(np.fmin, angle)) / 2
        usable = long.each(lambda step, used: used & ~(np.abs(step) > half), steps, usable)
        if (usable_steps - long.count(np.asarray, usable)) / usable_steps > _MOST_WRAPS:
            raise _ambiguous(drive, period_s * stride, "every few samples")
    source = long.latest_row(usable, long.first_row(np.asarray, usable) or 0)
    for rows in spans(len(source), source, known, steps, lengths, speed):
        told = source[rows]
        speed[known[1:][rows]] = steps[told] / (lengths[told] * period_s * _TURN / 60)
    speed[known[0]] = speed[known[1]]
    return speed


def _ambiguous(drive: str, period_s: float, where: str) -> InputError:
    return InputError(
        f"{drive}_angle wraps {where}, and at a period of {period_s * 1e3:g} ms the number of "
        f"turns between two samples is ambiguous; record {drive}_speed, or the angle unwrapped"
    )
