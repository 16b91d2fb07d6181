"""Limits by time from a segment's start, and the first sample that leaves them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from typing import TypeVar

import numpy as np

from cutwatch.lab.paper.equations import envelopes, monitoring_limits
from cutwatch.lab.paper.feed import filter_delay
from cutwatch.lab.paper.options import PaperOptions
from cutwatch.lab.paper.segments import Segment
from cutwatch.model.limits import FULL_SET
from cutwatch.model.signals import Floats

Reference = TypeVar("Reference")


@dataclass(frozen=True)
class TimedLimits:
    """A value for each sample period from a segment's start."""

    period_s: float
    low: Floats
    high: Floats

    @property
    def duration_s(self) -> float:
        return (len(self.low) - 1) * self.period_s

    def along(self, segment: Segment) -> tuple[Floats, Floats]:
        """The low and high limit for each of a segment's samples; NaN past the limits' end."""
        steps = np.minimum(np.rint(segment.elapsed_s / self.period_s), len(self.low)).astype(int)
        return np.append(self.low, np.nan)[steps], np.append(self.high, np.nan)[steps]


@dataclass(frozen=True)
class Excursion:
    value: float
    limit: float
    elapsed_s: float
    # Away from no load, whichever sign the control gives it.
    rose: bool
    # The trace's row of the newest sample that was needed to see it.
    known_at: int


def deal(own: Sequence[Reference], borrowed: Sequence[Sequence[Reference]]) -> list[Reference]:
    """All of a machine's own references, made up to nine from each source in turn."""
    in_turn = (each for each in chain.from_iterable(zip_longest(*borrowed)) if each is not None)
    return [*own, *islice(in_turn, max(FULL_SET - len(own), 0))]


def build_limits(
    references: Sequence[Segment], period_s: float, options: PaperOptions
) -> TimedLimits:
    """Equations 3 to 5, for as long as the shortest reference lasts."""
    reach = round(options.tolerance_ms / 1000 / period_s)
    pairs = [envelopes(reference.at_period(period_s), reach) for reference in references]
    length = min(len(low) for low, _ in pairs)
    lows, highs = (np.array([pair[side][:length] for pair in pairs]) for side in (0, 1))
    return TimedLimits(period_s, *monitoring_limits(lows, highs, options.safety))


def first_violation(segment: Segment, limits: TimedLimits, smoothing: int = 1) -> Excursion | None:
    low, high = limits.along(segment)
    outside = np.flatnonzero((segment.load < low) | (segment.load > high))
    if not len(outside):
        return None
    index = int(outside[0])
    above = bool(segment.load[index] > high[index])
    # No sample has limits until the filter has shown where the segment began.
    needed = max(index + smoothing // 2, filter_delay(segment.trace.period_s))
    return Excursion(
        value=float(segment.load[index]),
        limit=float((high if above else low)[index]),
        elapsed_s=float(segment.elapsed_s[index]),
        rose=above == bool(np.mean(limits.low + limits.high) >= 0),
        known_at=min(segment.first + needed, len(segment.trace) - 1),
    )
