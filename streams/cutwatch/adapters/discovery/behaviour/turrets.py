"""Which axes move as one turret, which of them is X, and whether X is a diameter."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from cutwatch.adapters.discovery.behaviour import names
from cutwatch.adapters.discovery.behaviour.drives import Drive, correlation
from cutwatch.adapters.discovery.behaviour.observed import Basis, Observed
from cutwatch.adapters.discovery.behaviour.responses import STANDING_MM_S
from cutwatch.model.roles import AXES, CHANNELS, PARTS, channel_role
from cutwatch.model.signals import Floats

# Speeds are taken over this long, so that an encoder's noise is not read as a feed.
_SPEED_S = 0.1
# No cut is fed faster than this share of an axis's top speed.
_RAPID_SHARE = 0.25
# An axis spends at least this share of its time below the speed of a rapid move.
_FEEDING_SHARE = 0.9
# The axes of a turret make their rapid moves within this long of each other.
_TOGETHER_S = 0.5
# Axes whose rapid moves correlate less than this are not one turret's.
_ONE_TURRET = 0.3
# At a constant surface speed, X is linear in 1/speed, with a slope that keeps within this share
_SAME_SLOPE = 0.05
# for at least this long in all.
_SURFACE_SPEED_S = 1.0
# X does so this many times longer than an axis that only moves along with it on a taper.
_STANDS_OUT = 3
# The slope is taken over this long, where the speed changes by more than this share.
_SLOPE_S, _SPEED_CHANGE = 0.3, 0.005
# Surface speed in m/min for each rpm and mm of radius.
_M_MIN = 2 * np.pi / 1000
# A ratio counts as 1 or 2 if it is within this share of it for most of the time.
_RATIO = 0.03

Named = list[tuple[str, Drive, Basis]]


def speed_of(path: Floats, observed: Observed) -> Floats:
    """In mm/s, for each sample."""
    reach = min(observed.steps(_SPEED_S), len(path) - 1)
    later = np.append(path[reach:], np.full(reach, path[-1]))
    return (later - path) / (reach * observed.step_s)


def name_axes(axes: Sequence[Drive], spindles: Sequence[Drive], observed: Observed) -> Named:
    """Each axis with its role, and why that letter. The busiest turret is the first channel."""
    named: Named = [(axis.name, axis, axis.motion.basis) for axis in axes if axis.name]
    used = {PARTS[role].channel for role, _, _ in named}
    for turret in _turrets(axes, observed):
        own = [PARTS[axis.name].channel for axis in turret if axis.name]
        channel = own[0] if own else next((n for n in CHANNELS if n not in used), None)
        # A lone further axis is a tailstock or a sub-spindle's slide.
        if channel is None or (channel > 1 and len(turret) < 2):
            continue
        used.add(channel)
        roles = {role for role, _, _ in named}
        free = [letter for letter in AXES if channel_role(channel, letter) not in roles]
        lettered = _letters([axis for axis in turret if not axis.name], free, spindles, observed)
        named += [(channel_role(channel, letter), axis, why) for letter, axis, why in lettered]
    return named


def _turrets(axes: Sequence[Drive], observed: Observed) -> list[list[Drive]]:
    speeds = [np.abs(speed_of(axis.path, observed)) for axis in axes]
    if len(axes) <= len(AXES):
        return [list(axes)] if axes else []
    reach = 2 * observed.steps(_TOGETHER_S) - 1
    rapids = [maximum_filter1d((v > _RAPID_SHARE * v.max()) * 1.0, reach) for v in speeds]
    pairs = [(correlation(rapids[a], rapids[b]), a, b) for a in range(len(axes)) for b in range(a)]
    groups = [{index} for index in range(len(axes))]
    for together, a, b in sorted(pairs, reverse=True):
        one, other = (next(group for group in groups if index in group) for index in (a, b))
        if together > _ONE_TURRET and one is not other and len(one | other) <= len(AXES):
            groups = [group for group in groups if group not in (one, other)] + [one | other]
    groups.sort(key=lambda group: -sum(np.mean(speeds[i] > STANDING_MM_S) for i in group))
    return [[axes[index] for index in sorted(group)] for group in groups]


def _letters(
    axes: list[Drive], free: list[str], spindles: Sequence[Drive], observed: Observed
) -> Named:
    """X is the axis that a spindle's speed follows. Names come next; else Z feeds furthest."""
    found: Named = []

    def give(letter: str | None, axis: Drive, basis: Basis) -> None:
        if letter in free and all(axis is not other for _, other, _ in found):
            free.remove(letter)
            found.append((letter, axis, basis))

    if not axes:
        return found
    followed = [_surface_speed_s(axis, spindles, observed) for axis in axes]
    best, *others = sorted(followed, reverse=True)
    radial = best >= _SURFACE_SPEED_S and best > _STANDS_OUT * max(others, default=0)
    if radial:
        give("x", axes[followed.index(best)], Basis.BEHAVIOUR)
    for axis in axes:
        letter = names.letter_of(observed.signals[axis.motion.signal])
        give(letter, axis, Basis.NAME)
    for axis in sorted(axes, key=lambda axis: -_fed_mm(axis, observed)):
        letter = next((letter for letter in "zxy" if letter in free), None)
        give(letter, axis, Basis.BEHAVIOUR if radial and len(axes) == 2 else Basis.LIKELY)
    return found


