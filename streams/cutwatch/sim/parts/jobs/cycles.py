"""A lathe's cycles, as moves. Each begins and ends at a safe distance from the work."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from cutwatch.sim.job import Move, SpindleSpeed

# (x, z) is a rapid, and (x, z, feed in mm/rev) a feed move.
Waypoint = tuple[float, float] | tuple[float, float, float]

PAST_CENTRE_MM = -0.4
LIFT_OFF_MM = 0.4
# A drill comes to the centre line this far from the face, and then runs along it.
CENTRE_LINE_ENTRY_MM = 22.0
PECK_RETURN_MM = 0.4
# A 60° thread's depth for each mm of pitch.
THREAD_DEPTH_A_PITCH = 0.613
SPRING_PASS_MM = 0.01
THREAD_RUN_UP_PITCHES = 3.0


def as_moves(path: Sequence[Waypoint], speed: SpindleSpeed) -> tuple[Move, ...]:
    return tuple(Move(round(x, 3), round(z, 3), speed, *feed) for x, z, *feed in path)


def face(radius: float, feed: float, clearance: float) -> list[Waypoint]:
    return [(radius + clearance, 0.0), (PAST_CENTRE_MM, 0.0, feed), (PAST_CENTRE_MM, clearance)]


def turn(
    start_x: float, end_x: float, end_z: float, depth: float, feed: float, clearance: float
) -> list[Waypoint]:
    """Equal passes of at most `depth`, each with a lift-off. Towards a larger X it bores."""
    passes = math.ceil(abs(end_x - start_x) / depth)
    lift = math.copysign(LIFT_OFF_MM, start_x - end_x)
    path: list[Waypoint] = []
    for x in np.linspace(start_x, end_x, passes + 1)[1:].tolist():
        path += [(x, clearance), (x, end_z, feed), (x + lift, end_z + LIFT_OFF_MM, feed)]
        path.append((x + lift, clearance))
    return path


def drill(
    start_z: float, end_z: float, pecks: int, feed: float, clearance: float
) -> list[Waypoint]:
    path: list[Waypoint] = [(0.0, CENTRE_LINE_ENTRY_MM)]
    for top, bottom in pairwise(np.linspace(start_z, end_z, pecks + 1).tolist()):
        gap = clearance if top == start_z else PECK_RETURN_MM
        path += [(0.0, top + gap), (0.0, bottom, feed), (0.0, clearance)]
    return path


def plunge(safe_x: float, start_x: float, end_x: float, z: float, feed: float) -> list[Waypoint]:
    """A groove, a part-off or a cross hole."""
    return [(safe_x, z), (start_x, z), (end_x, z, feed), (safe_x, z)]


def thread(
    radius: float, end_z: float, pitch: float, passes: int, *, spring_pass: bool
) -> list[Waypoint]:
    """Passes that take equal areas, so each is fed in less than the last."""
    full = THREAD_DEPTH_A_PITCH * pitch
    depths = [full * math.sqrt(number / passes) for number in range(1, passes + 1)]
    start_z, clear_x = THREAD_RUN_UP_PITCHES * pitch, radius + pitch
    path: list[Waypoint] = []
    for depth in [*depths, full + SPRING_PASS_MM] if spring_pass else depths:
        x = radius - depth
        path += [(clear_x, start_z), (x, start_z), (x, end_z, pitch), (clear_x, end_z)]
    return path
