"""What `connect` found, in words for people and as JSON."""

from collections.abc import Iterator
from typing import Any

from cutwatch.adapters.discovery.behaviour.observed import Basis
from cutwatch.adapters.discovery.entries import without_password
from cutwatch.adapters.discovery.heard import Heard
from cutwatch.adapters.discovery.proposal import Proposal
from cutwatch.cli.output import print_table, printable, tell
from cutwatch.model.roles import AXES, channel_role, channels_in, has_speed, load_of, spindles_in
from cutwatch.model.sight import describe_sight, sight_of
from cutwatch.settings.editing import toml_of
from cutwatch.traces.mapping.notes import blind_spots

_BECAUSE = {
    Basis.GIVEN: "you said so",
    Basis.DESCRIBED: "the source says so",
    Basis.BEHAVIOUR: "it behaves so",
    Basis.NAME: "its name",
    Basis.LIKELY: "likely: please check",
}


def as_json(machine: str, heard: Heard, proposal: Proposal) -> dict[str, Any]:
    pace_s, load = proposal.pace_s, proposal.load
    return {
        "machine": machine,
        "watchable": not proposal.problems,
        "period_s": pace_s,
        "sight": sight_of(pace_s, load) if pace_s and load and not proposal.problems else None,
        "signals": [
            {"role": role, "name": heard.signals[choice.signal].name, "basis": choice.basis}
            for role, choice in proposal.roles.items()
        ],
        "x_is_diameter": proposal.x_is_diameter,
        "summary": list(_summary(proposal)),
        "problems": proposal.problems,
        "notes": list(_notes(heard, proposal)),
        "settings": without_password(proposal.entry),
    }


def print_report(machine: str, heard: Heard, proposal: Proposal) -> None:
    changing = sum(len(series.times) > 1 for series in heard.changes.values())
    tell(printable(f"{machine}: {len(heard.signals)} signals, of which {changing} changed."))
    rows = [
        (
            role,
            heard.signals[choice.signal].name,
            _range(heard, choice.signal),
            _BECAUSE[choice.basis],
        )
        for role, choice in proposal.roles.items()
    ]
    if rows:
        tell("")
        print_table(("Role", "Signal", "Values", "Because"), rows)
    tell("")
    for line in _summary(proposal):
        tell(printable(f"{line}."))
    for problem in proposal.problems:
        tell("\n".join(map(printable, f"It cannot be watched yet: {problem}.".splitlines())))
    for note in _notes(heard, proposal):
        tell(printable(f"Note: {note}."))
    if proposal.entry:
        lines = toml_of(machine, without_password(proposal.entry)).splitlines()
        tell("\n".join(["", *map(printable, lines), ""]))


def _summary(proposal: Proposal) -> Iterator[str]:
    if proposal.problems or not (proposal.pace_s and proposal.load):
        return
    roles = proposal.roles
    spindles, channels = (
        len(spindles_in(_with_speeds(proposal))) or 1,
        channels_in(_with_speeds(proposal)),
    )
    axes = [channel_role(n, axis) for n in channels for axis in AXES]
    axes = [axis for axis in axes if axis in roles and has_speed(roles)]
    loaded = [axis for axis in axes if load_of(axis, roles)]
    own = "its spindle" if spindles == 1 else f"{spindles} spindles"
    yield (
        f"It can be watched by the load of {own}"
        + (f" and that of {', '.join(loaded)}" if loaded else "")
        + (f", in {len(channels)} channels" if len(channels) > 1 else "")
    )
    yield describe_sight(proposal.pace_s, proposal.load, by_path=bool(axes))
    if axes and not loaded:
        yield "With no load of a feed axis, a small drill or a chipped edge may not show"
    if "x" in axes:
        form, other = ("radius", "diameter")[:: -1 if proposal.entry.get("x_is_diameter") else 1]
        untold = f"X is taken as a {form}, as no signal tells; if it is not, give --{other}"
        yield untold if proposal.x_is_diameter is None else f"X is a {form}"


def _notes(heard: Heard, proposal: Proposal) -> Iterator[str]:
    yield from proposal.notes
    if not proposal.problems:
        yield from blind_spots([*_with_speeds(proposal), *heard.reported])


def _with_speeds(proposal: Proposal) -> list[str]:
    """A spindle's angle gives its speed."""
    return [role.replace("_angle", "_speed") for role in proposal.roles]


def _range(heard: Heard, index: int) -> str:
    if (series := heard.changes.get(index)) is None:
        return ""
    if words := heard.words.get(index):
        return words[int(series.values[-1])][:40]
    low, high = series.values.min(), series.values.max()
    return f"{low:.6g}" if low == high else f"{low:.6g} to {high:.6g}"
