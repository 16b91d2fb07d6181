"""Place a cut in its part: among its tool's other cuts, and after the tools before it.

Neither changes with a work offset, a corrected tool offset or a reground tool's length. Both go
into the cut's signature, so that the archive and every replay name it as the monitor did.
"""

import math
from dataclasses import replace

from cutwatch.limits.naming.operations import (
    SAME_PASS_MM,
    SAME_PLACE_MM,
    START_MM,
    Difference,
    is_parallel,
)
from cutwatch.limits.naming.vectors import minus
from cutwatch.model.cut import CutOrder, LongestCut, Signature
from cutwatch.model.part_so_far import PartSoFar

# A series is a tool's cuts in one direction whose feeds differ by no more than a knob that goes
# from 50 to 120% explains. Lift-offs and slowed rapids, which come and go, are thus in others.
SERIES_FEED = math.log(2.6)
# Both are saved with every checkpoint, and the longest cuts with every cut, so they are capped.
MOST_SERIES, MOST_LONGEST = 8, 8
# A start or an end is found to within this along its path, or the travel of so many ticks.
START_JITTER_MM, JITTER_TICKS = 0.5, 3

FIRST = CutOrder(number=0, from_first=(0.0, 0.0, 0.0))


def placed(cut: Signature, tool: str | None, part: PartSoFar, tick_s: float) -> Signature:
    """The signature with the cut's order in its series, and the other tools' longest cuts."""
    series = part.series if tool == part.tool else ()
    before = next((each for each in series if _same_series(cut, each)), None)
    jitter = max(START_JITTER_MM, JITTER_TICKS * _travel(cut, tick_s))
    return replace(
        cut,
        order=_following(cut, before, jitter) if before else FIRST,
        earlier=tuple(each for each in part.longest if each.tool != tool),
    )


def after_move(part: PartSoFar, cut: Signature, tool: str | None) -> PartSoFar:
    """`cut` is now the latest of its series."""
    series = part.series if tool == part.tool else ()
    others = [each for each in series if not _same_series(cut, each)][: MOST_SERIES - 1]
    # A tool that is called again starts afresh.
    longest = tuple(each for each in part.longest if tool == part.tool or each.tool != tool)
    latest = replace(cut, earlier=(), order=cut.order or FIRST)
    return replace(part, tool=tool, series=(latest, *others), longest=longest)


def with_length(part: PartSoFar, cut: Signature, length: float, tick_s: float) -> PartSoFar:
    """Note the length of a whole cut, if it is the longest that the tool has made that way."""
    axis = max(range(len(cut.direction)), key=lambda each: abs(cut.direction[each]))
    others = [each for each in part.longest if (each.tool, each.axis) != (part.tool, axis)]
    if part.tool is None or any(x.length >= length for x in part.longest if x not in others):
        return part
    error = JITTER_TICKS * _travel(cut, tick_s)
    longest = LongestCut(tool=part.tool, axis=axis, length=length, error=error)
    return replace(part, longest=(longest, *others[: MOST_LONGEST - 1]))


def _following(cut: Signature, before: Signature, jitter: float) -> CutOrder:
    order = before.order or FIRST
    first = replace(before, start=minus(before.start, order.from_first))
    step, back = Difference(cut, before), Difference(cut, first)
    repeats = step.across <= SAME_PLACE_MM and step.along <= jitter
    # A job of one tool has no change of tool between its parts. The next begins where the series
    # did, or near there if an offset was corrected.
    nearer = math.dist(cut.start, first.start) < math.dist(before.start, first.start) / 2
    at_first = back.across <= SAME_PLACE_MM and back.along <= jitter
    near_first = back.across <= SAME_PASS_MM and back.along <= START_MM and nearer
    if at_first or near_first or (repeats and order.repeats):
        return FIRST
    in_layer = step.across - step.sideways <= SAME_PLACE_MM
    return CutOrder(
        number=order.number + 1,
        from_first=minus(cut.start, first.start),
        crowded=in_layer and step.sideways <= SAME_PASS_MM and step.along <= START_MM,
        repeats=repeats,
    )


def _same_series(cut: Signature, other: Signature) -> bool:
    return is_parallel(cut, other) and abs(Difference(cut, other).feed) < SERIES_FEED


def _travel(cut: Signature, seconds: float) -> float:
    return cut.feed_mm_min * seconds / 60.0
