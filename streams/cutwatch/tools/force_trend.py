"""One force of one edge, cycle after cycle, with the bar's hardness taken out.

Levels and rises are natural logarithms, so that a rise of 0.1 is about 10%.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from statistics import median

from cutwatch.tools.edge_cut import Force
from cutwatch.tools.pooling import Gauge, Pooled
from cutwatch.tools.wear import STEPS_TO_SIGMA


@dataclass(frozen=True, kw_only=True)
class WearScale:
    # A smaller fall may be a softer bar, a corrected offset or a warmer machine.
    least_step: float
    # An edge that seems to go with less rise on it has had no life: the work changed, say.
    least_life: float
    # An edge that has risen less is not called worn on the word of one or two lives.
    least_worn: float
    # It warns here while its usual life is not known.
    fixed_limit: float


# Flank wear rubs, so over a life thrust rises by about 60%, and torque by only about 16%.
SCALES: Mapping[Force, WearScale] = {
    "thrust": WearScale(
        least_step=0.12, least_life=0.2, least_worn=math.log(1.4), fixed_limit=math.log(1.65)
    ),
    "torque": WearScale(
        least_step=0.07, least_life=0.09, least_worn=math.log(1.13), fixed_limit=math.log(1.25)
    ),
}
# The fresh level and the present one are each the median of so many cycles.
MEDIAN_CYCLES = 3
# A fall must last so many cycles, and be this many times their scatter.
STEP_CYCLES, STEP_SIGMAS = 3, 4.0
# The levels that are kept, to tell the scatter.
REMEMBERED = 24


@dataclass(frozen=True, kw_only=True)
class ForceTrend:
    gauges: Mapping[str, Gauge] = field(default_factory=dict)
    # The newest level with the hardness still in it, and the error of that.
    raw: float | None = None
    error: float = 0.0
    # The levels of this edge's first cycles, which never change; and of its latest.
    first: tuple[float, ...] = ()
    latest: tuple[float, ...] = ()
    # The edge's cycles since this force was last read.
    unread: int = 0

    @property
    def fresh(self) -> float | None:
        return median(self.first) if len(self.first) >= MEDIAN_CYCLES else None

    @property
    def rise(self) -> float | None:
        return None if self.fresh is None else median(self.latest[-MEDIAN_CYCLES:]) - self.fresh

    @property
    def scatter(self) -> float:
        steps = [abs(after - before) for before, after in pairwise(self.latest)]
        return STEPS_TO_SIGMA * median(steps) if steps else 0.0

    def is_steady(self, force: Force) -> bool:
        """Whether wear would stand out from its scatter."""
        return self.scatter <= SCALES[force].least_step

    def read(self, pooled: Pooled | None, hardness: float) -> "ForceTrend":
        if pooled is None:
            return replace(self, unread=self.unread + 1)
        level = pooled.level - hardness
        return ForceTrend(
            gauges=pooled.gauges,
            raw=pooled.level,
            error=pooled.error,
            first=(*self.first, level)[:MEDIAN_CYCLES],
            latest=(*self.latest, level)[-REMEMBERED:],
        )

    def before(self, cycles: int) -> "ForceTrend":
        """As it stood so many of its readings ago."""
        latest = self.latest[: max(len(self.latest) - cycles, 0)]
        return replace(self, first=self.first[: len(latest)], latest=latest)

    def renewed(self, cycles: int) -> "ForceTrend":
        """For a new edge, which has made the last so many cycles."""
        own = self.latest[len(self.before(cycles).latest) :] if not self.unread else ()
        return replace(self, first=own[:MEDIAN_CYCLES], latest=own)

    def has_stepped_down(self, force: Force, *, from_fresh: bool, expected: bool) -> bool:
        """Whether the last `STEP_CYCLES` were a new edge's. An `expected` step needs less proof."""
        old = self.before(STEP_CYCLES)
        if self.unread or old.fresh is None or old.rise is None:
            return False
        after, was = self.latest[-STEP_CYCLES:], old.fresh + old.rise
        needed = max(SCALES[force].least_step, STEP_SIGMAS * old.scatter) / (2 if expected else 1)
        fall = was - median(after)
        # A step that leaves most of the rise is no new edge, and to start again would hide it.
        gives_back = fall >= old.rise / 2 or not from_fresh
        return fall >= needed and was - max(after) >= fall / 2 and gives_back
