"""The stock model: a body of revolution in thin slices, and what each move takes from it."""

import math
from dataclasses import dataclass

import numpy as np

from cutwatch.model.signals import Floats
from cutwatch.sim.parts.conditions import BlankErrors
from cutwatch.sim.parts.jobs.tooling import ToolKind, TurretTool

Point = tuple[float, float]

SLICE_MM = 0.02
# The slices reach from behind the longest part to before the longest run-up.
BACK_MM, FRONT_MM = -70.0, 12.0
SLICES_Z = np.arange(BACK_MM, FRONT_MM, SLICE_MM) + SLICE_MM / 2
# The length of a 118° drill point, for each mm of the drill's radius.
POINT_LENGTH = 0.6
# Where a drill's lip is tried for material, as shares of its radius.
LIP_SHARES = (np.arange(12) + 0.5) / 12
THREAD_HALF_ANGLE = math.radians(30)


@dataclass(frozen=True)
class Engagement:
    """The edge in the material, at even steps along a move."""

    width_mm: Floats
    # From the axis of rotation.
    lever_mm: Floats
    # Only a thread's chip does not follow from the feed.
    chip_mm: float = 0.0
    # How much the width swings in each revolution.
    run_out_mm: float = 0.0


class Workpiece:
    """Each slice is a ring, from `inner` to `outer`, with a thread of some depth on it."""

    def __init__(self, radius_mm: float, face_mm: float, errors: BlankErrors) -> None:
        skin = radius_mm + errors.radius_mm - errors.taper * SLICES_Z
        self.outer = np.where(face_mm + errors.face_mm > SLICES_Z, skin, 0.0)
        self.inner = np.zeros(len(SLICES_Z))
        self.thread_depth = np.zeros(len(SLICES_Z))
        self._skin = skin
        self._run_out_mm = errors.run_out_mm

    def cut(self, tool: TurretTool, start: Point, end: Point) -> Engagement:
        """Feed a tool along a line, and remove what it meets."""
        if tool.kind is ToolKind.DRILL:
            return self._drill(tool.size_mm / 2, start[1], end[1])
        if tool.kind is ToolKind.CROSS_DRILL:
            return self._cross_drill(tool.size_mm / 2, start, end)
        slices = _slices_between(start[1], end[1])
        if not len(slices):
            return self._plunge(tool.size_mm, start, end)
        x = np.linspace(start[0], end[0], len(slices))
        if tool.kind is ToolKind.THREADER:
            return self._thread(tool.size_mm, slices, x)
        along_z = abs(end[1] - start[1]) / math.dist(start, end)
        if tool.kind is ToolKind.BORING_BAR:
            depth = np.maximum(np.minimum(x, self.outer[slices]) - self.inner[slices], 0)
            self.inner[slices] += depth
            depth = np.minimum(depth, tool.size_mm)
            return Engagement(depth * along_z, x - depth / 2)
        outer = self.outer[slices]
        depth = np.maximum(outer - x, 0)
        in_skin = bool(np.mean(outer == self._skin[slices]) > 0.5)
        # A shoulder that is higher than the edge is left for the move that climbs it.
        self.outer[slices] -= np.where(depth <= tool.size_mm, depth, 0)
        depth = np.minimum(depth, tool.size_mm)
        return Engagement(depth * along_z, x + depth / 2, run_out_mm=self._run_out_mm * in_skin)

    def _plunge(self, edge_mm: float, start: Point, end: Point) -> Engagement:
        """Along X, with the edge reaching from the tool's Z towards the face."""
        slices = _slices_between(start[1], start[1] + edge_mm)
        x = _steps(start[0], end[0])
        outer, inner = self.outer[slices], self.inner[slices]
        rings = np.searchsorted(np.sort(inner), x) - np.searchsorted(np.sort(outer), x)
        self.outer[slices] = np.clip(min(start[0], end[0]), inner, outer)
        return Engagement(rings * SLICE_MM, np.maximum(x, 0))

    def _drill(self, radius_mm: float, start_z: float, end_z: float) -> Engagement:
        radii = radius_mm * LIP_SHARES
        lips = _slice_at(_steps(start_z, end_z)[:, None] + radii * POINT_LENGTH)
        cutting = (self.inner[lips] < radii) & (radii < self.outer[lips])
        points = cutting.sum(axis=1)
        hole = np.clip((SLICES_Z - end_z) / POINT_LENGTH, 0, radius_mm)
        self.inner = np.clip(hole, self.inner, self.outer)
        return Engagement(2 * radius_mm * points / len(radii), cutting @ radii / points.clip(1))

    def _cross_drill(self, radius_mm: float, start: Point, end: Point) -> Engagement:
        """The hole is no ring, so the stock stays as it is."""
        depth = self.outer[_slice_at(np.array(start[1]))] - _steps(start[0], end[0])
        reach = np.clip(depth / POINT_LENGTH, 0, radius_mm)
        return Engagement(2 * reach, reach / 2)

    def _thread(self, pitch_mm: float, slices: np.ndarray, x: Floats) -> Engagement:
        # Stock that a lost tool left, higher than the insert's tooth, is ploughed off.
        too_high = self.outer[slices] - x > pitch_mm
        self.outer[slices[too_high]] = x[too_high] + pitch_mm / 2
        depth = np.maximum(self.outer[slices] - x, 0)
        before = self.thread_depth[slices]
        self.thread_depth[slices] = np.maximum(depth, before)
        flanks = np.where(depth > before, 2 * depth / math.cos(THREAD_HALF_ANGLE), 0)
        area = np.maximum(depth**2 - before**2, 0) * math.tan(THREAD_HALF_ANGLE)
        chip_mm = float(area.sum() / flanks.sum()) if flanks.any() else 0.0
        return Engagement(flanks, x + depth / 2, chip_mm)


def _slice_at(z: Floats) -> np.ndarray:
    return np.clip((z - BACK_MM) / SLICE_MM, 0, len(SLICES_Z) - 1).astype(int)


def _slices_between(start_z: float, end_z: float) -> np.ndarray:
    """In the order in which they are passed."""
    first, last = (round((z - BACK_MM) / SLICE_MM) for z in (start_z, end_z))
    return np.arange(first, last) if first <= last else np.arange(first - 1, last - 1, -1)


def _steps(start: float, end: float) -> Floats:
    """The middles of equal steps, each about a slice long."""
    count = math.ceil(abs(end - start) / SLICE_MM)
    return start + (end - start) * (np.arange(count) + 0.5) / count
