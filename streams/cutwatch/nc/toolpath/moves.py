"""Gathers feed moves into runs, each of which a monitor sees as one cut."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

from cutwatch.nc.execution.journal import Journal
from cutwatch.nc.model import FeatureName, Point
from cutwatch.nc.toolpath.geometry import LEAST_TURN, TINY_MM, Corner, blend, minus, turn_between
from cutwatch.nc.unknown import known

# A sharper turn between two feed moves starts a new cut.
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
    hint: FeatureName | None
    """The milling feature that the comments last named."""


class CycleTag(NamedTuple):
    """What a cycle or a G code says of its moves."""

    cycle: str | None = None
    feature: FeatureName | None = None
    depth: float | None = None
    unexpanded: str = ""
    """Why one move stands for many."""


@dataclass(slots=True)
class FeedMove:
    """One feed move. Its step is often known where its position is not."""

    points: Sequence[Point]
    step: Point
    conditions: Conditions
    tag: CycleTag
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

    def along(self, points: Sequence[Point]) -> "FeedMove":
        return replace(self, points=points, step=minus(points[-1], points[0]))


@dataclass(slots=True)
class FeedRun:
    moves: list[FeedMove]
    after_rapid: bool
    joined: bool
    """Only a corner, and no rapid move, lies between it and the run before."""
    retreat: Point | None = None
    """The step of the rapid move that follows."""
    feature: FeatureName = "unknown"
    depth: float | None = None
    in_air: bool = False


@dataclass
class Recorder:
    journal: Journal
    runs: list[FeedRun] = field(default_factory=list)
    rapids: list[tuple[Point, Point]] = field(default_factory=list)
    _open: bool = False
    _after_rapid: bool = True
    _held: tuple[FeedMove, Corner] | None = None

    def feed(self, move: FeedMove, corner: Corner | None = None) -> None:
        """A move that ends in a chamfer or a radius waits for the next, which shapes it."""
        if len(move.points) == 2 and math.hypot(*move.step) < TINY_MM:
            return
        if self._held:
            move = self._blend(*self._held, move)
            self._held = None
        if corner and corner.size:
            self._held = move, corner
        else:
            self._add(move)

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

    def _blend(self, before: FeedMove, corner: Corner, after: FeedMove) -> FeedMove:
        pieces = blend(before.points, after.points, corner)
        if pieces is None:
            if not turn_between(before.last_step, after.first_step) <= LEAST_TURN:
                self.journal.note("the chamfer or radius before this move is left as a corner")
            self._add(before)
            return after
        self._add(before.along(pieces[0]))
        self._add(before.along(pieces[1]))
        return after.along(pieces[2])

    def _add(self, move: FeedMove) -> None:
        if len(move.points) == 2 and math.hypot(*move.step) < TINY_MM:
            return
        if self._open:
            last = self.runs[-1].moves[-1]
            apart = move.tag.unexpanded or last.tag.unexpanded
            if not apart and not turn_between(last.last_step, move.first_step) > SHARP_CORNER:
                self.runs[-1].moves.append(move)
                return
        self.runs.append(FeedRun([move], self._after_rapid, self._open))
        self._open, self._after_rapid = True, False
