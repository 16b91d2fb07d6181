"""What a load meter's smoothing and rating do to a drive's torque, and how that is undone.

A meter's reading is  kept * its reading a moment ago + (1 - kept) * the mean load since.  Solved
for that mean, a rapid move or a ramp is gone from it as soon as it is over.
"""

import math

from cutwatch.model.machine import Meter

# Readings are kept for so many ticks, a power of two. The spindle's speed is kept for twice that.
METER_RING = 16
# Loads from a meter are compared in blocks of this length, as quicker ones repeat each other.
METER_BLOCK_S = 0.1
# Real meters are no exact first-order lags, so the share that they keep may be off by this.
LAG_ERROR = 0.12
# Of the inertia torque: the share that the workpiece and the rating's shape leave uncertain; and
# the share of a change in it that is mistimed, as the speed gives only its mean over the look back.
INERTIA_ERROR, JERK_ERROR = 0.06, 0.6
# A speed loop goes on settling with this share of a ramp that has just ended.
SETTLING_SHARE = 0.1
# At a constant cutting speed, the inertia torque grows by up to this share with no jerk.
RAMP_SHARE = 0.25
# An axis's friction differs by this share along its travel, and from one feed to another.
SLIDE_ERROR = 0.05


def look_back(lag_s: float, tick_s: float) -> int:
    """In ticks. Over a shorter look than the lag, rounding would be multiplied many times."""
    return min(max(round(min(lag_s, METER_BLOCK_S) / tick_s), 1), METER_RING - 1)


def kept_share(lag_s: float, tick_s: float) -> float:
    """How much of a reading is still there after the look back."""
    return math.exp(-look_back(lag_s, tick_s) * tick_s / lag_s) if lag_s else 0.0


def rounding_noise(meter: Meter, tick_s: float) -> float:
    """A steady load is rounded the same way for as long as it lasts, so no mean lessens this."""
    kept = kept_share(meter.lag_s, tick_s)
    return meter.step / math.sqrt(12.0) * math.hypot(1.0, kept) / (1.0 - kept)
