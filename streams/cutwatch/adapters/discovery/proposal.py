"""From what was heard to a machine's settings, with what they can watch. No I/O."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from cutwatch.adapters.discovery.behaviour.identify import Identified, identify
from cutwatch.adapters.discovery.behaviour.names import in_machine_coordinates
from cutwatch.adapters.discovery.behaviour.observed import Basis, Choice, Choices
from cutwatch.adapters.discovery.heard import Heard
from cutwatch.adapters.discovery.source import Discovery, Entry
from cutwatch.model.roles import PARTS, SPINDLES, drive_of, load_of, spindle_drive
from cutwatch.model.signals import LONGEST_PERIOD_S
from cutwatch.traces.mapping.notes import choices, is_rival
from cutwatch.traces.mapping.roles import assign_roles, named_role
from cutwatch.traces.mapping.units import measure_of
from cutwatch.traces.sampling.on_change import FEWEST_STEPS, PACE_SLACK, SLOW_PERIODS

_MOST_LISTED = 8


@dataclass(frozen=True)
class Proposal:
    """With any `problems`, the machine cannot be watched as it is."""

    roles: Choices
    # How often what a cut is judged by is really read.
    pace_s: float | None = None
    # The role of the main spindle's load.
    load: str | None = None
    x_is_diameter: bool | None = None
    entry: Entry = field(default_factory=dict)
    problems: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def propose(discovery: Discovery, heard: Heard) -> Proposal:
    known = _known(heard, discovery.request.mapping)
    if (observed := heard.observed()) is None:
        if any(
            len(each.values) > FEWEST_STEPS and not len(each.steps)
            for each in heard.changes.values()
        ):
            return Proposal(known, problems=("values change, but their timestamps do not advance",))
        still = "too little changed to tell the signals apart or to measure their rate"
        return Proposal(known, problems=(f"{still}: it takes a part being made",))
    found = identify(observed, known)
    roles = {role: choice.signal for role, choice in found.roles.items()}
    loads = (load_of(spindle_drive(number), roles) for number in SPINDLES)
    load, pace_s = next(filter(None, loads), None), heard.pace_s(roles)
    problems = tuple(_problems(heard, found, load, pace_s))
    entry = discovery.entry(heard, roles, pace_s) if pace_s and not problems else {}
    notes = tuple(_notes(heard, known, found, pace_s))
    return Proposal(found.roles, pace_s, load, found.x_is_diameter, entry, problems, notes)


def _known(heard: Heard, mapping: Mapping[str, str]) -> Choices:
    given = {named_role(role) for role in mapping}
    roles = assign_roles(heard.signals, mapping, needs={})
    mapped = {drive_of(role) for role in roles if measure_of(role) == "load"}
    for role, index in heard.described.items():
        replaced = measure_of(role) == "load" and drive_of(role) in mapped
        if index not in roles.values() and not replaced:
            roles.setdefault(role, index)
    return {
        role: Choice(index, Basis.GIVEN) if role in given else _best_of_rivals(heard, index)
        for role, index in roles.items()
        if role in PARTS and (role in given or not _is_stray_spindle(heard, role, index))
    }


def _best_of_rivals(heard: Heard, index: int) -> Choice:
    """A gateway may describe an axis's machine, work and remaining position all alike."""
    taken = heard.signals[index]
    if taken.quantity == "position" and not in_machine_coordinates(taken):
        for other, signal in enumerate(heard.signals):
            if is_rival(signal, taken) and in_machine_coordinates(signal):
                return Choice(other, Basis.NAME)
    return Choice(index, Basis.DESCRIBED)


def _is_stray_spindle(heard: Heard, role: str, index: int) -> bool:
    """A column called Spindle as often holds its speed, its load or CW as its number."""
    if PARTS[role].base != "spindle" or heard.signals[index].quantity or role in heard.described:
        return False
    values = heard.changes[index].values if index in heard.changes else ()
    return index in heard.words or not np.isin(values, (0, *SPINDLES)).all()


def _problems(
    heard: Heard, found: Identified, load: str | None, pace_s: float | None
) -> Iterator[str]:
    if load is None and found.load_candidates:
        named = [repr(heard.signals[index].name) for index in found.load_candidates]
        yield (
            f"the spindle's load could be {', '.join(named[:_MOST_LISTED])}"
            f"{' or others' if len(named) > _MOST_LISTED else ''}: say which with "
            "--map spindle_load=SIGNAL, or take a part in which the spindle changes its speed"
        )
    elif load is None:
        yield "no signal behaves as a spindle's load; if one is, give --map spindle_load=SIGNAL"
    elif load in found.still:
        name = heard.signals[found.roles[load].signal].name
        yield f"the spindle's load {name!r} never changed: no part was cut, or it is not filled in"
    elif pace_s is None:
        yield "the axes and the load changed too seldom to measure their rate: listen for longer"
    elif pace_s > PACE_SLACK * LONGEST_PERIOD_S:
        yield f"values come every {pace_s:.3g} s, and watching takes {LONGEST_PERIOD_S:g} s or less"


def _notes(heard: Heard, known: Choices, found: Identified, pace_s: float | None) -> Iterator[str]:
    for role, choice in found.roles.items():
        if role in known and known[role].signal != choice.signal:
            described, taken = (heard.signals[c.signal].name for c in (known[role], choice))
            yield f"{described!r} is described as {role}, but it is {taken!r} that behaves so"
    chosen = [role for role, choice in found.roles.items() if choice.basis is not Basis.DESCRIBED]
    yield from choices(heard.signals, {r: c.signal for r, c in found.roles.items()}, chosen)
    if likely := [role for role, choice in found.roles.items() if choice.basis is Basis.LIKELY]:
        yield f"please check {', '.join(likely)}: the behaviour left doubt. --map corrects a role"
    if found.still:
        yield f"nothing confirms {', '.join(found.still)}, which stood still"
    if pace_s and heard.period_s and pace_s > SLOW_PERIODS * heard.period_s:
        yield (
            f"samples come every {heard.period_s * 1e3:.3g} ms, "
            f"but have new values only every {pace_s * 1e3:.3g} ms"
        )
    if load_of("spindle", found.roles) and "tool" not in (*found.roles, *heard.reported):
        yield "no signal names the tool; if one does, give --map tool=SIGNAL"
