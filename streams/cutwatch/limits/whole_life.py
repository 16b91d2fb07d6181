"""References that run from a new edge to a worn one: their rise is wear, and no scatter.

Their limits are built around the worn edge's load, and reach down to the new one's.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean, median

from cutwatch.limits.reference_curve import rows_of
from cutwatch.model.cut import Cut, WholeLife
from cutwatch.model.limits import FULL_SET, ReferenceCurve
from cutwatch.tools.taught_life import cuts_in_level
from cutwatch.tools.wear import LATEST_WARNING_RISE, scatter_of

# Under this share of the idle load, a cut's load changes more with warmth than with wear.
LIGHT_SHARE = 0.4
# Each end of a life is sought among so many levels.
ENDS = 2
# A life has a rise if that is so many times its standard error.
RISE_SIGMAS = 2.0
# In a shorter life than a full set, uneven wear cannot be told from scatter. It is taken for wear,
# beyond this share.
SHORT_LIFE_SCATTER = 0.02


def shows_wear(cut: Cut) -> bool:
    return (cut.load or 0.0) > LIGHT_SHARE * abs(cut.air.load if cut.air else 0.0)


def life_of(loads: Sequence[float]) -> WholeLife | None:
    """From an operation's loads in the order of their cuts. None if they show no wear."""
    if len(loads) < 2 or min(loads) <= 0.0:
        return None
    count = cuts_in_level(len(loads))
    # A new edge may run in, and draw less in its second cut; a worn one may crater, and draw less.
    ends = range(ENDS if len(loads) >= 2 * ENDS else 1)
    fresh = min(median(loads[end * count :][:count]) for end in ends)
    worn = max(median(loads[::-1][end * count :][:count]) for end in ends)
    scatter = scatter_of(loads)
    if len(loads) < FULL_SET:
        scatter = min(scatter, SHORT_LIFE_SCATTER)
    least = max(LATEST_WARNING_RISE, RISE_SIGMAS * scatter * math.sqrt(2 / count))
    if worn / fresh - 1.0 < least:
        return None
    return WholeLife(fresh=fresh, worn=worn, scatter=scatter, cuts=len(loads))


def lives_of(
    loads: Mapping[str, Sequence[float]], tools: Mapping[str, tuple[str, str | None]]
) -> dict[str, WholeLife | None]:
    """By operation, each with its machine and tool. Wear shows in most of a named tool's
    operations, so a rise in only a few of them is the blank's.
    """
    lives = {name: life_of(own) for name, own in loads.items()}

    def is_wear(name: str) -> bool:
        shown = [life is not None for other, life in lives.items() if tools[other] == tools[name]]
        return tools[name][1] is None or 2 * sum(shown) >= len(shown)

    return {name: life if is_wear(name) else None for name, life in lives.items()}


def with_life(known: WholeLife | None, taught: WholeLife) -> WholeLife:
    """The mean of the lives that were taught, with one more."""
    if known is None:
        return taught
    weights = known.lives, 1
    return WholeLife(
        fresh=fmean((known.fresh, taught.fresh), weights),
        worn=fmean((known.worn, taught.worn), weights),
        scatter=fmean((known.scatter, taught.scatter), weights),
        cuts=round(fmean((known.cuts, taught.cuts), weights)),
        lives=known.lives + 1,
    )


def as_worn(curve: ReferenceCurve, life: WholeLife, load: float) -> ReferenceCurve:
    """`load` is that of the cuts that the curve is the centre of."""
    rows, factor = rows_of(curve).copy(), life.worn / load
    rows["mean"] *= factor
    rows["variance"] *= max(factor, 1.0) ** 2
    return replace(
        curve,
        rows=rows.tobytes(),
        level_spread=min(curve.level_spread, life.scatter),
        fresh_level=life.fresh / life.worn,
    )
