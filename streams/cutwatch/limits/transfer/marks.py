"""What an operation is filed under, and what a cut is looked up by, to find who may have made it.

Marks only decide which machines are asked. Whether one has the cut is for `naming.matching` to say.
"""

import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import product

from cutwatch.limits.naming.operations import (
    KNOB,
    MOVING_SHARE,
    OFFSET_MM,
    PARALLEL,
    REGRIND_MM,
    SAME_FEED,
    SAME_LENGTH_MM,
    SAME_PLACE_MM,
    SAME_VALUE,
    SPEED_NOISE_RPM,
    START_MM,
)
from cutwatch.limits.transfer.scaling import can_scale
from cutwatch.model.cut import Signature
from cutwatch.model.limits import FEWEST_TO_ALARM, Limits
from cutwatch.model.program import Feature

KNOWN, TAUGHT, SCALABLE = "known", "taught", "scalable"
# How far the parts of two parallel directions may differ.
TURN = math.sqrt(2 - 2 * PARALLEL)
# The cells of a plan are this many times its tolerances, so a cut seldom lies near a border.
PLAN_CELL = 5

# A value, how far another may be from it, and the size of its cells.
Measure = tuple[float, float, float]
# It has a mark for each of its names.
Description = tuple[Sequence[Hashable], list[Measure]]
# Each holds marks, of which a machine needs any one. Without the first it cannot have the cut.
Clues = Iterable[Sequence[Hashable]]


def marks_of(limits: Limits) -> list[Hashable]:
    if not limits.curve:
        return []
    marks: list[Hashable] = [KNOWN]
    if limits.feature:
        marks += _at(*_planned(limits.feature))
    else:
        marks += (mark for each in _reach(limits.signature) for mark in _around(*each))
        marks += (mark for each in _likeness(limits.signature) for mark in _at(*each))
    marks += [TAUGHT] if limits.curve.references >= FEWEST_TO_ALARM else []
    return [*marks, SCALABLE] if can_scale(limits) else marks


def clues_to(cut: Signature, feature: Feature | None, *, programmed: bool) -> Clues:
    """Lazily, as for most moves that are no cut the first rules every machine out."""
    if feature:
        yield _around(*_planned(feature))
        return
    # A program makes the same cuts wherever it is set up.
    yield [KNOWN] if programmed else [mark for each in _reach(cut) for mark in _at(*each)]
    yield from (_around(*each) for each in _likeness(cut))


def _planned(feature: Feature) -> Description:
    data = map(_log, (feature.feed_mm_rev, feature.speed_rpm, feature.depth_mm))
    near = [(mm, SAME_PLACE_MM) for mm in (*feature.start, feature.length)]
    near += [(value, -math.log(1 - SAME_VALUE)) for value in data]
    jobs = feature.job if feature.depth_mm is None else (None,)
    return jobs, [(value, reach, PLAN_CELL * reach) for value, reach in near]


def _reach(cut: Signature) -> Iterator[Description]:
    """With no program, all that a cut can be taken for lies this near, by one feed or the other."""
    place = [(cut.start[0], REGRIND_MM if abs(cut.direction[0]) > MOVING_SHARE else OFFSET_MM, 2.0)]
    place += [(share, TURN, 1.0) for share in cut.direction]
    by_minute = cut.feed_mm_rev * (cut.speed_rpm + SPEED_NOISE_RPM)
    for name, feed in (("mm/rev", cut.feed_mm_rev), ("mm/min", by_minute)):
        yield [name], [*place, (_log(feed), max(map(abs, KNOB)), 1.0)]


def _likeness(cut: Signature) -> list[Description]:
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


def _at(names: Sequence[Hashable], measures: list[Measure]) -> list[Hashable]:
    cells = [_cell(value, size) for value, _, size in measures]
    return [(name, *cells) for name in names]


def _around(names: Sequence[Hashable], measures: list[Measure]) -> list[Hashable]:
    """The marks that `_at` gives anything within reach."""
    spans = (range(_cell(x - far, size), _cell(x + far, size) + 1) for x, far, size in measures)
    return list(product(names, *spans))


def _cell(value: float, size: float) -> int:
    return math.floor(cells + 0.5) if math.isfinite(cells := value / size) else 0
