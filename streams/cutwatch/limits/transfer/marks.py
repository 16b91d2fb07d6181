"""What an operation is filed under, and what a cut is looked up by, to find who may have made it.

Marks only decide which machines are asked. Whether one has the cut is for `naming.matching` to say.
"""

import math
from collections.abc import Hashable, Iterable, Sequence
from itertools import product

from cutwatch.limits.naming.operations import (
    MOVING_SHARE,
    OFFSET_MM,
    PARALLEL,
    SAME_FEED,
    SAME_LENGTH_MM,
    SAME_PLACE_MM,
    SAME_VALUE,
    START_MM,
)
from cutwatch.limits.transfer.scaling import can_scale
from cutwatch.model.cut import Signature
from cutwatch.model.limits import FEWEST_TO_ALARM, Limits
from cutwatch.model.program import Feature

TAUGHT, SCALABLE = "taught", "scalable"
# How far the parts of two parallel directions may differ.
TURN = math.sqrt(2 - 2 * PARALLEL)
# The cells of a plan are this many times its tolerances, so a cut seldom lies near a border.
PLAN_CELL = 5

# A value, how far another may be from it, and the size of its cells, which is no less.
Measure = tuple[float, float, float]
# Each clue holds marks, of which a machine needs any one. The rest count only with the first.
Clues = Sequence[Iterable[Hashable]]


def marks_of(limits: Limits) -> list[Hashable]:
    if not limits.curve:
        return []
    described = _planned(limits.feature) if limits.feature else _observed(limits.signature)
    marks: list[Hashable] = [
        (name, *(_cell(value, size) for value, _, size in measures))
        for names, measures in described
        for name in names
    ]
    marks += [TAUGHT] if limits.curve.references >= FEWEST_TO_ALARM else []
    return [*marks, SCALABLE] if can_scale(limits) else marks


def clues_to(signature: Signature, feature: Feature | None) -> Clues:
    described = _planned(feature) if feature else _observed(signature)
    return [list(product(names, *map(_cells, measures))) for names, measures in described]


def _planned(feature: Feature) -> list[tuple[Sequence[Hashable], list[Measure]]]:
    data = map(_log, (feature.feed_mm_rev, feature.speed_rpm, feature.depth_mm))
    near = [(mm, SAME_PLACE_MM) for mm in (*feature.start, feature.length)]
    near += [(value, -math.log(1 - SAME_VALUE)) for value in data]
    jobs = feature.job if feature.depth_mm is None else (None,)
    return [(jobs, [(value, reach, PLAN_CELL * reach) for value, reach in near])]


def _observed(cut: Signature) -> list[tuple[Sequence[Hashable], list[Measure]]]:
    """Its place, but for Z, which an offset moves; its feed there; and the cuts before it."""
    place = [
        (mm, START_MM if abs(share) > MOVING_SHARE else OFFSET_MM, START_MM)
        for mm, share in zip(cut.start[:2], cut.direction, strict=False)
    ]
    place += [(share, TURN, 1.0) for share in cut.direction]
    return [
        (["place"], place),
        (["feed"], [*place, (_log(cut.feed_mm_rev), SAME_FEED, SAME_FEED)]),
        *(([(x.tool, x.axis)], [(x.length, SAME_LENGTH_MM, SAME_LENGTH_MM)]) for x in cut.earlier),
    ]


def _log(value: float | None) -> float:
    return math.log(value) if value and value > 0 else 0.0


def _cell(value: float, size: float) -> float:
    """Unlike `round`, it takes what is not finite."""
    return (value / size + 0.5) // 1


def _cells(measure: Measure) -> set[float]:
    value, reach, size = measure
    return {_cell(value - reach, size), _cell(value, size), _cell(value + reach, size)}
