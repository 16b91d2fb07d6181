"""Where a job's feed moves meet one blank. This is geometry alone: time comes later."""

import math
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cutwatch.model.signals import Floats
from cutwatch.sim.parts.conditions import BlankErrors, PartConditions
from cutwatch.sim.parts.jobs.program import (
    MAIN_SPINDLE,
    SUB_SPINDLE,
    TOOL_SPINDLE,
    PartJob,
    ToolUse,
)
from cutwatch.sim.parts.workpiece import Engagement, Point, Workpiece

# What the part-off leaves to be faced on the sub-spindle.
BACK_FACE_STOCK_MM = 0.5
# A pass that takes a smaller section than this only grazes the work.
LEAST_SECTION_MM2 = 0.02


@dataclass(frozen=True)
class EngagedMove:
    """`fed_mm` is how far the turret has moved at feed rate before it, since the part began."""

    start: Point
    end: Point
    fed_mm: float
    engagement: Engagement

    @cached_property
    def step_ends_mm(self) -> Floats:
        steps = len(self.engagement.width_mm)
        return self.fed_mm + math.dist(self.start, self.end) * np.arange(1, steps + 1) / steps

    @cached_property
    def sections_mm2(self) -> Floats:
        """What each step takes from the workpiece's cross-section."""
        widths = self.engagement.width_mm
        return widths * (math.dist(self.start, self.end) / len(widths))


@dataclass(frozen=True)
class ToolPass:
    """The feed moves between two rapids, if they meet material: one cut."""

    use: ToolUse
    # Of its first move, among the moves of `use`.
    index: int
    moves: tuple[EngagedMove, ...]

    @cached_property
    def material_mm(self) -> tuple[float, float]:
        """The distances fed at which the material begins and ends."""
        cutting = np.concatenate([move.step_ends_mm[move.sections_mm2 > 0] for move in self.moves])
        return float(cutting[0]), float(cutting[-1])

    def later(self, fed_mm: float) -> "ToolPass":
        """The same pass, with the turret having fed this much more before it."""
        moves = tuple(replace(move, fed_mm=move.fed_mm + fed_mm) for move in self.moves)
        return replace(self, moves=moves)

    def fed_at(self, share: float) -> float:
        """The distance fed at a share of the way through the material."""
        enters, leaves = self.material_mm
        return enters + share * (leaves - enters)


def plan_passes(
    job: PartJob, conditions: PartConditions, lost_from: ToolPass | None = None
) -> list[ToolPass]:
    """Take a blank down tool by tool.

    What a tool would have cut from the pass `lost_from` on is left for the tools after it.
    """
    work = {
        MAIN_SPINDLE: Workpiece(job.radius_mm, job.face_stock_mm, conditions.blank),
        SUB_SPINDLE: Workpiece(job.radius_mm, BACK_FACE_STOCK_MM, BlankErrors()),
    }
    fed_mm = dict.fromkeys(job.channels, 0.0)
    passes = []
    lost_tool = None
    for use in job.uses:
        chuck = MAIN_SPINDLE if use.spindle == TOOL_SPINDLE else use.spindle
        offset = conditions.edge_of(use.tool).x_offset_mm
        points = [(move.x + offset, move.z) for move in use.moves]
        moves: list[EngagedMove] = []
        left = deepcopy(work[chuck]) if use.tool == lost_tool else None
        for index, move in enumerate(use.moves):
            if move.feed_mm_rev is None:
                continue
            if lost_from and (lost_from.use, lost_from.index) == (use, index):
                left, lost_tool = deepcopy(work[chuck]), use.tool
            start, end = points[index - 1], points[index]
            engagement = work[chuck].cut(use.tool, start, end)
            moves.append(EngagedMove(start, end, fed_mm[use.channel], engagement))
            fed_mm[use.channel] += math.dist(start, end)
            if use.ends_feed(index):
                if sum(each.sections_mm2.sum() for each in moves) > LEAST_SECTION_MM2:
                    passes.append(ToolPass(use, index + 1 - len(moves), tuple(moves)))
                moves = []
        work[chuck] = left or work[chuck]
    return passes
