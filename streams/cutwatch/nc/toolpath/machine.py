"""The modal state that both languages drive, and the moves that follow from it."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from cutwatch.nc.execution.journal import BLOCKS_A_CHORD, BLOCKS_A_HELIX_TURN, Journal
from cutwatch.nc.features.hints import FeatureHints
from cutwatch.nc.model import FeatureName, Point
from cutwatch.nc.parsing.dialect import Dialect
from cutwatch.nc.toolpath import geometry
from cutwatch.nc.toolpath.geometry import PLANES, Corner, Plane, X, Y, Z, minus, with_axis
from cutwatch.nc.toolpath.moves import Conditions, CycleTag, FeedMove, Recorder
from cutwatch.nc.unknown import Unknown, known

INCH_MM = 25.4
FOOT_M = 0.3048
# Even a thread's pitch is less, so a higher F is a feed a minute.
COARSEST_FEED_MM_REV = 13.0
NOWHERE: Point = (math.nan, math.nan, math.nan)
ORIGIN: Point = (0.0, 0.0, 0.0)


class AxisTarget(NamedTuple):
    """Where a block sends one axis, in mm, with X as a radius."""

    value: float
    incremental: bool = False


class Stock(NamedTuple):
    front: float
    radius: float = math.nan


@dataclass
class Modes:
    plane: Plane
    per_revolution: bool
    diameter: bool
    feed: float
    rpm: float
    cutting_speed: float
    no_tool: str
    motion: float | None = None
    unit_mm: float = 1.0
    incremental: bool = False
    feed_mode_given: bool = False
    constant_cutting_speed: bool = False
    speed_limit: float | None = None
    spindle_on: bool | None = None
    tool: str | None = None
    next_tool: str | Unknown | None = None
    compensated: bool = False
    shift: Point = ORIGIN
    work_offset: float | None = None
    transformations: dict[str, Unknown] = field(default_factory=dict)
    """Rotations and the like, under which the axes do not follow the programmed path."""


class Interpreter:
    def __init__(self, dialect: Dialect, journal: Journal) -> None:
        self.dialect, self.journal = dialect, journal
        self.recorder = Recorder(journal)
        self.hints = FeatureHints()
        self.stock: Stock | None = None
        self.tag = CycleTag()
        usual_lathe = dialect.lathe and dialect.language != "linuxcnc"
        self.modes = Modes(
            plane=PLANES[18 if dialect.lathe else 17],
            per_revolution=usual_lathe,
            diameter=usual_lathe,
            feed=Unknown("no feed is programmed"),
            rpm=Unknown("no spindle speed is programmed"),
            cutting_speed=Unknown("no cutting speed is programmed"),
            no_tool="no tool is called",
        )
        self.position: Point = ORIGIN
        self.forget_position(Unknown("the tool starts from a place that the program does not give"))

    def forget_position(self, why: Unknown, axes: Sequence[int] = (X, Y, Z)) -> None:
        """The position of these axes is no longer known."""
        for axis in axes:
            if axis != Y or not self.dialect.lathe:
                self.position = with_axis(self.position, axis, why)

    def leave(self, why: Unknown, axes: Sequence[int] = (X, Y, Z)) -> None:
        """A rapid move to a place that only the machine knows."""
        start = self.position
        self.forget_position(why, axes)
        x, y, z = (why if axis in axes else 0.0 for axis in (X, Y, Z))
        self.recorder.rapid(start, self.position, (x, y, z))

    def resolve(self, targets: dict[int, AxisTarget]) -> tuple[Point, Point]:
        """The end of a move, and its step."""
        end, step = list(self.position), [0.0, 0.0, 0.0]
        for axis, (value, incremental) in targets.items():
            if incremental:
                end[axis], step[axis] = end[axis] + value, value
            else:
                goal = value + self.modes.shift[axis]
                end[axis], step[axis] = goal, goal - end[axis]
        return (end[0], end[1], end[2]), (step[0], step[1], step[2])

    def rapid(self, end: Point, step: Point | None = None) -> None:
        self.recorder.rapid(self.position, end, step or _step(self.position, end))
        self.position = end

    def feed(self, end: Point, step: Point | None = None, corner: Corner | None = None) -> None:
        self.follow((self.position, end), step or _step(self.position, end), corner)

    def follow(self, points: Sequence[Point], step: Point, corner: Corner | None = None) -> None:
        self.position = points[-1]
        if self.modes.transformations:
            why = next(iter(self.modes.transformations.values()))
            points = [(why, why, why)] * len(points)
        journal = self.journal
        place = journal.line, journal.block, journal.running_block
        self.recorder.feed(FeedMove(points, step, self._conditions(), self.tag, *place), corner)

    def feed_unknown_path(self, end: Point, why: Unknown) -> None:
        """A feed move whose way to its end is not known."""
        self.follow((self.position, (why, why, why)), (why, why, why))
        self.position = end

    def whole_cycle(
        self, cycle: str, feature: FeatureName, depth: float | None = None, end: Point | None = None
    ) -> None:
        """One cut for all of a cycle's passes. `end` is how far its pecks go, where it pecks."""
        start = self.position
        why = self.journal.unknown(f"the control works out the passes of {cycle}").why
        with self.tagged(CycleTag(cycle, feature, depth, why)):
            self.follow((start, end or start), _step(start, end) if end else NOWHERE)
        self.position = start

    @contextmanager
    def tagged(self, tag: CycleTag) -> Iterator[None]:
        outer, self.tag = self.tag, tag
        yield
        self.tag = outer

    @contextmanager
    def feeding(self, feed: float | None, per_revolution: bool | None = None) -> Iterator[None]:
        """Cut at a cycle's own feed, if it has one."""
        modes = self.modes
        outer = modes.feed, modes.per_revolution
        if feed is not None:
            modes.feed = feed
            modes.per_revolution = outer[1] if per_revolution is None else per_revolution
        yield
        modes.feed, modes.per_revolution = outer

    @contextmanager
    def dry_run(self) -> Iterator[Recorder]:
        """Record a contour's moves without cutting them, and then put everything back as it was."""
        outer = self.modes, self.position, self.recorder
        self.modes = replace(self.modes, transformations={})
        self.recorder = Recorder(self.journal)
        yield self.recorder
        self.recorder.interrupt()
        self.modes, self.position, self.recorder = outer

    def set_feed(self, feed: float) -> None:
        modes = self.modes
        if modes.per_revolution and not modes.feed_mode_given and feed > COARSEST_FEED_MM_REV:
            self.journal.note("no feed mode comes first; so high an F is read as feed a minute")
            modes.per_revolution = False
        modes.feed = feed

    def set_feed_mode(self, *, per_revolution: bool) -> None:
        modes = self.modes
        modes.feed_mode_given = True
        if per_revolution != modes.per_revolution and known(modes.feed):
            modes.feed = self.journal.unknown("the kind of feed changes, and no new F follows")
        modes.per_revolution = per_revolution

    def set_speed(self, value: float, *, feet: bool) -> None:
        modes = self.modes
        if modes.constant_cutting_speed:
            modes.cutting_speed = abs(value) * (FOOT_M if feet else 1)
        else:
            modes.rpm = abs(value)
        # Builders start spindles with their own M codes, so after a new S it may be turning.
        modes.spindle_on = modes.spindle_on or None

    def hold_speed(self) -> None:
        """G97 keeps the speed that G96 had reached."""
        modes = self.modes
        if modes.constant_cutting_speed:
            rpm = rpm_at(self.position[X], modes.cutting_speed, modes.speed_limit)
            modes.rpm = rpm if known(rpm) else self.journal.unknown("G97 has no speed")
        modes.constant_cutting_speed = False

    def stop_spindle(self) -> None:
        self.recorder.interrupt()
        self.modes.spindle_on = False

    def select_tool(self, tool: str | Unknown | None) -> None:
        self.modes.next_tool = tool
        if not self.dialect.waits_for_m6:
            self.change_tool()

    def change_tool(self) -> None:
        modes, tool = self.modes, self.modes.next_tool
        if tool != modes.tool:
            self.recorder.interrupt()
            self.hints.change_tool()
        modes.tool = tool if isinstance(tool, str) else None
        modes.no_tool = tool.why if isinstance(tool, Unknown) else "no tool is called"

    def select_work_offset(self, offset: float) -> None:
        if self.modes.work_offset not in (None, offset):
            self.forget_position(
                self.journal.unknown("the work offset changes by an amount on the control")
            )
        self.modes.work_offset = offset

    def transform(self, name: str, *, on: bool) -> None:
        if on:
            why = self.journal.note(f"the path under {name} is not worked out")
            self.modes.transformations[name] = why
        elif why_not := self.modes.transformations.pop(name, None):
            self.forget_position(why_not)

    def arc(self, end: Point, centre: Point | None, corner: Corner | None, turns: int = 0) -> None:
        """G2 or G3, whichever is active."""
        start, points = self.position, None
        clockwise = self.modes.motion == 2
        self.journal.spend(max(turns, 0) * BLOCKS_A_HELIX_TURN)
        if centre is not None:
            points = geometry.arc(start, end, centre, self.modes.plane, clockwise, max(turns, 0))
        if points:
            self.journal.spend_if_repeating(len(points) * BLOCKS_A_CHORD)
            self.follow(points, _step(start, end), corner)
            return
        causes = [v for v in (*start, *end, *(centre or ())) if isinstance(v, Unknown)]
        self.feed_unknown_path(
            end, causes[0] if causes else self.journal.note("the arc does not close")
        )

    def _conditions(self) -> Conditions:
        modes = self.modes
        return Conditions(
            modes.tool,
            modes.no_tool,
            modes.feed,
            modes.per_revolution,
            modes.cutting_speed if modes.constant_cutting_speed else modes.rpm,
            modes.constant_cutting_speed,
            modes.speed_limit,
            modes.spindle_on is False,
            modes.compensated,
            self.dialect.lathe and modes.plane == PLANES[18],
            self.hints.for_cut(modes.tool),
        )


def rpm_at(radius: float, cutting_speed: float, limit: float | None) -> float:
    """Under constant cutting speed. Infinite on the axis if nothing limits it."""
    girth_m = abs(radius) * math.tau / 1000
    rpm = cutting_speed / girth_m if girth_m != 0 else cutting_speed * math.inf
    return rpm if limit is None or rpm != rpm or rpm < limit else limit


def _step(start: Point, end: Point) -> Point:
    """An axis that keeps its unknown position has not moved."""
    x, y, z = (0.0 if a is b else d for a, b, d in zip(start, end, minus(end, start), strict=True))
    return x, y, z
