"""What a user should know of an assignment of roles: what is left out, and what was assumed."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from cutwatch.model.roles import (
    AXES,
    CHANNELS,
    PARTS,
    SPINDLES,
    WORK,
    channel_role,
    channels_in,
    has_speed,
    spindles_in,
)
from cutwatch.traces.mapping.described import Signal, is_feed_axis, spindles
from cutwatch.traces.mapping.roles import numbered_past_limit, plain


def choices(
    signals: Sequence[Signal], columns: Mapping[str, int], mapping: Collection[str] = ()
) -> Iterator[str]:
    """Where the source offered more than was taken. `mapping` has the roles that the user gave."""
    unused = [signal for index, signal in enumerate(signals) if index not in columns.values()]
    mapped = set(map(plain, mapping))
    for role, index in columns.items():
        taken = signals[index]
        rivals = [signal.name for signal in unused if is_rival(signal, taken)]
        if rivals and plain(role) not in mapped:
            yield f"{role} is '{taken.name}', but could be {_quoted(rivals)}; map it to be sure"
    if past := [signal.name for signal in unused if numbered_past_limit(signal.name)]:
        yield (
            f"cutwatch watches {len(SPINDLES)} spindles and {len(CHANNELS)} channels, "
            f"so it leaves out {_quoted(past)}"
        )
    used = {signals[index].axis for index in columns.values()}
    moving = {signal.axis for signal in unused if signal.quantity == "position"} - used
    if axes := sorted(axis for axis in moving if axis and is_feed_axis(axis)):
        yield f"no role has the axes {', '.join(axes)}; if a further channel moves them, map c2_z"
    followed = {signals[index].channel for index in columns.values()}
    reporting = {signal.channel for signal in unused if signal.channel and signal.quantity in WORK}
    for channel in sorted(reporting - followed):
        yield f"what the control's channel {channel} reports has no role; map it if it is wanted"
    if len(named := spindles(signals)) > 1 and not any(r.startswith("spindle") for r in mapped):
        numbers = {signals[i].axis: PARTS[r].spindle for r, i in columns.items() if r in PARTS}
        said = (
            f"{a} is spindle {n}" if (n := numbers.get(a)) else f"{a} has no role" for a in named
        )
        yield f"of the spindles, {', '.join(said)}; map their loads to number them otherwise"


def blind_spots(roles: Collection[str]) -> Iterator[str]:
    """What a trace with these roles cannot watch, though it has a part of what is needed."""
    parts = [PARTS[role] for role in roles if role in PARTS]
    watched, channels = spindles_in(roles), channels_in(roles)
    for number in SPINDLES:
        if number not in watched and any(each.spindle == number for each in parts):
            yield f"spindle {number} is not watched, as that takes both its speed and its load"
    if any(each.base in AXES for each in parts) and not has_speed(roles):
        yield "no signal has the role spindle_speed, so the positions are not used: map one"
    for number in CHANNELS:
        if number not in channels and any(each.channel == number for each in parts):
            yield f"channel {number} is not watched, as it has no axis position or cut signal"
    told = {each.channel for each in parts if each.base == "spindle"}
    if len(watched) > 1 and not told:
        names = " or ".join(channel_role(number, "spindle") for number in channels)
        yield f"no signal has the role {names}, so every cut is judged by spindle 1"


def is_rival(signal: Signal, taken: Signal) -> bool:
    """Whether the source describes the two alike."""
    same = ("quantity", "axis", "rank", "channel")
    alike = all(getattr(signal, field) == getattr(taken, field) for field in same)
    return alike and taken.quantity is not None and signal.name != taken.name


def _quoted(names: Sequence[str]) -> str:
    return ", ".join(f"'{name}'" for name in names)
