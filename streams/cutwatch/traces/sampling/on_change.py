"""Values that are reported only when they change, as samples at a constant period.

This is the one rule, for files and live adapters alike: how often a source really looks at a
signal, and what the signal's value was at a given moment. `times` rise, in seconds.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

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


def polling_steps(steps: Sequence[float], *, regular: bool = False) -> list[float]:
    """Those of the steps between values that span one poll; in longer ones nothing changed.

    Their mean is the source's period. A `regular` signal is sent whether it changed or not.
    """
    ordered = sorted(steps)
    usual = ordered[len(ordered) // 2]
    if not regular:
        ordered = ordered[bisect_left(ordered, _WITHIN_POLL * usual) :]
        short = ordered[int(_ONE_POLL_SHARE * len(ordered))]
        # The median of the short steps, so that jitter is trimmed alike on both sides.
        usual = ordered[bisect_right(ordered, _JITTER * short) // 2]
    return ordered[: bisect_right(ordered, _JITTER * usual)]


def held(times: Floats, values: Floats, moments: Floats, period_s: float) -> Floats:
    """The value in force at each moment, which keeps its noise as it is; NaN before the first.

    One poll's values may be stamped up to half a period apart, so that much later still counts.
    """
    return np.append(np.nan, values)[times.searchsorted(moments + period_s / 2, "left")]


def glided(
    times: Floats, values: Floats, moments: Floats, period_s: float, step_s: float
) -> Floats:
    """Like `held`, for a position that is polled every `step_s`: it moves evenly between polls.

    After a longer pause, the axis stood until one step before it was seen to have moved.
    """
    if not len(times):
        return np.full(len(moments), np.nan)
    before = times.searchsorted(moments + SAME_S, "right") - 1
    after = np.minimum(before + 1, len(times) - 1)
    start, end = times[before], times[after]
    between = moments - start > SAME_S
    start = np.where(end - start > CONSECUTIVE * max(step_s, period_s), end - step_s, start)
    share = (moments - start) / np.maximum(end - start, SAME_S)
    moved = np.where(between & (share > 0), (values[after] - values[before]) * share, 0.0)
    return np.where(before < 0, held(times, values, moments, period_s), values[before] + moved)
