"""Lathes and a mill simulated from physics, with faults. Seeded, and free of I/O.

>>> run = simulate(build_fleet(seed=1)[0], facing(1), "breakage", seed=7)
>>> run.trace.load_role
'spindle_torque'
"""

from cutwatch.sim.cases import FAULT_CASES, GOOD_CASES
from cutwatch.sim.catalogue import CONDITIONS, Condition, facing, shaft, turning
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
from cutwatch.sim.parameterisation import parameterisation_run
from cutwatch.sim.run import SimulatedRun, simulate

__all__ = [
    "CONDITIONS",
    "FAULT_CASES",
    "GOOD_CASES",
    "MILL_CUTS",
    "MODELS",
    "Condition",
    "Cutter",
    "Job",
    "Lathe",
    "MillCut",
    "SimulatedRun",
    "build_cutter",
    "build_fleet",
    "build_lathe",
    "facing",
    "parameterisation_run",
    "random_mill_cut",
    "shaft",
    "simulate",
    "simulate_mill",
    "turning",
]
