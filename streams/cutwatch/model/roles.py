"""The roles that a machine's signals play, for each of its spindles and channels.

A further spindle's roles are numbered (`spindle2_torque`), and a further channel's have a prefix
(`c2_z`, `c2_tool`). The first of each has neither.
"""

from collections.abc import Collection
from typing import NamedTuple

SPINDLES = (1, 2, 3, 4)
CHANNELS = (1, 2, 3, 4)
AXES = ("x", "y", "z")
# What a drive's load is measured as. Of those that a drive has, the first is the one watched.
LOAD_UNITS = {"torque": "Nm", "current": "A", "load": "%"}
# What a control reports of a channel's work. `spindle` is the number of the one that it works on.
WORK = ("program", "block", "tool", "spindle")


class RoleParts(NamedTuple):
    """`base` is the same role on the first spindle or channel. One of the numbers is None."""

    base: str
    spindle: int | None
    channel: int | None


def spindle_drive(spindle: int) -> str:
    return "spindle" if spindle == 1 else f"spindle{spindle}"


def spindle_role(spindle: int, quantity: str) -> str:
    return f"{spindle_drive(spindle)}_{quantity}"


def channel_role(channel: int, base: str) -> str:
    return base if channel == 1 else f"c{channel}_{base}"


def load_roles(drive: str) -> tuple[str, ...]:
    """A drive is named as its roles begin: `spindle`, `spindle2`, `z`, `c2_z`."""
    return tuple(f"{drive}_{quantity}" for quantity in LOAD_UNITS)


def drive_of(load_role: str) -> str:
    return load_role.rpartition("_")[0]


def quantity_of(load_role: str) -> str:
    return load_role.rpartition("_")[2]


def unit_of(load_role: str) -> str:
    return LOAD_UNITS[quantity_of(load_role)]


def load_of(drive: str, signals: Collection[str]) -> str | None:
    """The role of the drive's load that is watched; None if none was recorded."""
    return next((role for role in load_roles(drive) if role in signals), None)


def spindles_in(signals: Collection[str]) -> tuple[int, ...]:
    """The spindles that can be watched: those with a load and, if any has one, a speed."""
    loaded = tuple(number for number in SPINDLES if load_of(spindle_drive(number), signals))
    if not has_speed(signals):
        return loaded
    return tuple(number for number in loaded if spindle_role(number, "speed") in signals)


def has_speed(signals: Collection[str]) -> bool:
    """Whether any spindle has one. If none has, positions tell no feed, and are not used."""
    return any(spindle_role(n, motion) in signals for n in SPINDLES for motion in _MOTIONS)


def channels_in(signals: Collection[str]) -> tuple[int, ...]:
    """The channels whose cuts can be found: those with a position or a cut signal.

    If none has either, the first channel's cuts are found in its spindle's load.
    """
    bases = (*AXES, "cut_signal") if has_speed(signals) else ("cut_signal",)
    found = (n for n in CHANNELS if any(channel_role(n, base) in signals for base in bases))
    return tuple(found) or (CHANNELS[:1] if spindles_in(signals) else ())


_MOTIONS = ("speed", "angle")
_OF_SPINDLE = (*_MOTIONS, *LOAD_UNITS)
_OF_CHANNEL = (*AXES, *(role for axis in AXES for role in load_roles(axis)), "cut_signal")

PARTS: dict[str, RoleParts] = {
    spindle_role(number, quantity): RoleParts(spindle_role(1, quantity), number, None)
    for number in SPINDLES
    for quantity in _OF_SPINDLE
} | {
    channel_role(number, base): RoleParts(base, None, number)
    for number in CHANNELS
    for base in (*_OF_CHANNEL, *WORK)
}
POSITIONS = frozenset(role for role, parts in PARTS.items() if parts.base in AXES)
WORK_ROLES = tuple(role for role, parts in PARTS.items() if parts.base in WORK)
# A recording's stream id is a digest of its signals in this order, so it must not change.
_LEADING = (
    *AXES,
    *(spindle_role(1, quantity) for quantity in _OF_SPINDLE),
    *(f"{axis}_current" for axis in AXES),
    "cut_signal",
)
SIGNALS = (*_LEADING, *(role for role in PARTS if role not in (*_LEADING, *WORK_ROLES)))
ROLES = ("time", *SIGNALS)
# The first spindle's.
LOADS = load_roles("spindle")
