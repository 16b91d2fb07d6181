"""Which samples are worth publishing when some of their values are missing. No I/O."""

from collections.abc import Collection, Mapping

import numpy as np
from numpy.typing import NDArray

from cutwatch.model.context import Context
from cutwatch.model.roles import (
    AXES,
    channel_role,
    channels_in,
    has_speed,
    load_of,
    spindle_drive,
    spindle_role,
    spindles_in,
)
from cutwatch.model.signals import Floats


def motion_roles(channel: int, signals: Collection[str]) -> list[str]:
    """The signals by which a channel's cuts are found."""
    bases = (*AXES, "cut_signal") if has_speed(signals) else ("cut_signal",)
    roles = (channel_role(channel, base) for base in bases)
    return [role for role in roles if role in signals]


def spindle_roles(spindle: int, signals: Collection[str]) -> list[str]:
    """A spindle's speed and its watched load, as far as it has them; none if it is not watched."""
    roles = spindle_role(spindle, "speed"), load_of(spindle_drive(spindle), signals)
    return [x for x in roles if x and x in signals] if spindle in spindles_in(signals) else []


def needed_roles(context: Context) -> set[str]:
    """The signals without which one of the channels cannot be watched just now."""
    signals, needed = context.signals, set()
    for channel in channels_in(signals):
        needed |= {*motion_roles(channel, signals)}
        needed |= {*spindle_roles(context.of_channel(channel).spindle, signals)}
    return needed


def usable_rows(signals: Mapping[str, Floats]) -> NDArray[np.bool_]:
    """Those in which some channel has its motion and some drive its load. The rest are a gap."""
    channels = channels_in(signals)
    axes = (channel_role(channel, axis) for channel in channels for axis in AXES)
    drives = [spindle_roles(spindle, signals) for spindle in spindles_in(signals)]
    drives += [[load] for axis in axes if (load := load_of(axis, signals))]

    def any_whole(groups: list[list[str]]) -> NDArray[np.bool_]:
        whole = [np.isfinite([signals[role] for role in roles]).all(axis=0) for roles in groups]
        return np.asarray(np.any(whole, axis=0))

    motions = [roles for channel in channels if (roles := motion_roles(channel, signals))]
    return any_whole(motions or drives) & any_whole(drives)
