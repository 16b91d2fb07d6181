"""The tools in a turret: the forces of each kind, and how wear raises them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

# Flank wear over one life is a quick run-in, then a steady rise, then a runaway. These are the
# shares of the first and the last.
RUN_IN_SHARE, RUNAWAY_SHARE = 0.15, 0.25
RUN_IN_LIVES = 0.04
RUNAWAY_POWER = 4


class ToolKind(StrEnum):
    ROUGHER = "rougher"
    FINISHER = "finisher"
    BORING_BAR = "boring_bar"
    DRILL = "drill"
    CROSS_DRILL = "cross_drill"
    BLADE = "blade"
    THREADER = "threader"


@dataclass(frozen=True)
class EdgeForces:
    """Thrust as shares of the cutting force: against the feed, and away from the cut surface."""

    feed_share: float
    passive_share: float
    # The edges among which the feed is divided.
    edges: int = 1


EDGE_FORCES: Mapping[ToolKind, EdgeForces] = {
    ToolKind.ROUGHER: EdgeForces(0.45, 0.22),
    ToolKind.FINISHER: EdgeForces(0.35, 0.45),
    ToolKind.BORING_BAR: EdgeForces(0.38, 0.35),
    ToolKind.DRILL: EdgeForces(0.5, 0.0, edges=2),
    ToolKind.CROSS_DRILL: EdgeForces(0.5, 0.0, edges=2),
    ToolKind.BLADE: EdgeForces(0.42, 0.0),
    ToolKind.THREADER: EdgeForces(0.1, 0.4),
}


@dataclass(frozen=True)
class TurretTool:
    """`size_mm` is a drill's diameter, a blade's width, or the deepest cut of any other tool."""

    name: str
    kind: ToolKind
    size_mm: float
    life_parts: float = 100.0
    # What one life of wear adds, as a share of a fresh edge's force.
    cutting_gain: float = 0.15
    thrust_gain: float = 0.6


@dataclass(frozen=True)
class EdgeState:
    """The edge that a tool cuts one part with."""

    age_lives: float = 0.0
    # Its force against a typical edge's, from honing and coating.
    keenness: float = 1.0
    # The operator's correction, which moves the edge in the work.
    x_offset_mm: float = 0.0
    # A measured length, which moves the slide so that the edge stays where it was.
    z_offset_mm: float = 0.0
    # The name that the control reports while a sister tool stands in.
    sister: str | None = None

    def force_factors(self, tool: TurretTool) -> tuple[float, float]:
        """Cutting force and thrust, against those of a typical fresh edge."""
        wear = flank_wear(self.age_lives)
        return (
            self.keenness * (1 + tool.cutting_gain * wear),
            self.keenness**2 * (1 + tool.thrust_gain * wear),
        )


def flank_wear(age_lives: float) -> float:
    """0 on a fresh edge, and 1 at the end of its life."""
    run_in = RUN_IN_SHARE * (1 - math.exp(-age_lives / RUN_IN_LIVES))
    steady = (1 - RUN_IN_SHARE - RUNAWAY_SHARE) * age_lives
    return run_in + steady + RUNAWAY_SHARE * age_lives**RUNAWAY_POWER
