"""Names the cuts of a lathe, and finds their depths."""

import math
import re
from collections.abc import Sequence

from cutwatch.nc.features.air import CLEARANCE_MM, NEAR_MM, TOUCH_MM, mark_air
from cutwatch.nc.features.shape import CENTRE_MM, Chain, Shape, chains_by_tool
from cutwatch.nc.features.surface import Surface
from cutwatch.nc.model import FeatureName
from cutwatch.nc.toolpath.geometry import X, Y, Z
from cutwatch.nc.toolpath.machine import Stock
from cutwatch.nc.toolpath.moves import FeedRun
from cutwatch.nc.unknown import known

# A cut to the centre that lies further behind the face parts off.
DEEPEST_FACING_MM = 6.0
# A plunge that lies closer behind the face leaves no wall, so it faces.
THINNEST_PART_MM = 1.5
# A smaller depth of cut is rounding.
LEAST_DEPTH_MM = 1e-4
_BORING_TOOL = re.compile(r"BOR(E|ING)|BOHRST|INNEN|INTERN|INSIDE|AUSDREH", re.IGNORECASE)


def name_lathe_cuts(runs: Sequence[FeedRun], stock: Stock | None) -> None:
    tools = list(chains_by_tool(runs))
    shapes = [shape for chains in tools for chain in chains for shape in chain]
    part = _Workpiece(
        [p[Z] for shape in shapes if shape.placed for p in (shape.start, shape.end)], stock
    )
    for chains in tools:
        inside = _works_inside(chains)
        drills = all(
            shape.axis == Z and abs(shape.start[X]) < TOUCH_MM
            for chain in chains
            for shape in chain
        )
        for chain in chains:
            mark_air(chain, part.front, part.surfaces[inside], inside=inside)
            for index, shape in enumerate(chain):
                if not shape.run.in_air:
                    shape.run.feature = part.feature(chain, index, inside=inside, drills=drills)
                    entering = index == 0 or chain[index - 1].run.in_air
                    depth = part.machine(shape, inside=inside, entering=entering)
                    shape.run.depth = depth if shape.tag.depth is None else shape.tag.depth


