"""Turns a block's coordinates into a move, by G0 to G3."""

import math
import re
from dataclasses import dataclass

from cutwatch.nc.model import Point
from cutwatch.nc.toolpath.geometry import Corner, X, Y, Z, centre_from_radius, meeting, with_axis
from cutwatch.nc.toolpath.machine import AxisTarget, Interpreter
from cutwatch.nc.toolpath.moves import CycleTag
from cutwatch.nc.unknown import Unknown, known

AXES = {"X": X, "Y": Y, "Z": Z}
CENTRES = {"I": X, "J": Y, "K": Z}


@dataclass(slots=True)
class MoveRequest:
    """A block's geometry, in mm."""

    targets: dict[int, AxisTarget]
    centre: dict[int, AxisTarget]
    radius: float | None = None
    angle: float | None = None
    corner: Corner | None = None
    turns: int = 0


class Mover:
    def __init__(self, machine: Interpreter) -> None:
        self._machine = machine
        self._open_line: MoveRequest | None = None
        """A line given only by its angle, which the next block ends."""

    def move(self, request: MoveRequest) -> None:
        machine, motion = self._machine, self._machine.modes.motion
        if motion in (2, 3) and (request.targets or request.centre):
            self._arc(request)
        elif request.angle is not None and not request.targets:
            self._open_line = request
        elif request.targets:
            end, step = machine.resolve(request.targets)
            if request.angle is not None or self._open_line:
                end, step = machine.resolve(self._by_angle(request, end))
            if motion == 1:
                machine.feed(end, step, request.corner)
                return
            if motion is None:
                machine.journal.note("no G0 or G1 comes before this move, so it is read as G0")
                machine.modes.motion = 0
            machine.rapid(end, step)

    def thread(self, targets: dict[int, AxisTarget], pitch: float) -> None:
        machine = self._machine
        with machine.feeding(abs(pitch), True), machine.tagged(CycleTag(feature="threading")):
            machine.feed(*machine.resolve(targets))

    def skip_unreadable(self, text: str) -> None:
        """Forget whatever the block seems to set."""
        machine, modes = self._machine, self._machine.modes
        why = machine.journal.note(f"cannot read {text[:60]!r}")
        letters = set(re.findall(r"(?<![A-Z_])([A-Z]) *[-+=.\d#\[]", text))
        if "F" in letters:
            modes.feed = why
        if "S" in letters:
            machine.set_speed(why, feet=False)
        if "T" in letters:
            machine.select_tool(why)
        if motion := re.search(r"(?<![A-Z_])G0*([0-3])(?![\d.])", text):
            modes.motion = float(motion[1])
        axes = [axis for axis, pair in enumerate(("XU", "YV", "ZW")) if letters & set(pair)]
        if axes and modes.motion in (None, 0):
            machine.leave(why, axes)
        elif axes:
            machine.feed_unknown_path(machine.position, why)
            machine.forget_position(why, axes)

    def _arc(self, request: MoveRequest) -> None:
        machine, modes = self._machine, self._machine.modes
        end, _ = machine.resolve(request.targets)
        centre: Point | None = None
        if request.radius is not None and not known(request.radius):
            centre = (request.radius,) * 3
        elif request.radius is not None:
            clockwise = modes.motion == 2
            centre = centre_from_radius(
                machine.position, end, request.radius, modes.plane, clockwise
            )
        elif request.centre:
            centre, _ = machine.resolve(request.centre)
        machine.arc(end, centre, request.corner, request.turns)

    def _by_angle(self, request: MoveRequest, end: Point) -> dict[int, AxisTarget]:
        """Complete the line from its angle, or first make the open line that it ends."""
        machine, plane = self._machine, self._machine.modes.plane
        first, self._open_line = self._open_line, None
        missing = [axis for axis in plane[:2] if axis not in request.targets]
        start = machine.position
        if first and first.angle is not None:
            angle = math.nan if request.angle is None or missing else request.angle
            joint = meeting(start, first.angle, end, angle, plane)
            if joint:
                machine.feed(joint, corner=first.corner)
            else:
                machine.forget_position(self._no_meeting(), plane[:2])
        elif len(missing) == 1 and request.angle is not None:
            axis = missing[0]
            joint = meeting(start, request.angle, end, 90.0 * (axis == plane[1]), plane)
            end = with_axis(end, axis, joint[axis] if joint else self._no_meeting())
            return request.targets | {axis: AxisTarget(end[axis] - start[axis], incremental=True)}
        return request.targets

    def _no_meeting(self) -> Unknown:
        return self._machine.journal.note("the angle does not fix the line's end")
