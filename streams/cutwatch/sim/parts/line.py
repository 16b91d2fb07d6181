"""A production line: part after part, while tools wear, bars change and the machine warms up."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from cutwatch.sim.parts.conditions import (
    FAULT_CAUSES,
    GOOD_PART_CASES,
    BlankErrors,
    PartConditions,
)
from cutwatch.sim.parts.jobs.program import PartJob
from cutwatch.sim.parts.jobs.tooling import EdgeState, ToolKind, TurretTool
from cutwatch.sim.parts.machine.centres import TurningCentre
from cutwatch.sim.parts.machine.recording import RecordingOptions
from cutwatch.sim.parts.machining import make_part, tools_for
from cutwatch.sim.parts.truth import SimulatedPart
from cutwatch.sim.seeding import random_stream

# So many parts at the start are plain: no case, caught chip, new edge or correction.
PLAIN_PARTS = 9
# Ranges, in parts.
BAR_PARTS, HEAT_PARTS, SHIFT_PARTS = (15, 45), (70, 200), (60, 160)
WARM_UP_PARTS = 7.0
# Standard deviations of the cutting force.
HEAT_SPREAD, BAR_SPREAD, PART_SPREAD, FORGING_SPREAD, EDGE_SPREAD = 0.045, 0.025, 0.008, 0.03, 0.02
# The ages in lives at which an edge is changed: as planned, and when it was forgotten.
CHANGE_AGES, FORGOTTEN_AGES = (0.85, 1.0), (1.3, 1.5)
# The roughing insert is the one that is most often forgotten.
FORGOTTEN_ROUGHERS, FORGOTTEN_OTHERS = 0.3, 0.04
CORRECTION_RATE, LARGEST_CORRECTION_MM = 0.03, 0.025
LARGEST_REGRIND_MM = 3.0
CAUGHT_CHIPS_A_PART = 0.12
# These leave the tool unfit for another part.
TOOL_LOST = ("breakage", "chipping", "missing_tool")


@dataclass(frozen=True)
class LineOptions:
    """The shares of parts with a fault, and with an operator's doing.

    With `sisters`, the roughing tool and a sister with "_2" after its name take turns.
    """

    fault_rate: float = 0.08
    operator_rate: float = 0.15
    sisters: bool = False


def production(
    centre: TurningCentre,
    job: PartJob,
    parts: int,
    *,
    seed: int,
    line: LineOptions | None = None,
    options: RecordingOptions | None = None,
) -> Iterator[SimulatedPart]:
    """Make parts in order, each when it is asked for."""
    for conditions in plan_line(job, parts, seed=seed, line=line):
        yield make_part(centre, job, conditions, options)


def plan_line(
    job: PartJob, parts: int, *, seed: int, line: LineOptions | None = None
) -> list[PartConditions]:
    """The conditions of each part. A longer line begins with the same ones."""
    line = line or LineOptions()
    random = random_stream(seed, "line", job.name)
    pockets = {tool: [_Pocket(tool, None, random)] for tool in job.tools}
    if line.sisters:
        rougher = job.tools[0]
        pockets[rougher].append(_Pocket(rougher, f"{rougher.name}_2", random))
    heats, bars = _lots(HEAT_PARTS, HEAT_SPREAD, random), _lots(BAR_PARTS, BAR_SPREAD, random)
    coldness = _coldness(random)
    planned = []
    for number in range(parts):
        plain = number < PLAIN_PARTS
        case = "ok" if plain else _draw_case(line, random)
        tools = tools_for(case, job)
        struck = tools[random.integers(len(tools))]
        in_use = {tool: sisters[number % len(sisters)] for tool, sisters in pockets.items()}
        own_spread = FORGING_SPREAD if job.forged else PART_SPREAD
        planned.append(
            PartConditions(
                seed=int(random.integers(2**62)),
                case=case,
                tool=None if case == "ok" else struck.name,
                hardness=next(heats) * next(bars) * random.normal(1, own_spread),
                blank=_draw_blank(job.forged, random),
                coldness=next(coldness),
                caught_chips=0 if plain else int(random.poisson(CAUGHT_CHIPS_A_PART)),
                edges={tool.name: pocket.edge for tool, pocket in in_use.items()},
            )
        )
        for tool, pocket in in_use.items():
            pocket.after_part(lost=tool is struck and case in TOOL_LOST, may_correct=not plain)
    return planned


class _Pocket:
    """A place in the turret, and the edge that is in it."""

    def __init__(self, tool: TurretTool, sister: str | None, random: np.random.Generator) -> None:
        self._tool, self._random = tool, random
        self.edge = EdgeState(sister=sister)
        self._change_edge()
        # The line is joined in mid-life, but early enough for the plain parts.
        oldest = max(CHANGE_AGES[0] - (PLAIN_PARTS + 1) / tool.life_parts, 0)
        self.edge = replace(self.edge, age_lives=random.uniform(0, oldest))

    def after_part(self, *, lost: bool, may_correct: bool) -> None:
        age = self.edge.age_lives + 1 / self._tool.life_parts
        self.edge = replace(self.edge, age_lives=age)
        if lost or age > self._change_at:
            self._change_edge()
        elif may_correct and not self._is_drill and self._random.random() < CORRECTION_RATE:
            offset = round(self._random.uniform(-1, 1) * LARGEST_CORRECTION_MM, 3)
            self.edge = replace(self.edge, x_offset_mm=offset)

    @property
    def _is_drill(self) -> bool:
        return self._tool.kind is ToolKind.DRILL

    def _change_edge(self) -> None:
        random, rougher = self._random, self._tool.kind is ToolKind.ROUGHER
        forgotten = random.random() < (FORGOTTEN_ROUGHERS if rougher else FORGOTTEN_OTHERS)
        self._change_at = random.uniform(*(FORGOTTEN_AGES if forgotten else CHANGE_AGES))
        shorter_mm = random.uniform(
            0, LARGEST_REGRIND_MM if self._is_drill else LARGEST_CORRECTION_MM
        )
        self.edge = EdgeState(
            keenness=random.normal(1, EDGE_SPREAD),
            z_offset_mm=-round(shorter_mm, 3),
            sister=self.edge.sister,
        )


def _draw_case(line: LineOptions, random: np.random.Generator) -> str:
    chance = random.random()
    if chance < line.fault_rate:
        return str(random.choice(list(FAULT_CAUSES)))
    if chance < line.fault_rate + line.operator_rate:
        return str(random.choice(GOOD_PART_CASES[1:]))
    return "ok"


def _draw_blank(forged: bool, random: np.random.Generator) -> BlankErrors:
    """Drawn bar is true to a few hundredths, and a forging to a few tenths."""
    between = random.uniform
    if forged:
        return BlankErrors(
            between(-0.35, 0.35), between(-0.45, 0.45), between(-0.004, 0.004), between(0.03, 0.35)
        )
    return BlankErrors(between(-0.03, 0.0), between(-0.08, 0.08), 0.0, between(0.0, 0.04))


def _lots(parts: tuple[int, int], spread: float, random: np.random.Generator) -> Iterator[float]:
    """Each part's hardness, which is the same throughout a lot."""
    while True:
        yield from [random.normal(1, spread)] * int(random.integers(*parts))


def _coldness(random: np.random.Generator) -> Iterator[float]:
    """Each shift starts cold. The line is joined some parts into one."""
    first = int(random.integers(SHIFT_PARTS[0] // 3))
    while True:
        for number in range(first, int(random.integers(*SHIFT_PARTS))):
            yield math.exp(-number / WARM_UP_PARTS)
        first = 0
