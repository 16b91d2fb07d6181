"""The paper's parameters. Importing this loads nothing heavy."""

import math
from dataclasses import dataclass

from cutwatch.errors import InputError

RANGES = {"safety": (0, 1000), "tolerance_ms": (0, 10_000), "running_mean": (1, 10_000)}


@dataclass(frozen=True)
class PaperOptions:
    """`safety` is the paper's C and `tolerance_ms` its Q. `running_mean` counts samples."""

    safety: float = 6.0
    tolerance_ms: float = 30.0
    isolation: bool = True
    running_mean: int = 1

    def __post_init__(self) -> None:
        for name, (least, most) in RANGES.items():
            value = getattr(self, name)
            if not (math.isfinite(value) and least <= value <= most):
                words = name.replace("_", " ")
                raise InputError(f"a {words} of {value:g} is not within {least} to {most}")
