"""Stage 5: find where cuts begin and end, and how far along its path the open one is.

A cut is feed motion with the spindle turning. It opens once the feed has settled, and it lasts,
through any feed hold, until a rapid move, a spindle stop or a stop at a sharp corner.
"""

import math

from cutwatch.detection.kernel.stage import stage
from cutwatch.detection.kernel.tare import TRUSTED_TICKS, TURNING_RPM, air_noise
from cutwatch.model.layout import ENDED, GAP, LONG_GAP_S, LOST_SAMPLES, RESETTLED, STARTED, State

# Faster than both of these is a rapid move...
RAPID_MM_MIN = 3000.0
RAPID_MM_REV = 0.6
# ...unless the feed settles below one of these, as in threading or high-feed milling.
FASTEST_CUT_MM_MIN = 4500.0
FASTEST_CUT_MM_REV = 1.0
# A move heads along an axis if it has this share of its length there. Every move has one such.
HEADING = 0.5

# Above both of these a move may be a rapid at reduced override, so it ends where it slows down.
SWIFT_MM_MIN = 1200.0
SWIFT_MM_REV = 0.8

SHORTEST_CUT_MM = 0.2
# The path is summed in chords of this length, so that position noise adds nothing to it.
CHORD_MM = 0.25
# The cosine of 70 degrees: between the usual chamfer and the usual shoulder.
CORNER = 0.35
HOLD_S = 0.5
EASING_MM = 20.0
# How long a tool may still be in the material after its cut.
LEAVING_S = 0.3
# A cut outlasts lost samples if the tool is where its feed would have taken it, to this share.
RESUMING_SHARE = 0.2
RESUMING_S = 2.0


