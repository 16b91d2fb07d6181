"""The recording that every reader and the simulator produce."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cutwatch.model.roles import LOADS

Floats = NDArray[np.float64]

SHORTEST_PERIOD_S = 0.001
LONGEST_PERIOD_S = 2.0
# No position, speed or load is this large. NaN fails the same comparison.
PLAUSIBLE = 1e9


@dataclass(frozen=True)
class Change:
    """What the control reported of a channel from this row on. None leaves a field as it was."""

    row: int
    program: str | None = None
    block: int | None = None
    tool: str | None = None
    spindle: int | None = None
    channel: int = 1


@dataclass(frozen=True)
class Trace:
    """One machine's signals at one sample period, in s, mm, rpm, degrees, Nm and A.

    `sequence` numbers the samples and only rises; a step of more than one is a gap.
    `signals` holds the roles that were recorded, with NaN where a value is missing.
    """

    period_s: float
    time: Floats
    sequence: NDArray[np.int64]
    signals: Mapping[str, Floats]
    # In the order of their rows.
    changes: tuple[Change, ...] = ()

    def __len__(self) -> int:
        return len(self.time)

    @property
    def load_role(self) -> str:
        """The role of the first spindle's load that is watched."""
        return next(role for role in LOADS if role in self.signals)
