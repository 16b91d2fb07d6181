"""What each drive reports: the torque or current with which its speed loop answers the load."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter

from cutwatch.model.signals import Floats
from cutwatch.sim.lathes import RAD_S_PER_RPM, Spindle
from cutwatch.sim.parts.machine.centres import FeedDrive

# Friction is worked out at these speeds, closest where it changes fastest.
FRICTION_TABLE_RPM = np.concatenate([[0, 5], np.arange(100, 6001, 100)])
# Below this speed a slide sticks.
STICKING_MM_S = 0.03
# After a reversal, friction changes sides over about this distance.
PRESLIDING_MM = 0.02
# The oil film is thin at a crawl: so much more friction, fading over this speed.
STRIBECK_SHARE, STRIBECK_MM_S = 0.25, 4.0
TIGHT_SPOT_SPACING_MM = 130.0
# A slide that sticks keeps between this share and all of its last friction.
LEAST_HELD_SHARE = 0.6
# Of a change in thrust on a slide that sticks, static friction hides all but this share.
FELT_AT_REST = 0.15
# The screw and the ways lose this share of the thrust that they carry.
LOAD_FRICTION_SHARE = 0.06
# A feed drive's reset time and current lag, in units of its speed loop's time constant.
FEED_RESET, FEED_LAG = 4.0, 0.2


def speed_loop(
    load: Floats, inertia: float, gain: float, reset_s: float, lag_s: float, step_s: float
) -> tuple[Floats, Floats]:
    """A PI loop's torque and its loss of speed under a load, from a steady state.

    It is linear, so any consistent units do: Nm, kg m² and rad/s, or N, kg and m/s.
    """
    # Each polynomial is in s, highest power first.
    closed = [inertia * reset_s * lag_s, inertia * reset_s, gain * reset_s, gain]
    torque = [gain * reset_s * lag_s, gain * (reset_s + lag_s), gain]
    speed_loss = [reset_s * lag_s, reset_s, 0.0]
    # The bilinear transform: row k is s^(3 - k) as a polynomial in the delay.
    to_delay = np.array([[1, -3, 3, -1], [1, -1, -1, 1], [1, 1, -1, -1], [1, 3, 3, 1]])
    to_delay = to_delay * (2 / step_s) ** np.arange(3, -1, -1)[:, None]
    change, poles = load - load[0], closed @ to_delay
    return (
        load[0] + lfilter(torque @ to_delay[1:], poles, change),
        lfilter(speed_loss @ to_delay[1:], poles, change),
    )


def run_spindle(
    spindle: Spindle, set_rpm: Floats, cutting_nm: Floats, friction_factor: Floats, step_s: float
) -> tuple[Floats, Floats]:
    """The speed and the command torque. Cutting, like friction, acts against the rotation."""
    table_rpm = np.concatenate([-FRICTION_TABLE_RPM[:0:-1], FRICTION_TABLE_RPM])
    table_nm = [spindle.friction.torque_nm(rpm) for rpm in table_rpm.tolist()]
    friction = np.interp(set_rpm, table_rpm, table_nm) * friction_factor
    ripple = spindle.ripple_nm * np.sin(np.cumsum(set_rpm) * RAD_S_PER_RPM * step_s)
    acceleration = np.diff(set_rpm, prepend=set_rpm[0]) * RAD_S_PER_RPM / step_s
    feedforward = spindle.feedforward_kg_m2 * acceleration
    load = friction + (cutting_nm + ripple) * np.sign(set_rpm)
    load += spindle.inertia_kg_m2 * acceleration - spindle.torque_gain * feedforward
    gain = spindle.proportional_nm_per_rpm / RAD_S_PER_RPM * spindle.torque_gain
    torque, speed_loss = speed_loop(
        load, spindle.inertia_kg_m2, gain, spindle.reset_time_s, spindle.torque_lag_s, step_s
    )
    command = torque / spindle.torque_gain + feedforward
    limit = spindle.torque_limit_nm
    return set_rpm - speed_loss / RAD_S_PER_RPM, np.clip(command, -limit, limit)


def run_feed_drive(
    drive: FeedDrive,
    position_mm: Floats,
    thrust_n: Floats,
    friction_factor: Floats,
    step_s: float,
    random: np.random.Generator,
) -> Floats:
    """The current in A, positive towards plus."""
    velocity = np.gradient(position_mm, step_s)
    speed = np.abs(velocity)
    moving = speed > STICKING_MM_S
    last_moved = _latest(moving)
    friction = _sliding_friction_n(drive, position_mm, velocity) * _friction_side(velocity, step_s)
    friction *= friction_factor
    friction += LOAD_FRICTION_SHARE * np.abs(thrust_n) * np.sign(velocity) * moving
    stop_number = np.cumsum(np.diff(moving, prepend=False))
    held_share = random.uniform(LEAST_HELD_SHARE, 1, stop_number[-1] + 1)[stop_number]
    held_thrust = thrust_n[last_moved] + FELT_AT_REST * (thrust_n - thrust_n[last_moved])
    load = np.where(moving, friction + thrust_n, friction[last_moved] * held_share + held_thrust)
    load += drive.weight_n + drive.mass_kg * np.gradient(velocity, step_s) / 1000
    load += drive.ripple_n * np.sin(math.tau * position_mm / drive.screw_pitch_mm)
    rate = drive.bandwidth_rad_s
    force, _ = speed_loop(
        load, drive.mass_kg, drive.mass_kg * rate, FEED_RESET / rate, FEED_LAG / rate, step_s
    )
    return force / drive.newtons_per_amp


def _sliding_friction_n(drive: FeedDrive, position_mm: Floats, velocity: Floats) -> Floats:
    speed = np.abs(velocity)
    dry = drive.coulomb_n * (1 + STRIBECK_SHARE * np.exp(-speed / STRIBECK_MM_S))
    place = np.sin(math.tau * position_mm / TIGHT_SPOT_SPACING_MM + drive.tight_spot_phase)
    friction = (dry + drive.viscous_n_per_mm_s * speed) * (1 + drive.tight_spot_share * place)
    return np.asarray(friction * np.where(velocity < 0, drive.reverse_factor, 1))


def _friction_side(velocity: Floats, step_s: float) -> Floats:
    """From -1 to 1: the last direction of travel, reached gradually after a reversal."""
    speed = np.abs(velocity)
    direction = np.where(velocity[_latest(speed > STICKING_MM_S)] < 0, -1.0, 1.0)
    travelled = np.cumsum(speed) * step_s
    since_mm = travelled - travelled[_latest(np.diff(direction, prepend=0) != 0)]
    return np.asarray(direction * (1 - 2 * np.exp(-np.minimum(since_mm / PRESLIDING_MM, 30))))


def _latest(condition: NDArray[np.bool_]) -> NDArray[np.intp]:
    """For each step, the last one so far at which the condition held; 0 before the first."""
    return np.maximum.accumulate(np.arange(len(condition)) * condition)
