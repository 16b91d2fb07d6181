"""The table that a cut is checked against, with a row for each step along its path."""

from typing import Final

import numpy as np
from numpy.typing import NDArray

from cutwatch.model.roles import AXES
from cutwatch.model.ticks import WINDOWS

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
TABLE_COLUMNS: Final = MARGIN + WINDOWS

# Cutting force goes with the feed for a revolution to this power (Kienzle).
CHIP_EXPONENT: Final = 0.8
# A curve's peak load is this quantile of it, which the spike at a tool's entry does not reach.
PEAK_QUANTILE: Final = 0.95
# However little is known of a cut's level, less than this share of it is no cut at all.
LEAST_LEVEL: Final = 0.15
