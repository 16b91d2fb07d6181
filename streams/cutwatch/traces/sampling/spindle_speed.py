"""Spindle speed from the spindle's angle."""

import numpy as np

from cutwatch.errors import InputError
from cutwatch.model.signals import Floats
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
    low, high = np.fmin.reduce(angle), np.fmax.reduce(angle)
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
    known = np.flatnonzero(~np.isnan(angle))
    steps, spans = np.diff(angle[known]), np.diff(sequence[known])
    usable = spans <= stride
    speed = np.full(len(angle), np.nan)
    if not usable.any():
        return speed
    if wraps_each_turn(angle):
        steps = (steps + _TURN / 2) % _TURN - _TURN / 2
        if (
            period_s * stride > _LONGEST_WRAPPED_PERIOD_S
            or np.abs(steps[usable]).max() > _LARGEST_WRAPPED_STEP
        ):
            raise _ambiguous(drive, period_s * stride, "at 360 degrees")
    elif steps.min() < 0 < steps.max():
        wraps = np.abs(steps) > np.ptp(angle[known]) / 2
        if wraps[usable].mean() > _MOST_WRAPS:
            raise _ambiguous(drive, period_s * stride, "every few samples")
        usable &= ~wraps
    source = np.maximum.accumulate(np.where(usable, np.arange(len(steps)), usable.argmax()))
    rpm = (steps / (spans * period_s * _TURN / 60))[source]
    speed[known] = np.concatenate((rpm[:1], rpm))
    return speed


def _ambiguous(drive: str, period_s: float, where: str) -> InputError:
    return InputError(
        f"{drive}_angle wraps {where}, and at a period of {period_s * 1e3:g} ms the number of "
        f"turns between two samples is ambiguous; record {drive}_speed, or the angle unwrapped"
    )
