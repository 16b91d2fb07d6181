"""Widen an envelope until it holds the cuts that a person has called good after an alarm.

One odd cut among many references hardly moves their mean and spread, so without this the same
false alarm would come again. The envelope grows only where the cut left it, and on that side.
"""

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from cutwatch.limits.envelope_table import HIGH, LOW, MARGIN, MEAN, PEAK_QUANTILE, Table

# Room beyond an approved cut's level, as a share, for the next cut like it.
LEVEL_ROOM = 0.12
# A smaller departure, as a share of the peak load, is within the margins already.
NOTICEABLE = 0.06
# Below this share of the peak load, a ratio of two loads is mostly noise.
LOADED_SHARE = 0.2
# The kernel finds a cut's level at its start and scales the envelope by it. This does the same
# over this share of the loaded steps.
START_SHARE = 0.25
# A cut's shape is its load over its level, so a level near zero would blow it up.
LOWEST_LEVEL = 0.1


def admit(table: Table, curves: tuple[bytes, ...], reach: int) -> float:
    """Widen `table` in place. Returns the least share by which the level must be free to differ."""
    mean = table[:, MEAN].astype(float)
    noticeable = np.maximum(NOTICEABLE * np.abs(mean).max(), table[:, MARGIN] / 2)
    loaded = np.flatnonzero(mean > LOADED_SHARE * np.quantile(mean, PEAK_QUANTILE))
    share = 0.0
    for curve in curves if len(loaded) else ():
        load = np.frombuffer(curve, "<f4").astype(float)
        first = loaded[: int(START_SHARE * len(loaded)) + 1]
        level = max(float(np.median(load[first] / mean[first])), LOWEST_LEVEL)
        share = max(share, abs(level - 1.0) + LEVEL_ROOM)
        shape = load / level
        dips = np.where(shape < table[:, LOW] - noticeable, shape, np.inf)
        peaks = np.where(shape > table[:, HIGH] + noticeable, shape, -np.inf)
        table[:, LOW] = np.minimum(table[:, LOW], minimum_filter1d(dips, 2 * reach + 1))
        table[:, HIGH] = np.maximum(table[:, HIGH], maximum_filter1d(peaks, 2 * reach + 1))
    return share
