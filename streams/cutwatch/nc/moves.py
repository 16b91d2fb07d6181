"""Gathers feed moves into runs, each of which a monitor sees as one cut."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

from cutwatch.nc.geometry import TINY_MM, Corner, blend, minus, turn_between
from cutwatch.nc.journal import Journal
from cutwatch.nc.model import Feature, Point
from cutwatch.nc.unknown import known

SHARP_CORNER = math.radians(70)


class Conditions(NamedTuple):
    """The modal state under which a move cuts, in mm and m/min."""

    tool: str | None
    no_tool: str
    """Why the tool is None."""
    feed: float
    per_revolution: bool
    speed: float
    constant_cutting_speed: bool
    speed_limit: float | None
    spindle_stopped: bool
    compensated: bool
    turning: bool
    """The machine is a lathe and works in its turning plane."""
    topic: Feature | None
    """The milling feature that the comments last named."""


class Tag(NamedTuple):
    """What a cycle or a G code says of its moves."""

    cycle: str | None = None
    feature: Feature | None = None
    depth: float | None = None
    unexpanded: str = ""
    """Why one move stands for many."""


@dataclass(slots=True)
class Stroke:
    """One feed move. Its step is often known where its position is not."""

    points: Sequence[Point]
    step: Point
    conditions: Conditions
    tag: Tag
    line: int
    block: int | None
    running_block: int | None

    @property
    def steps(self) -> list[Point]:
        if len(self.points) == 2:
            return [self.step]
        return [minus(b, a) for a, b in pairwise(self.points)]

    @property
    def last_step(self) -> Point:
        return self.step if len(self.points) == 2 else minus(self.points[-1], self.points[-2])

    @property
    def first_step(self) -> Point:
        return self.step if len(self.points) == 2 else minus(self.points[1], self.points[0])

    def along(self, points: Sequence[Point]) -> "Stroke":
        return replace(self, points=points, step=minus(points[-1], points[0]))


@dataclass(slots=True)
class FeedRun:
    strokes: list[Stroke]
    after_rapid: bool
    joined: bool
    """Only a corner parts it from the run before."""
    retreat: Point | None = None
    """The step of the rapid move that follows."""
    feature: Feature = "unknown"
    depth: float | None = None
    in_air: bool = False


@dataclass
class Recorder:
    journal: Journal
    runs: list[FeedRun] = field(default_factory=list)
    rapids: list[tuple[Point, Point]] = field(default_factory=list)
    _open: bool = False
    _after_rapid: bool = True
    _held: tuple[Stroke, Corner] | None = None

    def feed(self, stroke: Stroke, corner: Corner | None = None) -> None:
        """A move that ends in a chamfer or a radius waits for the next, which shapes it."""
        if len(stroke.points) == 2 and math.hypot(*stroke.step) < TINY_MM:
            return
        if self._held:
            stroke = self._blend(*self._held, stroke)
            self._held = None
        if corner and corner.size:
            self._held = stroke, corner
        else:
            self._add(stroke)

    def rapid(self, start: Point, end: Point, step: Point) -> None:
        if math.hypot(*step) < TINY_MM:
            return
        self.interrupt()
        if self.runs and not self._after_rapid:
            self.runs[-1].retreat = step
        self._after_rapid = True
        if known(*start, *end):
            self.rapids.append((start, end))

    def interrupt(self) -> None:
        if self._held:
            self._add(self._held[0])
            self._held = None
        self._open = False

    def _blend(self, before: Stroke, corner: Corner, after: Stroke) -> Stroke:
        pieces = blend(before.points, after.points, corner)
        if pieces is None:
            if not turn_between(before.last_step, after.first_step) <= 1e-3:
                self.journal.note("the chamfer or radius before this move is left as a corner")
            self._add(before)
            return after
        self._add(before.along(pieces[0]))
        self._add(before.along(pieces[1]))
        return after.along(pieces[2])

    def _add(self, stroke: Stroke) -> None:
        if len(stroke.points) == 2 and math.hypot(*stroke.step) < TINY_MM:
            return
        if self._open:
            last = self.runs[-1].strokes[-1]
            apart = stroke.tag.unexpanded or last.tag.unexpanded
            if not apart and not turn_between(last.last_step, stroke.first_step) > SHARP_CORNER:
                self.runs[-1].strokes.append(stroke)
                return
        self.runs.append(FeedRun([stroke], self._after_rapid, self._open))
        self._open, self._after_rapid = True, False
