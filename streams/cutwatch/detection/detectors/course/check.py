"""One tick of a cut with no positions.

A cut is ok only if it keeps its references' course and their time. It alarms only on what no feed
hold and no override explains. In between it is unmonitored.
"""

import math

from cutwatch.detection.detectors.course.excursion import check_excursion
from cutwatch.detection.detectors.course.loss import LOST_SHARE, check_loss, conclude
from cutwatch.detection.detectors.course.state import FAST, FAST_S, SLOW, SLOW_S, TICK, CourseCheck
from cutwatch.detection.detectors.course.stretch import (
    LEVEL_EVIDENCE_S,
    alarm,
    begin_again,
    bounds_at_any_feed,
    level_range,
)
from cutwatch.detection.detectors.detector import CRITICAL, LOAD_ROSE, WARNING
from cutwatch.detection.kernel.stage import apart, stage
from cutwatch.detection.kernel.state import ChannelState, Shared
from cutwatch.detection.kernel.timed.bursts import burst_age
from cutwatch.detection.kernel.timed.cuts import is_load_due
from cutwatch.limits.envelope_table import HIGH, LOW, MARGIN, MEAN
from cutwatch.model.ticks import LEVEL

# Load is due, and the level is fitted, where the references have this share of their peak. The fit
# also needs them flat to this share, and forgets in this time.
LOADED_SHARE, FLAT_SHARE, LEVEL_MEMORY_S = 0.12, 0.3, 1.0
# Past its references' end, a cut with this share of their peak has not ended.
OVERDUE_SHARE = 0.25
# Over the cut's own level: a spike, and for how long it may lead to a collapse; a sudden rise that
# is more than a caught chip.
SPIKE_SHARE, SPIKE_S, SUDDEN_SHARE = 0.2, 0.15, 0.33
# An overload is critical at this level, and at this factor on the level that warns. It must outlast
# the ramp that a spindle override makes.
CRITICAL_LEVEL, CRITICAL_FACTOR, CRITICAL_S = 1.45, 1.15, 0.5
# With no speed and no cut signal, a burst this young may be the spindle's braking.
BRAKING_S = 1.0


@stage
def follow_level(own: CourseCheck, channel: ChannelState, mean: float) -> None:
    load, seconds = channel.spindle.load, channel.tick.seconds
    keep = LEVEL_MEMORY_S / (LEVEL_MEMORY_S + seconds)
    own.fit_load = keep * own.fit_load + load * mean
    own.fit_weight = keep * own.fit_weight + mean * mean
    own.whole_load += load * mean
    own.whole_weight += mean * mean
    own.fit_s += seconds


@stage
def keep_course(own: CourseCheck, channel: ChannelState, shared: Shared, noise: float) -> None:
    margins, place, (lowest, highest) = own.margins, channel.place, level_range(own)
    # Where only the longer references still had load, its loss is no alarm, but nor is it ok.
    longer = channel.cut.path < place.table_rows * place.step - 3.0 * place.tolerance
    due = own.due or (longer and own.slow_low > LOADED_SHARE * margins.peak)
    low = lowest * own.slow_low * (1.0 - margins.local_share) - noise
    high = highest * own.slow_high * (1.0 + margins.local_share) + noise
    doubt = channel.spindle.uncertainty / margins.peak
    usual = highest > margins.least_ok - doubt and lowest < margins.most_ok + doubt
    astray = own.slow > high or (due and own.slow < low)
    if not own.departed and (astray or not usual or channel.timed.lost):
        own.departed, own.departed_level = True, lowest
    if channel.tick.log_row >= 0:
        logged = shared.log[channel.tick.log_row]
        logged["expected"] = shared.tables[channel.place.row, MEAN]
        low = margins.least_level * own.slow_low * own.due - noise
        high = margins.most_level * own.slow_high + noise
        logged["taught_low"][TICK], logged["taught_high"][TICK] = low, high
        for window in range(LEVEL + 1):
            logged["value"][window] = own.fast if window <= FAST else own.slow
            logged["low"][window], logged["high"][window] = low, high


