"""Find the straight stretches along which a tool feeds, from samples that lie far apart.

Two samples in a row show a feed only if the tool went straight from one to the other. One pair
cannot prove that, but the pairs of several parts on one line, at one feed, do.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cutwatch.model.signals import Floats

# A chord runs along an axis, or goes on like the one before, to within this.
STRAIGHT_MM = 0.03
# Chords of other parts lie this near, as offsets are corrected between them.
SAME_LINE_MM = 0.12
# Faster is a rapid move, and shorter is the jitter of a tool that stands.
FASTEST_FEED_MM_S, SHORTEST_CHORD_MM = 50.0, 0.05
# A coarser one is mostly a short rapid move and the wait after it.
COARSEST_FEED_MM_REV = 0.8
# A chord with another feed than this share off the usual one held a stop, a retract or an override.
SAME_FEED_SHARE = 0.06
# A stretch needs the chords of this share of the references, and of this many.
LEAST_SUPPORT_SHARE, FEWEST_SUPPORTERS = 0.2, 2


@dataclass(frozen=True)
class Samples:
    """Of all references, end to end."""

    reference: NDArray[np.intp]
    time_s: Floats
    position: Floats
    rpm: Floats
    load: Floats

    @classmethod
    def joined(cls, parts: Sequence["Samples"]) -> "Samples":
        columns = zip(*(vars(each).values() for each in parts), strict=True)
        return cls(*map(np.concatenate, columns))


@dataclass(frozen=True)
class Stretch:
    origin: Floats
    direction: Floats
    feed_mm_rev: float
    # The samples that were taken at feed on it, in the order of the path, and how far along it.
    samples: NDArray[np.intp]
    along: Floats
    # The first sample of each chord.
    chords: NDArray[np.intp]


def find_stretches(samples: Samples, period_s: float) -> list[Stretch]:
    """In the order in which the tool makes them."""
    position = samples.position
    steps = np.diff(position, axis=0)
    lengths = np.linalg.norm(steps, axis=1)
    # At a constant cutting speed the feed follows the spindle, so it is taken by the revolution.
    feeds = lengths / (period_s * np.maximum(samples.rpm[1:] + samples.rpm[:-1], 1.0) / 120.0)
    waiting = _may_feed(samples, steps, lengths, period_s)
    references = len(np.unique(samples.reference))
    fewest = min(max(LEAST_SUPPORT_SHARE * references, FEWEST_SUPPORTERS), references)
    stretches = []
    while len(waiting):
        # The longest chord gives the truest direction.
        first = waiting[lengths[waiting].argmax()]
        origin, direction = position[first], steps[first] / lengths[first]
        off = np.maximum(*(_across(position[waiting + x] - origin, direction) for x in (0, 1)))
        on_line = waiting[(off < SAME_LINE_MM) & (steps[waiting] @ direction > 0)]
        waiting = np.setdiff1d(waiting, on_line)
        for chords in _runs(on_line, (position[on_line] - origin) @ direction, lengths[on_line]):
            feed = _usual(feeds[chords])
            usual = chords[np.abs(feeds[chords] / feed - 1.0) < SAME_FEED_SHARE]
            if feed < COARSEST_FEED_MM_REV and len(np.unique(samples.reference[usual])) >= fewest:
                stretches.append(_stretch(position, usual, direction, feed))
    return sorted(stretches, key=lambda each: float(np.median(samples.time_s[each.samples])))


def _may_feed(
    samples: Samples, steps: Floats, lengths: Floats, period_s: float
) -> NDArray[np.intp]:
    consecutive = np.isclose(np.diff(samples.time_s), period_s) & (np.diff(samples.reference) == 0)
    moving = consecutive & (lengths > SHORTEST_CHORD_MM) & (lengths < FASTEST_FEED_MM_S * period_s)
    along_axis = np.sort(np.abs(steps), axis=1)[:, -2] < STRAIGHT_MM
    heading = steps / np.maximum(lengths, SHORTEST_CHORD_MM)[:, None]
    goes_on = (_across(steps[1:], heading[:-1]) < STRAIGHT_MM) & moving[1:] & moving[:-1]
    straight = along_axis | np.append(goes_on, False) | np.append(False, goes_on)
    return np.flatnonzero(moving & straight[: len(moving)])


def _across(offsets: Floats, direction: Floats) -> Floats:
    return np.asarray(np.linalg.norm(np.cross(offsets, direction), axis=1))


def _runs(chords: NDArray[np.intp], starts: Floats, lengths: Floats) -> list[NDArray[np.intp]]:
    """One line may hold several stretches, with no chord between them."""
    order = np.argsort(starts)
    reached = np.maximum.accumulate((starts + lengths)[order])
    apart = starts[order][1:] > reached[:-1] + SAME_LINE_MM
    return np.split(chords[order], np.flatnonzero(apart) + 1)


def _usual(feeds: Floats) -> float:
    """The feed that most chords agree on. Those that held a peck's retract agree on none."""
    ordered = np.sort(feeds)
    reach = SAME_FEED_SHARE / 2 * ordered
    agreeing = ordered.searchsorted(ordered + reach) - ordered.searchsorted(ordered - reach)
    best = ordered[agreeing.argmax()]
    return float(np.median(ordered[np.abs(ordered / best - 1.0) < SAME_FEED_SHARE]))


def _stretch(position: Floats, chords: NDArray[np.intp], direction: Floats, feed: float) -> Stretch:
    samples = np.union1d(chords, chords + 1)
    along = position[samples] @ direction
    line = np.median(position[samples] - np.outer(along, direction), axis=0)
    order, start = np.argsort(along), along.min()
    origin = line + start * direction
    return Stretch(origin, direction, feed, samples[order], along[order] - start, chords)
