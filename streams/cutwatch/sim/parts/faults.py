"""The shapes of faults: what each does to the forces, from its onset on."""

import math
from dataclasses import dataclass

import numpy as np

from cutwatch.model.signals import Floats
from cutwatch.sim.parts.forces import wander
from cutwatch.sim.parts.machine.interpolator import TimedMove
from cutwatch.sim.parts.machine.servo import MachineRun

# A damaged edge cuts unsteadily, changing over about this time.
UNSTEADY_S = 0.03
# Ranges for a caught chip: the force that it adds, as a share, and how long it stays.
CAUGHT_CHIP_SHARE, CAUGHT_CHIP_S = (0.1, 0.4), (0.02, 0.12)
# Ranges for a collision. The force builds up as the tool and the slide give way.
IMPACT_N, IMPACT_GIVE_MM, IMPACT_S = (3000.0, 9000.0), (0.3, 1.5), (0.04, 0.15)
IMPACT_SHARES_OF_RAPID = (0.5, 0.85)
# Off the centre line, the work rubs past the tool with this torque for each newton.
IMPACT_NM_PER_N = (0.002, 0.008)


@dataclass(frozen=True)
class ForceChange:
    """Factors on the cutting force and the thrust, joined by straight lines. The last stay."""

    after_s: tuple[float, ...]
    cutting: tuple[float, ...]
    thrust: tuple[float, ...]
    unsteadiness: float = 0.0

    def factors(self, since_s: Floats, random: np.random.Generator) -> tuple[Floats, Floats]:
        """Both are 1 before the onset."""
        shaking = wander(since_s - since_s[0], UNSTEADY_S, self.unsteadiness, random)
        shaking = np.maximum(1 + shaking * (since_s > 0), 0)
        return (
            np.interp(since_s, self.after_s, self.cutting, left=1) * shaking,
            np.interp(since_s, self.after_s, self.thrust, left=1) * shaking,
        )


NO_CONTACT = ForceChange((0.0,), (0.0,), (0.0,))


def draw_force_change(case: str, random: np.random.Generator) -> ForceChange | None:
    """None for a case that leaves the edge and the chip as they are."""
    between = random.uniform
    match case:
        case "breakage":
            return _draw_breakage(random)
        case "chipping":
            blip, cutting, thrust = between(1, 1.5), between(1.03, 1.15), between(1.3, 1.9)
            return ForceChange(
                (0, 0.004, 0.02),
                (1, blip, cutting),
                (1, blip * thrust, thrust),
                between(0.01, 0.06),
            )
        case "overload":
            factor = between(1.5, 2.3)
            return ForceChange((0, between(0.02, 0.3)), (1, factor), (1, factor), 0.03)
        case "missing_tool" | "missing_part":
            return NO_CONTACT
    return None


def _draw_breakage(random: np.random.Generator) -> ForceChange:
    between = random.uniform
    peak, left = between(1.4, 2.8), between(0, 0.3)
    match random.choice(["snap", "spike", "jam", "crumble"]):
        case "snap":
            return ForceChange((0, 0.004), (1, 0), (1, 0))
        case "spike":
            end_s = between(0.008, 0.04)
            shape = (1, peak, peak, left)
            return ForceChange((0, 0.003, end_s, end_s + 0.005), shape, shape, 0.1)
        case "jam":
            # The fragments wedge in the cut before they fall out.
            end_s = between(0.06, 0.25)
            return ForceChange(
                (0, end_s, end_s + 0.01), (1, peak, left), (1, 1.5 * peak, left), 0.1
            )
    # The edge goes in two pieces, and the stump rubs.
    half_s, half = between(0.04, 0.2), between(0.5, 0.75)
    after_s = (0, 0.006, half_s, half_s + 0.01)
    return ForceChange(after_s, (1, half, half, left), (1, peak, half, 1.5 * left), 0.15)


def draw_caught_chip(random: np.random.Generator) -> ForceChange:
    shape, duration_s = (
        (1, 1 + random.uniform(*CAUGHT_CHIP_SHARE), 1),
        random.uniform(*CAUGHT_CHIP_S),
    )
    return ForceChange((0, duration_s / 3, duration_s), shape, shape)


def collide(
    run: MachineRun, rapid: TimedMove, *, on_centre: bool, random: np.random.Generator
) -> tuple[float, float]:
    """Add an impact in the second half of a rapid. Returns its start and its end."""
    channel, length = rapid.use.channel, math.hypot(*rapid.travel)
    traversed = run.turrets[channel].traversed_mm
    began_mm = np.interp(rapid.start_s, run.time_s, traversed)
    pressed_mm = traversed - began_mm - length * random.uniform(*IMPACT_SHARES_OF_RAPID)
    onset_s = float(run.time_s[np.argmax(pressed_mm > 0)])
    end_s = onset_s + random.uniform(*IMPACT_S)
    force = random.uniform(*IMPACT_N) * np.clip(pressed_mm / random.uniform(*IMPACT_GIVE_MM), 0, 1)
    force *= run.time_s < end_s
    run.thrust_n[channel] += np.outer(rapid.travel, force) / length
    if not on_centre:
        run.torque_nm[rapid.use.spindle] += force * random.uniform(*IMPACT_NM_PER_N)
    return onset_s, end_s
