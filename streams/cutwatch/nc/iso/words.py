"""An ISO block's words, with their values worked out."""

from cutwatch.nc.execution.variables import LARGEST, VACANT, Variables
from cutwatch.nc.parsing.syntax import Word
from cutwatch.nc.toolpath.geometry import X, Z
from cutwatch.nc.toolpath.machine import AxisTarget, Interpreter
from cutwatch.nc.toolpath.motion import AXES

_INCREMENTS = {"U": X, "W": Z}
# No pass is 20 mm or inches deep, so a whole number from here on counts least increments.
_FEWEST_INCREMENTS = 20


class Words:
    def __init__(self, words: tuple[Word, ...], variables: Variables, machine: Interpreter) -> None:
        self._machine = machine
        self.g: list[float] = []
        self.m: list[float] = []
        self.values: dict[str, float] = {}
        for letter, given in words:
            plain = given if isinstance(given, float) else LARGEST
            value = plain if abs(plain) < LARGEST else variables.number(given)
            if letter == "G":
                self.g.append(value)
            elif letter == "M":
                self.m.append(value)
            elif value is not VACANT:
                self.values[letter] = value

    def has(self, letters: str) -> bool:
        return not self.values.keys().isdisjoint(letters)

    def get(self, *letters: str) -> float | None:
        """The value of the first of these letters that the block has."""
        for letter in letters:
            if letter in self.values:
                return self.values[letter]
        return None

    def length(self, *letters: str) -> float | None:
        value = self.get(*letters)
        return None if value is None else value * self._machine.modes.unit_mm

    def infeed(self, letter: str) -> float | None:
        """Fanuc writes some depths without a point, in microns or ten-thousandths of an inch."""
        value, unit_mm = self.get(letter), self._machine.modes.unit_mm
        if value is not None and value >= _FEWEST_INCREMENTS and value.is_integer():
            return value * (0.001 if unit_mm == 1 else 0.0001 * unit_mm)
        return self.length(letter)

    def targets(self) -> dict[int, AxisTarget]:
        modes, dialect = self._machine.modes, self._machine.dialect
        increments = dialect.lathe and dialect.language == "fanuc"
        targets = {}
        for letter, value in self.values.items():
            if letter in AXES:
                axis, incremental = AXES[letter], modes.incremental
            elif increments and letter in _INCREMENTS:
                axis, incremental = _INCREMENTS[letter], True
            else:
                continue
            scale = modes.unit_mm / 2 if axis == X and modes.diameter else modes.unit_mm
            targets[axis] = AxisTarget(value * scale, incremental)
        return targets
