"""What an ISO block's words do."""

from cutwatch.nc.execution.flow import Flow
from cutwatch.nc.execution.subprograms import Subprograms
from cutwatch.nc.iso.calls import call_by_code, call_o_word
from cutwatch.nc.iso.holes import HOLE_CYCLES, Holes
from cutwatch.nc.iso.turning import TurningCycles
from cutwatch.nc.iso.words import Words
from cutwatch.nc.parsing.syntax import Block
from cutwatch.nc.toolpath.geometry import PLANES, Corner, X, Y, Z, with_axis
from cutwatch.nc.toolpath.machine import INCH_MM, ORIGIN, AxisTarget
from cutwatch.nc.toolpath.motion import CENTRES, Mover, MoveRequest
from cutwatch.nc.unknown import Unknown, known, whole

_THREADS = (32, 33, 33.1, 34)
# G-code system B's box cycles, and their numbers in system A.
_BOXES_B = {77: 90, 78: 92, 79: 94}
_TRANSFORMATIONS_ON = {68: "G68", 68.2: "G68", 51: "G51", 51.1: "G51.1", 16: "G16"}
_TRANSFORMATIONS_ON |= {12.1: "G12.1", 112: "G12.1"}
_TRANSFORMATIONS_OFF = {69: "G68", 50: "G51", 50.1: "G51.1", 15: "G16", 13.1: "G12.1", 113: "G12.1"}
# Their axis words are data, not a move.
_NO_MOVE = frozenset({4, 10, 22, 28.1, 30.1, 43.1, 50.1, 51, 51.1, 68, 68.2, 7.1, 107})
# Moves to a place that only the machine knows: reference points, machine coordinates, probing.
_ELSEWHERE = frozenset({28, 29, 30, 53, 31, 38.2, 38.3, 38.4, 38.5})
# Modes that change no planned path, such as look-ahead, exact stop and length offsets.
_HARMLESS = frozenset(
    {5, 5.1, 8, 9, 11, 23, 25, 26, 43, 44, 49, 61, 61.1, 64, 67, 91.1, 103, 187, 92.2, 92.3, 53.1}
)


