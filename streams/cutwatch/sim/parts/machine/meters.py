"""A control's load meters: unsigned, smoothed, in whole percent of a rating."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from cutwatch.model.signals import Floats
from cutwatch.sim.seeding import random_stream

# A meter goes no higher.
FULL_SCALE = 200.0


@dataclass(frozen=True)
class LoadMeters:
    # The time constant of their smoothing.
    lag_s: float = 0.1
    # A spindle is rated at this share of its peak torque, and at constant power above this speed.
    rated_share: float = 0.8
    base_rpm: float = 2500.0
    # A feed axis is rated at so many times its friction.
    rated_frictions: float = 7.0

    def of_spindle(self, torque_nm: Floats, rpm: Floats, limit_nm: float, step_s: float) -> Floats:
        rating = self.rated_share * limit_nm * self.base_rpm / np.maximum(abs(rpm), self.base_rpm)
        return self._shown(torque_nm / rating, step_s)

    def of_axis(self, force_n: Floats, friction_n: float, step_s: float) -> Floats:
        return self._shown(force_n / (self.rated_frictions * friction_n), step_s)

    def _shown(self, share: Floats, step_s: float) -> Floats:
        """In percent, before it is rounded."""
        kept = math.exp(-step_s / self.lag_s)
        return np.asarray(np.minimum(lfilter([1 - kept], [1, -kept], 100 * abs(share)), FULL_SCALE))


def random_meters(seed: int) -> LoadMeters:
    between = random_stream(seed, "load meters").uniform
    return LoadMeters(between(0.03, 0.16), between(0.5, 1.0), between(1200, 3500), between(4, 9))
