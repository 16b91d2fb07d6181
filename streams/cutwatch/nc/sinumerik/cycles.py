"""The Sinumerik machining cycles. Arguments are counted from 0."""

import math
from collections.abc import Callable
from typing import NamedTuple

from cutwatch.nc.model import FeatureName
from cutwatch.nc.sinumerik.arguments import Arguments
from cutwatch.nc.toolpath import passes
from cutwatch.nc.toolpath.geometry import X, Z, with_axis
from cutwatch.nc.toolpath.machine import INCH_MM, Interpreter
from cutwatch.nc.toolpath.moves import CycleTag, FeedMove
from cutwatch.nc.unknown import known, whole


class NamedCycle(NamedTuple):
    """A cycle that stays one cut, and which of its arguments give its data."""

    feature: FeatureName
    feed: int | None = None
    depth: int | None = None
    diameter: int | None = None


NAMED = {
    "CYCLE93": NamedCycle("grooving", None, 13, 0),
    "CYCLE930": NamedCycle("grooving", 20, 14, 0),
    "CYCLE94": NamedCycle("contour", diameter=0),
    "CYCLE96": NamedCycle("contour", diameter=0),
    "CYCLE940": NamedCycle("contour", 5, 13, 0),
    "CYCLE61": NamedCycle("face", 11, 8),
    "CYCLE71": NamedCycle("face", 13, 9),
    "CYCLE63": NamedCycle("pocket", 6, 9),
    "CYCLE72": NamedCycle("contour", 8, 5),
    "CYCLE76": NamedCycle("contour", 14, 11),
    "CYCLE77": NamedCycle("contour", 11, 8),
    "POCKET1": NamedCycle("pocket", 12, 13),
    "POCKET2": NamedCycle("pocket", 9, 10),
    "POCKET3": NamedCycle("pocket", 13, 10),
    "POCKET4": NamedCycle("pocket", 10, 7),
    "SLOT1": NamedCycle("slot", 14, 15),
    "SLOT2": NamedCycle("slot", 14, 15),
    "LONGHOLE": NamedCycle("slot", 13, 14),
}
_THREADS = {
    "CYCLE97": NamedCycle("threading", 0, diameter=4),
    "CYCLE98": NamedCycle("threading", 16, diameter=1),
    "CYCLE99": NamedCycle("threading", 12, 16, 1),
}
_HOLES: dict[str, FeatureName] = {
    **{f"CYCLE{number}": "drilling" for number in (81, 82, 83, 830, 85, 87, 88, 89)},
    "CYCLE84": "threading",
    "CYCLE840": "threading",
    "CYCLE86": "boring",
}
# ISO 261, by nominal diameter.
_COARSE_PITCHES = {3: 0.5, 4: 0.7, 5: 0.8, 6: 1, 8: 1.25, 10: 1.5, 12: 1.75, 14: 2, 16: 2}
_COARSE_PITCHES |= {18: 2.5, 20: 2.5, 22: 2.5, 24: 3, 27: 3, 30: 3.5, 33: 3.5, 36: 4, 39: 4}
_COARSE_PITCHES |= {42: 4.5, 45: 4.5, 48: 5, 52: 5, 56: 5.5, 60: 5.5}


def run(machine: Interpreter, name: str, given: Arguments) -> bool:
    """Whether the name is a cycle's."""
    if name in NAMED:
        with machine.feeding(given.feed(NAMED[name].feed)):
            _as_one_cut(machine, name, NAMED[name], given)
    elif name in _THREADS:
        with machine.feeding(_thread_pitch(machine, name, given), True):
            _as_one_cut(machine, name, _THREADS[name], given)
    elif name in _HOLES:
        _hole(machine, name, given)
    elif name == "CYCLE92":
        _part_off(machine, given)
    elif name == "CYCLE951":
        _clear_corner(machine, given)
    elif name == "CYCLE952":
        _turn_contour(machine, given)
    else:
        return False
    return True


def stock_removal(
    machine: Interpreter, given: Arguments, contour: Callable[[], list[FeedMove]]
) -> None:
    """CYCLE95. Its roughing stays one cut, and its finishing pass follows the contour."""
    variant = whole(given.number(8)) % 100
    if not 1 <= variant <= 12:
        machine.journal.note("CYCLE95's machining type is not known")
        with machine.feeding(given.feed(5)):
            machine.whole_cycle("CYCLE95", "unknown", given.depth(1))
        return
    stage, kind = divmod(variant - 1, 4)
    features: tuple[FeatureName, ...] = ("turning", "facing", "boring", "facing")
    if stage != 1:
        with machine.feeding(given.feed(5)):
            machine.whole_cycle("CYCLE95", features[kind], given.depth(1))
    if stage == 0:
        return
    start, moves = machine.position, contour()
    if moves and kind % 2 == 0 and moves[0].points[0][Z] < moves[-1].points[-1][Z]:
        # Written from the chuck outwards, but cut towards it.
        moves = [move.along(move.points[::-1]) for move in reversed(moves)]
    with machine.feeding(given.feed(7)):
        if moves:
            with machine.tagged(CycleTag("CYCLE95")):
                passes.retrace(machine, moves)
            machine.rapid(start)
        else:
            machine.whole_cycle("CYCLE95", "contour")


