"""How many more parts an edge will make, and how long that will take."""

import math
from dataclasses import dataclass
from statistics import median_low
from typing import Literal

from cutwatch.tools.edge import Edge

# It has warned; by the tool's past lives; by the trend of its load, where those are not known.
Basis = Literal["warned", "lives", "trend"]

# An edge that was not seen new has its pace read from its rise, which takes so many parts.
FEWEST_PARTS = 5


@dataclass(frozen=True, order=True)
class LifeLeft:
    parts: int
    basis: Basis


def life_left(edge: Edge) -> LifeLeft | None:
    """Until the point at which this tool's edges are usually changed. None if that is unknown."""
    usual, share = edge.usual, edge.life_share
    if edge.overdue:
        return LifeLeft(0, "warned")
    if usual and usual.length and edge.from_fresh and edge.part_length:
        return LifeLeft(_whole((usual.length - edge.length) / edge.part_length), "lives")
    if share and edge.parts >= FEWEST_PARTS:
        return LifeLeft(_whole(edge.parts * (1.0 / share - 1.0)), "lives")
    return None


def seconds_left(edge: Edge, left: LifeLeft | None) -> float | None:
    """Of production at the edge's pace."""
    if left is None or (left.parts and not edge.part_times_s):
        return None
    return left.parts * median_low(edge.part_times_s or (0.0,))


def _whole(parts: float) -> int:
    return max(math.floor(parts + 0.5), 0)
