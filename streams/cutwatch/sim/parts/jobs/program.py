"""A whole part's job: which tool makes which moves, and when. Work coordinates; X is a radius."""

from dataclasses import dataclass
from functools import cached_property

from cutwatch.sim.job import Move
from cutwatch.sim.parts.jobs.tooling import ToolKind, TurretTool

MAIN_SPINDLE, SUB_SPINDLE, TOOL_SPINDLE = 1, 2, 3
# Where a turret indexes, as (x, z).
TOOL_CHANGE_POINT = (85.0, 60.0)
# Each tool's blocks are numbered from the next thousand.
BLOCKS_A_TOOL, BLOCK_STEP = 1000, 5


@dataclass(frozen=True, eq=False)
class ToolUse:
    """A tool's work, from the tool change point and back to it.

    A tool that `follows` cuts at whatever speed the other turret has set.
    """

    tool: TurretTool
    moves: tuple[Move, ...]
    channel: int = 1
    spindle: int = MAIN_SPINDLE
    follows: bool = False
    # At the end of each run of feed moves.
    dwell_s: float = 0.0

    def ends_feed(self, index: int) -> bool:
        """Whether this move is a feed move with a rapid after it."""
        return bool(self.moves[index].feed_mm_rev) and not self.moves[index + 1].feed_mm_rev


@dataclass(frozen=True)
class PartJob:
    """The turrets wait for each other after each stage. The finished face is Z0."""

    name: str
    material: str
    radius_mm: float
    face_stock_mm: float
    forged: bool
    stages: tuple[tuple[ToolUse, ...], ...]

    @cached_property
    def uses(self) -> tuple[ToolUse, ...]:
        return tuple(use for stage in self.stages for use in stage)

    @property
    def tools(self) -> tuple[TurretTool, ...]:
        return tuple(dict.fromkeys(use.tool for use in self.uses))

    @property
    def channels(self) -> tuple[int, ...]:
        return tuple(sorted({use.channel for use in self.uses}))

    @property
    def spindles(self) -> tuple[int, ...]:
        return tuple(sorted({use.spindle for use in self.uses}))

    def program_name(self, channel: int = 1) -> str:
        return self.name if channel == 1 else f"{self.name}_C{channel}"

    def block_number(self, use: ToolUse, move_index: int) -> int:
        return BLOCKS_A_TOOL * (self.uses.index(use) + 1) + BLOCK_STEP * move_index

    def program(self, channel: int = 1) -> str:
        """A channel's Sinumerik program, written from the moves so that the two agree."""
        lines = [f"; {self.program_name(channel)}: {self.material}", "G18 G54 G90 G95 DIAMOF"]
        for mark, stage in enumerate(self.stages, start=1):
            for use in stage:
                if use.channel == channel:
                    lines += self._blocks_of(use)
            if len(self.channels) > 1:
                lines.append(f"WAITM({mark},1,2)")
        return "\n".join([*lines, "M30", ""])

    def _blocks_of(self, use: ToolUse) -> list[str]:
        blocks = [
            f'T="{use.tool.name}" D1',
            f"SETMS({use.spindle})",
            "G95" if use.follows else f"{use.moves[0].speed.nc_words} M3",
        ]
        for index, move in enumerate(use.moves):
            target = f"X{move.x:.3f} Z{move.z:.3f}"
            if move.feed_mm_rev is None:
                words = f"G0 {target}"
            elif use.tool.kind is ToolKind.THREADER:
                words = f"G33 {target} K{move.feed_mm_rev:g}"
            else:
                words = f"G1 {target} F{move.feed_mm_rev:g}"
            blocks.append(f"N{self.block_number(use, index)} {words}")
            if use.dwell_s and use.ends_feed(index):
                blocks.append(f"G4 F{use.dwell_s:g}")
        return blocks
