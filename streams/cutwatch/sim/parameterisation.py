"""The idle run from which a machine's friction, inertia and noise are fitted."""

import math

import numpy as np

from cutwatch.model.signals import Trace
from cutwatch.sim.drive import run_drive
from cutwatch.sim.lathes import Lathe
from cutwatch.sim.recorder import record
from cutwatch.sim.sampling import integration_step_s
from cutwatch.sim.seeding import random_stream

TOP_RPM = 3000.0
DWELL_S = 1.2
PARKED_X_MM, PARKED_Z_MM = 150.0, 200.0
# Shares of the top speed, as in docs/parameterisation.mpf. Small steps map the friction; the
# long ramps after each top speed show the inertia.
PLATEAUS = (
    *(0.0, 0.04, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 1.0, 0.3, 0.9, 0.15),
    *(0.0, -0.04, -0.1, -0.3, -0.55, -0.8, -1.0, -0.4, 0.0),
)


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
