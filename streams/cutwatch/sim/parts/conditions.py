"""Everything that makes one part differ from the next."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from cutwatch.sim.parts.jobs.tooling import EdgeState, TurretTool

GOOD_PART_CASES = (
    "ok",
    "override",
    "override_turned",
    "hold",
    "single_block",
    "optional_stop",
    "restart",
)
# Each fault, and the likely cause that an alarm should give for it.
FAULT_CAUSES: Mapping[str, str] = {
    "breakage": "breakage",
    "chipping": "chipping",
    "missing_tool": "no_contact",
    "missing_part": "no_contact",
    "overload": "overload",
    "long_blank": "overload",
    "collision": "collision",
    "collision_on_centre": "collision",
    "collision_slowed": "collision",
}


@dataclass(frozen=True)
class BlankErrors:
    """How one blank differs from the drawing."""

    radius_mm: float = 0.0
    face_mm: float = 0.0
    # The radius grows by this for each mm from the face: a forging's draft.
    taper: float = 0.0
    run_out_mm: float = 0.0


@dataclass(frozen=True)
class PartConditions:
    """`seed` chooses the noise, and the place and size of whatever the case brings."""

    seed: int = 0
    case: str = "ok"
    # The tool that the case should befall; any, if None.
    tool: str | None = None
    hardness: float = 1.0
    blank: BlankErrors = field(default_factory=BlankErrors)
    # 1 at the first part after a night, and 0 on a warm machine.
    coldness: float = 0.0
    caught_chips: int = 0
    # By the tool's name. A tool that is left out has a fresh edge.
    edges: Mapping[str, EdgeState] = field(default_factory=dict)
    # When the PLC sets a feed hold. The part is not finished: its trace ends with the slides still.
    held_s: float | None = None

    def edge_of(self, tool: TurretTool) -> EdgeState:
        return self.edges.get(tool.name) or EdgeState()

    def reported_name(self, tool: TurretTool) -> str:
        return self.edge_of(tool).sister or tool.name
