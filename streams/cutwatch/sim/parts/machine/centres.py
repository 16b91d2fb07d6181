"""A turning centre: one of the lathes, with feed drives, a sub-spindle and a driven tool."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from cutwatch.sim.lathes import MODELS, Lathe, Spindle, build_lathe
from cutwatch.sim.parts.jobs.program import MAIN_SPINDLE, SUB_SPINDLE, TOOL_SPINDLE
from cutwatch.sim.seeding import random_stream

GRAVITY_M_S2 = 9.81
# Each spindle's inertia, gain, torque, friction and noise, against the main spindle's.
SPINDLE_SIZES = {MAIN_SPINDLE: 1.0, SUB_SPINDLE: 0.45, TOOL_SPINDLE: 0.1}
# Between the faces of the work in the two spindles.
SPINDLES_APART_MM = 380.0


@dataclass(frozen=True)
class FeedDrive:
    """A slide on a ball screw. Forces are those at the slide; the mass includes screw and motor."""

    mass_kg: float
    coulomb_n: float
    viscous_n_per_mm_s: float
    newtons_per_amp: float
    noise_n: float
    # What the motor holds up, on a slant bed.
    weight_n: float = 0.0
    # Friction towards minus, against that towards plus.
    reverse_factor: float = 1.0
    # Covers and worn ways make friction swing by this share along the travel.
    tight_spot_share: float = 0.0
    tight_spot_phase: float = 0.0
    screw_pitch_mm: float = 10.0
    ripple_n: float = 0.0
    # The speed loop's crossover.
    bandwidth_rad_s: float = 150.0


@dataclass(frozen=True)
class SlideDesign:
    x: FeedDrive
    z: FeedDrive
    # The part of the X slide's mass that gravity pulls along the slant.
    hanging_kg: float
    index_s: float
    # The steps in which the drives report.
    torque_step_nm: float
    current_step_a: float


SLIDES: Mapping[str, SlideDesign] = {
    # Roller guides.
    "A": SlideDesign(
        FeedDrive(520, 330, 1.1, 900, 16), FeedDrive(800, 460, 1.5, 1050, 20), 130, 0.5, 0.02, 0.005
    ),
    # Light and noisy, with coarse signals.
    "B": SlideDesign(
        FeedDrive(340, 280, 0.8, 620, 34), FeedDrive(560, 400, 1.0, 700, 42), 70, 0.35, 0.1, 0.03
    ),
    # Box ways, with much friction.
    "C": SlideDesign(
        FeedDrive(900, 800, 2.6, 1400, 24),
        FeedDrive(1500, 1150, 3.4, 1600, 30),
        260,
        0.9,
        0.05,
        0.01,
    ),
}


@dataclass(frozen=True)
class TurningCentre:
    """A job uses only the turrets and spindles that it needs, and only those are recorded."""

    lathe: Lathe
    spindles: Mapping[int, Spindle]
    # By channel: X, then Z.
    feed_drives: Mapping[int, tuple[FeedDrive, FeedDrive]]
    # The machine's Z of the finished face in the main spindle.
    work_offset_mm: float

    @property
    def name(self) -> str:
        return self.lathe.name

    @property
    def slides(self) -> SlideDesign:
        return SLIDES[self.lathe.model]

    def machine_z(self, work_z: float, spindle: int) -> float:
        """The sub-spindle faces the main one, so a tool cuts towards plus Z there."""
        if spindle == SUB_SPINDLE:
            return self.work_offset_mm + SPINDLES_APART_MM - work_z
        return self.work_offset_mm + work_z


def random_centre(seed: int, model: str | None = None, name: str | None = None) -> TurningCentre:
    """One machine of a model in `MODELS`. Without a model, successive seeds take each in turn."""
    model = model or list(MODELS)[seed % len(MODELS)]
    lathe = build_lathe(name or f"{model}-{seed}", model, seed)
    random = random_stream(seed, "turning centre", model, lathe.name)
    design = SLIDES[model]
    weight_n = design.hanging_kg * GRAVITY_M_S2
    # The second turret is below the work, where gravity pulls it away from the centre line.
    drives = {
        channel: (_individual(design.x, weight, random), _individual(design.z, 0.0, random))
        for channel, weight in ((1, weight_n), (2, -0.7 * weight_n))
    }
    spindles = {number: _resized(lathe.spindle, size) for number, size in SPINDLE_SIZES.items()}
    return TurningCentre(lathe, spindles, drives, round(random.uniform(90, 210), 3))


def _individual(design: FeedDrive, weight_n: float, random: np.random.Generator) -> FeedDrive:
    between = random.uniform
    return replace(
        design,
        mass_kg=design.mass_kg * between(0.92, 1.08),
        coulomb_n=design.coulomb_n * between(0.75, 1.3),
        viscous_n_per_mm_s=design.viscous_n_per_mm_s * between(0.75, 1.3),
        newtons_per_amp=design.newtons_per_amp * between(0.95, 1.05),
        weight_n=weight_n * between(0.92, 1.08),
        reverse_factor=between(0.8, 1.25),
        tight_spot_share=between(0.04, 0.12),
        tight_spot_phase=between(0, 2 * np.pi),
        screw_pitch_mm=float(random.choice([8, 10, 12])),
        ripple_n=design.coulomb_n * between(0.015, 0.04),
        bandwidth_rad_s=between(110, 190),
    )


def _resized(spindle: Spindle, size: float) -> Spindle:
    return replace(
        spindle,
        inertia_kg_m2=spindle.inertia_kg_m2 * size**2,
        feedforward_kg_m2=spindle.feedforward_kg_m2 * size**2,
        proportional_nm_per_rpm=spindle.proportional_nm_per_rpm * size**2,
        friction=spindle.friction.scaled(size),
        torque_limit_nm=spindle.torque_limit_nm * size,
        ramp_rpm_s=spindle.ramp_rpm_s / size**0.5,
        ripple_nm=spindle.ripple_nm * size,
    )
