"""How well a load follows a drive's motion: inertia when it speeds up, friction when it turns."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import uniform_filter1d

from cutwatch.model.signals import Floats

# Changes are compared over this long: a rapid move's ramp still shows, and noise is averaged.
_BLOCK_S = 0.05
# A meter trails its drive by up to so many blocks, and a source may stamp it one early.
_LAGS = (-1, 0, 1, 2)
# Below this speed in mm/s an axis stands, and keeps the friction of its last direction.
STANDING_MM_S = 0.1
# A fit with fewer than so many blocks for each of its terms is mostly chance.
_BLOCKS_A_TERM = 3
# With fewer than so many for each term and lag, only one lag is tried.
_BLOCKS_FOR_LAGS = 12
# With longer steps a ramp falls between two samples, and every fit is chance.
_LONGEST_STEP_S = 0.4


def spindle_terms(rpm: Floats) -> list[Floats]:
    """An unsigned meter rises for braking as for speeding up."""
    ramp = np.gradient(np.abs(rpm))
    return [ramp, np.abs(ramp), np.abs(rpm)]


def axis_terms(position: Floats, step_s: float) -> list[Floats]:
    speed = np.gradient(position, step_s)
    moving = np.abs(speed) > STANDING_MM_S
    direction = np.sign(speed[np.maximum.accumulate(np.arange(len(speed)) * moving)])
    ramp = np.gradient(speed)
    return [ramp, np.abs(ramp), direction, speed, np.abs(speed)]


class Responses:
    """Fits the changes of loads, as cutting adds a level that no motion explains."""

    def __init__(self, loads: Sequence[Floats], step_s: float) -> None:
        self._count = len(loads)
        self._every = max(1, round(_BLOCK_S / step_s))
        self.step_s = self._every * step_s
        self._changes = np.array([np.diff(self.blocks(load)) for load in loads]).T

    def blocks(self, values: Floats) -> Floats:
        means: Floats = uniform_filter1d(values, self._every)[:: self._every]
        return means

    def to_spindle(self, rpm: Floats) -> Floats:
        return self._explained(spindle_terms(self.blocks(rpm)))

    def to_axis(self, position: Floats) -> Floats:
        return self._explained(axis_terms(self.blocks(position), self.step_s))

    def by_rate_and_acceleration(self, motion: Floats) -> tuple[float, float]:
        """How well its rate of change explains any load, and how well its acceleration does.

        Each at one lag, as the difference of a rate at two lags is an acceleration.
        """
        rate = np.gradient(self.blocks(motion))
        by_rate, by_acceleration = (
            max(self._explained([term, np.abs(term)], [lag]).max(initial=0) for lag in _LAGS)
            for term in (rate, np.gradient(rate))
        )
        return by_rate, by_acceleration

    def _explained(self, terms: Sequence[Floats], lags: Sequence[int] = _LAGS) -> Floats:
        """For each load, the share of its changes that the terms explain beyond chance."""
        if not self._changes.size or self.step_s > _LONGEST_STEP_S:
            return np.zeros(self._count)
        rows = len(self._changes)
        lags = lags if rows >= _BLOCKS_FOR_LAGS * len(terms) * len(lags) else (0,)
        design = np.array([np.roll(np.diff(term), lag) for term in terms for lag in lags]).T
        if rows < _BLOCKS_A_TERM * design.shape[1]:
            return np.zeros(self._count)
        design /= np.maximum(np.abs(design).max(axis=0), 1e-12)
        fitted = design @ np.linalg.lstsq(design, self._changes, rcond=1e-6)[0]
        left = ((self._changes - fitted) ** 2).sum(axis=0) / (rows - design.shape[1])
        whole = (self._changes**2).sum(axis=0) / rows
        return np.where(whole > 0, 1 - left / np.maximum(whole, 1e-300), 0.0).clip(min=0)
