"""A cycle's arguments by position. One that is left out is zero, as on the control."""

from collections.abc import Sequence
from dataclasses import dataclass

from cutwatch.nc.execution.variables import Value
from cutwatch.nc.toolpath.machine import Interpreter
from cutwatch.nc.unknown import whole


@dataclass(frozen=True)
class Arguments:
    values: Sequence[Value | None]
    machine: Interpreter
    feed_unit_mm: float

    def has(self, index: int) -> bool:
        return index < len(self.values) and self.values[index] is not None

    def text(self, index: int) -> str:
        value = self.values[index] if self.has(index) else None
        return value if isinstance(value, str) else ""

    def number(self, index: int) -> float:
        value = self.values[index] if self.has(index) else None
        if isinstance(value, str):
            return self.machine.journal.note(f"argument {index + 1} is text, not a number")
        return value or 0.0

    def digit(self, index: int, place: int) -> int:
        """Modes are packed as decimal digits. Place 0 is the units."""
        return int(abs(whole(self.number(index))) // 10**place % 10)

    def length(self, index: int) -> float:
        return self.number(index) * self.machine.modes.unit_mm

    def depth(self, index: int | None) -> float | None:
        return None if index is None else abs(self.length(index)) or None

    def feed(self, index: int | None) -> float | None:
        """None where the cycle cuts at the programmed F."""
        return None if index is None else abs(self.number(index)) * self.feed_unit_mm or None

    def level(self, index: int, axis: int) -> float:
        return self.length(index) + self.machine.modes.shift[axis]
