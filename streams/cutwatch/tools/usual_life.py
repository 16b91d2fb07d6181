"""Where a tool's edges are usually changed, from the lives that have been seen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, median

from cutwatch.tools.edge_cut import Force

# So many lives are kept; and from so many on, they are trusted over any fixed figure.
KEPT_LIVES, SETTLED_LIVES = 12, 3
# A life under this share of the median was cut short.
SHORT_SHARE = 0.55
# Edges that are changed on time lie within this factor of each other. Longer ones were forgotten.
ON_TIME_SPREAD = 1.25


@dataclass(frozen=True, kw_only=True)
class Life:
    """An edge that was changed unbroken."""

    # All that it cut. None if its beginning was not seen.
    length: float | None
    rises: Mapping[Force, float]
    parts: int | None = None


@dataclass(frozen=True, kw_only=True)
class UsualLife:
    length: float | None
    rise: float
    lives: int


def usual_life(lives: Sequence[Life], force: Force) -> UsualLife | None:
    known = [life for life in lives if force in life.rises]
    whole = [life for life in known if life.length]
    if not whole:
        rises = [life.rises[force] for life in known]
        return UsualLife(length=None, rise=min(rises), lives=0) if rises else None
    lengths = sorted(life.length or 0.0 for life in whole)
    lengths = [length for length in lengths if length >= SHORT_SHARE * median(lengths)]
    # Up to two thirds of the edges may have been forgotten.
    anchor = lengths[(len(lengths) - 1) // 3]
    least, most = anchor / ON_TIME_SPREAD, anchor * ON_TIME_SPREAD
    on_time = [life for life in whole if least <= (life.length or 0.0) <= most]
    return UsualLife(
        length=fmean(life.length or 0.0 for life in on_time),
        rise=median(life.rises[force] for life in on_time),
        lives=len(on_time),
    )
