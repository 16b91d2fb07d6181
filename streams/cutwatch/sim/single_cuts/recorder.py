"""Sampling, as a control's trace function does it: with noise, and with no anti-alias filter."""

import numpy as np

from cutwatch.model.signals import Floats, Trace
from cutwatch.sim.lathes import Lathe
from cutwatch.sim.sampling import integration_step_s
from cutwatch.sim.single_cuts.drive import DriveSignals


def record(
    lathe: Lathe,
    x: Floats,
    z: Floats,
    drive: DriveSignals,
    period_s: float,
    random: np.random.Generator,
) -> Trace:
    """Turn signals at the integration step into a trace in machine coordinates."""
    sampled = slice(None, None, round(period_s / integration_step_s(period_s)))
    sequence = np.arange(len(x[sampled]), dtype=np.int64)
    # Drawn sample by sample, so that a longer run begins with the same noise.
    x_noise, y_noise, z_noise, torque_noise = random.normal(size=(len(sequence), 4)).T
    noise = lathe.noise
    signals = {
        "x": x[sampled] + noise.position_mm * x_noise,
        "y": noise.position_mm * y_noise,
        "z": z[sampled] + lathe.z_offset_mm + noise.position_mm * z_noise,
        "spindle_speed": drive.measured_rpm[sampled].copy(),
        "spindle_torque": drive.command_nm[sampled] + noise.torque_nm * torque_noise,
    }
    return Trace(period_s, sequence.astype(np.float64) * period_s, sequence, signals)
