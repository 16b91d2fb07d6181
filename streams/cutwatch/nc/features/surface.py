"""The radius that earlier passes have left along a turned part."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cutwatch.nc.model import Point
from cutwatch.nc.toolpath.geometry import X, Z

# The radius is kept at so many places along Z: every 0.1 mm on a part of 200 mm.
STATIONS = 2048


class Surface:
    """Radii are negated inside a bore, so that a cut always lowers them. NaN is not yet cut."""

    def __init__(self, low: float, high: float, *, inside: bool, blank: float = math.nan) -> None:
        self._sign = -1 if inside else 1
        self._low, self._pitch = low, max(high - low, 1.0) / STATIONS
        self._z = low + (np.arange(STATIONS) + 0.5) * self._pitch
        self._blank = blank
        self._radii = np.full(STATIONS, blank)

    def renew(self) -> None:
        self._radii.fill(self._blank)

    def forget(self) -> None:
        self._radii.fill(math.nan)

    def depth_at(self, point: Point) -> float:
        station = min(max(self._station(point[Z]), 0), STATIONS - 1)
        return float(self._radii[station]) - self._sign * abs(point[X])

    def depth_along(self, path: Sequence[Point]) -> float:
        """The median, which run-ins and shoulders do not sway. NaN if mostly over unknown stock."""
        span, radii = self._sampled(path)
        depths = self._radii[span] - radii
        depths = np.sort(depths[depths == depths])
        return float(depths[len(depths) // 2]) if 2 * len(depths) > len(radii) else math.nan

    def cut(self, path: Sequence[Point]) -> None:
        span, radii = self._sampled(path)
        np.fmin(self._radii[span], radii, out=self._radii[span])

    def _station(self, z: float) -> int:
        return round((z - self._low) / self._pitch)

    def _sampled(self, path: Sequence[Point]) -> tuple[slice, NDArray[np.float64]]:
        ordered = sorted(path if path[0][Z] < path[-1][Z] else path[::-1], key=lambda p: p[Z])
        span = slice(max(self._station(ordered[0][Z]), 0), max(self._station(ordered[-1][Z]), 0))
        radii = [self._sign * abs(point[X]) for point in ordered]
        return span, np.interp(self._z[span], [point[Z] for point in ordered], radii)
