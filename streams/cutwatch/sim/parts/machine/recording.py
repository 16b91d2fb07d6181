"""Runs a machine's drives under their loads, and samples them as a control's trace would."""

import math
from dataclasses import dataclass

import numpy as np

from cutwatch.model.roles import channel_role, spindle_role
from cutwatch.model.signals import Change, Floats, Trace
from cutwatch.sim.parts.forces import wander
from cutwatch.sim.parts.jobs.program import SUB_SPINDLE, TOOL_SPINDLE
from cutwatch.sim.parts.machine.centres import SPINDLE_SIZES, TurningCentre
from cutwatch.sim.parts.machine.drives import run_feed_drive, run_spindle
from cutwatch.sim.parts.machine.meters import LoadMeters
from cutwatch.sim.parts.machine.servo import MachineRun
from cutwatch.sim.sampling import integration_step_s

# The drives are linear filters here, which stay accurate at a longer step than a stepped loop.
LONGEST_STEP_S = 0.004
# A cold spindle and a cold slide have this much more friction.
COLD_SPINDLE_SHARE, COLD_SLIDE_SHARE = 0.55, 0.35
# Friction also wanders with the oil film, by this standard deviation over this time.
FRICTION_WANDER_SHARE, FRICTION_WANDER_S = 0.015, 12.0
POSITION_STEP_MM, SPEED_STEP_RPM = 0.0005, 0.01


@dataclass(frozen=True)
class RecordingOptions:
    """`tool_spindle` False leaves the driven tool's drive out; `blocks` adds program and block.

    With `meters`, loads are recorded as those show them.
    """

    period_s: float = 0.008
    tool_spindle: bool = True
    blocks: bool = False
    meters: LoadMeters | None = None

    @property
    def step_s(self) -> float:
        return integration_step_s(self.period_s, LONGEST_STEP_S)

    def steps_until(self, end_s: float) -> Floats:
        return np.arange(math.ceil(end_s / self.step_s), dtype=np.float64) * self.step_s


def record_run(
    centre: TurningCentre,
    run: MachineRun,
    coldness: float,
    options: RecordingOptions,
    changes: tuple[Change, ...],
    random: np.random.Generator,
    first_step: int = 0,
) -> Trace:
    step_s, noise, slides = options.step_s, centre.lathe.noise, centre.slides
    sampled = slice(first_step, None, round(options.period_s / step_s))

    def measured(values: Floats, deviation: float, resolution: float) -> Floats:
        samples = values[sampled]
        samples = samples + random.normal(0, deviation, len(samples))
        return np.round(samples / resolution) * resolution

    def friction(cold_share: float) -> Floats:
        drift = wander(run.time_s, FRICTION_WANDER_S, FRICTION_WANDER_SHARE, random)
        return 1 + cold_share * coldness + drift

    signals = {}
    for number, torque_nm in run.torque_nm.items():
        if number == TOOL_SPINDLE and not options.tool_spindle:
            continue
        # The sub-spindle faces the main one, so it turns backwards.
        set_rpm = run.set_rpm[number] * (-1 if number == SUB_SPINDLE else 1)
        rpm, command = run_spindle(
            centre.spindles[number], set_rpm, torque_nm, friction(COLD_SPINDLE_SHARE), step_s
        )
        size = SPINDLE_SIZES[number]
        signals[spindle_role(number, "speed")] = measured(rpm, noise.speed_rpm, SPEED_STEP_RPM)
        if meters := options.meters:
            command = command + random.normal(0, noise.torque_nm * size, len(command))
            shown = meters.of_spindle(command, rpm, centre.spindles[number].torque_limit_nm, step_s)
            signals[spindle_role(number, "load")] = np.round(shown[sampled])
            continue
        signals[spindle_role(number, "torque")] = measured(
            command, noise.torque_nm * size, slides.torque_step_nm * size
        )
    for channel, motion in run.turrets.items():
        axes = zip("xz", centre.feed_drives[channel], run.thrust_n[channel], strict=True)
        for axis, drive, thrust_n in axes:
            role, position = channel_role(channel, axis), getattr(motion, axis)
            current = run_feed_drive(
                drive, position, thrust_n, friction(COLD_SLIDE_SHARE), step_s, random
            )
            signals[role] = measured(position, noise.position_mm, POSITION_STEP_MM)
            if meters := options.meters:
                force_n = current * drive.newtons_per_amp
                force_n += random.normal(0, drive.noise_n, len(force_n))
                shown = meters.of_axis(force_n, drive.coulomb_n, step_s)
                signals[f"{role}_load"] = np.round(shown[sampled])
                continue
            signals[f"{role}_current"] = measured(
                current, drive.noise_n / drive.newtons_per_amp, slides.current_step_a
            )
    sequence = np.arange(len(run.time_s[sampled]), dtype=np.int64)
    time_s = sequence.astype(np.float64) * options.period_s + first_step * step_s
    return Trace(options.period_s, time_s, sequence, signals, changes)
