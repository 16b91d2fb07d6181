"""A stretch of motor currents as it travels. schemas/waveform.avsc documents each field."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from cutwatch.cutter.recording import Currents, Cutting
from cutwatch.errors import InputError

VALUE = np.dtype("<f4")


@dataclass(frozen=True, kw_only=True)
class Waveform:
    machine: str
    stream: str
    sequence: int
    last: bool = False
    time: datetime
    rate_hz: float
    signals: dict[str, bytes]
    tool: str | None = None
    spindle_speed: float | None = None
    feed: float | None = None
    depth: float | None = None
    simulated: bool = False

    def recording(self) -> Currents:
        """Raises InputError if the fields make no recording."""
        if any(len(values) % VALUE.itemsize for values in self.signals.values()):
            raise InputError("a signal is not a whole number of 32-bit values")
        signals = {
            role: np.frombuffer(values, VALUE).astype(float)
            for role, values in self.signals.items()
        }
        cutting = Cutting(spindle_speed=self.spindle_speed, feed=self.feed, depth=self.depth)
        return Currents(self.rate_hz, signals, cutting)
