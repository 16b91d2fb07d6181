"""Widen an envelope until it holds the cuts that a person has called good after an alarm.

One odd cut among many references hardly moves their mean and spread, so without this the same
false alarm would come again. The envelope grows only where the cut left it, and on that side.
"""

from dataclasses import replace

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from cutwatch.limits.drive_curve import peak_load
from cutwatch.limits.drive_limits import LEAST_ABSENT_LEVEL, DriveLimits
from cutwatch.limits.envelope_table import (
    DRIVE_HIGH,
    DRIVE_LOW,
    DRIVE_MEAN,
    HIGH,
    LOW,
    MARGIN,
    MEAN,
    Table,
)
from cutwatch.model.limits import DriveCurve
from cutwatch.model.signals import Floats

# Room beyond an approved cut's level, as a share, for the next cut like it.
LEVEL_ROOM = 0.12
# A smaller departure, as a share of the peak load, is within the margins already. So is one of so
# many times a drive's noise.
NOTICEABLE, NOTICEABLE_SIGMAS = 0.06, 2.5
# Below this share of the peak load, a ratio of two loads is mostly noise.
LOADED_SHARE = 0.2
# The kernel finds a cut's level at its start and scales the envelope by it. This does the same
# over this share of the loaded steps.
START_SHARE = 0.25
# A cut's shape is its load over its level, so a level near zero would blow it up.
LOWEST_LEVEL = 0.1


def admit(table: Table, curves: tuple[bytes, ...], reach: int) -> float:
    """Widen `table` in place. Returns the least share by which the level must be free to differ."""
    levels = _widen(table, (MEAN, LOW, HIGH), table[:, MARGIN] / 2, curves, reach)
    return max((abs(level - 1.0) + LEVEL_ROOM for level in levels), default=0.0)


def admit_drive(table: Table, limits: DriveLimits, curve: DriveCurve, reach: int) -> DriveLimits:
    """The same for one drive of the step detector. Returns its limits, with room for the levels."""
    columns = (DRIVE_MEAN + curve.drive, DRIVE_LOW + curve.drive, DRIVE_HIGH + curve.drive)
    levels = _widen(table, columns, NOTICEABLE_SIGMAS * curve.noise[0], curve.approved, reach)
    least = max(min(levels, default=1.0) - LEVEL_ROOM, LEAST_ABSENT_LEVEL)
    return replace(
        limits,
        absent_level=min(limits.absent_level, least),
        overload_level=max(limits.overload_level, max(levels, default=1.0) * (1.0 + LEVEL_ROOM)),
    )


def _widen(
    table: Table,
    columns: tuple[int, int, int],
    noise: Floats | float,
    curves: tuple[bytes, ...],
    reach: int,
) -> list[float]:
    """`columns` are those of the mean, the least and the most load. Returns each cut's level."""
    mean, low, high = (table[:, column] for column in columns)
    peak, mean = peak_load(mean.astype(float)), np.nan_to_num(mean)
    noticeable = np.maximum(NOTICEABLE * np.abs(mean).max(), noise)
    loaded = np.flatnonzero(mean > LOADED_SHARE * peak)
    levels = []
    for curve in curves if len(loaded) else ():
        load = np.frombuffer(curve, "<f4").astype(float)
        first = loaded[: int(START_SHARE * len(loaded)) + 1]
        levels.append(max(float(np.median(load[first] / mean[first])), LOWEST_LEVEL))
        shape = load / levels[-1]
        dips = np.where(shape < low - noticeable, shape, np.inf)
        peaks = np.where(shape > high + noticeable, shape, -np.inf)
        low[:] = np.minimum(low, minimum_filter1d(dips, 2 * reach + 1))
        high[:] = np.maximum(high, maximum_filter1d(peaks, 2 * reach + 1))
    return levels
