"""Cutting force by Kienzle's law."""

from collections.abc import Mapping
from dataclasses import dataclass

from cutwatch.model.signals import Floats


@dataclass(frozen=True)
class Material:
    # The force on a chip that is 1 mm wide and 1 mm thick.
    specific_force_n: float
    chip_exponent: float

    def cutting_force_n(self, depth_mm: Floats, chip_mm: Floats) -> Floats:
        return self.specific_force_n * depth_mm * chip_mm**self.chip_exponent


MATERIALS: Mapping[str, Material] = {
    "S355JR": Material(specific_force_n=1750.0, chip_exponent=0.83),
    "42CrMo4": Material(specific_force_n=2100.0, chip_exponent=0.76),
}