@stage
def is_planned_fast(s: State) -> bool:
    """Whether the program has a cut this fast, at about this speed and in this direction."""
    for way in range(6):
        # An open cut may turn.
        heads = s.cutting or s.direction[way // 2] * (1 - 2 * (way % 2)) > HEADING
        turns = s.fast_low_rpm[way] <= abs(s.speed) <= s.fast_high_rpm[way]
        if heads and turns and s.feed <= s.fast_feed[way]:
            return True
    return False


@stage
def is_fast(s: State) -> bool:
    if s.has_signal and s.signalled:
        return False
    return bool(s.feed > max(RAPID_MM_MIN, RAPID_MM_REV * abs(s.speed)) and not is_planned_fast(s))


@stage
def has_settled(s: State) -> bool:
    """Whether the feed is steady for longer than the crest of a rapid move would be."""
    if is_fast(s):
        if s.feed > max(FASTEST_CUT_MM_MIN, FASTEST_CUT_MM_REV * abs(s.speed)):
            return False
        return bool(s.steady >= 2 and s.steady * s.tick_s > 0.075)
    return bool(s.steady * s.tick_s > (0.045 if s.feed > 1500.0 else 0.02))


@stage
def mark_end(s: State) -> None:
    """The cut reaches at least to here. What follows may turn out to be the way out."""
    s.end_tick = s.tick
    s.end_time = s.time
    s.end_path = s.path
    s.cut_feed = s.feed
    for axis in range(3):
        s.heading[axis] = s.direction[axis]


@stage
def open_cut(s: State) -> int:
    s.cutting = True
    s.paused = s.held = s.checking = s.untared = False
    s.standing = s.table_rows = s.checked = s.severity = s.rapid_ticks = 0
    s.crawl_mm = s.air_path = s.smooth_load = s.peak_load = s.least_load = 0.0
    s.fit_load = s.fit_weight = s.fit_uncertainty = s.fit_ticks = 0.0
    s.chip_low = s.feeding_load = s.feeding_ticks = 0.0
    s.chip_high = s.alignment = 1.0
    s.plateau_ticks = s.spike_ticks = 0
    s.pending = s.air_refused = 0
    s.cut_inertia = s.ramp_inertia = s.usual_air = 0.0
    s.fade_path = math.inf
    s.cautious = False
    # A raw load means nothing without the air before it, which a gap may have taken.
    s.muted = s.after_gap and not s.calibrated and s.air_ticks <= TRUSTED_TICKS
    s.blind = LOST_SAMPLES if s.muted else 0
    if s.end_tick > 0 and s.move_tick <= s.start_tick:
        # The move already held a cut, so this one begins here.
        s.move_tick, s.move_time, s.move_mm = s.tick, s.time, 0.0
        for axis in range(3):
            s.move_origin[axis] = s.position[axis]
    turn = apart = 0.0
    for axis in range(3):
        turn += s.direction[axis] * s.heading[axis]
        apart += abs(s.move_origin[axis] - s.anchor[axis])
    s.retraces = turn < -0.95 and apart < 4 * CHORD_MM
    s.start_tick = s.move_tick
    s.swift = s.feed > max(SWIFT_MM_MIN, SWIFT_MM_REV * abs(s.speed))
    s.opening_feed = s.feed
    # The move's first tick may hold the end of the approach, which lies off the cut's own line.
    along = 0.0
    for axis in range(3):
        along += (s.position[axis] - s.move_origin[axis]) * s.direction[axis]
    s.path = s.anchor_path = max(along, 0.0)
    for axis in range(3):
        s.origin[axis] = s.position[axis] - s.path * s.direction[axis]
        s.anchor[axis] = s.position[axis]
    s.named_feed = s.feed
    mark_end(s)
    return STARTED


@stage
def close_cut(s: State) -> int:
    s.cutting = s.after_gap = False
    s.top_reading = 0.0
    # A tare from the first moments of a move may have been taken under load.
    if s.air_ticks <= TRUSTED_TICKS:
        s.air_ticks = 0.0
    s.wander_ticks = 0
    s.wander_mm = 0.0
    cut_something = s.peak_load > 3.0 * air_noise(s) + 0.3 * abs(s.air_load) or not s.air_ticks
    s.air_holdoff = max(0, int(LEAVING_S / s.tick_s) + 1 - s.standing) if cut_something else 0
    return ENDED


@stage
def await_cut(s: State) -> int:
    if s.age == 0 or s.feed == 0.0 or is_fast(s):
        s.wander_ticks = 0
        s.wander_mm = 0.0
    else:
        s.wander_ticks += 1
        s.wander_mm += s.feed * s.tick_s / 60.0
    # Contouring, and positions with jitter, give a feed that never settles.
    wanders = s.wander_ticks * s.tick_s > 0.6 and s.wander_mm > 1.0
    if s.move_mm < SHORTEST_CUT_MM or abs(s.speed) < TURNING_RPM or not s.signalled:
        return 0
    if not (has_settled(s) or wanders):
        return 0
    s.joined = s.joined and s.first_feed > 0.5 * s.feed
    return open_cut(s)


@stage
def continue_cut(s: State) -> int:
    leaves = is_fast(s) and s.feed > 1.5 * s.cut_feed
    if s.swift:
        leaves = leaves or s.feed < 0.3 * s.opening_feed
    if leaves or abs(s.speed) < TURNING_RPM or not s.signalled:
        return close_cut(s)

    squares = alignment = 0.0
    for axis in range(3):
        squares += (s.position[axis] - s.anchor[axis]) ** 2
        alignment += s.direction[axis] * s.heading[axis]
    s.alignment = alignment
    chord = math.sqrt(squares)
    s.path = s.anchor_path + chord
    if chord > CHORD_MM:
        s.anchor_path = s.path
        for axis in range(3):
            s.anchor[axis] = s.position[axis]

    settled = has_settled(s)
    slow = s.feed < 0.25 * s.cut_feed
    if s.paused and s.move_mm >= 0.5 * SHORTEST_CUT_MM and (settled or not slow):
        if alignment < CORNER:
            return close_cut(s)
        s.paused = False
    elif slow or (alignment < -0.5 and s.tick - s.end_tick <= 2 * s.lag):
        s.paused = True
        s.standing += 1
    if not s.paused and (settled or (s.move_mm > 1.0 and s.feed < 1.5 * s.cut_feed)):
        s.held = s.held or s.standing * s.tick_s > HOLD_S
        s.standing = 0
        mark_end(s)
        # An operator often eases into a cut with the override.
        if not s.table_rows and s.path < EASING_MM and abs(s.feed / s.named_feed - 1.0) > 0.04:
            s.named_feed = s.feed
            return RESETTLED
    return 0


@stage
def follow_signal(s: State) -> int:
    """With no positions, the control's cut signal bounds a cut and time stands in for its path."""
    if s.cutting:
        if not s.signalled:
            return close_cut(s)
        s.path = (s.tick - s.start_tick) * s.tick_s
        mark_end(s)
        return 0
    if not s.signalled:
        return 0
    s.joined = s.age == 0 and (s.missed > 0 or not s.starts_at_cut)
    s.move_tick = s.tick
    s.move_time = s.time
    return open_cut(s)


@stage
def is_same_cut(s: State) -> bool:
    """After a long gap: whether the tool has stood still, or has plainly gone on feeding."""
    seconds = (s.missed + 1) * s.tick_s
    fed = s.cut_feed * seconds / 60.0
    moved = astray = 0.0
    for axis in range(3):
        step = s.position[axis] - s.anchor[axis]
        moved += step * step
        astray += (step - fed * s.heading[axis]) ** 2
    stood = s.paused and moved < (2.0 * CHORD_MM) ** 2
    went_on = seconds < RESUMING_S and astray < (RESUMING_SHARE * fed + CHORD_MM) ** 2
    return bool(s.by_path and (stood or went_on))


@stage
def forget_before_gap(s: State) -> None:
    """Another tool may be cutting by now, at another speed, and no air is known to be air."""
    s.air_ticks = s.air_variance = 0.0
    s.air_refused = s.air_holdoff = s.rapid_ticks = 0
    s.feed = 0.0
    s.checking = False
    s.after_gap = True


@stage
def segment(s: State) -> int:
    events = 0
    if s.missed:
        long_gap = s.missed * s.tick_s >= LONG_GAP_S
        if s.cutting:
            s.blind |= LOST_SAMPLES
            s.checked = 0
            s.chip_low = 0.0
        if long_gap and not (s.cutting and is_same_cut(s)):
            events = GAP if s.by_path or not s.cutting else 0
            events |= close_cut(s) if s.cutting and s.by_path else 0
            forget_before_gap(s)
            if events & ENDED:
                return events
    if not s.by_path:
        return events | follow_signal(s)
    return events | (continue_cut(s) if s.cutting else await_cut(s))


@stage
def in_air(s: State) -> bool:
    """Whether the tool is known to be clear of the part, so that the tare may use this tick."""
    if s.cutting:
        return bool(s.path < s.air_path)
    if s.air_holdoff > 0:
        s.air_holdoff -= 1
        # Air from before the last cut counts for little once there is newer.
        s.air_ticks = min(s.air_ticks, 2.0 * TRUSTED_TICKS)
        return False
    if s.move_mm < 0.5 * SHORTEST_CUT_MM or s.rapid_ticks > 0:
        return True
    # The first moments of a move are better than no tare at all.
    return bool(s.by_path and s.air_ticks < TRUSTED_TICKS)
