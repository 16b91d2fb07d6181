"""Tell a broken tool from a held or slowed feed.

Both take the load away. But a break may begin with a spike, and it costs no time: the machine goes
on to its next step just when it always does. A feed that was held or slowed makes the cut longer.
"""

from cutwatch.detection.detectors.course.state import FAST_S, SLOW_S, CourseCheck
from cutwatch.detection.detectors.course.stretch import (
    SHORTEST_HOLD_S,
    alarm,
    begin_again,
    bounds_at_any_feed,
    level_range,
)
from cutwatch.detection.detectors.detector import (
    CRITICAL,
    LOAD_ABSENT,
    LOAD_COLLAPSED,
    LOAD_FELL,
    WARNING,
)
from cutwatch.detection.kernel.stage import stage
from cutwatch.detection.kernel.state import ChannelState, Shared
from cutwatch.detection.kernel.timed.bursts import RAMP_RISE_S
from cutwatch.detection.kernel.timed.cuts import LONGEST_APPROACH_S
from cutwatch.detection.kernel.timed.idle import clearance
from cutwatch.detection.kernel.timed.state import MOVED_ON, RECORDING_ENDED
from cutwatch.limits.envelope_table import CHIP_EXPONENT
from cutwatch.model.ticks import HOLD_PATIENCE_S

# As shares of the least load that is due: lost, which is under what half the feed gives; back
# again; collapsed, after a spike; and sagging.
LOST_SHARE, BACK_SHARE, COLLAPSED_SHARE, SAG_SHARE = 0.4, 0.5, 0.65, 0.8
# A raw load must stay collapsed for this long, as it passes through zero when the spindle slows.
COLLAPSE_S = 0.08
# A feed of 110% gives this level.
FASTER_LEVEL = 1.08
# A cut signal may go off with the feed, up to this long after the load.
SIGNAL_LAG_S = 0.15
# The drive overshoots for this long as the feed resumes.
RESUMING_S = 0.3
# No tool takes less than the idle load. If it seems to for longer than a drive undershoots, that
# load was misjudged, and this may be another cut.
UNDER_IDLE_S = 0.18
# The machine's next step is on time up to this long after the references' load has ended.
NEXT_STEP_S = 3.0
# A cut that never held this share of its references' peak has had no load.
ABSENT_SHARE = 0.25
# A cut signal that lasts this share of their time, with no load, is of a tool that met nothing.
# Their peak must be so many times the load by which an entry is known.
SIGNALLED_SHARE, PLAIN_ENTRY = 0.7, 2.0


@stage
def report_loss(own: CourseCheck, channel: ChannelState, severity: int) -> int:
    kind = LOAD_ABSENT if own.highest < ABSENT_SHARE * own.margins.peak else LOAD_FELL
    return alarm(own, channel, kind, severity, own.loss.value, own.loss.limit, FAST_S)


@stage
def follow_lost(own: CourseCheck, channel: ChannelState, least: float) -> int:
    loss, seconds = own.loss, channel.tick.seconds
    loss.back_s = loss.back_s + seconds if own.fast > BACK_SHARE * least else 0.0
    if loss.back_s and own.highest < BACK_SHARE * least and loss.seconds < LONGEST_APPROACH_S:
        begin_again(own, channel)
        return 0
    # What seems to be the load coming back may yet prove to be a ramp.
    brief = channel.timed.has_signal and loss.seconds < SIGNAL_LAG_S
    if loss.back_s > (0.0 if brief else RAMP_RISE_S):
        channel.timed.lost, own.settling_s = False, RESUMING_S
        own.resumed = own.resumed or loss.seconds >= SHORTEST_HOLD_S or loss.excusable
        channel.cut.held = channel.cut.held or loss.seconds >= SHORTEST_HOLD_S
        return 0
    if loss.back_s:
        return 0
    loss.seconds += seconds
    loss.under_s += seconds if own.fast < -clearance(channel) else 0.0
    loss.excusable = loss.excusable or loss.under_s > UNDER_IDLE_S
    loss.value = min(loss.value, own.fast)
    loss.work_s += seconds * (max(own.fast, 0.0) / least) ** (1.0 / CHIP_EXPONENT)
    overdue = loss.seconds > HOLD_PATIENCE_S and not loss.excusable
    return report_loss(own, channel, WARNING) if overdue else 0


