"""One run of a job on a lathe."""

from dataclasses import dataclass

from cutwatch.model.signals import Trace
from cutwatch.sim.job import Job
from cutwatch.sim.lathes import Lathe
from cutwatch.sim.sampling import integration_step_s
from cutwatch.sim.seeding import random_stream
from cutwatch.sim.single_cuts.cases import draw_scenario
from cutwatch.sim.single_cuts.cutting import process_load
from cutwatch.sim.single_cuts.drive import run_drive
from cutwatch.sim.single_cuts.motion import follow_job
from cutwatch.sim.single_cuts.recorder import record
from cutwatch.sim.single_cuts.stock import plan_cuts

# Even a warm spindle's friction differs from run to run.
FRICTION_DRIFT = 0.03
# A recording starts this long before the first move.
FIRST_REST_S = (0.3, 0.5)


@dataclass(frozen=True)
class SimulatedRun:
    """`onset_s` is the trace's time at which the fault first acts; None in a good case."""

    trace: Trace
    case: str
    onset_s: float | None


def simulate(
    lathe: Lathe, job: Job, case: str = "ok", *, seed: int, period_s: float = 0.008
) -> SimulatedRun:
    """Machine one part. Raises InputError for an unknown case or a period out of range.

    The lathe, job and seed choose the part and the noise, whatever the case: a faulty run
    equals the `ok` run of its seed until the onset.
    """
    step_s = integration_step_s(period_s)
    random = random_stream(seed, "run", lathe.name, lathe.seed, job.name)
    for_case, for_material, for_drive, for_sensors = random.spawn(4)
    rest_s = random.uniform(*FIRST_REST_S)
    warmth = 1 + FRICTION_DRIFT * random.uniform(-1, 1)
    cuts = plan_cuts(job, random)
    scenario = draw_scenario(case, cuts, for_case)

    motion = follow_job(lathe, job, scenario, rest_s, step_s)
    load = process_load(job, cuts, motion, scenario.fault, for_material)
    friction = lathe.spindle.friction.scaled(warmth * scenario.friction_factor)
    drive = run_drive(lathe, motion.set_rpm, load.torque_nm, friction, step_s, for_drive)
    trace = record(lathe, motion.x, motion.z, drive, period_s, for_sensors)
    return SimulatedRun(trace, case, None if load.onset is None else load.onset * step_s)