class _Workpiece:
    """What the cuts so far have shown of the workpiece."""

    def __init__(self, levels: list[float], stock: Stock | None) -> None:
        low, high = min(levels, default=0.0), max(levels, default=0.0)
        # Z0 is the face, unless the program keeps well in front of it, with Z0 at the chuck.
        from_chuck = high > 3 * CLEARANCE_MM and low > -CLEARANCE_MM
        self._blank_front = stock.front if stock else math.nan if from_chuck else 0.0
        self._highest = high
        self.front = self._blank_front
        self.surfaces = {
            False: Surface(low, high, inside=False, blank=stock.radius if stock else math.nan),
            True: Surface(low, high, inside=True),
        }
        self._last_facing: Shape | None = None
        self._last_thread: Shape | None = None

    def feature(self, chain: Chain, index: int, *, inside: bool, drills: bool) -> FeatureName:
        shape = chain[index]
        if shape.tag.feature:
            return shape.tag.feature
        if not known(shape.length) or shape.travel[Y]:
            return "unknown"
        if shape.axis == Z and (drills or not shape.conditions.turning):
            return "drilling"
        if not shape.conditions.turning:
            return "unknown"
        if shape.axis == X:
            return self._radial_feature(chain, index, inside)
        if shape.axis == Z:
            return "boring" if inside else "turning"
        return "contour"

    def _radial_feature(self, chain: Chain, index: int, inside: bool) -> FeatureName:
        shape = chain[index]
        outward = abs(shape.end[X]) > abs(shape.start[X]) and shape.end[X] * shape.start[X] >= 0
        after = chain[index + 1] if index + 1 < len(chain) else None
        leaves = after.first_step if after else shape.run.retreat
        backs_out = bool(leaves and leaves[X] * shape.travel[X] < 0 and leaves[Z] == 0)
        front = self.front if known(self.front) else self._highest - CLEARANCE_MM / 2
        behind = front - shape.end[Z]
        if index and not chain[index - 1].run.in_air and not backs_out:
            return "facing"
        if not outward and self._reaches_centre(shape):
            faced = self._last_facing
            other_tool = faced is not None and faced.conditions.tool != shape.conditions.tool
            deepest = THINNEST_PART_MM if backs_out and other_tool else DEEPEST_FACING_MM
            return "parting" if behind > deepest else "facing"
        lifts = bool(leaves and leaves[Z] > 0)
        if lifts or not behind > THINNEST_PART_MM or (outward and not inside and not backs_out):
            return "facing"
        return "grooving"

    def _reaches_centre(self, shape: Shape) -> bool:
        """Or breaks into the bore."""
        if shape.reaches_axis:
            return True
        return shape.placed and self.surfaces[True].depth_at(shape.end) <= 0

    def machine(self, shape: Shape, *, inside: bool, entering: bool) -> float | None:
        """Take the cut off the part, and give its depth."""
        feature, depth = shape.run.feature, math.nan
        if feature == "parting":
            self._renew()
        elif not shape.placed:
            if feature in ("turning", "boring", "contour", "unknown"):
                self.surfaces[feature == "boring" or inside].forget()
        elif feature == "threading":
            last, self._last_thread = self._last_thread, shape
            if last and last.conditions.tool == shape.conditions.tool and shape.axis != X:
                depth = abs(last.start[X] - shape.start[X])
                depth = depth if depth < shape.conditions.feed else math.nan
        elif feature == "facing" and entering:
            depth = self._face(shape)
        elif feature in ("turning", "boring", "contour"):
            surface = self.surfaces[feature == "boring" or (inside and feature == "contour")]
            depth = surface.depth_along(shape.points)
            if depth < -NEAR_MM and feature != "contour":
                # This pass would miss the part, so it must be a new or a reversed one.
                self._renew()
                depth = surface.depth_along(shape.points)
            surface.cut(shape.points)
        return depth if depth > LEAST_DEPTH_MM else None

    def _face(self, shape: Shape) -> float:
        last, self._last_facing = self._last_facing, shape
        level = min(shape.start[Z], shape.end[Z])
        above = self.front
        if last and _overlap(last, shape):
            above = min(last.start[Z], last.end[Z])
        if self._reaches_centre(shape) or abs(shape.start[X]) <= CENTRE_MM:
            self.front = level if not self.front < level else self.front
        return above - level if above - level <= DEEPEST_FACING_MM else math.nan

    def _renew(self) -> None:
        self.front, self._last_facing = self._blank_front, None
        for surface in self.surfaces.values():
            surface.renew()


def _overlap(a: Shape, b: Shape) -> bool:
    (a_low, a_high), (b_low, b_high) = (sorted((s.start[X], s.end[X])) for s in (a, b))
    return min(a_high, b_high) > max(a_low, b_low)


def _works_inside(chains: list[Chain]) -> bool:
    """A boring bar leaves its passes towards the axis, and each lies outside the last."""
    votes, radii = 0.0, []
    for chain in chains:
        last = chain[-1]
        if chain[0].tag.feature in ("turning", "boring"):
            votes += 1 if chain[0].tag.feature == "boring" else -1
            continue
        passes = [shape for shape in chain if shape.travel[Z] < -CLEARANCE_MM / 2]
        if not passes or (len(chain) > 1 and passes[-1].length <= CLEARANCE_MM):
            continue
        radii.append(abs(passes[0].start[X]))
        sideways = [shape.last_step[X] for shape in chain if abs(shape.last_step[X]) > TOUCH_MM]
        retreat = last.run.retreat[X] if last.run.retreat else 0.0
        step = retreat if abs(retreat) > TOUCH_MM else sideways[-1] if sideways else 0.0
        if step and known(last.end[X]):
            votes -= math.copysign(1, step * (passes[-1].end[X] or 1))
    if votes:
        return votes > 0
    if len(radii) > 1 and radii[-1] != radii[0]:
        return radii[-1] > radii[0]
    return bool(_BORING_TOOL.search(chains[0][0].conditions.tool or ""))
