"""Tell a rapid move from a feed move."""

from cutwatch.detection.kernel.stage import stage
from cutwatch.detection.kernel.state import ChannelState
from cutwatch.model.frames import NO_COLUMN
from cutwatch.model.ticks import COARSE_TICK_S

# Faster than both of these is a rapid move...
RAPID_MM_MIN = 3000.0
RAPID_MM_REV = 0.6
# ...unless the feed settles below one of these, as in threading or high-feed milling.
FASTEST_CUT_MM_MIN = 4500.0
FASTEST_CUT_MM_REV = 1.0
# A move heads along an axis if it has this share of its length there. Every move has one such.
HEADING = 0.5
# A feed has settled once it is steady for longer than the crest of a rapid move would be: a fast
# one, one above `BRISK_MM_MIN`, and any other.
FAST_SETTLING_S, BRISK_SETTLING_S, SETTLING_S = 0.075, 0.045, 0.02
BRISK_MM_MIN = 1500.0
# A rapid move is over this many ticks after it has slowed to this feed, as the load trails it.
TAIL_TICKS = 3
SLOWED_MM_MIN = 0.3 * RAPID_MM_MIN
# A thread runs along Z to this cosine, which admits a pipe's taper, and off the spindle's axis.
AXIAL, CENTRE_LINE_MM = 0.995, 0.5
# It is no coarser and no faster than these, and stays under this share of Z's rapid rate.
COARSEST_THREAD_MM_REV, FASTEST_THREAD_MM_MIN, THREAD_RAPID_SHARE = 8.5, 10_000.0, 0.8
# That rate is forgotten over this much moving time, as an override may have lowered it.
RAPID_MEMORY_S = 8.0
# A thread is steady for longer than this, as the crest of most short rapids is not.
THREAD_STEADY_S = 0.012


@stage
def follow_thread(channel: ChannelState) -> None:
    """Whether a move as fast as a rapid may be a coarse thread, though no program says so."""
    motion, tick = channel.motion, channel.tick
    if motion.feed > 0.0:
        along_z = abs(motion.direction[2]) * motion.feed
        motion.z_rapid = max(along_z, motion.z_rapid * (1.0 - tick.seconds / RAPID_MEMORY_S))
    if motion.feed <= RAPID_MM_MIN:
        motion.may_thread = False
        return
    coarsest = min(COARSEST_THREAD_MM_REV * abs(tick.speed), FASTEST_THREAD_MM_MIN)
    fits = abs(motion.direction[2]) > AXIAL and abs(tick.position[0]) > CENTRE_LINE_MM
    steady = motion.steady_ticks * tick.seconds > THREAD_STEADY_S
    slow = motion.feed < THREAD_RAPID_SHARE * motion.z_rapid
    # A long thread outlasts the memory of the rapids before it.
    slow = slow or (motion.may_thread and channel.cut.open)
    motion.may_thread = fits and steady and slow and motion.feed < coarsest


@stage
def is_planned_fast(channel: ChannelState) -> bool:
    """Whether the job has a cut this fast, at about this speed and in this direction."""
    motion, speed = channel.motion, abs(channel.tick.speed)
    for way in range(6):
        planned = channel.fast_cuts[way]
        # An open cut may turn.
        heads = channel.cut.open or motion.direction[way // 2] * (1 - 2 * (way % 2)) > HEADING
        turns = planned.lowest_rpm <= speed <= planned.highest_rpm
        if heads and turns and motion.feed <= planned.highest_feed:
            return True
    return False


@stage
def is_fast(channel: ChannelState) -> bool:
    if channel.input.columns[3] != NO_COLUMN and channel.tick.signalled:
        return False
    fastest = max(RAPID_MM_MIN, RAPID_MM_REV * abs(channel.tick.speed))
    motion = channel.motion
    return motion.feed > fastest and not (motion.may_thread or is_planned_fast(channel))


@stage
def has_settled(channel: ChannelState) -> bool:
    motion = channel.motion
    steady_s = motion.steady_ticks * channel.tick.seconds
    if motion.may_thread and not is_planned_fast(channel):
        return motion.steady_ticks > 1 and steady_s > FAST_SETTLING_S
    if is_fast(channel):
        if motion.feed > max(FASTEST_CUT_MM_MIN, FASTEST_CUT_MM_REV * abs(channel.tick.speed)):
            return False
        return motion.steady_ticks > 1 and steady_s > FAST_SETTLING_S
    return steady_s > (BRISK_SETTLING_S if motion.feed > BRISK_MM_MIN else SETTLING_S)


@stage
def follow_rapid(channel: ChannelState) -> None:
    motion, tick = channel.motion, channel.tick
    if is_fast(channel) and tick.age > 0:
        if motion.rapid_ticks == 0:
            motion.rapid_start_tick = tick.number
        motion.rapid_ticks = TAIL_TICKS if tick.seconds <= COARSE_TICK_S else 1
    elif motion.may_thread:
        motion.rapid_ticks = 0
    elif motion.rapid_ticks > 0 and (
        motion.feed < SLOWED_MM_MIN or has_settled(channel) or tick.age == 0
    ):
        motion.rapid_ticks -= 1
