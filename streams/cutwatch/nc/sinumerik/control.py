"""What a Sinumerik block's words and keywords do."""

from cutwatch.nc.execution.flow import Flow
from cutwatch.nc.execution.subprograms import Subprograms
from cutwatch.nc.parsing.syntax import Arithmetic, Block, Code, Expression
from cutwatch.nc.sinumerik.calls import Calls
from cutwatch.nc.sinumerik.keywords import FRAMES, OTHER_CURVES, TRANSFORMATIONS, is_keyword
from cutwatch.nc.toolpath.geometry import PLANES, Corner, X, with_axis
from cutwatch.nc.toolpath.machine import INCH_MM, ORIGIN, AxisTarget
from cutwatch.nc.toolpath.motion import AXES, CENTRES, Mover, MoveRequest
from cutwatch.nc.unknown import Unknown, known, whole

_THREADS = (33, 34, 35, 331, 332)
_OTHER_CURVE = -1
# Moves to a place that only the machine knows: machine coordinates, reference and fixed points.
_ELSEWHERE = (53, 153, 74, 75)
# Their axis words are data, not a move.
_NO_MOVE = (4, 25, 26, 110, 111, 112)
Settings = dict[str, Expression]


class SinumerikControl:
    def __init__(self, flow: Flow, subprograms: Subprograms) -> None:
        self._flow, self._machine, self._number = flow, flow.machine, flow.variables.number
        self._mover = Mover(flow.machine)
        self._calls = Calls(flow, subprograms)
        self._diameter_mode = ""
        self._master = 1
        self._other_speeds: dict[int, float] = {}
        self._modal_radius = 0.0
        self._pitch: float = Unknown("the thread has no pitch")

    def execute(self, block: Block) -> None:
        code = block.code
        if code.unreadable:
            self._mover.skip_unreadable(code.unreadable)
        elif code.words or code.commands:
            self._run(code)

    def _run(self, code: Code) -> None:
        words = dict(code.words)
        g = sorted(self._number(value) for letter, value in code.words if letter == "G")
        ours = ("M", f"M{self._master}")
        m = [self._number(value) for letter, value in code.words if letter in ours]
        names = [command for command in code.commands if command.verb == "name"]
        keywords = {name for _, name, _ in names if is_keyword(name)}
        for _, name, operands in names:
            self._keyword(name, operands, words)
        for number in g:
            self._set_mode(number, words)
        if not any(number in _NO_MOVE for number in g):
            self._set_data(words, m)
            if "SUPA" in keywords or any(number in _ELSEWHERE for number in g):
                self._go_elsewhere(words)
            elif not keywords & FRAMES and 58 not in g and 59 not in g:
                self._move(words)
        elif 26 in g and "S" in words:
            self._machine.modes.speed_limit = self._number(words["S"])
        if 5 in m or 19 in m:
            self._machine.stop_spindle()
        elif 0 in m:
            self._machine.recorder.interrupt()
        if names or "L" in words:
            self._calls.run(names, words)
        if 17 in m or 2 in m or 30 in m or "RET" in keywords or "GOTOS" in keywords:
            # In a subprogram, M2 and M30 return as M17 does.
            self._flow.finish(program=self._flow.frame.source is self._flow.main and 17 not in m)

    def _keyword(
        self, name: str, operands: tuple["Expression | None", ...], words: Settings
    ) -> None:
        machine, modes = self._machine, self._machine.modes
        if name in ("DIAMON", "DIAMOF", "DIAM90"):
            self._diameter_mode, modes.diameter = name, name != "DIAMOF"
        elif name == "SETMS":
            master = whole(self._number(operands[0]), 1) if operands else 1
            if master != self._master:
                self._other_speeds[self._master] = modes.rpm
                no_speed = machine.journal.unknown(f"spindle {master} has no speed")
                modes.rpm, modes.spindle_on = self._other_speeds.get(master, no_speed), None
            self._master = master
        elif name in FRAMES:
            self._frame(name, words)
        elif name in TRANSFORMATIONS or name == "TRAFOOF":
            machine.transform("TRANSMIT, TRACYL or TRAORI", on=name != "TRAFOOF")
        elif name in OTHER_CURVES:
            modes.motion = _OTHER_CURVE

    def _frame(self, name: str, words: Settings) -> None:
        """A frame without A in front replaces every earlier one."""
        machine, modes = self._machine, self._machine.modes
        if not name.startswith("A"):
            modes.shift = ORIGIN
            machine.transform("ROT, SCALE or MIRROR", on=False)
        if name.endswith("TRANS"):
            for letter, axis in AXES.items():
                shift = self._number(words.get(letter)) * modes.unit_mm
                modes.shift = with_axis(modes.shift, axis, modes.shift[axis] + shift)
        elif any(self._number(value) or "MIRROR" in name for value in words.values()):
            machine.transform("ROT, SCALE or MIRROR", on=True)

    def _set_mode(self, code: float, words: Settings) -> None:
        machine, modes = self._machine, self._machine.modes
        if code in (0, 1, 2, 3) or code in _THREADS:
            modes.motion = code
        elif code in PLANES:
            modes.plane = PLANES[code]
        elif code in (70, 71, 700, 710):
            modes.unit_mm = INCH_MM if code in (70, 700) else 1.0
            self._calls.feed_unit_mm = INCH_MM if code == 700 else 1.0
        elif code in (90, 91):
            modes.incremental = code == 91
        elif code in (40, 41, 42):
            modes.compensated = code != 40
        elif 54 <= code <= 57 or 500 <= code < 600:
            machine.select_work_offset(code)
        elif code in (58, 59):
            for letter in words.keys() & AXES.keys():
                shift = self._number(words[letter]) * modes.unit_mm
                modes.shift = with_axis(modes.shift, AXES[letter], shift)
        elif code in (94, 95):
            machine.set_feed_mode(per_revolution=code == 95)
            if code == 94 or "S" in words or known(modes.rpm):
                modes.constant_cutting_speed = False
            elif modes.constant_cutting_speed:
                machine.journal.note("G95 may end G96 here, but gives no speed; G96 is planned")
        elif code in (96, 961, 962, 97, 971, 972, 973):
            if code in (96, 961, 962):
                modes.constant_cutting_speed = True
            else:
                machine.hold_speed()
            if code in (96, 97, 961, 971):
                machine.set_feed_mode(per_revolution=code < 100)
        elif code == 291:
            machine.journal.note("the ISO blocks after G291 are read as Sinumerik blocks")

    def _set_data(self, words: Settings, m: list[float]) -> None:
        machine, modes = self._machine, self._machine.modes
        for letter, given in words.items():
            if letter == "F":
                machine.set_feed(self._number(given) * self._calls.feed_unit_mm)
            elif letter == "LIMS":
                modes.speed_limit = self._number(given)
            elif letter == "RNDM":
                self._modal_radius = self._number(given) * modes.unit_mm
            elif letter in ("S", "S0", f"S{self._master}"):
                machine.set_speed(self._number(given), feet=self._calls.feed_unit_mm != 1)
            elif letter[0] == "S" and letter[1:].isdecimal():
                self._other_speeds[int(letter[1:])] = self._number(given)
            elif letter in ("T", "T1"):
                tool = self._flow.variables.value(given)
                name = tool if isinstance(tool, str | Unknown) else str(whole(tool))
                machine.select_tool(name if tool else None)
        if 6 in m:
            machine.change_tool()
        if 3 in m or 4 in m:
            modes.spindle_on = True

    def _go_elsewhere(self, words: Settings) -> None:
        axes = [AXES[letter[0]] for letter in words if letter[0] in AXES]
        why = self._machine.journal.unknown("the move ends at a place that only the machine knows")
        self._machine.leave(why, axes)

    def _move(self, words: Settings) -> None:
        machine, modes = self._machine, self._machine.modes
        targets = self._targets(words, AXES, modes.incremental)
        if "RP" in words or "AP" in words or "AR" in words or modes.motion == _OTHER_CURVE:
            self._unsupported_move(words, targets)
        elif modes.motion in _THREADS:
            if targets:
                self._thread(words, targets)
        else:
            request = MoveRequest(targets, self._targets(words, CENTRES, True))
            request.turns = whole(self._number(words["TURN"])) if "TURN" in words else 0
            request.radius = self._length(words, "CR")
            request.angle = self._number(words["ANG"]) if "ANG" in words else None
            request.corner = self._corner(words)
            self._mover.move(request)
        if targets:
            if X in targets and machine.dialect.lathe and not self._diameter_mode:
                self._diameter_mode = "DIAMON"
                machine.journal.note("no DIAMON or DIAMOF comes first, so X is read as a diameter")
            self._calls.at_position()

    def _thread(self, words: Settings, targets: dict[int, AxisTarget]) -> None:
        machine = self._machine
        if machine.modes.motion == 332:
            machine.rapid(*machine.resolve(targets))
            return
        for letter in "IJK":
            if (pitch := self._length(words, letter)) is not None:
                self._pitch = pitch
        self._mover.thread(targets, self._pitch)

    def _unsupported_move(self, words: Settings, targets: dict[int, AxisTarget]) -> None:
        machine, modes = self._machine, self._machine.modes
        if not targets and words.keys().isdisjoint(("RP", "AP", "AR")):
            return
        why = machine.journal.note("polar moves, splines, CIP, CT and AR are not worked out")
        end, _ = machine.resolve(targets)
        if modes.motion == 0:
            machine.leave(why, modes.plane[:2])
        else:
            machine.feed_unknown_path(end, why)
        if "RP" in words or "AP" in words or not targets:
            machine.forget_position(why, modes.plane[:2])

    def _corner(self, words: Settings) -> Corner | None:
        if (radius := self._length(words, "RND")) is not None:
            return Corner("radius", radius)
        if (leg := self._length(words, "CHR")) is not None:
            return Corner("leg", leg)
        if (face := self._length(words, "CHF")) is not None:
            return Corner("face", face)
        return Corner("radius", self._modal_radius) if self._modal_radius else None

    def _length(self, words: Settings, address: str) -> float | None:
        if address not in words:
            return None
        return self._number(words[address]) * self._machine.modes.unit_mm

    def _targets(
        self, words: Settings, letters: dict[str, int], incremental: bool
    ) -> dict[int, AxisTarget]:
        modes, targets = self._machine.modes, {}
        for letter, axis in letters.items():
            if (given := words.get(letter)) is None:
                continue
            relative = incremental
            if isinstance(given, Arithmetic) and given.name in ("AC", "IC"):
                relative = given.name == "IC"
            value = self._number(given) * modes.unit_mm
            radial = relative and (letter == "I" or self._diameter_mode == "DIAM90")
            if axis == X and modes.diameter and not radial:
                value /= 2
            targets[axis] = AxisTarget(value, relative)
        return targets
