"""Signals as a control describes them, and the roles that follow from that."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from cutwatch.model.roles import (
    AXES,
    CHANNELS,
    LOAD_UNITS,
    PARTS,
    SPINDLES,
    WORK,
    channel_role,
    spindle_role,
)

_SPINDLE_NAME = re.compile(r"(?:[MA]?SP?|SPI|SPINDLE|SPINDEL)_?\d*", re.IGNORECASE)
_AXIS_NAME = re.compile(r"M?([XYZ])\d*", re.IGNORECASE)
_MOTION = {"speed", "position"}


@dataclass(frozen=True)
class Signal:
    """One signal under its source's own name, with as much as the source says about it."""

    name: str
    # time, position, speed, torque, current, load, or one of `model.roles.WORK`.
    quantity: str | None = None
    axis: str | None = None
    unit: str | None = None
    # Of two signals for one role the lower rank is taken: the actual value before the setpoint.
    rank: int = 0
    on_spindle: bool = False
    # Another name that `--map` may use.
    alias: str | None = None
    # The control's number of the channel that reports it.
    channel: int | None = None
    # Its name speaks against its role, so it comes last among signals of its rank.
    unlikely: bool = False
    # Which column it is, counted from 1, in a format that has columns.
    number: int | None = None


def is_spindle_name(axis: str | None) -> bool:
    return bool(axis and _SPINDLE_NAME.fullmatch(axis))


def number_in(name: str) -> int:
    """The number that ends a name such as X2, SP3 or path2; 1 if there is none."""
    match = re.search(r"\d{1,4}$", name)
    return int(match[0]) if match else 1


def is_feed_axis(axis: str | None) -> bool:
    return bool(axis and _AXIS_NAME.fullmatch(axis))


def spindles(signals: Sequence[Signal]) -> list[str]:
    """The spindles, the likeliest main one first: it has a load, and the lowest number."""
    named = {signal.axis for signal in signals if signal.on_spindle and signal.axis}
    loaded = _axes_with(signals, LOAD_UNITS)
    return sorted(named, key=lambda axis: (axis not in loaded, len(axis), axis))


def stated_roles(signals: Sequence[Signal], mapped: Mapping[str, int]) -> dict[str, int]:
    """The roles that the descriptions give, beside those that the user has `mapped`.

    Mapping one signal of an axis moves that axis's other roles with it, so that the load of one
    spindle is never paired with the speed of another.
    """
    chosen = {role: axis for role, index in mapped.items() if (axis := signals[index].axis)}
    numbered = _number_spindles(signals, chosen)
    channels = _number_channels(signals, mapped, chosen)
    drives = [(axis, _spindle_roles(number)) for number, axis in numbered.items()]
    drives += _feed_drives(signals, chosen, channels, set(numbered.values()))
    by_axis = {(axis, what): role for axis, roles in drives for what, role in roles.items()}
    # The control's spindle numbers mean nothing once its spindles have been given others.
    own_numbers = numbered and all(number_in(axis) == n for n, axis in numbered.items())
    by_channel = {
        (reporter, base): channel_role(channel, base)
        for reporter, channel in ((None, 1), *channels.items())
        for base in WORK
        if base != "spindle" or own_numbers
    }
    # What the user chose must not lose to a role that is preferred by default.
    closed = set(mapped)
    for _, roles in drives:
        for group in (LOAD_UNITS, _MOTION):
            alternatives = {roles[quantity] for quantity in group if quantity in roles}
            closed |= alternatives if alternatives & mapped.keys() else set()

    found: dict[str, int] = {}
    for index, signal in sorted(enumerate(signals), key=lambda s: (s[1].rank, s[1].unlikely)):
        quantity = signal.quantity or ""
        role = by_axis.get((signal.axis or "", quantity))
        role = "time" if quantity == "time" else role or by_channel.get((signal.channel, quantity))
        if role and role not in closed and index not in mapped.values():
            found.setdefault(role, index)
    return found


def _spindle_roles(number: int) -> dict[str, str]:
    roles = {quantity: spindle_role(number, quantity) for quantity in ("speed", *LOAD_UNITS)}
    return roles | {"position": spindle_role(number, "angle")}


def _axes_with(signals: Sequence[Signal], quantities: Collection[str]) -> set[str]:
    return {signal.axis for signal in signals if signal.axis and signal.quantity in quantities}


def _number_spindles(signals: Sequence[Signal], chosen: Mapping[str, str]) -> dict[int, str]:
    """The main spindle is 1. Another keeps the number in its name, or takes the lowest free one."""
    numbered: dict[int, str] = {}
    for role, axis in chosen.items():
        if role in PARTS and (number := PARTS[role].spindle):
            numbered.setdefault(number, axis)
    by_user = set(numbered)
    rest = [axis for axis in spindles(signals) if axis not in numbered.values()]
    if rest and 1 not in numbered:
        numbered[1] = rest.pop(0)
    for axis in rest:
        if number_in(axis) in SPINDLES:
            numbered.setdefault(number_in(axis), axis)
    unnumbered = [axis for axis in rest if axis not in numbered.values()]
    numbered |= zip([n for n in SPINDLES if n not in numbered], unnumbered, strict=False)
    watchable = _axes_with(signals, LOAD_UNITS) & _axes_with(signals, _MOTION)
    # One with only a speed still shows that a cut is on it, and not on another that stands.
    watchable |= _axes_with(signals, ["speed"])
    return {n: axis for n, axis in numbered.items() if n in {1, *by_user} or axis in watchable}


def _number_channels(
    signals: Sequence[Signal], mapped: Mapping[str, int], chosen: Mapping[str, str]
) -> dict[int, int]:
    """For each of the control's channels that is watched, its number among the roles.

    X2 and Z2 may as well carry a sub-spindle. They are taken for channel 2 only if the source
    reports something of a channel 2, or the user has mapped one of its roles.
    """
    numbers = {number_in(axis) for axis in _axes_with(signals, ["position"]) if is_feed_axis(axis)}
    mapped_axes = (number_in(chosen[role]) for role in AXES if role in chosen)
    first = min(mapped_axes, default=min(numbers, default=1))
    reporting = {signal.channel for signal in signals if signal.channel}
    further = (reporting & numbers) - {first} | {PARTS[r].channel for r in mapped if r in PARTS}
    channels = {number: number for number in CHANNELS[1:] if number in further}
    if others := reporting - channels.keys():
        channels[first if first in others else min(others)] = 1
    return channels


def _feed_drives(
    signals: Sequence[Signal],
    chosen: Mapping[str, str],
    channels: Mapping[int, int],
    taken: Collection[str],
) -> list[tuple[str, dict[str, str]]]:
    """Each feed axis that has roles, with its role for each quantity."""
    named = {signal.axis for signal in signals if signal.axis} - {*taken, *chosen.values()}
    free = sorted(filter(is_feed_axis, named), key=lambda axis: (len(axis), axis))
    drives = []
    # The first channel comes last, and takes the lowest-numbered axes that are left.
    for channel in sorted({1, *channels.values()}, reverse=True):
        for letter in AXES:
            drive = channel_role(channel, letter)
            roles = {"position": drive, **{load: f"{drive}_{load}" for load in LOAD_UNITS}}
            axes = [chosen[role] for role in roles.values() if role in chosen]
            axes += [a for a in free if letter in a.lower() and channel in (1, number_in(a))]
            if axes and axes[0] not in taken:
                drives.append((axes[0], roles))
                free = [axis for axis in free if axis != axes[0]]
    return drives
