"""The torque that the process puts on the spindle, faults included."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cutwatch.model.signals import Floats
from cutwatch.sim.job import Job
from cutwatch.sim.materials import MATERIALS
from cutwatch.sim.single_cuts.cases import EdgeBreak, Fault, Groove, Impact, Inclusion, ToolState
from cutwatch.sim.single_cuts.motion import RunMotion
from cutwatch.sim.single_cuts.stock import StockLayer

# The force's standard deviation from part to part, and along a cut over `PROCESS_NOISE_S`.
BATCH_SPREAD = 0.02
PROCESS_NOISE = 0.01
PROCESS_NOISE_S = 0.02
# An impact builds up and dies away within this time.
COLLISION_RISE_S = 0.004


@dataclass(frozen=True)
class ProcessLoad:
    torque_nm: Floats
    # The step at which the fault first acts on the spindle.
    onset: int | None


def process_load(
    job: Job,
    cuts: Sequence[StockLayer],
    motion: RunMotion,
    fault: Fault | None,
    random: np.random.Generator,
) -> ProcessLoad:
    """The load at every step of a motion."""
    fed = {cut: _fed_mm(job, cut, motion) for cut in cuts}
    removed = dict(fed)
    steps = np.arange(len(motion.x))
    factor = _material_variation(len(steps), motion.step_s, random)
    impact = np.zeros(len(steps))
    onset = None
    match fault:
        case Groove(place, width_mm):
            into_groove = fed[place.cut] - place.distance_mm
            onset = _first(into_groove > 0)
            removed[place.cut] = fed[place.cut] - np.clip(into_groove, 0, width_mm)
        case Inclusion(place, width_mm, force_factor):
            into_spot = fed[place.cut] - place.distance_mm
            onset = _first(into_spot > 0)
            factor[(into_spot > 0) & (into_spot < width_mm)] *= force_factor
        case EdgeBreak(place, spike_factor, spike_s, remaining_factor):
            onset = _first(fed[place.cut] > place.distance_mm)
            broken = onset + round(spike_s / motion.step_s)
            factor[onset:broken] *= spike_factor
            factor[broken:] *= remaining_factor
        case ToolState(force_factor):
            onset = _first(fed[cuts[0]] > 0)
            factor *= force_factor
        case Impact(share_of_approach, torque_nm, duration_s):
            onset = _first(_share_of_approach(job, motion) > share_of_approach)
            since_s = (steps - onset + 1) * motion.step_s
            edge_s = np.minimum(since_s, duration_s - since_s)
            impact = torque_nm * np.clip(edge_s / COLLISION_RISE_S, 0, 1)
    torque = np.sum([_cut_torque(job, cut, motion, removed[cut]) for cut in cuts], axis=0)
    return ProcessLoad(torque * factor + impact, onset)


def _fed_mm(job: Job, cut: StockLayer, motion: RunMotion) -> Floats:
    """How far the tool has gone into a cut's material, for the whole run."""
    start_x, start_z = job.start_of(cut.move_index)
    travelled = start_x - motion.x if cut.is_facing else start_z - motion.z
    first, last = motion.move_starts[cut.move_index : cut.move_index + 2]
    fed = np.zeros(len(travelled))
    fed[first:last] = np.clip(travelled[first:last] - cut.air_mm, 0, cut.length_mm)
    return np.maximum.accumulate(fed)


def _cut_torque(job: Job, cut: StockLayer, motion: RunMotion, removed_mm: Floats) -> Floats:
    """Kienzle's force on the chip that was fed in the last revolution, times its lever."""
    # The last chip runs on into the retract.
    last_move = min(cut.move_index + 2, len(job.moves))
    span = slice(motion.move_starts[cut.move_index], motion.move_starts[last_move])
    revolutions, removed = motion.revolutions[span], removed_mm[span]
    chip = np.maximum(removed - np.interp(revolutions - 1, revolutions, removed), 0)
    x, z = motion.x[span], motion.z[span]
    depth = np.maximum(cut.surface_mm - (z if cut.is_facing else x), 0)
    lever_mm = np.maximum(x + (chip if cut.is_facing else depth) / 2, 0)
    torque = np.zeros(len(removed_mm))
    torque[span] = MATERIALS[job.material].cutting_force_n(depth, chip) * lever_mm / 1000
    return torque


def _material_variation(steps: int, step_s: float, random: np.random.Generator) -> Floats:
    """The part's batch, and the grain along the cut, as a factor on the force."""
    batch = 1 + BATCH_SPREAD * float(np.clip(random.normal(), -3, 3))
    time_s = np.arange(steps) * step_s
    knots_s = np.arange(0, time_s[-1] + PROCESS_NOISE_S, PROCESS_NOISE_S)
    grain = random.normal(1, PROCESS_NOISE, len(knots_s))
    return np.asarray(batch * np.interp(time_s, knots_s, grain))


def _share_of_approach(job: Job, motion: RunMotion) -> Floats:
    (start_x, start_z), approach = job.start, job.moves[0]
    length = np.hypot(approach.x - start_x, approach.z - start_z)
    return np.asarray(np.hypot(motion.x - start_x, motion.z - start_z) / length)


def _first(condition: NDArray[np.bool_]) -> int:
    return int(np.argmax(condition))
