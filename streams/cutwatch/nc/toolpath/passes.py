"""The passes of cycles that both languages have: roughing, boxes and holes."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, pairwise

from cutwatch.nc.execution.journal import BLOCKS_A_PASS
from cutwatch.nc.model import FeatureName, Point
from cutwatch.nc.toolpath.geometry import X, Z, minus, plus, with_axis
from cutwatch.nc.toolpath.machine import Interpreter
from cutwatch.nc.toolpath.moves import CycleTag, FeedMove, Recorder
from cutwatch.nc.unknown import known

# A cycle with more passes has a wrong depth of cut, and is left as one cut.
MAX_PASSES = 2_000
# Programs round their lengths to this.
_SLACK_MM = 1e-3


def moves_of(recorder: Recorder) -> list[FeedMove]:
    return [move for run in recorder.runs for move in run.moves]


def roughing_feature(across: int, start: Point, contour_start: Point) -> FeatureName:
    """`across` is the axis of the infeed."""
    if across == Z:
        return "facing"
    inside = contour_start[X] * math.copysign(1, start[X]) > abs(start[X]) + _SLACK_MM
    return "boring" if inside else "turning"


def rough(
    machine: Interpreter,
    cycle: str,
    across: int,
    contour: list[FeedMove],
    infeed: float,
    leave: Point,
) -> None:
    """Parallel passes from the tool's position to a contour, and then one along it."""
    start, along = machine.position, X + Z - across
    points = [plus(point, leave) for move in contour for point in move.points]
    feature = roughing_feature(across, start, points[0])
    inward = math.copysign(1, points[0][across] - start[across])
    onward = math.copysign(1, points[-1][along] - start[along])
    # How far the contour lies below the start; it only ever rises, unless it has a pocket.
    depths = [(point[across] - start[across]) * inward for point in points]
    simple = all(b <= a + _SLACK_MM for a, b in pairwise(depths))
    if not (simple and 0 < depths[0] < infeed * MAX_PASSES and known(*start, *points[-1])):
        machine.whole_cycle(cycle, feature, infeed)
        return
    heights = list(accumulate((-depth for depth in depths), max))
    with machine.tagged(CycleTag(cycle, feature, infeed)):
        for count in range(1, math.ceil((depths[0] - _SLACK_MM) / infeed)):
            machine.journal.spend(BLOCKS_A_PASS)
            entry = with_axis(start, across, start[across] + inward * count * infeed)
            reach = _crossing(points, heights, -count * infeed)[along]
            if (reach - start[along]) * onward > _SLACK_MM:
                _pass(machine, entry, with_axis(entry, along, reach), across, -inward * infeed)
    machine.rapid(with_axis(start, across, points[0][across]))
    with machine.tagged(CycleTag(cycle)):
        machine.rapid(points[0])
        retrace(machine, contour, leave)
    machine.rapid(start)


def retrace(machine: Interpreter, contour: Sequence[FeedMove], shift: Point = (0, 0, 0)) -> None:
    """Follow a recorded contour at the present feed."""
    for move in contour:
        points = [plus(point, shift) for point in move.points]
        if known(*points[0]):
            machine.rapid(points[0])
        machine.journal.running_block = move.running_block
        machine.follow(points, move.step)
    machine.journal.running_block = machine.journal.block


def clear_corner(
    machine: Interpreter, tag: CycleTag, across: int, entry: Point, end: Point
) -> None:
    """Equal passes, none deeper than the tag's depth, over the rectangle between two points."""
    start, total = machine.position, end[across] - entry[across]
    assert tag.cycle
    assert tag.feature
    if not (tag.depth and 0 < abs(total) < tag.depth * MAX_PASSES and known(*entry, *end)):
        machine.whole_cycle(tag.cycle, tag.feature, tag.depth)
        return
    count = max(math.ceil(abs(total) / tag.depth - 1e-9), 1)
    with machine.tagged(tag._replace(depth=abs(total) / count)):
        for index in range(1, count + 1):
            machine.journal.spend(BLOCKS_A_PASS)
            level = entry[across] + total * index / count
            ends = with_axis(entry, across, level), with_axis(end, across, level)
            _pass(machine, *ends, across, -total / count)
    machine.rapid(start)


def box(machine: Interpreter, tag: CycleTag, across: int, end: Point, taper: float) -> None:
    """In at rapid, one pass, out to the starting level, and back."""
    start = machine.position
    machine.rapid(with_axis(start, across, end[across] + taper))
    with machine.tagged(tag):
        machine.feed(end)
    out = with_axis(end, across, start[across])
    if tag.feature == "threading":
        machine.rapid(out)
    else:
        with machine.tagged(CycleTag(tag.cycle, "unknown")):
            machine.feed(out)
    machine.rapid(start)


def hole(
    machine: Interpreter,
    tag: CycleTag,
    axis: int,
    levels: tuple[float, float, float],
    *,
    pecks: bool,
) -> None:
    """Drill where the tool stands. The levels are the feed's start, the bottom and the return."""
    top, bottom, back = (with_axis(machine.position, axis, level) for level in levels)
    machine.rapid(top)
    if pecks and tag.cycle and tag.feature:
        machine.whole_cycle(tag.cycle, tag.feature, end=bottom)
    else:
        with machine.tagged(tag):
            machine.feed(bottom)
    machine.position = bottom
    machine.rapid(back)
    machine.recorder.interrupt()


def _pass(machine: Interpreter, entry: Point, end: Point, across: int, lift: float) -> None:
    machine.rapid(entry)
    machine.feed(end)
    machine.rapid(with_axis(end, across, end[across] + lift))
    machine.rapid(with_axis(entry, across, end[across] + lift))


def _crossing(points: list[Point], heights: list[float], height: float) -> Point:
    """Where the contour first rises above a height, or its end."""
    index = bisect_left(heights, height + 1e-9)
    if index == len(points):
        return points[-1]
    share = (height - heights[index - 1]) / (heights[index] - heights[index - 1])
    x, y, z = (share * part for part in minus(points[index], points[index - 1]))
    return plus(points[index - 1], (x, y, z))
