"""Names the cuts of a mill, and finds their depths."""

import math
from collections.abc import Sequence

from cutwatch.nc.features.shape import Chain, Shape, chains_by_tool
from cutwatch.nc.model import FeatureName
from cutwatch.nc.toolpath.geometry import X, Y, Z
from cutwatch.nc.toolpath.machine import Stock
from cutwatch.nc.toolpath.moves import FeedRun

# Heights this close are the same level.
LEVEL_MM = 1e-3
# Straight passes no deeper than this below the top are face milling.
SKIM_MM = 0.5
# A move is a plunge if this share of its length is along Z.
_VERTICAL_SHARE = 0.999
# A slot's path is no longer than this times the distance between its ends.
_STRAIGHT = 1.01
_AREA_CLEARING = 1.5
"""A path that is this much longer than the way round it clears an area."""


def name_mill_cuts(runs: Sequence[FeedRun], stock: Stock | None) -> None:
    top = stock.front if stock else 0.0
    for chains in chains_by_tool(runs):
        level, depth = math.nan, math.nan
        for chain in chains:
            lateral = [shape for shape in chain if not shape.tag.feature and not _vertical(shape)]
            feature = _milling_feature(lateral, top) if lateral else "drilling"
            for shape in chain:
                _name(shape, feature, top)
                if shape.tag.feature or shape.run.in_air or _vertical(shape):
                    continue
                floor = shape.end[Z]
                if not abs(floor - level) < LEVEL_MM:
                    from_top = stock is not None or feature in ("face", "slot")
                    above = level if level > floor else top if from_top else math.nan
                    level, depth = floor, above - floor
                if depth > LEVEL_MM and abs(shape.travel[Z]) < LEVEL_MM:
                    shape.run.depth = depth


def _vertical(shape: Shape) -> bool:
    return abs(shape.travel[Z]) > _VERTICAL_SHARE * shape.length or (
        len(shape.points) == 2 and shape.travel[X] == shape.travel[Y] == 0
    )


def _name(shape: Shape, feature: FeatureName, top: float) -> None:
    run = shape.run
    if shape.tag.feature:
        run.feature, run.depth = shape.tag.feature, shape.tag.depth
        return
    # A plunge that stops at or above the top only brings the tool to a pass.
    lowers = feature != "drilling" and shape.end[Z] >= top - LEVEL_MM
    run.in_air = shape.conditions.spindle_stopped or (
        _vertical(shape) and (shape.travel[Z] > 0 or lowers)
    )
    if not run.in_air:
        run.feature = feature


def _milling_feature(lateral: Chain, top: float) -> FeatureName:
    """Without the tool's width and the stock, only the comments and the pattern can tell."""
    longest = max(lateral, key=lambda shape: shape.length)
    if hint := longest.conditions.hint:
        return hint
    if any(move.conditions.compensated for shape in lateral for move in shape.run.moves):
        return "contour"
    if not all(shape.placed for shape in lateral):
        return "unknown"
    floor = min(shape.end[Z] for shape in lateral)
    lowest = [p for shape in lateral for p in shape.points if p[Z] < floor + LEVEL_MM]
    width, height = (max(p[a] for p in lowest) - min(p[a] for p in lowest) for a in (X, Y))
    straight = all(shape.axis in (X, Y) for shape in lateral)
    closed = math.dist(lowest[0], lowest[-1]) < LEVEL_MM
    if floor >= top - SKIM_MM and (straight or floor >= top) and not closed:
        return "face"
    on_floor = sum(map(math.dist, lowest, lowest[1:]))
    if on_floor > _AREA_CLEARING * 2 * (width + height):
        return "pocket"
    reach = max(math.hypot(*shape.travel[:2]) for shape in lateral)
    one_line = abs(math.hypot(width, height) - reach) < LEVEL_MM
    return "slot" if one_line and longest.length < _STRAIGHT * reach else "contour"
