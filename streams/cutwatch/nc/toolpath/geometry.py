"""Arcs as chords, and corners that are chamfered or rounded."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from cutwatch.nc.model import Point

X, Y, Z = 0, 1, 2
Plane = tuple[int, int, int]
"""The axis from which angles count, the one towards which they count, and the normal."""
PLANES: dict[float, Plane] = {17: (X, Y, Z), 18: (Z, X, Y), 19: (Y, Z, X)}

# A chord of this angle leaves its arc by 0.14% of the radius.
CHORD_ANGLE = math.radians(6)
TINY_MM = 1e-6
# In radians. Lines closer to parallel make no corner, and closer still have no usable crossing.
LEAST_TURN, LEAST_CROSSING = 1e-3, 1e-6
# Programs round their numbers: a chord may exceed the diameter by this factor, and an arc's end
# may miss its circle by so many mm and this share of the radius.
CHORD_SLACK = 1.01
ARC_SLACK_MM, ARC_SLACK_SHARE = 0.1, 0.02


class Corner(NamedTuple):
    """What replaces the corner at a move's end. A chamfer is given by its leg or its face."""

    kind: Literal["radius", "leg", "face"]
    size: float


def minus(a: Point, b: Point) -> Point:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


def plus(a: Point, b: Point) -> Point:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


def with_axis(point: Point, axis: int, value: float) -> Point:
    x, y, z = point
    return (value, y, z) if axis == X else (x, value, z) if axis == Y else (x, y, value)


def turn_between(a: Point, b: Point) -> float:
    """The change of direction in radians, or NaN where a direction is unknown."""
    lengths = math.hypot(*a) * math.hypot(*b)
    if not lengths > 0:
        return math.nan
    return math.acos(max(-1.0, min(1.0, (a[0] * b[0] + a[1] * b[1] + a[2] * b[2]) / lengths)))


def centre_from_radius(
    start: Point, end: Point, radius: float, plane: Plane, clockwise: bool
) -> Point | None:
    """A negative radius means more than half a circle. None if the radius cannot span the ends."""
    u, v, _ = plane
    du, dv = end[u] - start[u], end[v] - start[v]
    chord = math.hypot(du, dv)
    if not TINY_MM < chord <= 2 * abs(radius) * CHORD_SLACK:
        return None
    rise = math.sqrt(max(radius**2 - chord**2 / 4, 0)) / chord
    if clockwise == (radius > 0):
        rise = -rise
    centre = with_axis(start, u, start[u] + du / 2 - rise * dv)
    return with_axis(centre, v, start[v] + dv / 2 + rise * du)


def arc(
    start: Point, end: Point, centre: Point, plane: Plane, clockwise: bool, turns: int = 0
) -> list[Point] | None:
    """From start to end, after any whole turns. None if they do not lie on one circle."""
    u, v, normal = plane
    radius = math.hypot(start[u] - centre[u], start[v] - centre[v])
    growth = math.hypot(end[u] - centre[u], end[v] - centre[v]) - radius
    if not (radius > TINY_MM and abs(growth) <= ARC_SLACK_MM + ARC_SLACK_SHARE * radius):
        return None
    first = math.atan2(start[v] - centre[v], start[u] - centre[u])
    last = math.atan2(end[v] - centre[v], end[u] - centre[u])
    sense = -1 if clockwise else 1
    sweep = (sense * (last - first)) % math.tau
    sweep += math.tau * (turns + (sweep * radius < TINY_MM))
    chords = math.ceil(sweep / CHORD_ANGLE)
    points, at = [start], [0.0, 0.0, 0.0]
    for index in range(1, chords):
        share = index / chords
        angle, reach = first + sense * sweep * share, radius + growth * share
        at[u] = centre[u] + reach * math.cos(angle)
        at[v] = centre[v] + reach * math.sin(angle)
        at[normal] = start[normal] + (end[normal] - start[normal]) * share
        points.append((at[0], at[1], at[2]))
    return [*points, end]


def meeting(a: Point, a_degrees: float, b: Point, b_degrees: float, plane: Plane) -> Point | None:
    """Where the lines through two points, at the given angles, cross."""
    u, v, _ = plane
    first, second = math.radians(a_degrees), math.radians(b_degrees)
    sine = math.sin(second - first)
    if not abs(sine) > LEAST_CROSSING:
        return None
    reach = ((b[u] - a[u]) * math.sin(second) - (b[v] - a[v]) * math.cos(second)) / sine
    point = with_axis(a, u, a[u] + reach * math.cos(first))
    return with_axis(point, v, a[v] + reach * math.sin(first))


def blend(
    before: Sequence[Point], after: Sequence[Point], corner: Corner
) -> tuple[list[Point], list[Point], list[Point]] | None:
    """Both paths cut short, and the piece between them. None if the corner does not fit."""
    apex = before[-1]
    turn = turn_between(minus(apex, before[-2]), minus(after[1], after[0]))
    if not LEAST_TURN < turn < math.pi - LEAST_TURN:
        return None
    weight = math.cos(turn / 2)
    legs = {"radius": math.tan(turn / 2), "leg": 1.0, "face": 0.5 / weight}
    leg = abs(corner.size) * legs[corner.kind]
    head, tail = _without_first(before[::-1], leg), _without_first(after, leg)
    if head is None or tail is None:
        return None
    chords = math.ceil(turn / CHORD_ANGLE) if corner.kind == "radius" else 1
    piece = [head[0]]
    for index in range(1, chords):
        # With this weight on the apex, a rational Bezier curve is a circle's arc.
        t = index / chords
        a, b, c = (1 - t) ** 2, 2 * weight * t * (1 - t), t**2
        x, y, z = ((a * head[0][i] + b * apex[i] + c * tail[0][i]) / (a + b + c) for i in range(3))
        piece.append((x, y, z))
    return head[::-1], [*piece, tail[0]], tail


def _without_first(path: Sequence[Point], length: float) -> list[Point] | None:
    for index in range(1, len(path)):
        a, b = path[index - 1], path[index]
        span = math.dist(a, b)
        if span > 0 and length <= span + TINY_MM:
            x, y, z = (a[i] + (b[i] - a[i]) * min(length / span, 1) for i in range(3))
            return [(x, y, z), *path[index:]]
        length -= span
    return None