def _fed_mm(axis: Drive, observed: Observed) -> float:
    speed = np.abs(speed_of(axis.path, observed))
    return float(
        speed[(speed > STANDING_MM_S) & (speed <= np.quantile(speed, _FEEDING_SHARE))].sum()
    )


def _surface_speed_s(axis: Drive, spindles: Sequence[Drive], observed: Observed) -> float:
    """For how long a spindle slows as this axis moves out, as it does under G96."""
    longest, reach = 0.0, observed.steps(_SLOPE_S)
    moved = np.diff(uniform_filter1d(axis.path, reach)[::reach])
    for spindle in spindles:
        rpm = uniform_filter1d(np.abs(spindle.path), reach)[::reach]
        change = np.diff(1 / np.maximum(rpm, 1))
        both = (np.abs(moved) > STANDING_MM_S) & (np.abs(np.diff(rpm)) > _SPEED_CHANGE * rpm[1:])
        slope = np.where(both, change / np.where(both, moved, 1), np.nan)
        kept = np.abs(np.diff(slope)) < _SAME_SLOPE * np.abs(slope[1:])
        longest = max(longest, np.count_nonzero(kept) * reach * observed.step_s)
    return longest


def is_diameter(x: Drive, others: Sequence[Drive], observed: Observed) -> bool | None:
    """Told by another signal: X in its other form, the feed, or the surface speed. Else None."""
    used = {drive.motion.signal for drive in (x, *others)}
    along = np.abs(speed_of(x.path, observed))
    alone = along > 10 * STANDING_MM_S
    for axis in others:
        alone &= axis.is_spindle | (np.abs(speed_of(axis.path, observed)) < STANDING_MM_S)
    if np.count_nonzero(alone) < max(observed.steps(_SURFACE_SPEED_S), 4):
        return None
    along, answers = along[alone], set[bool]()
    for index, values in observed.numbers.items():
        if index in used:
            continue
        speed = np.abs(speed_of(values, observed))[alone]
        if _keeps(speed / along, 0.5) or _keeps(speed / along, 2):
            answers.add(_keeps(speed / along, 0.5))
        # What each would be if X were a radius. It is half of that if X is a diameter.
        ratios = [np.abs(values[alone]) / (60 * along)]
        for spindle in (each for each in others if each.is_spindle):
            radius = values / np.maximum(np.abs(spindle.path), 1) / _M_MIN
            ratios.append(np.abs(speed_of(radius, observed))[alone] / along)
        answers |= {n == 0.5 for ratio in ratios for n in (0.5, 1) if _keeps(ratio, n)}
    return answers.pop() if len(answers) == 1 else None


def _keeps(ratios: Floats, value: float) -> bool:
    return bool(np.mean(np.abs(ratios / value - 1) < _RATIO) > 0.5)
