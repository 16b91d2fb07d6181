"""Open and close cuts: by the control's cut signal if there is one, and else by bursts of load.

Either way a cut's path is the time since its entry into the material, less any time that its load
was lost. A burst opens a cut before it is known not to be a ramp, so that its samples are kept.
"""

from cutwatch.detection.kernel.segment import close_cut, forget_before_gap, mark_end, open_cut
from cutwatch.detection.kernel.stage import apart, stage
from cutwatch.detection.kernel.state import GAP, LOST_SAMPLES, ChannelState
from cutwatch.detection.kernel.timed.bursts import (
    BRIEF_RAMP_S,
    STOPPED_SHARE,
    WAS_RAMP,
    begin_burst,
    burst_age,
    follow_burst,
    jumps_to_ramp,
)
from cutwatch.detection.kernel.timed.idle import (
    clearance,
    follow_idle,
    idle_load,
    seek_idle,
    settle,
    smooth_load,
)
from cutwatch.detection.kernel.timed.state import BROKEN_OFF, LEFT_MATERIAL, MOVED_ON
from cutwatch.model.ticks import LONG_GAP_S, STRAY_S, TURNING_RPM

# A burst opens a cut after this long, which most noise does not last.
OPENING_S = 0.03
# A cut signal waits no longer than this for the idle load to be found.
AWAITING_S = 0.3
# A cut signal that is on for less than this has only flickered.
FLICKER_S = 0.04
# A cut whose load was lost waits this long for it to come back.
LONGEST_HOLD_S = 300.0
# After a cut signal, a load that is over this soon was no entry.
FALSE_ENTRY_S = 0.2
# The entry proper may come up to this long after the first load, with this multiple of its mean.
LONGEST_APPROACH_S, ENTRY_FACTOR = 1.5, 3.5


@stage
def is_load_due(channel: ChannelState) -> bool:
    """Whether the open cut's references go on for some time yet."""
    cut = channel.cut
    return cut.checking and cut.path < cut.known_length - channel.place.tolerance


@stage
def begin_path(channel: ChannelState) -> None:
    own = channel.timed
    channel.cut.path = own.sum_load = own.sum_squares = 0.0
    own.entry_tick = channel.tick.number


@stage
def enters_anew(channel: ChannelState, load: float) -> bool:
    """Whether the load so far was only the approach's, as at a constant cutting speed."""
    own, tick = channel.timed, channel.tick
    ticks = tick.number - own.entry_tick
    early = FALSE_ENTRY_S < ticks * tick.seconds < LONGEST_APPROACH_S and not channel.cut.severity
    return early and own.entered and load * ticks > ENTRY_FACTOR * own.sum_load


@stage
def begin_cut(channel: ChannelState, ticks_ago: int) -> int:
    own, cut, motion, tick = channel.timed, channel.cut, channel.motion, channel.tick
    motion.start_tick = tick.number - ticks_ago
    motion.start_time = tick.time - ticks_ago * tick.seconds
    unseen_before = channel.spindle.tare.after_gap or not channel.input.starts_at_cut
    motion.joined = own.has_signal and tick.age <= ticks_ago and unseen_before
    events = open_cut(channel)
    # With no idle load to tell an entry by, the signal has to stand for it.
    own.entered = not (own.has_signal and own.idle.known) or own.burst.on
    own.lost = own.no_cut = False
    own.awaited_ticks = 0
    begin_path(channel)
    cut.path = cut.end_path = ticks_ago * tick.seconds
    return events


@stage
def await_signal(channel: ChannelState) -> int:
    """A cut signal may come on while the spindle is still running up."""
    own, tick = channel.timed, channel.tick
    turning = abs(tick.speed) >= TURNING_RPM
    if not tick.signalled or (turning and own.burst.on and own.burst.may_be_ramp):
        own.awaited_ticks = 0
        return 0
    if turning and not own.idle.known and own.awaited_ticks * tick.seconds < AWAITING_S:
        own.awaited_ticks += 1
        return 0
    if not own.idle.known:
        channel.spindle.tare.ticks = 0.0
    return begin_cut(channel, own.awaited_ticks)


@stage
def await_cut(channel: ChannelState) -> int:
    own, burst, tick = channel.timed, channel.timed.burst, channel.tick
    if own.replaying:
        due = own.given_start <= tick.number <= own.given_end
        own.given_start = own.given_end + 1 if due else own.given_start
        return begin_cut(channel, 0) if due else 0
    events = 0
    if not own.idle.known:
        events = settle(channel)
    elif burst.on:
        if jumps_to_ramp(channel):
            begin_burst(channel)
        follow_burst(channel, True)
    elif own.load - idle_load(channel) > clearance(channel):
        begin_burst(channel)
    else:
        follow_idle(channel)
    if events:
        return events
    ticks = tick.number - max(burst.start_tick, channel.cut.end_tick + 1)
    if own.has_signal:
        if burst.on and not burst.may_be_ramp and ticks == int(STRAY_S / tick.seconds) + 1:
            channel.spindle.tare.refused, events = ticks, GAP
        return events or await_signal(channel)
    runs_up = own.has_speed and (burst.from_standstill or abs(tick.speed) < TURNING_RPM)
    opens = burst.on and not burst.quiet_s and burst_age(channel) >= OPENING_S - tick.seconds / 2
    return begin_cut(channel, ticks) if opens and not runs_up else 0


