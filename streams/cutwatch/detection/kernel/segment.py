"""Stage 4: find where cuts begin and end, and how far along its path the open one is.

A cut is feed motion. It opens once the feed has settled, and it lasts, through any feed hold, until
a rapid move, a turn back, or a start or stop of the spindle. A stop at a corner ends it only where
its references end, as single block makes a stop of every corner.
"""

import math

from cutwatch.detection.kernel.rapids import follow_rapid, follow_thread, has_settled, is_fast
from cutwatch.detection.kernel.stage import apart, stage
from cutwatch.detection.kernel.state import (
    ENDED,
    GAP,
    LOST_SAMPLES,
    RESETTLED,
    STARTED,
    ChannelState,
)
from cutwatch.detection.kernel.tare import TRUSTED_TICKS, air_noise, is_before_contact
from cutwatch.limits.naming.air_moves import SLOWEST_RAPID_MM_MIN
from cutwatch.model.ticks import LONG_GAP_S, TURNING_RPM

# Above both of these a move may be a rapid at reduced override, so it ends where it slows to this
# share of its feed.
SLOW_RAPID_MM_MIN = 1200.0
SLOW_RAPID_MM_REV = 0.8
SLOW_RAPID_END_SHARE = 0.3
# A shorter move is an axis settling into its position.
SHORTEST_CUT_MM = 0.2
# Contouring, and positions with jitter, give a feed that never settles. It is a cut after this.
WANDER_S, WANDER_MM = 0.6, 1.0
# A stream that opens at less than this share of a cut's feed has seen that cut begin.
JOINED_FEED_SHARE = 0.5
# The path is summed in chords of this length, so that position noise adds nothing to it.
CHORD_MM = 0.25
# Cosines: of 70 degrees, between the usual chamfer and the usual shoulder; of a turn back; and of
# running back along the last cut, from within this distance of its end.
CORNER = 0.35
REVERSAL = -0.5
RETRACING, RETRACING_MM = -0.95, 1.0
# As multiples of the cut's feed: faster is the way out, and slower is a pause.
LEAVING_FEED, PAUSING_FEED = 1.5, 0.25
# No override takes a cut to this multiple of its feed, so that is a slowed rapid.
BEYOND_OVERRIDE = 2.6
# A move whose feed was steady for less than this may be the crest of a short rapid, which a control
# spreads over its time to accelerate. It is no part of the cut after it. A rapid of a millimetre
# reaches this feed.
CREST_STEADY_S, SLOWEST_CREST_MM_MIN = 0.2, 400.0
# A cut's end is found to within this, plus the travel of so many ticks.
END_MM, END_TICKS = 0.3, 2.0
# A move this long belongs to the cut although its feed has not settled.
UNSETTLED_MM = 1.0
# A longer pause is a feed hold, and no corner.
HOLD_S = 0.5
# An operator often eases into a cut with the override: over this path, by more than this share.
EASING_MM, EASING_SHARE = 20.0, 0.04
# How long a tool may still be in the material after a cut whose load rose by this many times the
# noise plus this share of the idle load.
LEAVING_S = 0.3
LOADED_SIGMAS, LOADED_SHARE = 3.0, 0.3
# A rapid move leaves it so many times as fast.
RAPID_LEAVING = 2
# Air from before the last cut counts for no more than this once there is newer.
OLD_AIR_TICKS = 2.0 * TRUSTED_TICKS
# A cut outlasts lost samples if the tool is where its feed would have taken it, to this share.
RESUMING_SHARE = 0.2
RESUMING_S = 2.0


@stage
def mark_end(channel: ChannelState) -> None:
    """The cut reaches at least to here."""
    cut = channel.cut
    cut.end_tick, cut.end_time, cut.end_path = channel.tick.number, channel.tick.time, cut.path
    cut.feed = channel.motion.feed
    cut.top_feed = max(cut.top_feed, cut.feed)
    for axis in range(3):
        cut.heading[axis] = channel.motion.direction[axis]


@stage
def is_crest(channel: ChannelState) -> bool:
    cut = channel.cut
    brief = cut.steady_s < CREST_STEADY_S and cut.known_length == 0.0
    return brief and cut.top_feed > SLOWEST_CREST_MM_MIN


@stage
def clear_cut(channel: ChannelState) -> None:
    cut, spindle = channel.cut, channel.spindle
    cut.load_before, cut.may_recut, cut.has_choices = cut.peak_load, False, False
    cut.known_length = cut.top_feed = 0.0
    cut.paused = cut.held = cut.has_limits = cut.checking = cut.advisory = cut.untared = False
    cut.paused_ticks = cut.severity = channel.motion.rapid_ticks = spindle.tare.refused = 0
    cut.smooth_load = cut.peak_load = cut.least_load = cut.feeding_load = cut.feeding_ticks = 0.0
    cut.least_thrust[0] = cut.least_thrust[1] = cut.least_thrust[2] = math.inf
    cut.peak_thrust = cut.air_path = cut.inertia = cut.usual_air = spindle.ramp_inertia = 0.0
    cut.alignment, cut.shared_spindle, cut.axes_suffice = 1.0, False, False
    cut.spindle_stands = abs(channel.tick.speed) < TURNING_RPM
    # A raw load means nothing without the air before it, which a gap may have taken.
    unknown_air = not spindle.calibrated and spindle.tare.ticks <= TRUSTED_TICKS
    cut.blind = LOST_SAMPLES if spindle.tare.after_gap and unknown_air else 0
    cut.muted = cut.blind != 0 or cut.spindle_stands


