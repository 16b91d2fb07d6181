"""The paper's five equations. Arrays of references have a row for each reference."""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from cutwatch.model.signals import Floats

# Equation 2's range of cutting feeds.
SLOWEST_FEED_MM_MIN = 50.0
FASTEST_FEED_MM_MIN = 1000.0


def feed_speed(velocities: Floats) -> Floats:
    """Equation 1: the speed along the path, from a row of velocities for each axis."""
    feed: Floats = np.sqrt(np.sum(velocities**2, axis=0))
    return feed


def is_cutting_feed(feed_mm_min: Floats) -> NDArray[np.bool_]:
    """Equation 2."""
    return (feed_mm_min > SLOWEST_FEED_MM_MIN) & (feed_mm_min < FASTEST_FEED_MM_MIN)


def envelopes(signal: Floats, reach: int) -> tuple[Floats, Floats]:
    """Equation 3: the least and the greatest value within `reach` (Q) samples of each sample."""
    width = 2 * reach + 1
    return (
        minimum_filter1d(signal, width, mode="nearest"),
        maximum_filter1d(signal, width, mode="nearest"),
    )


def monitoring_limits(lows: Floats, highs: Floats, safety: float) -> tuple[Floats, Floats]:
    """Equation 4: the mean envelopes, moved outwards by `safety` (C) standard deviations."""
    return (
        lows.mean(axis=0) - safety * standard_deviation(lows),
        highs.mean(axis=0) + safety * standard_deviation(highs),
    )


def standard_deviation(references: Floats) -> Floats:
    """Equation 5, with 1/(K-1) inside the root: the paper prints it outside, which is no s."""
    squares = np.sum((references - references.mean(axis=0)) ** 2, axis=0)
    deviation: Floats = np.sqrt(squares / (len(references) - 1))
    return deviation
