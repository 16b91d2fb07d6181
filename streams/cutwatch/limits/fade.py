"""A cut to the spindle's axis, such as facing or parting off, whose torque fades with its radius.

Near the axis the margins are wider than the load that is left, so no limit sees a break there. But
a sound tool's load goes on falling to the end, and a broken one's is flat. A cut that clearly
lacks that fall is not ok. This needs no tare, as both end at the idle load.
"""

import math

import numpy as np

from cutwatch.model.signals import Floats

# The share of the path in the material from which the fall is followed.
FADE_PLACE = 0.65
# It is summed in this many stretches, each long enough to average its noise out.
FADE_STRETCHES = 4
# The fall must be this share of the peak load. The last stretch's share of the fall lies within
# these bounds: it would be none or all of it where the tool simply leaves the material.
LEAST_FALL = 0.1
LAST_PART = (0.15, 0.8)
# The least share of its path that a radial cut makes along X.
RADIAL = 0.9
# The tool has entered once the load passes this share of its most.
ENTRY_SHARE = 0.5
# The window whose noise is nearest to that of a stretch.
NOISE_WINDOW = 2


def fade_start(mean: Floats, x: Floats, step: float) -> float:
    """The path from which the references' load falls evenly to the end; infinite if it does not."""
    entry = int(np.argmax(mean > ENTRY_SHARE * mean.max()))
    first = entry + int(FADE_PLACE * (len(mean) - entry))
    if len(mean) - first < FADE_STRETCHES or abs(x[-1] - x[0]) < RADIAL * step * (len(x) - 1):
        return math.inf
    *early, late, last = (np.median(x) for x in np.array_split(mean[first:], FADE_STRETCHES))
    # The spindle may reach its speed limit in an early stretch, which blurs that one.
    fall = max(early) - last
    even = fall > LEAST_FALL * mean.max() and LAST_PART[0] < (late - last) / fall < LAST_PART[1]
    return first * step if even else math.inf
