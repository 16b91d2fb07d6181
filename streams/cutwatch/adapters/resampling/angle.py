"""A spindle's speed from its angle, block by block as the samples arrive."""

import numpy as np

from cutwatch.errors import InputError
from cutwatch.model.signals import Floats
from cutwatch.traces.sampling.clock import Indices
from cutwatch.traces.sampling.spindle_speed import wraps_each_turn

TURN = 360.0
# Beyond this period, half a turn a sample is under 3000 rpm, which ordinary spindles exceed.
LONGEST_WRAPPED_PERIOD_S = 0.01


class SpeedFromAngle:
    def __init__(self, drive: str, period_s: float) -> None:
        self._drive, self._period_s = drive, period_s
        self._last_sequence, self._last_angle = -1, np.nan
        self._wraps_each_turn = True

    def rpm(self, sequence: Indices, angle: Floats) -> Floats:
        """Signed. The first sample, and the first after a gap, have none."""
        if not np.isfinite(angle).any():
            return np.full(len(angle), np.nan)
        steps = np.diff(angle, prepend=self._last_angle)
        steps[np.diff(sequence, prepend=self._last_sequence) != 1] = np.nan
        self._last_sequence, self._last_angle = int(sequence[-1]), float(angle[-1])
        self._wraps_each_turn = self._wraps_each_turn and wraps_each_turn(angle)
        if self._wraps_each_turn:
            if self._period_s > LONGEST_WRAPPED_PERIOD_S and (np.abs(steps) > TURN / 2).any():
                raise InputError(
                    f"{self._drive}_angle wraps, and at {self._period_s * 1e3:g} ms the number of "
                    f"turns between two samples is ambiguous; send {self._drive}_speed"
                )
            steps = (steps + TURN / 2) % TURN - TURN / 2
        elif len(known := steps[np.isfinite(steps)]):
            # An angle that counts many turns wraps too, now and then.
            usual = np.sort(known)[len(known) // 2]
            steps[np.abs(steps - usual) > TURN / 2] = usual
        return steps / (TURN / 60 * self._period_s)
