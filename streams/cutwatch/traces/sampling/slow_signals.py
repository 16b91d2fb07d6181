"""Filling in a signal that was sampled more slowly than the rest of its file."""

from itertools import chain

import numpy as np

from cutwatch.model.signals import Floats
from cutwatch.model.windows import Column, windows
from cutwatch.traces import long_columns as long
from cutwatch.traces.sampling.clock import Indices

# A signal at half the file's rate leaves half its cells empty. Below this share it is no slower.
_LEAST_EMPTY_SHARE = 1 / 3
# Its values are regularly apart if this share of their steps are the same.
_REGULAR_SHARE = 0.8
# A load in whole percent that was merely lost so often would have repeated a value somewhere.
_FEWEST_SILENCES = 8


def stride_of(values: Floats, sequence: Indices) -> int:
    """The signal's period in samples of the file: 1 unless its values are regularly apart."""
    if long.count(np.isnan, values) < _LEAST_EMPTY_SHARE * len(values):
        return 1
    steps = long.steps_of(_where_known(values, sequence))
    if len(steps) < 2:
        return 1
    stride = int(long.median(steps))
    # The last row of a Sinumerik trace holds every signal, whether or not it is due.
    return stride if long.share(lambda step: step == stride, steps[:-1]) >= _REGULAR_SHARE else 1


def shows_changes_only(load: Floats, sequence: Indices) -> bool:
    """Whether a meter's empty cells mean that its reading stayed the same."""
    silences = long.count(lambda last, own: np.isnan(own) & ~np.isnan(last), load[:-1], load[1:])
    if silences < _FEWEST_SILENCES or stride_of(load, sequence) > 1:
        return False
    known = _where_known(load, load)
    return not (long.any_row(lambda own: own != own.round(), known) or _repeats(known))


def until_changed(values: Floats, sequence: Indices) -> Floats:
    """Each value until the next, if none repeats. After lost rows it may have changed unseen."""
    if _repeats(_where_known(values, values)):
        return values
    steps = long.joined([np.zeros(1, np.int64)], windows(long.steps_of(sequence)))
    fresh = long.each(lambda own, step: ~np.isnan(own) | (step > 1), values, steps)
    return long.taken(values, long.latest_row(fresh))


def hold(values: Floats, sequence: Indices, stride: int) -> Floats:
    """Each value until the next is due. One that is due and absent stays missing."""
    source = long.latest_row(long.each(lambda own: ~np.isnan(own), values))
    return long.each(
        lambda now, then, value: np.where(now - then < stride, value, np.nan),
        *(sequence, long.taken(sequence, source), long.taken(values, source)),
    )


def glide(values: Floats, sequence: Indices, stride: int) -> Floats:
    """Like `hold`, for positions: the axis moves evenly from each value to the next."""
    at, positions = _where_known(values, sequence), _where_known(values, values)
    slope = (positions[-1] - positions[-2]) / (at[-1] - at[-2])
    moving = long.interpolated(
        sequence,
        long.joined(each.astype(float) for each in chain(windows(at), [at[-1:] + stride])),
        long.joined(windows(positions), [positions[-1:] + slope * stride]),
    )
    held = hold(values, sequence, stride)
    return long.each(lambda due, own: np.where(np.isnan(due), np.nan, own), held, moving)


def _where_known(values: Floats, column: Column) -> Column:
    return long.each(lambda value, own: own[~np.isnan(value)], values, column)


def _repeats(known: Floats) -> bool:
    return long.any_row(np.equal, known[:-1], known[1:])