def _as_one_cut(machine: Interpreter, name: str, cycle: NamedCycle, given: Arguments) -> None:
    start = machine.position
    if cycle.diameter is not None:
        radial = name == "CYCLE93" and not machine.modes.diameter
        machine.position = with_axis(start, X, given.length(cycle.diameter) / (2 - radial))
    machine.whole_cycle(name, cycle.feature, given.depth(cycle.depth))
    machine.leave(machine.journal.unknown(f"the control works out where {name} ends"))


def _pitch(machine: Interpreter, pitch: float, size: float) -> float:
    if pitch:
        return abs(pitch)
    return _COARSE_PITCHES.get(abs(whole(size))) or machine.journal.note("the thread has no pitch")


def _thread_pitch(machine: Interpreter, name: str, given: Arguments) -> float:
    index = _THREADS[name].feed or 0
    pitch = _pitch(machine, given.number(index), given.number(1) if name == "CYCLE97" else 0)
    unit = given.digit(23, 0) if name == "CYCLE99" else 0
    by_unit = {1: pitch, 2: INCH_MM / pitch, 3: pitch * INCH_MM, 4: pitch * math.pi}
    return by_unit.get(unit, pitch * machine.modes.unit_mm)


def _hole(machine: Interpreter, name: str, given: Arguments) -> None:
    modes = machine.modes
    axis = modes.plane[2] if modes.plane[2] != 1 or not machine.dialect.lathe else Z
    back, surface = given.level(0, axis), given.level(1, axis)
    up = -1 if back < surface else 1
    by_depth = given.number(4) or not given.has(3)
    bottom = surface - up * abs(given.length(4)) if by_depth else given.level(3, axis)
    levels = surface + up * abs(given.length(2)), bottom, back
    feed, per_revolution, rpm = given.feed(6) if name == "CYCLE85" else None, None, modes.rpm
    if name == "CYCLE84":
        feed, per_revolution = _pitch(machine, given.length(8), given.number(7)), True
        modes.rpm, modes.spindle_on = given.number(10) or rpm, True
    with machine.feeding(feed, per_revolution):
        tag = CycleTag(name, _HOLES[name])
        passes.hole(machine, tag, axis, levels, pecks=name in ("CYCLE83", "CYCLE830"))
    modes.rpm = rpm


def _part_off(machine: Interpreter, given: Arguments) -> None:
    """CYCLE92 brings its own speed, and slows down near the centre."""
    modes = machine.modes
    if speed := given.number(6):
        modes.constant_cutting_speed = given.digit(16, 4) == 1
        machine.set_speed(speed, feet=given.feed_unit_mm != 1)
        modes.speed_limit = given.number(7) or modes.speed_limit
    with machine.feeding(given.feed(9)):
        _as_one_cut(machine, "CYCLE92", NamedCycle("parting", diameter=0), given)


def _clear_corner(machine: Interpreter, given: Arguments) -> None:
    """CYCLE951. Only the roughing of a plain rectangle is expanded."""
    inside, across = given.digit(6, 0) >= 2, Z if given.digit(10, 0) == 2 else X
    feature: FeatureName = "facing" if across == Z else "boring" if inside else "turning"
    roughing = given.digit(10, 1) != 2
    shift = machine.modes.shift
    x0, z0 = given.length(0) / 2 + shift[X], given.level(1, Z)
    x1, z1 = given.length(2) / 2 + shift[X], given.level(3, Z)
    if given.digit(18, 2):
        x1 = x0 + abs(given.length(2)) * (1 if inside else -1)
    if given.digit(18, 3):
        z1 = z0 + abs(given.length(3)) * (-1 if given.digit(6, 0) % 2 else 1)
    shaped = any(given.number(index) for index in (11, 12, 13, 16))
    with machine.feeding(given.feed(15)):
        if shaped or not roughing or not known(x0, z0, x1, z1):
            cycle = NamedCycle(feature, depth=7 if roughing else None, diameter=0)
            _as_one_cut(machine, "CYCLE951", cycle, given)
            return
        out_x, out_z = math.copysign(1, x0 - x1), math.copysign(1, z0 - z1)
        clearance = abs(given.length(14))
        entry = (
            x0 + out_x * clearance * (across == Z),
            0.0,
            z0 + out_z * clearance * (across == X),
        )
        end = (x1 + out_x * abs(given.length(8)), 0.0, z1 + out_z * abs(given.length(9)))
        passes.clear_corner(
            machine, CycleTag("CYCLE951", feature, given.depth(7)), across, entry, end
        )


def _turn_contour(machine: Interpreter, given: Arguments) -> None:
    """CYCLE952. The digits of its variant give the direction, the stage and the side."""
    direction, roughing = given.digit(3, 0), given.digit(3, 1) != 2
    feature: FeatureName = "contour"
    if roughing and direction in (1, 2):
        feature = "facing" if direction == 2 else "boring" if given.digit(3, 3) == 2 else "turning"
    with machine.feeding(given.feed(4)):
        _as_one_cut(machine, "CYCLE952", NamedCycle(feature, depth=7 if roughing else None), given)
