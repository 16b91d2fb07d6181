"""Lathes and a mill simulated from physics, with faults. Seeded, and free of I/O.

>>> run = simulate(build_fleet(seed=1)[0], facing(1), "breakage", seed=7)
>>> run.trace.load_role
'spindle_torque'
>>> [part.case for part in production(random_centre(1), random_job(1), 2, seed=1)]
['ok', 'ok']

`single_cuts` and `parts` share the lathes, the materials and the moves.
"""

from cutwatch.sim.job import Job
from cutwatch.sim.lathes import MODELS, Lathe, build_fleet, build_lathe
from cutwatch.sim.mill import (
    MILL_CUTS,
    Cutter,
    MillCut,
    build_cutter,
    random_mill_cut,
    simulate_mill,
)
from cutwatch.sim.parts.conditions import FAULT_CAUSES, GOOD_PART_CASES, BlankErrors, PartConditions
from cutwatch.sim.parts.jobs.program import PartJob
from cutwatch.sim.parts.jobs.random_jobs import random_job
from cutwatch.sim.parts.jobs.tooling import EdgeState
from cutwatch.sim.parts.line import LineOptions, plan_line, production
from cutwatch.sim.parts.machine.centres import TurningCentre, random_centre
from cutwatch.sim.parts.machine.idle_run import centre_parameterisation_run
from cutwatch.sim.parts.machine.meters import LoadMeters, random_meters
from cutwatch.sim.parts.machine.recording import RecordingOptions
from cutwatch.sim.parts.machining import make_part
from cutwatch.sim.parts.truth import SimulatedPart, TrueCut, TrueFault
from cutwatch.sim.single_cuts.cases import FAULT_CASES, GOOD_CASES
from cutwatch.sim.single_cuts.catalogue import CONDITIONS, Condition, facing, shaft, turning
from cutwatch.sim.single_cuts.parameterisation import parameterisation_run
from cutwatch.sim.single_cuts.run import SimulatedRun, simulate

__all__ = [
    "CONDITIONS",
    "FAULT_CASES",
    "FAULT_CAUSES",
    "GOOD_CASES",
    "GOOD_PART_CASES",
    "MILL_CUTS",
    "MODELS",
    "BlankErrors",
    "Condition",
    "Cutter",
    "EdgeState",
    "Job",
    "Lathe",
    "LineOptions",
    "LoadMeters",
    "MillCut",
    "PartConditions",
    "PartJob",
    "RecordingOptions",
    "SimulatedPart",
    "SimulatedRun",
    "TrueCut",
    "TrueFault",
    "TurningCentre",
    "build_cutter",
    "build_fleet",
    "build_lathe",
    "centre_parameterisation_run",
    "facing",
    "make_part",
    "parameterisation_run",
    "plan_line",
    "production",
    "random_centre",
    "random_job",
    "random_meters",
    "random_mill_cut",
    "shaft",
    "simulate",
    "simulate_mill",
    "turning",
]
