"""Which signals name a channel's tool and program, and the spindle that it works on."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from cutwatch.adapters.discovery.behaviour import names
from cutwatch.adapters.discovery.behaviour.drives import Drive, correlation
from cutwatch.adapters.discovery.behaviour.observed import Basis, Choice, Choices, Observed
from cutwatch.adapters.discovery.behaviour.responses import STANDING_MM_S
from cutwatch.adapters.discovery.behaviour.turrets import speed_of
from cutwatch.model.roles import SPINDLES, channel_role
from cutwatch.model.signals import Floats
from cutwatch.model.ticks import TURNING_RPM

# A turret indexes while its axes are this share of their travel, or less, from its end,
_RETRACTED = 0.15
# and moves off within this long.
_MOVES_OFF_S = 4.0
# A tool's name changes at such a moment in this share of its changes,
_AT_TOOL_CHANGES, _ONE_AXIS = 0.7, 0.8
# and has at least so many values, where a mode or a flag has two.
_FEWEST_TOOLS = 3
# A spindle's speed changes faster than this only when it is told to.
_RAMP_RPM_S = 100
# A further spindle turns for this share of its time while a channel names it.
_WHILE_NAMED = 0.8
_PROGRAM = re.compile(r".*[._](?:[MS]PF|NC|MIN|EIA|H|TAP|PRG)|(?:.*/)?O\d{1,8}", re.IGNORECASE)


def is_turning(spindle: Drive) -> NDArray[np.bool_]:
    return np.abs(spindle.path) > TURNING_RPM


def spindle_selectors(
    states: Sequence[int], spindles: Sequence[Drive], observed: Observed
) -> dict[int, dict[int, int]]:
    """Each state that holds a spindle's number, with the place in `spindles` of 2, 3 and 4."""
    found = {}
    for state in states:
        values = observed.values[state]
        if state in observed.words or not {1} < set(np.unique(values)) <= set(SPINDLES):
            continue
        places = {
            int(number): at
            for number in np.unique(values)[1:]
            for at, spindle in enumerate(spindles)
            if at and is_turning(spindle).any()
            if np.mean(values[is_turning(spindle)] == number) > _WHILE_NAMED
        }
        if len(places) == len(np.unique(values)) - 1:
            found[state] = places
    return found


def channel_of(spindle: Drive, turrets: Mapping[int, Sequence[Drive]], observed: Observed) -> int:
    """The channel that moves when this spindle changes its speed, and least at other times."""
    ramps = (np.abs(speed_of(spindle.path, observed)) > _RAMP_RPM_S).astype(float)
    return max(
        turrets, key=lambda n: correlation(_moving(turrets[n], observed).astype(float), ramps)
    )


def find_work(
    states: Sequence[int], turrets: Mapping[int, Sequence[Drive]], observed: Observed
) -> Choices:
    """`states` are the free signals that seldom change, and `turrets` each channel's axes."""
    found: Choices = {}
    named = [each for each in states if names.quantity_of(observed.signals[each]) == "tool"]
    scored = [
        (state in named, _at_tool_changes(observed.values[state], axes, observed), state, channel)
        for state in states
        if state in named or len(np.unique(observed.values[state])) >= _FEWEST_TOOLS
        for channel, axes in turrets.items()
    ]
    # Two turrets may index together, and one that waits is drawn back at every change.
    basis = Basis.BEHAVIOUR if len(turrets) < 2 else Basis.LIKELY
    for _, score, state, channel in sorted(scored, reverse=True):
        if score >= _AT_TOOL_CHANGES and all(choice.signal != state for choice in found.values()):
            found.setdefault(channel_role(channel, "tool"), Choice(state, basis))
    free = [state for state in states if all(c.signal != state for c in found.values())]
    if len(turrets) < 2 and len(tools := [state for state in named if state in free]) == 1:
        found.setdefault("tool", Choice(tools[0], Basis.NAME))
    return found | _program(free, observed, len(turrets))


def _moving(axes: Sequence[Drive], observed: Observed) -> NDArray[np.bool_]:
    speeds = [np.abs(speed_of(axis.path, observed)) for axis in axes]
    return np.asarray(np.max(speeds, axis=0) > STANDING_MM_S)


def _at_tool_changes(values: Floats, axes: Sequence[Drive], observed: Observed) -> float:
    """The share of a state's changes at which this turret is drawn back, and about to move off."""
    changes = np.flatnonzero(np.diff(values)) + 1
    if not len(changes):
        return 0.0
    # Where it waits for its tools, it is at the same end of its travel each time.
    ends = [
        np.abs(axis.path - end) <= _RETRACTED * np.ptp(axis.path)
        for axis in axes
        for end in (axis.path.min(), axis.path.max())
    ]
    there = [end[changes] | end[changes - 1] for end in ends]
    back = [max(pair, key=np.count_nonzero) for pair in zip(there[::2], there[1::2], strict=True)]
    moving = _moving(axes, observed)
    soon = np.array([moving[at : at + observed.steps(_MOVES_OFF_S)].any() for at in changes])
    # One axis may stay where it is, as Z does if only X is drawn back, but that counts for less.
    return float(np.mean(soon * (_ONE_AXIS + (1 - _ONE_AXIS) * np.all(back, 0)) * np.any(back, 0)))


def _program(states: Sequence[int], observed: Observed, channels: int) -> Choices:
    """Of several, the one that changes least is the main program, and not a cycle's name."""

    def reads_as_one(state: int) -> bool:
        words = [word for word in observed.words.get(state, ()) if word]
        return bool(words) and all(map(_PROGRAM.fullmatch, words))

    def is_named(state: int) -> bool:
        signal = observed.signals[state]
        return names.quantity_of(signal) == "program" and not re.search(
            r"stat|mode|line|block|run|comment", signal.name, re.IGNORECASE
        )

    written = list(filter(reads_as_one, states))
    found = list(filter(is_named, written)) or written or list(filter(is_named, states))
    if channels > 1 and len(found) > 1:
        # Which channel has which cannot be told, unless that makes no difference.
        alike = len({tuple(observed.words.get(state, [state])) for state in found}) == 1
        pairs = enumerate(found[:channels] if alike else (), 1)
        return {channel_role(n, "program"): Choice(state, Basis.LIKELY) for n, state in pairs}
    if not found:
        return {}
    state = min(found, key=lambda each: np.count_nonzero(np.diff(observed.values[each])))
    basis = Basis.LIKELY if len(found) > 1 else Basis.BEHAVIOUR if written else Basis.NAME
    return {"program": Choice(state, basis)}
