"""The idle run from which a machine's friction, inertia and noise are fitted."""

import math

import numpy as np

from cutwatch.model.signals import Trace
from cutwatch.sim.lathes import Lathe
from cutwatch.sim.plateaus import DWELL_S, PLATEAUS, TOP_RPM
from cutwatch.sim.sampling import integration_step_s
from cutwatch.sim.seeding import random_stream
from cutwatch.sim.single_cuts.drive import run_drive
from cutwatch.sim.single_cuts.recorder import record

PARKED_X_MM, PARKED_Z_MM = 150.0, 200.0


def parameterisation_run(lathe: Lathe, *, seed: int, period_s: float = 0.008) -> Trace:
    """About 30 s of speed plateaus and ramps in both directions, with the axes parked."""
    step_s = integration_step_s(period_s)
    random = random_stream(seed, "parameterisation", lathe.name, lathe.seed)
    rpm_per_step = lathe.spindle.ramp_rpm_s * step_s
    pieces = []
    previous = 0.0
    for share in PLATEAUS:
        rpm = share * TOP_RPM
        ramp_steps = math.ceil(abs(rpm - previous) / rpm_per_step)
        pieces.append(np.linspace(previous, rpm, ramp_steps, endpoint=False))
        pieces.append(np.full(round(DWELL_S / step_s), rpm))
        previous = rpm
    set_rpm = np.concatenate(pieces)
    zeros = np.zeros(len(set_rpm))
    drive = run_drive(lathe, set_rpm, zeros, lathe.spindle.friction, step_s, random)
    return record(lathe, zeros + PARKED_X_MM, zeros + PARKED_Z_MM, drive, period_s, random)
