"""What can happen in a run, each time at another place and with another size."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cutwatch.errors import InputError
from cutwatch.sim.single_cuts.stock import StockLayer

GOOD_CASES = ("ok", "slow", "fast", "hold", "cold")
FAULT_CASES = ("groove", "breakage", "inclusion", "missing", "worn", "collision")


@dataclass(frozen=True)
class Place:
    """A point of a cut, by its distance from where the material begins."""

    cut: StockLayer
    distance_mm: float


@dataclass(frozen=True)
class FeedHold:
    place: Place
    duration_s: float


@dataclass(frozen=True)
class Groove:
    """A gap in the material, deeper than the cut."""

    place: Place
    width_mm: float


@dataclass(frozen=True)
class Inclusion:
    place: Place
    width_mm: float
    force_factor: float


@dataclass(frozen=True)
class EdgeBreak:
    place: Place
    spike_factor: float
    spike_s: float
    remaining_factor: float


@dataclass(frozen=True)
class ToolState:
    """A tool that is already worn, or absent, when the run starts."""

    force_factor: float


@dataclass(frozen=True)
class Impact:
    share_of_approach: float
    torque_nm: float
    duration_s: float


Fault = Groove | Inclusion | EdgeBreak | ToolState | Impact


@dataclass(frozen=True)
class Scenario:
    feed_override: float = 1.0
    friction_factor: float = 1.0
    hold: FeedHold | None = None
    fault: Fault | None = None


def draw_scenario(case: str, cuts: Sequence[StockLayer], random: np.random.Generator) -> Scenario:
    """Give a case its place and size."""
    between = random.uniform
    # A groove is in the blank, so the first cut meets it.
    cut = cuts[0] if case == "groove" else cuts[int(random.integers(len(cuts)))]
    place = Place(cut, cut.length_mm * between(0.1, 0.7))
    match case:
        case "ok":
            return Scenario()
        case "slow":
            return Scenario(feed_override=0.7)
        case "fast":
            return Scenario(feed_override=1.2)
        case "hold":
            return Scenario(hold=FeedHold(place, duration_s=1.5))
        case "cold":
            return Scenario(friction_factor=between(1.35, 1.6))
        case "groove":
            return Scenario(fault=Groove(place, width_mm=between(0.6, 2.0)))
        case "breakage":
            breakage = EdgeBreak(
                place,
                spike_factor=between(1.5, 2.5),
                spike_s=between(0.008, 0.024),
                remaining_factor=between(0.05, 0.35),
            )
            return Scenario(fault=breakage)
        case "inclusion":
            spot = Inclusion(place, width_mm=between(0.4, 1.2), force_factor=between(1.4, 1.9))
            return Scenario(fault=spot)
        case "missing":
            return Scenario(fault=ToolState(force_factor=0.0))
        case "worn":
            return Scenario(fault=ToolState(force_factor=between(1.3, 1.4)))
        case "collision":
            collision = Impact(
                share_of_approach=between(0.3, 0.8),
                torque_nm=between(30.0, 80.0),
                duration_s=between(0.025, 0.08),
            )
            return Scenario(fault=collision)
    raise InputError(
        f"there is no case {case!r}; choose from {', '.join(GOOD_CASES + FAULT_CASES)}"
    )
