"""The modal drilling, boring and tapping cycles."""

from cutwatch.nc.iso.words import Words
from cutwatch.nc.model import FeatureName
from cutwatch.nc.toolpath.geometry import X, Z
from cutwatch.nc.toolpath.machine import AxisTarget, Interpreter
from cutwatch.nc.toolpath.moves import CycleTag
from cutwatch.nc.toolpath.passes import hole
from cutwatch.nc.unknown import whole

HOLE_CYCLES = frozenset({73, 74, 76, *range(81, 90)})
_FEATURES: dict[float, FeatureName] = {74: "threading", 84: "threading", 76: "boring", 86: "boring"}


class Holes:
    def __init__(self, machine: Interpreter) -> None:
        self._machine = machine
        self.back_to_start = machine.dialect.language != "linuxcnc"
        self._start = machine.position
        self._bottom: AxisTarget | None = None
        self._clearance: float | None = None
        self._pecks = self._due = False

    def start(self, *, fresh: bool) -> None:
        self._due = True
        if fresh:
            self._start, self._pecks = self._machine.position, False
            self._bottom = self._clearance = None

    def run(self, code: float, words: Words) -> None:
        machine, modes = self._machine, self._machine.modes
        due, self._due = self._due, False
        if not (due or words.has("XYZUWCH")):
            return
        lathe, targets = machine.dialect.lathe, words.targets()
        axis = (X if code >= 87 else Z) if lathe else modes.plane[2]
        self._bottom = targets.pop(axis, self._bottom)
        if words.has("R"):
            self._clearance = words.length("R")
        self._pecks |= words.has("QI") and code in (73, 83, 87)
        feature = "threading" if lathe and code == 88 else _FEATURES.get(code, "drilling")
        repeats = max(whole(words.get("L") if words.has("I") else words.get("L", "K"), 1), 0)
        machine.journal.spend(repeats)
        for _ in range(repeats):
            machine.rapid(*machine.resolve(targets))
            hole(
                machine,
                CycleTag(f"G{code:g}", feature),
                axis,
                self._levels(axis),
                pecks=self._pecks,
            )

    def _levels(self, axis: int) -> tuple[float, float, float]:
        machine, modes = self._machine, self._machine.modes
        start = top = self._start[axis]
        if self._clearance is not None:
            # A Fanuc lathe counts R from the start, where G83 and G87 are its drilling cycles.
            fanuc_lathe = machine.dialect.system_a and (self._clearance < 0 or axis == X)
            from_start = modes.incremental or fanuc_lathe
            top = self._clearance + (start if from_start else modes.shift[axis])
        if self._bottom is None:
            bottom: float = machine.journal.note("the cycle has no depth")
        elif self._bottom.incremental:
            bottom = (top if modes.incremental else start) + self._bottom.value
        else:
            bottom = self._bottom.value + modes.shift[axis]
        return top, bottom, start if self.back_to_start else top
