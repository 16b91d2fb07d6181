"""The lathe cycles: G70 to G76, and the single-pass box cycles G90, G92 and G94."""

from cutwatch.nc.execution.flow import Flow
from cutwatch.nc.execution.subprograms import Subprograms
from cutwatch.nc.iso.words import Words
from cutwatch.nc.model import FeatureName, Point
from cutwatch.nc.parsing.source import ProgramText
from cutwatch.nc.toolpath import passes
from cutwatch.nc.toolpath.geometry import X, Z, with_axis
from cutwatch.nc.toolpath.moves import CycleTag, FeedMove
from cutwatch.nc.unknown import known, whole

# A peck this near the axis drills or parts off.
ON_CENTRE_MM = 0.5
# A contour more blocks away than this does not follow its cycle directly.
_MOST_SETTING_BLOCKS = 20
Contour = tuple[ProgramText, int, int]


class TurningCycles:
    def __init__(self, flow: Flow, subprograms: Subprograms) -> None:
        self._flow, self._subprograms, self._machine = flow, subprograms, flow.machine
        self._infeed: float | None = None
        self._box_end: Point | None = None
        self._box_taper = 0.0
        self.in_contour = False

    def start_box(self) -> None:
        if self._machine.modes.motion not in (90, 92, 94):
            self._box_end, self._box_taper = None, 0.0

    def box(self, code: float, words: Words) -> None:
        """An axis that the block leaves out ends where the last box ended."""
        machine, targets = self._machine, words.targets()
        end, _ = machine.resolve(targets)
        for axis in (X, Z):
            if axis not in targets and self._box_end:
                end = with_axis(end, axis, self._box_end[axis])
        across = Z if code == 94 else X
        if (taper := words.length("R", "K" if code == 94 else "I")) is not None:
            self._box_taper = taper
        feature = passes.roughing_feature(across, machine.position, end)
        feature = "threading" if code == 92 else "contour" if self._box_taper else feature
        self._box_end = end
        with machine.feeding(machine.modes.feed if code == 92 else None, True):
            passes.box(machine, CycleTag(f"G{code:g}", feature), across, end, self._box_taper)

    def run(self, code: float, words: Words) -> None:
        linuxcnc = self._machine.dialect.language == "linuxcnc"
        if code == 76:
            self._thread(words, linuxcnc)
        elif code in (74, 75):
            self._peck(code, words)
        elif linuxcnc:
            self._linuxcnc_contour_cycle(code, words)
        elif words.has("P"):
            self._contour_cycle(code, words)
        elif code != 73:
            # The first block of the two-block form.
            self._infeed = words.length("U" if code == 71 else "W")

    def _contour_cycle(self, code: float, words: Words) -> None:
        machine, frame, name = self._machine, self._flow.frame, f"G{code:g}"
        source, start = frame.source, machine.position
        marks = [f"N{whole(words.get(letter), -1)}" for letter in "PQ"]
        first = source.find(marks[0], frame.index, "backward") if code == 70 else None
        first = source.find(marks[0], frame.index) if first is None else first
        last = None if first is None else source.find(marks[1], first - 1, "forward")
        infeed = words.infeed("D") if words.has("D") else self._infeed
        if first is None or last is None:
            machine.journal.note(f"the contour {marks[0]} to {marks[1]} is not in the program")
            machine.whole_cycle(name, "unknown", infeed if code in (71, 72) else None)
        elif code == 70:
            motion = machine.modes.motion
            with machine.tagged(CycleTag(name)):
                self._trace((source, first, last))
            machine.rapid(start)
            machine.modes.motion = motion
        else:
            if first > frame.index and _only_settings(source, frame.index + 1, first):
                frame.next = last + 1
            if code == 73:
                machine.whole_cycle(name, "contour")
            else:
                self._rough(code, words, (source, first, last), infeed)

    def _rough(self, code: float, words: Words, blocks: Contour, infeed: float | None) -> None:
        machine, (source, first, _) = self._machine, blocks
        across, contour = Z if code == 72 else X, self._record_contour(blocks)
        if contour and contour[0].running_block == source.blocks[first].number:
            # The first block only says where the infeed ends, even as a G1.
            contour = contour[1:] if contour[0].step[across] else contour
        if infeed is None:
            infeed = machine.journal.note("the depth of cut is set on the control")
        leave_x = (words.length("U") or 0.0) / (1 + machine.modes.diameter)
        leave = (leave_x, 0.0, words.length("W") or 0.0)
        if contour:
            passes.rough(machine, f"G{code:g}", across, contour, abs(infeed), leave)

    def _linuxcnc_contour_cycle(self, code: float, words: Words) -> None:
        """Its allowances are normal to the contour, so only a pass on the contour is expanded."""
        machine, name = self._machine, f"G{code:g}"
        machine.rapid(*machine.resolve(words.targets()))
        start, number = machine.position, whole(words.get("Q"))
        entry = self._subprograms.find(f"O{number}", [str(number)])
        if entry is None:
            self._subprograms.plan_unknown_call(
                f"the contour O{number} is not in this file or beside it"
            )
            return
        contour = self._record_contour((*entry, len(entry[0].blocks) - 1))
        if not contour:
            return
        if code != 70:
            across = Z if whole(code) == 72 else X
            feature = passes.roughing_feature(across, start, contour[0].points[0])
            machine.whole_cycle(name, feature, words.length("I"))
            return
        count, last = max(whole(words.get("P"), 1), 1), words.length("E") or 0.0
        depth = ((words.length("D") or 0.0) - last) / count or None
        if count > 1 or last:
            machine.whole_cycle(name, "contour", depth)
        if not last:
            with machine.tagged(CycleTag(name, depth=depth)):
                passes.retrace(machine, contour)
            machine.rapid(start)

    def _record_contour(self, contour: Contour) -> list[FeedMove]:
        with self._machine.dry_run() as recorder:
            self._trace(contour)
        return passes.moves_of(recorder)

    def _trace(self, contour: Contour) -> None:
        outer, self.in_contour = self.in_contour, True
        self._flow.run_part(*contour)
        self.in_contour = outer

    def _peck(self, code: float, words: Words) -> None:
        machine, targets = self._machine, words.targets()
        if not targets:
            return
        start, (end, step) = machine.position, machine.resolve(targets)
        plunge, side = (X, Z) if code == 75 else (Z, X)
        single = step[side] == 0
        feature: FeatureName = "grooving"
        if code == 74 and single and not abs(start[X]) > ON_CENTRE_MM:
            feature = "drilling"
        elif code == 75 and single and (abs(end[X]) <= ON_CENTRE_MM or end[X] * start[X] < 0):
            feature = "parting"
        if step[plunge]:
            machine.whole_cycle(f"G{code:g}", feature, end=end if single else None)

    def _thread(self, words: Words, linuxcnc: bool) -> None:
        machine, targets = self._machine, words.targets()
        if not targets:
            return
        start, (end, _) = machine.position, machine.resolve(targets)
        if linuxcnc:
            per_radius = 1 + machine.modes.diameter
            pitch, depth = words.length("P"), (words.length("J") or 0.0) / per_radius
            radius = start[X] + (words.length("I") or 0.0) / per_radius
        else:
            pitch, radius = words.length("F", "E"), end[X]
            depth = words.infeed("D" if words.has("D") else "Q") or 0.0
        if pitch is None:
            pitch = machine.journal.note("the thread has no pitch")
        machine.position = with_axis(start, X, radius if known(radius) else start[X])
        with machine.feeding(pitch, True):
            machine.whole_cycle("G76", "threading", depth or None)
        machine.position = with_axis(start, Z, end[Z]) if linuxcnc else start


def _only_settings(source: ProgramText, first: int, stop: int) -> bool:
    """Whether the contour follows its cycle directly, so that the control steps over it."""
    return stop - first < _MOST_SETTING_BLOCKS and not any(
        letter in "XZUW" or (letter == "M" and value in (2, 30, 99))
        for block in source.blocks[first:stop]
        for letter, value in block.code.words
    )
