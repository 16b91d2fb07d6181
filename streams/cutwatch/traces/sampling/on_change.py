"""Values that are reported only when they change, as samples at a constant period.

This is the one rule, for files and live adapters alike: how often a source really looks at a
signal, and what the signal's value was at a given moment. `times` rise, in seconds.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from cutwatch.model.signals import Floats

# Timestamps are rounded, so moments this close are the same.
SAME_S = 1e-4
# Values further apart than this many steps have one left out between them. Jitter stays below it.
CONSECUTIVE = 1.9
# Fewer steps than this may be alike by chance, and show no rate.
FEWEST_STEPS = 6
# Jitter lengthens a step by less than this factor; beyond it lies the step of two polls.
_JITTER = 1.5
# Even of a signal that seldom changes, this share of the steps span one poll.
_ONE_POLL_SHARE = 0.1
# A step this much shorter than the median is within one poll: a value was stamped twice.
_WITHIN_POLL = 0.05
# A sweep over all signals may take this many times the usual. Only a longer silence is a gap.
LATE_SWEEPS = 3.0
# If fewer of a moving axis's steps than this share are alike, its source's sweeps vary.
_ALIKE_SHARE = 0.8
# A poll is believed if this share of a signal's steps show it.
CONVINCING_SHARE = 0.6
# A source measures up to this factor over the period that it was asked for.
PACE_SLACK = 1.15
# Up to this pace, a value may be held over faster samples. A slower source sets the period.
SLOW_S = PACE_SLACK * 0.1
# From this many periods between values on, every third sample or more is only a repeat.
SLOW_PERIODS = 1.5
# A slow source's period is one of these, so that two measurements of it give the same.
_USUAL_PERIODS_MS = (125, 160, 200, 250, 300, 350, 400, 500, 600, 700, 850, 1000, 1250, 1500, 2000)
# An axis kept moving through a late sweep if its speed over it is within this share of the last.
_SAME_SPEED = 0.1


def polling_steps(
    steps: Sequence[float], *, regular: bool = False, moving: bool = False
) -> list[float]:
    """Those of the steps between values that span one poll; in longer ones nothing changed.

    Their mean is the source's period. A `regular` signal is sent whether it changed or not. One
    that is `moving` is a position, which changes at every poll for as long as its axis moves.
    """
    ordered = sorted(steps)
    usual = ordered[len(ordered) // 2]
    if not regular:
        ordered = ordered[bisect_left(ordered, _WITHIN_POLL * usual) :]
        short = ordered[int(_ONE_POLL_SHARE * len(ordered))]
        # The median of the short steps, so that jitter is trimmed alike on both sides.
        usual = ordered[bisect_right(ordered, _JITTER * short) // 2]
    alike, near = (bisect_right(ordered, factor * usual) for factor in (_JITTER, LATE_SWEEPS))
    uneven = (moving or regular) and alike < _ALIKE_SHARE * near
    return ordered[: near if uneven else alike]


def shows_poll(earlier: float, last: float, value: float) -> bool:
    """Whether the time between a load's last two values says how often it is read.

    A meter in whole percent creeps by one, or goes to and fro, in its own time.
    """
    creeps = abs(value - last) == 1 and value == round(value)
    return value == last or not (creeps or value == earlier or math.isnan(value + last))


def own_poll(steps: Sequence[float], showing: Sequence[bool]) -> float | None:
    """How often a load is read, if its steps prove that; `showing` is `shows_poll` of each.

    Otherwise it is only steady, and is read at each of its source's sweeps.
    """
    if len(steps) < FEWEST_STEPS:
        return None
    polls = polling_steps(steps)
    pace_s = fmean(polls)
    proofs = sum(shows and step <= polls[-1] for step, shows in zip(steps, showing, strict=True))
    return pace_s if proofs >= CONVINCING_SHARE * len(steps) and min(steps) > pace_s / 2 else None


def is_too_slow_for(period_s: float, pace_s: float) -> bool:
    """Whether values at this pace would pass for faster ones than they are, at that period."""
    return pace_s > max(SLOW_S, SLOW_PERIODS * period_s)


def usual_period(pace_s: float) -> float:
    """The period at which a slow source with this pace is sampled."""
    return min(_USUAL_PERIODS_MS, key=lambda ms: abs(math.log(ms / 1e3 / pace_s))) / 1e3


def held(times: Floats, values: Floats, moments: Floats, period_s: float) -> Floats:
    """The value in force at each moment, which keeps its noise as it is; NaN before the first.

    One poll's values may be stamped up to half a period apart, so that much later still counts.
    """
    return np.append(np.nan, values)[times.searchsorted(moments + period_s / 2, "left")]


def glided(
    times: Floats, values: Floats, moments: Floats, period_s: float, step_s: float
) -> Floats:
    """Like `held`, for a position that is polled every `step_s`: it moves evenly between polls.

    After a longer pause, the axis stood until one step before it was seen to have moved, unless
    it has come as far as its last speed would take it: then the poll was only late.
    """
    if not len(times):
        return np.full(len(moments), np.nan)
    before = times.searchsorted(moments + SAME_S, "right") - 1
    after = np.minimum(before + 1, len(times) - 1)
    start, end = times[before], times[after]
    between = moments - start > SAME_S
    if (paused := end - start > CONSECUTIVE * max(step_s, period_s)).any():
        speeds = np.append(np.diff(values) / np.maximum(np.diff(times), SAME_S), np.nan)
        last = speeds[np.maximum(before - 1, -1)]
        late = np.abs(speeds[before] - last) < _SAME_SPEED * np.abs(last)
        late &= end - start <= LATE_SWEEPS * max(step_s, period_s)
        start = np.where(paused & ~late, end - step_s, start)
    share = (moments - start) / np.maximum(end - start, SAME_S)
    moved = np.where(between & (share > 0), (values[after] - values[before]) * share, 0.0)
    return np.where(before < 0, held(times, values, moments, period_s), values[before] + moved)
