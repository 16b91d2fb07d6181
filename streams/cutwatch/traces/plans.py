"""An NC program's plan, reduced to what a monitor needs for labelling cuts."""

import logging
import math
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from cutwatch import nc
from cutwatch.errors import InputError
from cutwatch.limits.naming.labels import AIR
from cutwatch.model.names import LONGEST_NAME, derive_id
from cutwatch.model.program import Feature, Program
from cutwatch.nc.model import Plan, PlannedCut, Point
from cutwatch.traces.programs import ProgramFile

log = logging.getLogger(__name__)

# A monitor reads a cut's direction about this far from its start.
HEADING_MM = 0.4
# A path that is this little longer than the distance between its ends is straight.
STRAIGHT_MM = 0.01
# Paths are compared in steps of 0.02 mm, so that rounding in the program does not count.
SHAPE_STEPS_A_MM = 50


def read_program(path: Path) -> Program:
    """As `program_of`, with a warning if the program cannot be planned."""
    file = ProgramFile(path)
    advice = "%s; its cuts are watched only by references of the same program"
    return program_of(file, lambda error: log.warning(advice, error))


def program_of(
    file: ProgramFile, on_unplanned: Callable[[InputError], None] = lambda _: None
) -> Program:
    """A program that cannot be planned has no features; its content still names its cuts."""
    program = Program(digest=file.digest, features=(), code=file.code_digest, main=file.main_digest)
    try:
        return replace(program, features=to_program(file.plan, file.digest).features)
    except InputError as error:
        on_unplanned(error)
        return program


def program_from_text(text: str, name: str) -> Program:
    """The same for a program that is no file, and so has no subprograms."""
    return to_program(nc.read_program(text, name, lambda _: None), derive_id(text))


def to_program(plan: Plan, digest: str) -> Program:
    return Program(digest=digest, features=tuple(_feature(cut, plan.lathe) for cut in plan.cuts))


def _feature(cut: PlannedCut, lathe: bool) -> Feature:
    length = sum(math.dist(*chord) for chord in pairwise(cut.path))
    start = cut.path[0] if length else (0.0, 0.0, 0.0)
    tool = "".join(filter(str.isprintable, cut.tool or ""))[:LONGEST_NAME]
    return Feature(
        kind=AIR if cut.in_air else cut.feature,
        line=cut.line,
        blocks=cut.blocks,
        lathe=lathe,
        tool=tool or None,
        feed_mm_rev=_positive(cut.feed_mm_rev),
        cutting_speed_m_min=_positive(cut.cutting_speed_m_min),
        speed_rpm=_positive(cut.speed_rpm),
        constant_cutting_speed=cut.constant_cutting_speed,
        speed_limit_rpm=_positive(cut.speed_limit_rpm),
        depth_mm=_positive(cut.depth_mm),
        start=start,
        direction=_heading(cut.path) if length else (0.0, 0.0, 0.0),
        length=length,
        shape=_shape(cut.path, length) if length else None,
    )


def _positive(value: float | None) -> float | None:
    return value if value and 0 < value < math.inf else None


def _heading(path: tuple[Point, ...]) -> Point:
    ahead = max(path, key=lambda point: min(math.dist(point, path[0]), HEADING_MM))
    x, y, z = ((a - b) / math.dist(ahead, path[0]) for a, b in zip(ahead, path[0], strict=True))
    return x, y, z


def _shape(path: tuple[Point, ...], length: float) -> str | None:
    """An id that a path shares with every shifted copy of it; None for a straight path."""
    if length - math.dist(path[0], path[-1]) < STRAIGHT_MM:
        return None
    return derive_id(
        *(round((a - b) * SHAPE_STEPS_A_MM) for p in path for a, b in zip(p, path[0], strict=True))
    )
