"""Signals as one value a tick, with NaN where there is none, for fitting a drive's model."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cutwatch.model.signals import PLAUSIBLE, Floats

Mask = NDArray[np.bool_]

# Of a normal distribution: its standard deviation over the median of its absolute values.
SIGMA_PER_MEDIAN = 1.4826
# A residual this many standard deviations out keeps half of its weight in a robust fit.
OUTLYING_SIGMAS = 2.5


def tick_means(sequence: NDArray[np.int64], columns: Sequence[Floats], size: int) -> Floats:
    """A row for each column, with one NaN in place of each gap and after the end."""
    ticks, index, counts = np.unique(sequence // size, return_inverse=True, return_counts=True)
    means = np.stack([np.bincount(index, column) / size for column in columns])
    means[:, (counts < size) | ~(np.abs(means) < PLAUSIBLE).all(axis=0)] = np.nan
    breaks = np.append(np.flatnonzero(np.diff(ticks) > 1) + 1, len(ticks))
    return np.insert(means, breaks, np.nan, axis=1)


def delayed(values: Floats, ticks: int) -> Floats:
    return np.concatenate([np.full(ticks, np.nan), values])[: len(values)]


def throughout(holds: Mask, ticks: int) -> Mask:
    """Where it holds, and has for so many ticks before."""
    return np.convolve(holds, np.ones(ticks + 1))[: len(holds)] > ticks


def rms(values: Floats) -> float:
    return float(np.sqrt(np.mean(values**2)))


def robust_sigma(values: Floats) -> float:
    """The standard deviation about zero, whatever a minority of the values does."""
    return max(SIGMA_PER_MEDIAN * float(np.median(np.abs(values))), np.finfo(float).eps)


def robust_weights(sigmas: Floats) -> Floats:
    """Cauchy's, for rows of a least-squares fit whose residuals are so many deviations."""
    return np.asarray(1.0 / np.hypot(1.0, sigmas / OUTLYING_SIGMAS))


def is_clipped(load: Floats) -> Mask:
    """At the highest reading, which is the drive's or the sensor's limit if many rest there."""
    return np.asarray(np.abs(load) >= np.nanmax(np.abs(load), initial=0.0))
