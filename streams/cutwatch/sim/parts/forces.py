"""The forces on a turret's tools: Kienzle's law on the chip of the last revolution."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cutwatch.model.signals import Floats
from cutwatch.sim.materials import Material
from cutwatch.sim.parts.conditions import PartConditions
from cutwatch.sim.parts.jobs.program import SUB_SPINDLE
from cutwatch.sim.parts.jobs.tooling import EDGE_FORCES, ToolKind
from cutwatch.sim.parts.machine.servo import TurretMotion
from cutwatch.sim.parts.passes import EngagedMove, ToolPass

# The tables of force hold at this chip and this cutting speed.
REFERENCE_CHIP_MM, REFERENCE_SPEED_M_MIN = 0.2, 200.0
# A thinner chip is ploughed more, which raises thrust against the cutting force.
THIN_CHIP_POWER, THINNEST_CHIP_MM = -0.22, 0.01
# Slow cutting takes more force, as near the centre of a face.
SLOW_CUT_POWER, SLOWEST_M_MIN = -0.08, 20.0
# The force's standard deviation along a cut: slowly from the grain, and fast from chips breaking.
GRAIN_SHARE, GRAIN_MM = 0.015, 3.0
CHIP_BREAKING_SHARE, CHIP_BREAKING_S = 0.03, 0.012
# Chips rub in a drill's flutes: so much more torque at the end of each peck, at most.
CHIP_PACKING_SHARE = 0.18
# A rapid takes the edge out of its last chip within about the first distance, and is clear of
# it by the second.
LEAVING_MM, CLEAR_MM = 0.05, 0.4
# The chip is gone once the axes have all but stopped.
LEAST_FEED_MM_REV = 1e-4


@dataclass(frozen=True)
class PassForces:
    """One cut's loads on the drives, over the steps of `span`. Thrust has rows for X and Z."""

    span: slice
    torque_nm: Floats
    thrust_n: Floats


def pass_forces(
    cut: ToolPass,
    motion: TurretMotion,
    rpm: Floats,
    step_s: float,
    material: Material,
    conditions: PartConditions,
    random: np.random.Generator,
) -> PassForces:
    """`rpm` is that of the spindle that gives the cutting speed."""
    span = _span(cut, motion)
    fed, turns = motion.fed_mm[span], np.cumsum(rpm[span]) * step_s / 60
    fed_before = np.interp(turns - 1, turns, fed)
    feed = np.maximum(fed - fed_before, LEAST_FEED_MM_REV)
    section, moment = _taken(cut.moves, fed, fed_before)
    lever_mm = moment / np.maximum(section, 1e-12)
    on_move = np.searchsorted([move.fed_mm for move in cut.moves[1:]], (fed + fed_before) / 2)

    tool, first = cut.use.tool, cut.moves[0].engagement
    edge = EDGE_FORCES[tool.kind]
    width = section / feed
    swing = first.run_out_mm * np.sin(math.tau * (turns + random.random()))
    width = np.where(width > 0, np.maximum(width + swing * width / width.max(), 0), 0)
    chip = np.full(len(fed), first.chip_mm) if first.chip_mm else feed / edge.edges
    speed = np.maximum(math.tau * lever_mm * rpm[span] / 1000, SLOWEST_M_MIN)
    force = material.cutting_force_n(width, chip) * conditions.hardness
    force *= (speed / REFERENCE_SPEED_M_MIN) ** SLOW_CUT_POWER
    time_s = np.arange(len(fed), dtype=np.float64) * step_s
    force *= 1 + wander(fed - fed[0], GRAIN_MM, GRAIN_SHARE, random)
    force *= 1 + wander(time_s, CHIP_BREAKING_S, CHIP_BREAKING_SHARE, random)
    traversed = motion.traversed_mm[span]
    last_fed = min(int(np.searchsorted(fed, cut.material_mm[1] - LEAVING_MM)), len(fed) - 1)
    force *= np.exp(-np.maximum(traversed - traversed[last_fed], 0) / LEAVING_MM)

    cutting_factor, thrust_factor = conditions.edge_of(tool).force_factors(tool)
    torque = force * cutting_factor * lever_mm / 1000
    if edge.edges > 1:
        depth = np.interp(fed, cut.material_mm, (0, 1))
        torque *= 1 + CHIP_PACKING_SHARE * random.random() * depth**2
    ploughing = (np.maximum(chip, THINNEST_CHIP_MM) / REFERENCE_CHIP_MM) ** THIN_CHIP_POWER
    shares = np.array([_thrust_shares(cut, move) for move in cut.moves]).T
    return PassForces(span, torque, shares[:, on_move] * (force * thrust_factor * ploughing))


def wander(along: Floats, spacing: float, deviation: float, random: np.random.Generator) -> Floats:
    """Noise that changes over `spacing`, for values that rise from zero."""
    knots = np.arange(int(along[-1] / spacing) + 2) * spacing
    return np.interp(along, knots, random.normal(0, deviation, len(knots)))


def _span(cut: ToolPass, motion: TurretMotion) -> slice:
    """From the start of the feed until the rapid after it has taken the tool away."""
    first, last = np.searchsorted(
        motion.fed_mm,
        (cut.moves[0].fed_mm + LEAVING_MM, cut.moves[-1].step_ends_mm[-1] - LEAVING_MM),
    )
    gone = motion.traversed_mm[last:] > motion.traversed_mm[last] + CLEAR_MM
    return slice(int(first), int(last + np.argmax(gone)))


def _taken(moves: Sequence[EngagedMove], fed: Floats, fed_before: Floats) -> tuple[Floats, Floats]:
    """The section that is cut between two distances fed, and its moment about the axis."""
    ends = np.concatenate([move.step_ends_mm for move in moves])
    sections = np.concatenate([move.sections_mm2 for move in moves])
    levers = np.concatenate([move.engagement.lever_mm for move in moves])
    section, moment = (
        np.maximum(np.interp(fed, ends, total) - np.interp(fed_before, ends, total), 0)
        for total in (np.cumsum(sections), np.cumsum(sections * levers))
    )
    return section, moment


def _thrust_shares(cut: ToolPass, move: EngagedMove) -> tuple[float, float]:
    """What the X and Z drives must push with, for each newton of cutting force."""
    kind, length = cut.use.tool.kind, math.dist(move.start, move.end)
    x, z = (move.end[0] - move.start[0]) / length, (move.end[1] - move.start[1]) / length
    edge = EDGE_FORCES[kind]
    into_x = 1 if kind is ToolKind.BORING_BAR else -1
    along_x = edge.feed_share * x + edge.passive_share * abs(z) * into_x
    along_z = edge.feed_share * z - edge.passive_share * abs(x)
    return along_x, -along_z if cut.use.spindle == SUB_SPINDLE else along_z
