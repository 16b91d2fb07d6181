"""Filling in a signal that was sampled more slowly than the rest of its file."""

import numpy as np

from cutwatch.model.signals import Floats
from cutwatch.traces.sampling.clock import Indices

# A signal at half the file's rate leaves half its cells empty. Below this share it is no slower.
_LEAST_EMPTY_SHARE = 1 / 3
# Its values are regularly apart if this share of their steps are the same.
_REGULAR_SHARE = 0.8
# A load in whole percent that was merely lost so often would have repeated a value somewhere.
_FEWEST_SILENCES = 8


def stride_of(values: Floats, sequence: Indices) -> int:
    """The signal's period in samples of the file: 1 unless its values are regularly apart."""
    missing = np.isnan(values)
    if np.count_nonzero(missing) < _LEAST_EMPTY_SHARE * len(values):
        return 1
    steps = np.diff(sequence[~missing])
    if len(steps) < 2:
        return 1
    stride = int(np.median(steps))
    # The last row of a Sinumerik trace holds every signal, whether or not it is due.
    return stride if np.mean(steps[:-1] == stride) >= _REGULAR_SHARE else 1


def shows_changes_only(load: Floats, sequence: Indices) -> bool:
    """Whether a meter's empty cells mean that its reading stayed the same."""
    missing = np.isnan(load)
    silences, known = np.count_nonzero(missing[1:] & ~missing[:-1]), load[~missing]
    if silences < _FEWEST_SILENCES or stride_of(load, sequence) > 1:
        return False
    return bool((known == known.round()).all() and np.diff(known).all())


def until_changed(values: Floats, sequence: Indices) -> Floats:
    """Each value until the next, if none repeats. After lost rows it may have changed unseen."""
    if not np.diff(values[~np.isnan(values)]).all():
        return values
    fresh = ~np.isnan(values) | (np.diff(sequence, prepend=sequence[0]) > 1)
    return values[np.maximum.accumulate(np.where(fresh, np.arange(len(values)), 0))]


def hold(values: Floats, sequence: Indices, stride: int) -> Floats:
    """Each value until the next is due. One that is due and absent stays missing."""
    source = np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(len(values))))
    return np.where(sequence - sequence[source] < stride, values[source], np.nan)


def glide(values: Floats, sequence: Indices, stride: int) -> Floats:
    """Like `hold`, for positions: the axis moves evenly from each value to the next."""
    known = ~np.isnan(values)
    at, positions = sequence[known], values[known]
    slope = (positions[-1] - positions[-2]) / (at[-1] - at[-2])
    moving = np.interp(
        sequence,
        np.append(at, at[-1] + stride),
        np.append(positions, positions[-1] + slope * stride),
    )
    return np.where(np.isnan(hold(values, sequence, stride)), np.nan, moving)