@stage
def ending_by_load(channel: ChannelState) -> int:
    """With no cut signal: why the open cut ends here, if it does."""
    own, burst, cut, tick = channel.timed, channel.timed.burst, channel.cut, channel.tick
    if own.replaying:
        return LEFT_MATERIAL if tick.number > own.given_end else 0
    stopped = own.load < STOPPED_SHARE * idle_load(channel) or abs(tick.speed) < TURNING_RPM
    if burst.on and jumps_to_ramp(channel) and (own.lost or not is_load_due(channel)):
        begin_burst(channel)
        return MOVED_ON
    first = burst.start_tick <= cut.start_tick
    if burst.on:
        was_ramp = follow_burst(channel, True) == WAS_RAMP
        if first and was_ramp and (burst.may_be_ramp or stopped or not own.lost):
            own.no_cut = not cut.severity
            return LEFT_MATERIAL
    elif own.load - idle_load(channel) > clearance(channel):
        begin_burst(channel)
    if not first and burst.may_be_ramp:
        return MOVED_ON
    if burst.on:
        return 0
    # A burst that was over so soon is likelier a ramp that was not known for one.
    if not own.lost or (first and burst_age(channel) < BRIEF_RAMP_S):
        own.lost = False
        return LEFT_MATERIAL
    if stopped:
        return MOVED_ON
    return BROKEN_OFF if cut.paused_ticks * tick.seconds > LONGEST_HOLD_S else 0


@stage
def ending_by_signal(channel: ChannelState) -> int:
    own = channel.timed
    if not channel.tick.signalled:
        ticks = channel.tick.number - channel.cut.start_tick
        own.no_cut = ticks * channel.tick.seconds < FLICKER_S
        return MOVED_ON
    if own.burst.on:
        follow_burst(channel, False)
    elif own.idle.known and own.load - idle_load(channel) > clearance(channel):
        begin_burst(channel)
        if not own.entered:
            own.entered = True
            begin_path(channel)
    if not own.burst.on and own.entered and own.idle.known and not channel.cut.paused:
        # What has been so brief was noise, or a ramp, and the entry is still to come.
        own.entered = channel.cut.path > FALSE_ENTRY_S
    return 0


@stage
def continue_cut(channel: ChannelState) -> None:
    own, cut, tick = channel.timed, channel.cut, channel.tick
    own.lost = own.lost and cut.checking
    own.ending = ending_by_signal(channel) if own.has_signal else ending_by_load(channel)
    cut.paused = own.lost
    cut.paused_ticks = cut.paused_ticks + 1 if own.lost else 0
    if own.ending:
        return
    load = max(own.load - (idle_load(channel) if channel.spindle.tare.ticks else 0.0), 0.0)
    if enters_anew(channel, load):
        begin_path(channel)
    if not (own.lost or own.entry_tick == tick.number):
        cut.path += (tick.missed + 1) * tick.seconds
    # A cut that has lost its load reaches as far as it was due to, so that its chart shows that.
    still_due = cut.path + cut.paused_ticks * tick.seconds < cut.known_length
    loaded = own.replaying or (own.burst.on and not own.burst.quiet_s)
    if own.has_signal or (still_due if own.lost else loaded):
        mark_end(channel)
    own.sum_load += load
    own.sum_squares += load * load


@stage
def end_cut(channel: ChannelState) -> int:
    own = channel.timed
    own.ending = 0
    own.idle.held_cut = own.idle.held_cut or not own.no_cut
    return close_cut(channel)


@apart
def segment_by_load(channel: ChannelState) -> int:
    """The detectors see one more tick of a cut that is `ending`, to judge it as a whole."""
    own, cut, tick = channel.timed, channel.cut, channel.tick
    smooth_load(channel)
    if tick.missed and cut.open:
        cut.blind |= LOST_SAMPLES
    if tick.missed * tick.seconds >= LONG_GAP_S and not (cut.open and own.replaying):
        own.burst.on = False
        forget_before_gap(channel)
        seek_idle(channel)
        if not (cut.open and own.has_signal):
            return GAP | (end_cut(channel) if cut.open else 0)
    if not cut.open:
        return await_cut(channel)
    if own.ending:
        return end_cut(channel)
    continue_cut(channel)
    return 0
