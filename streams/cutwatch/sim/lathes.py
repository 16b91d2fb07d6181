"""Lathe models, and the individual machines that are drawn from them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from cutwatch.errors import InputError
from cutwatch.sim.seeding import random_stream

RAD_S_PER_RPM = math.tau / 60
# Coulomb friction fades in below this speed, so that a spindle can come to rest.
CREEP_KRPM = 0.005
# The third lathe in the limit-transfer paper ran stiff after a collision.
STIFF_FRICTION_FACTOR = 2.0
STIFF_PLACE_IN_FLEET = 3
# How machines of one model differ: as factors on the design, and in their work zero.
FRICTION_FACTORS, INERTIA_FACTORS, TORQUE_GAINS = (0.85, 1.15), (0.97, 1.03), (0.95, 1.05)
Z_OFFSETS_MM = (-0.5, 0.5)


@dataclass(frozen=True)
class Friction:
    """The spindle's idle torque when it turns forward; `reverse_factor` gives the other way."""

    coulomb_nm: float
    viscous_nm_per_krpm: float
    quadratic_nm_per_krpm2: float
    reverse_factor: float

    def torque_nm(self, rpm: float) -> float:
        krpm = abs(rpm) / 1000
        torque = krpm * (self.viscous_nm_per_krpm + krpm * self.quadratic_nm_per_krpm2)
        torque += self.coulomb_nm if krpm > CREEP_KRPM else self.coulomb_nm * krpm / CREEP_KRPM
        return torque if rpm > 0 else -torque * self.reverse_factor

    def scaled(self, factor: float) -> "Friction":
        return Friction(
            self.coulomb_nm * factor,
            self.viscous_nm_per_krpm * factor,
            self.quadratic_nm_per_krpm2 * factor,
            self.reverse_factor,
        )


@dataclass(frozen=True)
class Spindle:
    """A direct drive under a PI speed loop."""

    inertia_kg_m2: float
    friction: Friction
    proportional_nm_per_rpm: float
    reset_time_s: float
    # What the drive takes the inertia to be when it feeds acceleration forward; 0 if it does not.
    feedforward_kg_m2: float
    torque_lag_s: float
    torque_limit_nm: float
    ramp_rpm_s: float
    ripple_nm: float
    # Torque delivered for each Nm commanded.
    torque_gain: float = 1.0


@dataclass(frozen=True)
class Axes:
    lag_s: float
    acceleration_mm_s2: float
    rapid_mm_min: float

    @property
    def rapid_ramp_s(self) -> float:
        return self.rapid_mm_min / 60 / self.acceleration_mm_s2


@dataclass(frozen=True)
class Noise:
    """Standard deviations of the measurements."""

    torque_nm: float
    speed_rpm: float
    position_mm: float


@dataclass(frozen=True)
class LatheModel:
    spindle: Spindle
    axes: Axes
    noise: Noise


@dataclass(frozen=True)
class Lathe:
    """One machine: its model's design, with errors of its own."""

    name: str
    model: str
    seed: int
    spindle: Spindle
    axes: Axes
    noise: Noise
    z_offset_mm: float


MODELS: Mapping[str, LatheModel] = {
    "A": LatheModel(
        Spindle(
            inertia_kg_m2=0.22,
            friction=Friction(1.6, 0.7, 0.12, reverse_factor=1.08),
            proportional_nm_per_rpm=2.0,
            reset_time_s=0.045,
            feedforward_kg_m2=0.0,
            torque_lag_s=0.0025,
            torque_limit_nm=170.0,
            ramp_rpm_s=3600.0,
            ripple_nm=0.12,
        ),
        Axes(lag_s=0.016, acceleration_mm_s2=3000.0, rapid_mm_min=24_000.0),
        Noise(torque_nm=0.17, speed_rpm=0.05, position_mm=0.0003),
    ),
    # Lighter and quicker, with a softer speed loop and four times the noise.
    "B": LatheModel(
        Spindle(
            inertia_kg_m2=0.15,
            friction=Friction(2.3, 0.45, 0.2, reverse_factor=0.9),
            proportional_nm_per_rpm=0.95,
            reset_time_s=0.07,
            feedforward_kg_m2=0.0,
            torque_lag_s=0.004,
            torque_limit_nm=120.0,
            ramp_rpm_s=4800.0,
            ripple_nm=0.6,
        ),
        Axes(lag_s=0.011, acceleration_mm_s2=4500.0, rapid_mm_min=30_000.0),
        Noise(torque_nm=0.72, speed_rpm=0.3, position_mm=0.0008),
    ),
    # Heavy and slow, with feedforward, strong ripple and little torque to spare on a ramp.
    "C": LatheModel(
        Spindle(
            inertia_kg_m2=0.41,
            friction=Friction(3.4, 1.5, 0.05, reverse_factor=1.2),
            proportional_nm_per_rpm=4.8,
            reset_time_s=0.035,
            feedforward_kg_m2=0.33,
            torque_lag_s=0.0015,
            torque_limit_nm=135.0,
            ramp_rpm_s=2400.0,
            ripple_nm=0.5,
        ),
        Axes(lag_s=0.026, acceleration_mm_s2=1500.0, rapid_mm_min=12_000.0),
        Noise(torque_nm=0.22, speed_rpm=0.04, position_mm=0.0005),
    ),
}


def build_lathe(name: str, model: str, seed: int, *, stiff: bool = False) -> Lathe:
    """Draw one machine of a model. `stiff` doubles its friction and changes nothing else."""
    if model not in MODELS:
        raise InputError(f"there is no lathe model {model!r}; choose from {', '.join(MODELS)}")
    design = MODELS[model]
    random = random_stream(seed, "lathe", model, name)
    nominal = design.spindle.friction
    friction = replace(
        nominal,
        coulomb_nm=nominal.coulomb_nm * random.uniform(*FRICTION_FACTORS),
        viscous_nm_per_krpm=nominal.viscous_nm_per_krpm * random.uniform(*FRICTION_FACTORS),
        quadratic_nm_per_krpm2=nominal.quadratic_nm_per_krpm2 * random.uniform(*FRICTION_FACTORS),
    )
    spindle = replace(
        design.spindle,
        inertia_kg_m2=design.spindle.inertia_kg_m2 * random.uniform(*INERTIA_FACTORS),
        friction=friction.scaled(STIFF_FRICTION_FACTOR if stiff else 1.0),
        torque_gain=random.uniform(*TORQUE_GAINS),
    )
    return Lathe(
        name, model, seed, spindle, design.axes, design.noise, random.uniform(*Z_OFFSETS_MM)
    )


def build_fleet(seed: int, models: Sequence[str] = ("A", "A", "A", "A", "B")) -> list[Lathe]:
    """One lathe for each entry, numbered where a model repeats. The third runs stiff."""
    fleet = []
    for place, model in enumerate(models, start=1):
        name = f"{model}{models[:place].count(model)}" if models.count(model) > 1 else model
        fleet.append(build_lathe(name, model, seed, stiff=place == STIFF_PLACE_IN_FLEET))
    return fleet
