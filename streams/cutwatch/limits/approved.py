"""Widen an envelope until it holds the cuts that a person has called good after an alarm.

One odd cut among many references hardly moves their mean and spread, so without this the same
false alarm would come again. The envelope grows only where, and on the side that, the cut left it.
"""

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from cutwatch.limits.envelope_table import HIGH, LOW, MARGIN, MEAN, Table

# Room beyond a approved cut's level, for the next one like it.
LEVEL_ROOM = 0.12
# A smaller departure, as a share of the peak load, is within the margins already.
NOTICEABLE = 0.06


def admit(table: Table, curves: tuple[bytes, ...], reach: int) -> float:
    """Widen `table` in place. Returns the least share by which the level must be free to differ."""
    mean = table[:, MEAN].astype(float)
    noticeable = np.maximum(NOTICEABLE * np.abs(mean).max(), table[:, MARGIN] / 2)
    loaded = np.flatnonzero(mean > 0.2 * np.quantile(mean, 0.95))
    share = 0.0
    for curve in curves if len(loaded) else ():
        load = np.frombuffer(curve, "<f4").astype(float)
        # The kernel scales the envelope by the level that it finds at the start of the cut.
        first = loaded[: len(loaded) // 4 + 1]
        level = max(float(np.median(load[first] / mean[first])), 0.1)
        share = max(share, abs(level - 1.0) + LEVEL_ROOM)
        shape = load / level
        dips = np.where(shape < table[:, LOW] - noticeable, shape, np.inf)
        peaks = np.where(shape > table[:, HIGH] + noticeable, shape, -np.inf)
        table[:, LOW] = np.minimum(table[:, LOW], minimum_filter1d(dips, 2 * reach + 1))
        table[:, HIGH] = np.maximum(table[:, HIGH], maximum_filter1d(peaks, 2 * reach + 1))
    return share