class IsoControl:
    def __init__(self, flow: Flow, subprograms: Subprograms) -> None:
        self._flow, self._subprograms, self._machine = flow, subprograms, flow.machine
        self._dialect = flow.machine.dialect
        self._linuxcnc = self._dialect.language == "linuxcnc"
        self._fanuc_lathe = self._dialect.lathe and not self._linuxcnc
        self._mover = Mover(flow.machine)
        self._holes = Holes(flow.machine)
        self._turning = TurningCycles(flow, subprograms)
        self._absolute_centres = False
        self._units_settled = False
        self._inverse_time: Unknown | None = None

    def execute(self, block: Block) -> None:
        code = block.code
        if code.unreadable:
            self._mover.skip_unreadable(code.unreadable)
        elif code.commands and code.commands[0].verb == "call":
            call_o_word(self._flow, self._subprograms, code.commands[0])
        elif code.words:
            words = Words(code.words, self._flow.variables, self._machine)
            if 65 not in words.g and 66 not in words.g:
                self._run(words)
            call_by_code(self._flow, self._subprograms, words)

    def _run(self, words: Words) -> None:
        machine = self._machine
        actions = [code for code in words.g if not self._set_mode(code, words)]
        if not self._units_settled and words.has("XYZ"):
            self._units_settled = True
            machine.journal.note("no G20 or G21 comes first, so lengths are read as mm")
        self._set_data(words, actions)
        if actions:
            self._act(actions[-1], words)
        else:
            self._move(words)
        if 5 in words.m or 19 in words.m:
            machine.stop_spindle()
        elif 0 in words.m:
            machine.recorder.interrupt()

    def _set_mode(self, code: float, words: Words) -> bool:
        """Whether the G code is modal, and so is done with."""
        machine, modes = self._machine, self._machine.modes
        lathe = self._dialect.lathe
        if code in (0, 1, 2, 3) or code in _THREADS:
            modes.motion = code
        elif code in PLANES:
            modes.plane = PLANES[code]
        elif code in (20, 21):
            modes.unit_mm, self._units_settled = INCH_MM if code == 20 else 1.0, True
        elif code in (40, 41, 42, 41.1, 42.1):
            modes.compensated = code != 40
        elif 54 <= code < 60 or code == 154:
            machine.select_work_offset(code + whole(words.get("P")) * 1000)
        elif self._is_box(code, words):
            self._turning.start_box()
            modes.motion = _BOXES_B.get(whole(code), code)
        elif code in (90, 91):
            modes.incremental = code == 91
        elif code in (94, 95) or (code in (98, 99) and self._sets_feed_mode(words)):
            machine.set_feed_mode(per_revolution=code in (95, 99))
            self._inverse_time = None
        elif code in (98, 99):
            self._holes.back_to_start = code == 98
        elif code == 93:
            self._inverse_time = machine.journal.note("inverse-time feed is not worked out")
        elif code == 96:
            modes.constant_cutting_speed = True
            if self._linuxcnc:
                modes.speed_limit = words.get("D")
        elif code == 97:
            machine.hold_speed()
        elif code in (7, 8) and self._linuxcnc:
            modes.diameter = code == 7
        elif code in HOLE_CYCLES and (code > 80 or not lathe):
            self._holes.start(fresh=modes.motion not in HOLE_CYCLES)
            modes.motion = code
        elif code == 80:
            modes.motion = 0 if modes.motion in HOLE_CYCLES else modes.motion
        elif code in (90.1, 91.1):
            self._absolute_centres = code == 90.1
        elif code == 92.1:
            modes.shift = ORIGIN
        elif code in _TRANSFORMATIONS_OFF and not (code == 50 and lathe):
            machine.transform(_TRANSFORMATIONS_OFF[code], on=False)
        elif code in _TRANSFORMATIONS_ON:
            machine.transform(_TRANSFORMATIONS_ON[code], on=True)
            return code not in _NO_MOVE
        else:
            return code in _HARMLESS
        return True

    def _sets_feed_mode(self, words: Words) -> bool:
        """Otherwise G98 and G99 choose the level to which a drilling cycle returns."""
        return self._dialect.system_a or (self._fanuc_lathe and HOLE_CYCLES.isdisjoint(words.g))

    def _is_box(self, code: float, words: Words) -> bool:
        if code in _BOXES_B:
            return self._fanuc_lathe
        if not (code in (90, 92, 94) and self._dialect.system_a and words.has("XZUW")):
            return False
        # Beside G0, G1 or a work offset, the programmer means the mode, as on a mill.
        modal = any(other < 4 or 52 < other < 60 for other in words.g)
        return not modal and known(*self._machine.position)

    def _set_data(self, words: Words, actions: list[float]) -> None:
        machine, modes = self._machine, self._machine.modes
        if (feed := words.length("F")) is not None and 4 not in actions:
            machine.set_feed(self._inverse_time or feed)
        if (speed := words.get("S")) is not None:
            if 50 in actions or 92 in actions:
                modes.speed_limit = speed
            else:
                machine.set_speed(speed, feet=modes.unit_mm != 1)
        if (tool := words.get("T")) is not None:
            machine.select_tool(self._tool(tool))
        for code in words.m:
            if code == 6:
                machine.change_tool()
            elif code in (3, 4, 13, 14):
                modes.spindle_on = True

    def _tool(self, number: float) -> str | Unknown | None:
        if isinstance(number, Unknown):
            return number
        station = whole(number)
        if self._fanuc_lathe and station >= 100:
            station //= 100 if station < 10_000 else 10_000
        return str(station) if station else None

    def _act(self, code: float, words: Words) -> None:
        machine, modes = self._machine, self._machine.modes
        targets = words.targets()
        if code in _ELSEWHERE:
            why = machine.journal.unknown(f"G{code:g} goes to a place that only the machine knows")
            machine.leave(why, list(targets) or (X, Y, Z))
        elif code == 52:
            for axis, target in targets.items():
                modes.shift = with_axis(modes.shift, axis, target.value)
        elif code in (50, 92):
            self._name_position(targets)
        elif self._dialect.lathe and whole(code) in range(70, 77):
            self._turning.run(code, words)
        elif code not in _NO_MOVE:
            cause = f"G{code:g} is not a code that cutwatch knows"
            if targets or words.has("P"):
                self._subprograms.plan_unknown_call(cause)
            else:
                machine.journal.note(cause)

    def _name_position(self, targets: dict[int, AxisTarget]) -> None:
        """G92 and G50 give the present position new coordinates."""
        machine, modes = self._machine, self._machine.modes
        for axis, (value, incremental) in targets.items():
            if incremental and self._fanuc_lathe:
                modes.shift = with_axis(modes.shift, axis, modes.shift[axis] - value)
            elif known(machine.position[axis]):
                modes.shift = with_axis(modes.shift, axis, machine.position[axis] - value)
            else:
                machine.position = with_axis(machine.position, axis, value + modes.shift[axis])

    def _move(self, words: Words) -> None:
        modes, targets = self._machine.modes, words.targets()
        motion = modes.motion
        if motion is None or motion <= 3:
            self._mover.move(self._request(words, targets))
        elif motion in HOLE_CYCLES:
            self._holes.run(motion, words)
        elif targets and motion in _THREADS:
            pitch = words.length("K" if self._linuxcnc else "E")
            self._mover.thread(targets, modes.feed if pitch is None else pitch)
        elif targets:
            self._turning.box(motion, words)

    def _request(self, words: Words, targets: dict[int, AxisTarget]) -> MoveRequest:
        request, motion = MoveRequest(targets, {}), self._machine.modes.motion
        radii, legs, angles = [",R"], [",C"], [",A"]
        if motion in (2, 3):
            request.radius = words.length("R")
            request.turns = whole(words.get("P"), 1) - 1 if self._linuxcnc else 0
            for letter, axis in CENTRES.items():
                if (offset := words.length(letter)) is not None:
                    request.centre[axis] = AxisTarget(offset, not self._absolute_centres)
        elif motion == 1 and self._fanuc_lathe:
            radii, angles = [",R", "R"], [",A", "A"]
            legs += ["I", "K", "C"] if targets and not self._machine.modes.transformations else []
        if self._linuxcnc and self._turning.in_contour:
            radii, legs = ["A"], ["C"]
        if (radius := words.length(*radii)) is not None:
            request.corner = Corner("radius", radius)
        elif (leg := words.length(*legs)) is not None:
            request.corner = Corner("leg", leg)
        request.angle = words.get(*angles)
        return request
