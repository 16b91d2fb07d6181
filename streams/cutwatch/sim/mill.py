"""A mill with the classifier paper's two-insert cutter, and the current of its spindle drive."""

from dataclasses import dataclass

import numpy as np

from cutwatch.errors import InputError
from cutwatch.model.signals import Floats, Trace
from cutwatch.sim.seeding import random_stream

INSERTS = 2
RADIUS_M = 0.016
# The cutter is this far into the work, as a share of its diameter.
IMMERSION = 0.75
# Kienzle's law for 4130 steel, in N/mm² at a chip of 1 mm.
SPECIFIC_FORCE, CHIP_EXPONENT = 1900.0, 0.77
# The edge rubs with this force in N a mm of depth: when sharp, and for each mm of flank wear.
SHARP_RUB, WEAR_RUB = 25.0, 420.0
AMPS_PER_NM = 0.42
# Flank wear in mm. The paper calls a cutter worn from 0.25 mm, and broken from a chip of 0.5 mm.
FLANK_WEAR = {
    "good": (0.0, 0.1),
    "worn": (0.25, 0.4),
    "very_worn": (0.55, 0.75),
    "broken": (0.0, 0.3),
}
CHIPPED_MM = (0.5, 1.2)
# The cutter enters and leaves the work over this time.
ENTRY_S = 0.15
# Standard deviations, as shares: from run to run, and from sample to sample as chips break.
HARDNESS_SPREAD, FRICTION_SPREAD, CHIP_NOISE = 0.025, 0.04, 0.08
IDLE_A, IDLE_A_PER_RPM = 1.1, 0.0012
CURRENT_LAG_S = 0.006
SWITCHING_HZ = 8000


@dataclass(frozen=True)
class MillCut:
    """In rpm, mm/min and mm."""

    spindle_speed: float
    feed: float
    depth: float


# The corners of the paper's ranges, at which it trained.
MILL_CUTS = tuple(
    MillCut(speed, feed, depth) for depth in (1, 1.5) for feed in (100, 120) for speed in (300, 450)
)


@dataclass(frozen=True)
class Cutter:
    """Lengths are in mm. `chipped` is how much of the first insert's edge is gone."""

    name: str
    state: str
    flank_wear: tuple[float, ...]
    chipped: float
    run_out: float
    # Its force against a typical cutter's, from rake and coating.
    keenness: float


def build_cutter(name: str, state: str, seed: int = 0) -> Cutter:
    """One cutter in a state. The same name and seed in another state are the same cutter, later."""
    if state not in FLANK_WEAR:
        raise InputError(f"the state must be one of {', '.join(FLANK_WEAR)}, not {state!r}")
    random = random_stream(seed, "cutter", name)
    run_out, keenness = random.uniform(-0.02, 0.02), random.normal(1.0, 0.025)
    wear = random.uniform(*FLANK_WEAR[state]) * random.uniform(0.92, 1.08, INSERTS)
    chipped = random.uniform(*CHIPPED_MM) if state == "broken" else 0.0
    return Cutter(name, state, tuple(wear.tolist()), chipped, run_out, keenness)


def random_mill_cut(seed: int) -> MillCut:
    """Cutting data from anywhere within the paper's ranges."""
    speed, feed, depth = random_stream(seed, "mill cut").uniform((300, 100, 1), (450, 120, 1.5))
    return MillCut(round(speed), round(feed), round(depth, 2))


def simulate_mill(
    cutter: Cutter,
    cut: MillCut,
    *,
    seed: int,
    seconds: float = 4.0,
    air_s: float = 0.6,
    rate_hz: float = 6250.0,
) -> Trace:
    """`spindle_current` over one pass of `seconds`, with `air_s` of air before and after it."""
    if min(cut.spindle_speed, cut.feed, cut.depth, seconds, rate_hz) <= 0 or air_s < 0:
        raise InputError("the cutting data, the length and the rate must be above 0")
    random = random_stream(seed, "mill", cutter.name, cutter.state, cut)
    sequence = np.arange(round((seconds + 2 * air_s) * rate_hz))
    time = sequence / rate_hz

    def wave(hz: float) -> Floats:
        return np.sin(2 * np.pi * (hz * time + random.random()))

    # An induction motor slips, and its speed wanders.
    turns_s = cut.spindle_speed / 60 * (1 - random.uniform(0.0, 0.015) + 0.002 * wave(0.4))
    angle = 2 * np.pi * (np.cumsum(turns_s) / rate_hz + random.random())
    engaged = (
        (np.minimum(time - air_s, air_s + seconds - time) / ENTRY_S).clip(0, 1) if air_s else 1.0
    )
    hardness = random.normal(1.0, HARDNESS_SPREAD) * (1 + 0.02 * wave(0.3) + 0.01 * wave(1.1))
    torque = _torque(cutter, cut, angle) * engaged * hardness
    torque *= 1 + CHIP_NOISE * random.standard_normal(len(time))

    friction = (IDLE_A + IDLE_A_PER_RPM * cut.spindle_speed) * random.normal(1.0, FRICTION_SPREAD)
    current = (
        friction + AMPS_PER_NM * _lagged(torque, CURRENT_LAG_S * rate_hz) + 0.03 * np.sin(angle)
    )
    ball_screw, mains = 0.06 * wave(cut.feed / 60 / 5 * 24), 0.08 * wave(60) + 0.12 * wave(360)
    # The drive switches far above half the sample rate, so this tone aliases.
    switching = 0.5 * np.sign(wave(SWITCHING_HZ * random.normal(1.0, 0.002)))
    noise = 0.25 * random.standard_normal(len(time))
    current += ball_screw + mains + switching + noise
    return Trace(1 / rate_hz, time, sequence, {"spindle_current": current})


def _torque(cutter: Cutter, cut: MillCut, angle: Floats) -> Floats:
    feed_mm = cut.feed / cut.spindle_speed / INSERTS
    # Where one insert's edge is gone, the other finds a chip twice as thick.
    lost = min(cutter.chipped, cut.depth)
    force = np.zeros(len(angle))
    for insert, wear in enumerate(cutter.flank_wear):
        place = (angle + 2 * np.pi * insert / INSERTS) % (2 * np.pi)
        inside = place < np.arccos(1 - 2 * IMMERSION)
        chip = (feed_mm * np.sin(place) + (-1) ** insert * cutter.run_out).clip(min=0)
        edges = [(cut.depth - lost, chip), (lost * insert, 2 * feed_mm * np.sin(place).clip(min=0))]
        for length, thickness in edges:
            shear = SPECIFIC_FORCE * cutter.keenness * thickness**CHIP_EXPONENT
            force += length * (shear + SHARP_RUB + WEAR_RUB * wear) * (inside & (thickness > 0))
    return force * RADIUS_M


def _lagged(values: Floats, lag_samples: float) -> Floats:
    """Through the drive's current loop: a first-order lag."""
    response = np.exp(-np.arange(int(6 * lag_samples) + 1) / lag_samples)
    return np.convolve(values, response / response.sum())[: len(values)]
