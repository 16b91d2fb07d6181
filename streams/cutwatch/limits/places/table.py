"""The table that a slow source's samples are checked against, with a row for each spot."""

from typing import Final

import numpy as np

from cutwatch.limits.envelope_table import (
    CHIP,
    HIGH,
    LOW,
    MARGIN,
    MEAN,
    PLACE,
    TABLE_COLUMNS,
    Table,
)
from cutwatch.limits.places.spots import spots_of
from cutwatch.model.limits import ReferenceCurve
from cutwatch.model.signals import PLAUSIBLE

# It shares `MEAN`, `LOW`, `HIGH` and `PLACE` with an envelope's table, and its loads are cutting
# loads too. A `LOW` of 0 demands none. The other columns are those of a spot.
RPM: Final = CHIP
DIRECTION: Final = MARGIN
MM_S, TIME_S, STRETCH = DIRECTION + 3, DIRECTION + 4, DIRECTION + 5
# 1 where the load holds no inertia; where a full load proves the tool sound; where that also proves
# its work finished with it; and where one sample must decide, as there may be no second.
STEADY, TELLS, ENDS, LAST_CHANCE = STRETCH + 1, STRETCH + 2, STRETCH + 3, STRETCH + 4

# The cutting load that is demanded, and that which tells a sound tool from a broken one on a cold
# spindle: so many times the idle load, which air between samples shows only roughly, plus so many
# steps of the meter.
DEMANDED_IDLES, DEMANDED_STEPS = 1.0, 2.0
TELLING_IDLES, TELLING_STEPS = 1.2, 6.0
# After the last sample, this share of the last stretch may go unseen, as no source must find a
# later break. A stretch is the last if the tool is clear of its work this soon after it.
UNSEEN_SHARE, LEAVING_S = 0.14, 0.7
# A sample is the last chance if no more than so many periods of the work are left.
LAST_PERIODS = 2.5


def table_of(curve: ReferenceCurve) -> Table:
    spots, air, step = spots_of(curve), curve.air_load or 0.0, curve.noise[0]
    table = np.zeros((len(spots), TABLE_COLUMNS), np.float32)
    low, left_s = spots["low"] - air, spots["left_s"]
    table[:, LOW] = np.where(low > DEMANDED_IDLES * air + DEMANDED_STEPS * step, low, 0.0)
    table[:, MEAN] = np.maximum(spots["mean"] - air, 0.0)
    table[:, HIGH] = np.clip(spots["high"] - air, 0.0, PLAUSIBLE)
    table[:, PLACE : PLACE + 3], table[:, DIRECTION:MM_S] = spots["place"], spots["direction"]
    for column, name in ((RPM, "rpm"), (MM_S, "mm_s"), (TIME_S, "time_s"), (STRETCH, "stretch")):
        table[:, column] = spots[name]
    table[:, STEADY] = spots["steady"]
    table[:, TELLS] = tells = spots["steady"] & (low > TELLING_IDLES * air + TELLING_STEPS * step)
    last = left_s - spots["rest_s"] < LEAVING_S
    table[:, ENDS] = tells & last & (spots["rest_s"] < UNSEEN_SHARE * spots["stretch_s"])
    table[:, LAST_CHANCE] = spots["dense"] & (left_s < LAST_PERIODS * curve.period_s)
    return table
