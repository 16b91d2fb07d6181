"""The spindle and its speed loop."""

import math
from dataclasses import dataclass

import numpy as np

from cutwatch.model.signals import Floats
from cutwatch.sim.lathes import RAD_S_PER_RPM, Friction, Lathe


@dataclass(frozen=True)
class DriveSignals:
    measured_rpm: Floats
    command_nm: Floats


def run_drive(
    lathe: Lathe,
    set_rpm: Floats,
    load_nm: Floats,
    friction: Friction,
    step_s: float,
    random: np.random.Generator,
) -> DriveSignals:
    """Follow the set speed against inertia, friction and the load, from a steady state."""
    spindle = lathe.spindle
    angle = random.uniform(0, math.tau) + np.cumsum(set_rpm) * RAD_S_PER_RPM * step_s
    ripple = spindle.ripple_nm * np.sin(angle) * np.sign(set_rpm)
    speed_noise = random.normal(0, lathe.noise.speed_rpm, len(set_rpm))
    set_rad_s2 = np.diff(set_rpm, prepend=set_rpm[0]) * RAD_S_PER_RPM / step_s

    proportional, gain = spindle.proportional_nm_per_rpm, spindle.torque_gain
    integration = proportional * step_s / spindle.reset_time_s
    limit = spindle.torque_limit_nm
    torque_response = 1 - math.exp(-step_s / spindle.torque_lag_s)
    rpm_per_nm = step_s / spindle.inertia_kg_m2 / RAD_S_PER_RPM
    friction_nm = friction.torque_nm

    rpm = float(set_rpm[0])
    motor = friction_nm(rpm)
    integral = motor / gain
    speeds, commands = [], []
    for wanted, feedforward, load in zip(
        (set_rpm - speed_noise).tolist(),
        (spindle.feedforward_kg_m2 * set_rad_s2).tolist(),
        (load_nm + ripple).tolist(),
        strict=True,
    ):
        error = wanted - rpm
        command = proportional * error + integral + feedforward
        # The integrator stops at the torque limit, or it would wind up.
        if -limit < command < limit:
            integral += integration * error
        else:
            command = math.copysign(limit, command)
        speeds.append(rpm)
        commands.append(command)
        motor += torque_response * (gain * command - motor)
        rpm += rpm_per_nm * (motor - load - friction_nm(rpm))
    return DriveSignals(np.array(speeds) + speed_noise, np.array(commands))