@stage
def check_rise(
    own: CourseCheck, channel: ChannelState, shared: Shared, high: float, noise: float
) -> int:
    margins, timed, row = own.margins, channel.timed, channel.place.row
    level = max(level_range(own)[1], margins.least_level)
    fast_noise = math.hypot(noise, shared.tables[row, MARGIN + FAST])
    slow_noise = math.hypot(noise, shared.tables[row, MARGIN + SLOW])
    spike = (1.0 + SPIKE_SHARE) * max(level * high, own.slow) + shared.tables[row, MARGIN + TICK]
    own.spike_s = SPIKE_S if channel.spindle.load > spike else own.spike_s
    doubt = channel.spindle.uncertainty / margins.peak
    heavy = own.fit_s >= LEVEL_EVIDENCE_S and level > margins.most_level + doubt
    sudden = (1.0 + SUDDEN_SHARE) * level
    critical = max(CRITICAL_LEVEL, CRITICAL_FACTOR * margins.most_level)
    if not heavy and own.fast < min(sudden, critical) * high + fast_noise:
        own.overload_s = 0.0
        return 0
    most = max(bounds_at_any_feed(own, channel, shared)[1], high)
    limit = critical * most + slow_noise
    own.overload_s = own.overload_s + channel.tick.seconds if own.slow > limit else 0.0
    # A cut may be no longer than a ramp, so its own limits have a say in how long it is waited for.
    waiting_s = min(BRAKING_S, channel.cut.known_length / 2)
    blind = not (timed.has_speed or timed.has_signal or timed.replaying)
    if timed.burst.may_be_ramp or (blind and burst_age(channel) < waiting_s):
        return 0
    if own.overload_s > CRITICAL_S:
        return alarm(own, channel, LOAD_ROSE, CRITICAL, own.slow, limit, SLOW_S)
    if own.fast > sudden * most + fast_noise:
        return alarm(own, channel, LOAD_ROSE, WARNING, own.fast, sudden * most + fast_noise, FAST_S)
    if heavy:
        peak = margins.peak
        return alarm(own, channel, LOAD_ROSE, WARNING, level * peak, margins.most_level * peak, 0.0)
    return 0


@stage
def step(own: CourseCheck, channel: ChannelState, shared: Shared) -> int:
    cut = channel.cut
    if channel.input.by_path or not (cut.open and cut.checking) or channel.spindle.shared:
        return 0
    return check_course(own, channel, shared)


@apart
def check_course(own: CourseCheck, channel: ChannelState, shared: Shared) -> int:
    cut, timed, place, seconds = channel.cut, channel.timed, channel.place, channel.tick.seconds
    if timed.ending:
        return conclude(own, channel)
    own.fast += (channel.spindle.load - own.fast) * seconds / (FAST_S / 2 + seconds)
    if not timed.entered or timed.entry_tick == channel.tick.number:
        begin_again(own, channel)
    if not timed.entered:
        return 0
    row = place.row = place.table_start + min(int(cut.path / place.step), place.table_rows - 1)
    mean, low, high = shared.tables[row, MEAN], shared.tables[row, LOW], shared.tables[row, HIGH]
    share, loaded = seconds / (SLOW_S / 2 + seconds), LOADED_SHARE * own.margins.peak
    own.slow += (channel.spindle.load - own.slow) * share
    own.slow_low += (low - own.slow_low) * share
    own.slow_high += (high - own.slow_high) * share
    own.highest = max(own.highest, own.slow)
    own.spike_s = max(own.spike_s - seconds, 0.0)
    own.settling_s = max(own.settling_s - seconds, 0.0)

    within = is_load_due(channel)
    own.due = within and low > loaded and cut.path > SLOW_S / 2
    beyond = cut.path > place.table_rows * place.step + place.tolerance
    own.overdue = own.overdue or (beyond and own.slow > OVERDUE_SHARE * own.margins.peak)
    cutting = own.fast > LOST_SHARE * own.margins.least_level * low and not own.settling_s
    if own.due and cutting and high - low < FLAT_SHARE * mean and not timed.lost:
        follow_level(own, channel, mean)
    noise = math.hypot(own.margins.floor, channel.spindle.uncertainty)
    keep_course(own, channel, shared, math.hypot(noise, shared.tables[row, MARGIN + SLOW]))
    events = 0
    if own.due:
        fast_noise = math.hypot(noise, shared.tables[row, MARGIN + FAST])
        events = check_loss(own, channel, shared, low, fast_noise)
        if not events:
            events = check_excursion(own, channel, shared, low, high, noise)
    # At the end, a ramp that follows at once could pass for an overload.
    if within and not (events or timed.lost or own.settling_s):
        events = check_rise(own, channel, shared, high, noise)
    return events
