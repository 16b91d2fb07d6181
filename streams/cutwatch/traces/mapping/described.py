"""Signals as a control describes them, and the roles that follow from that."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cutwatch.model.roles import AXES, LOADS

# Roles that hold what the control is working on. They become `Change`s, not samples.
CONTEXT = ("program", "block", "tool")

_SPINDLE_ROLES = {
    "speed": "spindle_speed",
    "position": "spindle_angle",
    "torque": "spindle_torque",
    "current": "spindle_current",
    "load": "spindle_load",
}
_SPINDLE_NAME = re.compile(r"(?:[MA]?SP?|SPI|SPINDLE|SPINDEL)_?\d*", re.IGNORECASE)
_MOTION = {"spindle_speed", "spindle_angle"}


@dataclass(frozen=True)
class Signal:
    """One signal under its source's own name, with as much as the source says about it."""

    name: str
    # time, position, speed, torque, current, load, or one of CONTEXT.
    quantity: str | None = None
    axis: str | None = None
    unit: str | None = None
    # Of two signals for one role the lower rank is taken: the actual value before the setpoint.
    rank: int = 0
    on_spindle: bool = False
    # Another name that `--map` may use.
    alias: str | None = None


def is_spindle_name(axis: str | None) -> bool:
    return bool(axis and _SPINDLE_NAME.fullmatch(axis))


def spindles(signals: Sequence[Signal]) -> list[str]:
    """The spindles, the likeliest main one first: it has a load, and the lowest number."""
    named = {signal.axis for signal in signals if signal.on_spindle and signal.axis}
    loaded = {
        signal.axis for signal in signals if _SPINDLE_ROLES.get(signal.quantity or "") in LOADS
    }
    return sorted(named, key=lambda axis: (axis not in loaded, len(axis), axis))


def stated_roles(signals: Sequence[Signal], mapped: Mapping[str, int]) -> dict[str, int]:
    """The roles that the descriptions give, beside those that the user has `mapped`.

    Mapping one signal of an axis moves that axis's other roles with it, so that the load of one
    spindle is never paired with the speed of another.
    """
    wanted: dict[tuple[str | None, str | None], str] = {}
    for letter in AXES:
        roles = {"position": letter, "current": f"{letter}_current"}
        own = {s.axis for s in signals if s.axis and re.fullmatch(rf"(?i)M?{letter}\d*", s.axis)}
        for axis in _axis(signals, mapped, roles, sorted(own, key=lambda a: (len(a), a))):
            wanted |= {(axis, quantity): role for quantity, role in roles.items()}
    for axis in _axis(signals, mapped, _SPINDLE_ROLES, spindles(signals)):
        wanted = {key: role for key, role in wanted.items() if key[0] != axis}
        wanted |= {(axis, quantity): role for quantity, role in _SPINDLE_ROLES.items()}

    # What the user chose must not lose to a role that is preferred by default.
    closed = {*mapped, *(r for group in (LOADS, _MOTION) if mapped.keys() & group for r in group)}
    found: dict[str, int] = {}
    for index in sorted(range(len(signals)), key=lambda index: signals[index].rank):
        quantity = signals[index].quantity
        role = quantity if quantity in ("time", *CONTEXT) else None
        role = role or wanted.get((signals[index].axis, quantity))
        if role and role not in closed and index not in mapped.values():
            found.setdefault(role, index)
    return found


def _axis(
    signals: Sequence[Signal], mapped: Mapping[str, int], roles: Mapping[str, str], usual: list[str]
) -> list[str]:
    """The one axis that has these roles, if there is one."""
    chosen = (signals[mapped[role]].axis for role in roles.values() if role in mapped)
    return [*filter(None, chosen), *usual][:1]
