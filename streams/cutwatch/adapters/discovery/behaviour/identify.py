"""The role of each signal: what is known of them, checked and completed by how they behave."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cutwatch.adapters.discovery.behaviour import names, turrets, work
from cutwatch.adapters.discovery.behaviour.drives import Drive, DriveFinder
from cutwatch.adapters.discovery.behaviour.observed import Basis, Choice, Choices, Observed
from cutwatch.adapters.discovery.behaviour.shapes import Shape
from cutwatch.model.roles import (
    AXES,
    LOAD_UNITS,
    PARTS,
    SPINDLES,
    channel_role,
    drive_of,
    load_of,
    spindle_drive,
)
from cutwatch.traces.mapping.units import measure_of

# A spindle that stands draws less than this share of what it does while it turns.
_RESTS = 0.1


@dataclass(frozen=True)
class Identified:
    roles: Choices
    # None if nothing in the signals tells.
    x_is_diameter: bool | None
    # The signals that could be the first spindle's load, if none is known to be.
    load_candidates: Sequence[int]
    # The roles of motions and loads that stood still, so that nothing confirms them.
    still: Sequence[str]


def identify(observed: Observed, known: Choices) -> Identified:
    """`known` has the roles that the user gave, and those that the source describes."""
    finder = DriveFinder(observed, known)
    drives = finder.find()
    taken = {c.signal for c in known.values()} | {c.signal for d in drives if (c := d.load)}
    taken |= {drive.motion.signal for drive in drives}
    states = [
        index
        for index in observed.values
        if finder.shapes.get(index, Shape.STATE) in (Shape.STATE, Shape.STILL)
        if index not in taken and not names.is_aside(observed.signals[index])
    ]
    spindles = [drive for drive in drives if drive.is_spindle]
    spindles.sort(key=lambda each: (each.name != "spindle", not each.load, -_work_done(each)))
    selectors = work.spindle_selectors(states, spindles, observed)
    named = _name_spindles(spindles, list(selectors.values()))
    axes = [drive for drive in drives if not drive.is_spindle]
    named += turrets.name_axes(axes, spindles, observed)

    roles = _roles(named, known, observed)
    candidates = [] if load_of("spindle", roles) else finder.spare_loads(drives)
    candidates = _resting_with(spindles[:1], candidates, observed) or candidates
    if load := _only_spindle_load(candidates, observed):
        roles[_load_role("spindle", load, observed)], candidates = load, []
    if not any(signal.quantity == "position" for signal in observed.signals):
        roles |= _standing_axes(roles, observed, finder)
        by_channel = defaultdict(list)
        for name, drive, _ in named:
            if not drive.is_spindle:
                by_channel[PARTS[name].channel or 1].append(drive)
        for state, places in selectors.items() if by_channel else ():
            channel = work.channel_of(spindles[min(places.values())], by_channel, observed)
            roles.setdefault(channel_role(channel, "spindle"), Choice(state, Basis.BEHAVIOUR))
        free = [state for state in states if state not in selectors]
        roles = work.find_work(free, by_channel, observed) | roles
    first = {name: drive for name, drive, _ in named if name in (*AXES, "spindle")}
    x = first.pop("x", None)
    still = [
        role
        for role, choice in roles.items()
        if measure_of(role) in ("position", "speed", "angle", "load")
        if finder.shapes.get(choice.signal, Shape.STILL) is Shape.STILL
    ]
    still += [
        f"{name}_{drive.quantity}"
        for name, drive, _ in named
        if drive.is_spindle and not _work_done(drive) and f"{name}_{drive.quantity}" not in still
    ]
    diameter = turrets.is_diameter(x, list(first.values()), observed) if x else None
    return Identified({r: roles[r] for r in PARTS if r in roles}, diameter, candidates, still)


def _work_done(spindle: Drive) -> float:
    return float(np.mean(work.is_turning(spindle)))


def _name_spindles(spindles: Sequence[Drive], selected: list[dict[int, int]]) -> turrets.Named:
    """The first turns longest. A further one needs a load, and has the number that selects it."""
    given = {at: drive.name for at, drive in enumerate(spindles) if drive.name}
    wishes = [(0, 1), *((at, number) for places in selected for number, at in places.items())]
    wishes += [(at, n) for at, drive in enumerate(spindles) if drive.load for n in SPINDLES]
    for at, number in wishes if spindles else ():
        if at not in given and spindle_drive(number) not in given.values():
            given[at] = spindle_drive(number)
    return [(name, spindles[at], spindles[at].motion.basis) for at, name in given.items()]


def _roles(named: turrets.Named, known: Choices, observed: Observed) -> Choices:
    roles = dict(known)
    for name, drive, basis in named:
        motion = f"{name}_{drive.quantity}" if drive.is_spindle else name
        roles.setdefault(motion, replace(drive.motion, basis=basis))
        if drive.load and drive.load not in known.values():
            roles = {
                role: choice
                for role, choice in roles.items()
                if choice.signal != drive.load.signal
                and not (measure_of(role) == "load" and drive_of(role) == name)
            }
            # Under the same role, or a column with that role's name would take it back.
            roles[load_of(name, known) or _load_role(name, drive.load, observed)] = drive.load
    return roles


def _load_role(drive: str, load: Choice, observed: Observed) -> str:
    """Where its name does not say what it is, a load with a sign is no meter's."""
    quantity = names.quantity_of(observed.signals[load.signal])
    if quantity not in LOAD_UNITS:
        signed = "torque" if drive.startswith("spindle") else "current"
        quantity = signed if observed.values[load.signal].min() < 0 else "load"
    return f"{drive}_{quantity}"


def _resting_with(spindles: Sequence[Drive], loads: Sequence[int], observed: Observed) -> list[int]:
    """The loads that fall to nothing while the spindle stands. An axis keeps its load at rest."""
    turning = [work.is_turning(spindle) for spindle in spindles]
    return [
        load
        for turns in turning
        for load in (loads if 0 < turns.mean() < 1 else ())
        if (size := np.abs(observed.values[load]))[turns].mean() * _RESTS > np.median(size[~turns])
    ]


def _only_spindle_load(candidates: Sequence[int], observed: Observed) -> Choice | None:
    """For a spindle that never ramped, or has no speed: there must be no other that it could be."""
    signals = observed.signals
    loads = [each for each in candidates if names.quantity_of(signals[each]) in LOAD_UNITS]
    named = [each for each in loads if names.names_spindle(signals[each])]
    found = named or loads or candidates
    return Choice(found[0], Basis.NAME if named else Basis.LIKELY) if len(found) == 1 else None


def _standing_axes(roles: Choices, observed: Observed, finder: DriveFinder) -> Choices:
    """Axes that did not move, but are named like one that did. Another job may move them."""
    used, free = {c.signal for c in roles.values()}, [each for each in "xyz" if each not in roles]
    alike = {
        index
        for role in AXES
        if role in roles
        for index in names.siblings(observed.signals[roles[role].signal], observed.signals)
        if index not in used and finder.shapes.get(index) is Shape.STILL
    }
    found: Choices = {}
    for index in sorted(alike):
        if (letter := names.letter_of(observed.signals[index])) in free:
            found.setdefault(letter, Choice(index, Basis.NAME))
        elif letter is None and len(alike) <= len(free) and np.any(observed.values[index]):
            found[next(each for each in free if each not in found)] = Choice(index, Basis.LIKELY)
    return found
