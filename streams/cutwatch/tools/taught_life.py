"""Follow an operation's load against a whole life that was taught, however few its cuts.

The taught loads are the measure, not the edge's own first cuts. So an edge needs no cuts to set a
baseline, and one that is first seen in mid-life is warned of in time.
"""

from dataclasses import replace
from statistics import median

from cutwatch.model.cut import WholeLife
from cutwatch.tools.wear import MOST, REMEMBERED, Remaining, Trend

# It warns at this share of the taught rise, which leaves time to have a new edge at hand.
WARNING_SHARE = 0.8
# A level is the median of so small a part of a life, so that it lags by half of that.
LEVEL_PARTS = 8
# A new edge gives back this share of the taught rise at least, and lies under this share of it.
NEW_EDGE_FALL, NEW_EDGE_SHARE = 0.4, 0.45
# Wear may go this many times faster or slower than in the taught life.
PACE_FACTOR = 2.0


def cuts_in_level(life_cuts: int) -> int:
    return min(max(life_cuts // LEVEL_PARTS, 1), MOST)


def level_of(trend: Trend, life: WholeLife) -> float:
    return median(trend.latest[-cuts_in_level(life.cuts) :])


def share_of(load: float, life: WholeLife) -> float:
    """0 for a new edge's load, and 1 for one that is due for changing."""
    return (load - life.fresh) / (life.worn - life.fresh)


def follow(trend: Trend, load: float, life: WholeLife, *, may_warn: bool = True) -> Trend:
    """The trend after one more cut. It starts again at a new edge."""
    count = cuts_in_level(life.cuts)
    latest = (*trend.latest, load)[-REMEMBERED:]
    trend = replace(trend, cuts=trend.cuts + 1, first=trend.first or (load,), latest=latest)
    share = share_of(level_of(trend, life), life)
    if before := latest[-2 * count : -count]:
        fell = trend.warned_at or share_of(median(before), life) - share >= NEW_EDGE_FALL
        if fell and share < NEW_EDGE_SHARE:
            own = latest[-(count // 2 + 1) :]
            return Trend(cuts=len(own), first=own, latest=own)
    settled = len(latest) > count // 2
    if may_warn and settled and trend.warned_at is None and share >= WARNING_SHARE:
        return replace(trend, warned_at=trend.cuts)
    return trend


def remaining(trend: Trend, life: WholeLife) -> Remaining:
    """Cuts until the worn edge's load, at the pace of the taught life."""
    left = max(1.0 - max(share_of(level_of(trend, life), life), 0.0), 0.0) * life.cuts
    return Remaining(round(left), int(left / PACE_FACTOR), round(left * PACE_FACTOR))