@apart
def open_cut(channel: ChannelState) -> int:
    cut, motion, tick = channel.cut, channel.motion, channel.tick
    # What turns back from a rapid's crest or from a lift-off goes into the material, as a peck.
    after_cut = not (is_crest(channel) or cut.lifts_off)
    clear_cut(channel)
    cut.open = True
    if cut.end_tick > 0 and motion.start_tick <= cut.start_tick:
        # The move already held a cut, so this one begins here.
        motion.start_tick, motion.start_time, motion.length = tick.number, tick.time, 0.0
        for axis in range(3):
            motion.origin[axis] = tick.position[axis]
    turn = apart = along = 0.0
    for axis in range(3):
        turn += motion.direction[axis] * cut.heading[axis]
        apart += abs(motion.origin[axis] - cut.anchor[axis])
        along += (tick.position[axis] - motion.origin[axis]) * motion.direction[axis]
    cut.lifts_off = after_cut and turn < REVERSAL and apart < RETRACING_MM
    cut.retraces = after_cut and turn < RETRACING and apart < RETRACING_MM
    cut.start_tick, cut.steady_s = motion.start_tick, motion.steady_ticks * tick.seconds
    cut.may_be_rapid = motion.feed > max(SLOW_RAPID_MM_MIN, SLOW_RAPID_MM_REV * abs(tick.speed))
    cut.opening_feed = cut.named_feed = motion.feed
    # The move's first tick may hold the end of the approach, which lies off the cut's own line.
    cut.path = cut.anchor_path = max(along, 0.0)
    for axis in range(3):
        cut.origin[axis] = tick.position[axis] - cut.path * motion.direction[axis]
        cut.anchor[axis] = tick.position[axis]
    mark_end(channel)
    return STARTED


@apart
def close_cut(channel: ChannelState) -> int:
    cut, spindle, tare = channel.cut, channel.spindle, channel.spindle.tare
    cut.open = False
    spindle.clipping.top_reading = channel.motion.wander_mm = 0.0
    channel.motion.wander_ticks = 0
    if cut.spindle_stands:
        return ENDED
    tare.after_gap = False
    # A tare from the first moments of a move may have been taken under load.
    if tare.ticks <= TRUSTED_TICKS:
        tare.ticks = 0.0
    loaded = cut.peak_load > LOADED_SIGMAS * air_noise(spindle) + LOADED_SHARE * abs(tare.load)
    leaving_ticks = max(0, int(LEAVING_S / channel.tick.seconds) + 1 - cut.paused_ticks)
    # A light cut shows no load, and is no air for that.
    light = spindle.calibrated and not cut.may_be_rapid
    tare.holdoff = leaving_ticks if loaded or light or not tare.ticks else 0
    return ENDED


@stage
def await_cut(channel: ChannelState) -> int:
    motion, tick = channel.motion, channel.tick
    if tick.age == 0 or motion.feed == 0.0 or is_fast(channel):
        motion.wander_ticks, motion.wander_mm = 0, 0.0
    else:
        motion.wander_ticks += 1
        motion.wander_mm += motion.feed * tick.seconds / 60.0
    wanders = motion.wander_ticks * tick.seconds > WANDER_S and motion.wander_mm > WANDER_MM
    if motion.length < SHORTEST_CUT_MM or not tick.signalled:
        return 0
    if not (has_settled(channel) or wanders):
        return 0
    motion.joined = motion.joined and motion.first_feed > JOINED_FEED_SHARE * motion.feed
    return open_cut(channel)


@stage
def follow_path(channel: ChannelState) -> None:
    cut, position = channel.cut, channel.tick.position
    squares = alignment = 0.0
    for axis in range(3):
        squares += (position[axis] - cut.anchor[axis]) ** 2
        alignment += channel.motion.direction[axis] * cut.heading[axis]
    cut.alignment = alignment
    chord = math.sqrt(squares)
    cut.path = cut.anchor_path + chord
    if chord > CHORD_MM:
        cut.anchor_path = cut.path
        for axis in range(3):
            cut.anchor[axis] = position[axis]


@stage
def is_at_known_end(channel: ChannelState) -> bool:
    cut = channel.cut
    slack = END_MM + END_TICKS * cut.feed * channel.tick.seconds / 60.0
    return 0.0 < cut.known_length < cut.path + slack


