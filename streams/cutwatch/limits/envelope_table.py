"""The table that a cut is checked against, with a row for each step along its path."""

from typing import Final

import numpy as np
from numpy.typing import NDArray

from cutwatch.model.roles import AXES
from cutwatch.model.ticks import DRIVES, WINDOWS

Table = NDArray[np.float32]

# The columns. First the references' mean load, and its least and most if the blank is shifted.
MEAN: Final = 0
LOW: Final = 1
HIGH: Final = 2
# The references' feed for a revolution, and their place from the cut's start on each axis.
CHIP: Final = 3
PLACE: Final = 4
# The margin for noise, for each window.
MARGIN: Final = PLACE + len(AXES)
# For each drive: its cutting load, and the least and the most of that. NaN where it shows nothing.
DRIVE_MEAN: Final = MARGIN + WINDOWS
DRIVE_LOW: Final = DRIVE_MEAN + DRIVES
DRIVE_HIGH: Final = DRIVE_LOW + DRIVES
TABLE_COLUMNS: Final = DRIVE_HIGH + DRIVES
MARGINS: Final = slice(MARGIN, DRIVE_MEAN)

# Cutting force goes with the feed for a revolution to this power (Kienzle).
CHIP_EXPONENT: Final = 0.8
# Thrust goes with a lower power, as a thin chip is ploughed more than it is cut.
THRUST_EXPONENT: Final = 0.6
# A curve's peak load is this quantile of it, which the spike at a tool's entry does not reach.
PEAK_QUANTILE: Final = 0.95
# However little is known of a cut's level, less than this share of it is no cut at all.
LEAST_LEVEL: Final = 0.15

# Below this share of its peak, a cutting load counts as air.
AIR_SHARE = 0.06
