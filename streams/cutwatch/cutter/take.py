"""A file's currents, with the tool changes and the spindle speed that were recorded beside them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cutwatch.cutter.recording import MOST_SETTING, Currents
from cutwatch.model.signals import Floats

# A standing spindle's speed flickers below this.
STANDING_RPM = 1.0


@dataclass(frozen=True)
class Take:
    recording: Currents
    tool: str | None = None
    # The rows from which other tools cut, in order.
    tools: tuple[tuple[int, str], ...] = ()
    speed: Floats | None = None
    simulated: bool = False

    def windows(self, length: int) -> Iterator[tuple[slice, str | None]]:
        """Stretches of at most this many rows, each with its one tool."""
        marks = [(0, self.tool), *self.tools, (len(self.recording), None)]
        for (first, tool), (end, _) in pairwise(marks):
            for start in range(first, end, length):
                yield slice(start, min(start + length, end)), tool

    def speed_within(self, rows: slice) -> float | None:
        """The speed at which the spindle mostly turned there, if that was recorded."""
        speeds = np.empty(0) if self.speed is None else np.abs(self.speed[rows])
        turning = speeds[(speeds > STANDING_RPM) & (speeds < MOST_SETTING)]
        return float(np.median(turning)) if len(turning) else None