@stage
def check_loss(
    own: CourseCheck, channel: ChannelState, shared: Shared, low: float, noise: float
) -> int:
    """For a tick at which load is due, whose references have at least `low`."""
    loss, seconds = own.loss, channel.tick.seconds
    level = max(level_range(own)[0], own.margins.least_level)
    least = level * low
    collapsed = own.fast < min(COLLAPSED_SHARE * least, least - noise)
    spiked = own.spike_s > 0.0 or own.collapse_s > 0.0
    own.collapse_s = own.collapse_s + seconds if collapsed and spiked else 0.0
    if own.collapse_s > max(0.0 if channel.spindle.calibrated else COLLAPSE_S, seconds):
        own.collapse_s = 0.0
        limit = COLLAPSED_SHARE * level * bounds_at_any_feed(own, channel, shared)[0]
        if own.fast < limit:
            return alarm(own, channel, LOAD_COLLAPSED, CRITICAL, own.fast, limit, FAST_S)
    if channel.timed.lost:
        return follow_lost(own, channel, least)
    # Limits that may be another cut's must not keep this one open, and so swallow the next.
    if own.fast < min(LOST_SHARE * least, least - noise) and not channel.cut.advisory:
        lowest = level * bounds_at_any_feed(own, channel, shared)[0]
        loss.excusable = lowest < BACK_SHARE * least
        # A heavier cut that ends early had a faster feed. To wait for it would swallow the next.
        channel.timed.lost = channel.timed.has_signal or not (
            loss.excusable and level > FASTER_LEVEL
        )
        loss.seconds = loss.work_s = loss.back_s = loss.under_s = 0.0
        loss.value, loss.limit = own.fast, LOST_SHARE * least
    elif own.departed and not own.settling_s:
        usual = max(min(own.departed_level, 1.0), own.margins.least_level) * own.slow_low
        if own.slow < min(SAG_SHARE * usual, usual - noise):
            own.owed_s += seconds * (1.0 - (max(own.slow, 0.0) / usual) ** (1.0 / CHIP_EXPONENT))
            if own.slow * own.sag_limit <= own.sag * SAG_SHARE * usual:
                own.sag, own.sag_limit = own.slow, SAG_SHARE * usual
    return 0


@stage
def conclude_absent(own: CourseCheck, channel: ChannelState) -> int:
    """The cut signal came and went, and no load."""
    cut, peak = channel.cut, own.margins.peak
    # The idle load may have been taken in the material, if the signal came late.
    in_air = channel.spindle.tare.load - own.margins.idle_load < ABSENT_SHARE * peak
    plain = own.margins.least_level * peak > PLAIN_ENTRY * clearance(channel)
    signalled_s = (channel.tick.number - cut.start_tick) * channel.tick.seconds
    own.departed = True
    if not (in_air and plain and signalled_s > SIGNALLED_SHARE * cut.known_length):
        return 0
    return alarm(own, channel, LOAD_ABSENT, CRITICAL, own.fast, ABSENT_SHARE * peak, FAST_S)


@stage
def conclude(own: CourseCheck, channel: ChannelState) -> int:
    """As the cut ends: whether it took the time that its lack of load would have cost a feed."""
    cut, timed, loss, tolerance = channel.cut, channel.timed, own.loss, channel.place.tolerance
    absent = ABSENT_SHARE * own.margins.least_level * own.margins.peak
    if not timed.entered or (timed.has_signal and own.highest < absent):
        return conclude_absent(own, channel)
    if timed.lost:
        left = cut.known_length - cut.path
        if loss.excusable or (timed.has_signal and loss.seconds < SIGNAL_LAG_S):
            return 0
        moved_on = timed.ending == MOVED_ON and loss.seconds < left + tolerance + NEXT_STEP_S
        on_time = loss.seconds > left - 2.0 * tolerance and loss.work_s < left / 2
        broke = on_time and (moved_on or timed.ending == RECORDING_ENDED)
        return report_loss(own, channel, CRITICAL if broke else WARNING)
    unpaid = cut.path < cut.known_length + own.owed_s / 2 and own.owed_s > 2.0 * tolerance
    if unpaid and timed.ending <= MOVED_ON and not (own.due or own.resumed):
        return alarm(own, channel, LOAD_FELL, WARNING, own.sag, own.sag_limit, SLOW_S)
    return 0