@stage
def leaves_cut(channel: ChannelState) -> bool:
    """Whether a rapid move has begun, at whatever override; or has ended, if the cut was one."""
    cut, feed = channel.cut, channel.motion.feed
    if is_fast(channel) and feed > LEAVING_FEED * cut.feed:
        return True
    at_end = is_at_known_end(channel)
    if cut.known_length > 0.0 and not at_end:
        return False
    if is_crest(channel) and feed < PAUSING_FEED * cut.top_feed:
        return True
    if feed > max(SLOWEST_RAPID_MM_MIN, BEYOND_OVERRIDE * cut.top_feed):
        return True
    return cut.may_be_rapid and feed < SLOW_RAPID_END_SHARE * cut.opening_feed


@stage
def continue_cut(channel: ChannelState) -> int:
    cut, motion, tick = channel.cut, channel.motion, channel.tick
    stands = abs(tick.speed) < TURNING_RPM
    if leaves_cut(channel) or stands != cut.spindle_stands or not tick.signalled:
        return close_cut(channel)
    follow_path(channel)

    cut.steady_s += tick.seconds if motion.steady_ticks else 0.0
    settled = has_settled(channel)
    slow = motion.feed < PAUSING_FEED * cut.feed
    turns_back = cut.alignment < REVERSAL and tick.number - cut.end_tick <= 2 * motion.lag
    if cut.paused and motion.length >= SHORTEST_CUT_MM / 2 and (settled or not slow):
        if cut.alignment < (CORNER if is_at_known_end(channel) else REVERSAL):
            return close_cut(channel)
        cut.paused = False
    elif slow or turns_back:
        cut.paused = True
        cut.paused_ticks += 1
    goes_on = motion.length > UNSETTLED_MM and motion.feed < LEAVING_FEED * cut.feed
    if not cut.paused and (settled or goes_on):
        cut.held = cut.held or cut.paused_ticks * tick.seconds > HOLD_S
        cut.paused_ticks = 0
        mark_end(channel)
        easing = not (cut.has_limits or cut.spindle_stands) and cut.path < EASING_MM
        if easing and abs(motion.feed / cut.named_feed - 1.0) > EASING_SHARE:
            cut.named_feed = motion.feed
            return RESETTLED
    return 0


@stage
def is_same_cut(channel: ChannelState) -> bool:
    """After a long gap: whether the tool has stood still, or has plainly gone on feeding."""
    cut, tick = channel.cut, channel.tick
    seconds = (tick.missed + 1) * tick.seconds
    fed = cut.feed * seconds / 60.0
    moved = astray = 0.0
    for axis in range(3):
        step = tick.position[axis] - cut.anchor[axis]
        moved += step * step
        astray += (step - fed * cut.heading[axis]) ** 2
    stood = cut.paused and moved < (2.0 * CHORD_MM) ** 2
    went_on = seconds < RESUMING_S and astray < (RESUMING_SHARE * fed + CHORD_MM) ** 2
    return stood or went_on


@stage
def forget_before_gap(channel: ChannelState) -> None:
    """Another tool may be cutting by now, at another speed, and no air is known to be air."""
    tare = channel.spindle.tare
    tare.ticks = tare.variance = channel.motion.feed = 0.0
    tare.refused = tare.holdoff = channel.motion.rapid_ticks = 0
    channel.cut.checking = False
    tare.after_gap = True


@stage
def segment(channel: ChannelState) -> int:
    cut, tick = channel.cut, channel.tick
    events = 0
    if tick.missed:
        if cut.open:
            cut.blind |= LOST_SAMPLES
        if tick.missed * tick.seconds >= LONG_GAP_S and not (cut.open and is_same_cut(channel)):
            events = GAP | (close_cut(channel) if cut.open else 0)
            forget_before_gap(channel)
            if events & ENDED:
                return events
    follow_thread(channel)
    events |= continue_cut(channel) if cut.open else await_cut(channel)
    if not cut.open:
        follow_rapid(channel)
    return events


@stage
def in_air(channel: ChannelState) -> bool:
    """Whether the tool is known to be clear of the part, so that the tare may use this tick."""
    motion, tare = channel.motion, channel.spindle.tare
    if channel.cut.open:
        return channel.cut.path < channel.cut.air_path and is_before_contact(channel)
    if tare.holdoff > 0:
        hastens = motion.rapid_ticks > 0 and channel.spindle.calibrated
        tare.holdoff = max(tare.holdoff - (RAPID_LEAVING if hastens else 1), 0)
        tare.ticks = min(tare.ticks, OLD_AIR_TICKS)
        return False
    if motion.length < SHORTEST_CUT_MM / 2 or motion.rapid_ticks > 0:
        return True
    # The first moments of a move are better than no tare at all.
    return tare.ticks < TRUSTED_TICKS


@stage
def may_load_spindle(channel: ChannelState) -> bool:
    """Whether the channel's tool may be in the part: in a cut, just after one, or feeding."""
    feeding = (
        channel.motion.feed > 0.0 and channel.motion.rapid_ticks == 0 and channel.tick.signalled
    )
    return channel.cut.open or channel.spindle.tare.holdoff > 0 or feeding
