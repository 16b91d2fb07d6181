"""Signal roles, and the recording that every reader and the simulator produce."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

AXES = ("x", "y", "z")
# In order of preference: the first that a machine has is the one that is watched.
LOADS = ("spindle_torque", "spindle_current", "spindle_load")
SIGNALS = (
    *AXES,
    "spindle_speed",
    "spindle_angle",
    *LOADS,
    "x_current",
    "y_current",
    "z_current",
    "cut_signal",
)
ROLES = ("time", *SIGNALS)

SHORTEST_PERIOD_S = 0.001
LONGEST_PERIOD_S = 0.1


@dataclass(frozen=True)
class Change:
    """What the control reported from this row of a trace on. None leaves a field as it was."""

    row: int
    program: str | None = None
    block: int | None = None
    tool: str | None = None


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

    def with_x_as_radius(self) -> "Trace":
        """For a lathe that records X as a diameter."""
        halved = {"x": self.signals["x"] / 2} if "x" in self.signals else {}
        return replace(self, signals={**self.signals, **halved})

    @property
    def load_role(self) -> str:
        """The role of the signal that is watched."""
        return next(role for role in LOADS if role in self.signals)
