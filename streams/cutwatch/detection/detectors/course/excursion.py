"""A dip or a bump that is over sooner than a hand could make one: a cavity, or a hard spot."""

import math

from cutwatch.detection.detectors.course.state import FAST, FAST_S, SLOW, CourseCheck
from cutwatch.detection.detectors.course.stretch import (
    LEVEL_EVIDENCE_S,
    SHORTEST_HOLD_S,
    alarm,
    bounds_at_any_feed,
    level_range,
)
from cutwatch.detection.detectors.detector import LOAD_FELL, LOAD_ROSE, WARNING
from cutwatch.detection.kernel.stage import stage
from cutwatch.detection.kernel.state import ChannelState, Shared
from cutwatch.limits.envelope_table import MARGIN

# The load is back once it is within this share of its margin.
BACK_SHARE = 0.5
# References whose load stays above this share of its most have no dip or bump of their own that
# another feed could have moved here.
EVEN_SHARE = 0.45


@stage
def check_excursion(
    own: CourseCheck, channel: ChannelState, shared: Shared, low: float, high: float, noise: float
) -> int:
    """For a tick at which load is due. A bump is sought in the slower load, as a chip is brief."""
    swing, row, share = own.excursion, channel.place.row, own.margins.local_share
    if swing.on:
        swing.seconds += channel.tick.seconds
        rose = swing.value > swing.limit
        swing.value = max(swing.value, own.fast) if rose else min(swing.value, own.fast)
        near = BACK_SHARE * share
        back = (1.0 - near) * swing.level * low < own.fast < (1.0 + near) * swing.level * high
        swing.on = not back and swing.seconds < SHORTEST_HOLD_S
        if not back:
            return 0
        kind = LOAD_ROSE if rose else LOAD_FELL
        return alarm(own, channel, kind, WARNING, swing.value, swing.limit, FAST_S)
    if own.fit_s < LEVEL_EVIDENCE_S or own.settling_s or own.loss.seconds or own.owed_s:
        return 0
    level, tables = level_range(own)[0], shared.tables
    below = math.sqrt((share * level * low) ** 2 + noise**2 + tables[row, MARGIN + FAST] ** 2)
    above = math.sqrt((share * level * high) ** 2 + noise**2 + tables[row, MARGIN + SLOW] ** 2)
    dips = own.fast < level * low - below
    if not (dips or min(own.slow, own.fast) > level * max(high, own.slow_high) + above):
        return 0
    least, most = bounds_at_any_feed(own, channel, shared)
    if least > EVEN_SHARE * most:
        least, most = low, high
    swing.seconds, swing.level, swing.value = 0.0, level, own.fast
    swing.limit = level * least - below if dips else level * most + above
    swing.on = own.fast < swing.limit if dips else own.slow > swing.limit
    return 0
