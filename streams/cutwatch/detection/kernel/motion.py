"""Stage 2: the feed, its direction, and where the present move began."""

import math

from cutwatch.detection.kernel.stage import stage
from cutwatch.detection.kernel.state import HISTORY_TICKS, ChannelState, PastTick
from cutwatch.model.ticks import COARSE_TICK_S

# What an encoder's jitter adds to a step.
POSITION_NOISE_MM = 0.002
# A step this long gives the feed to a few percent. A slower feed needs a longer look back.
CLEAR_STEP_MM = 0.03
LONGER_LOOK = 4
# A shorter step has no direction that stands above the jitter.
STANDSTILL_MM = 0.008
# A feed is steady while it changes by less than this share within one look.
STEADY_SHARE = 0.08
# A new move begins where the feed falls to this share of the move's highest, or where the tool
# turns further than this cosine, which is 37 degrees.
SLOWING_SHARE = 0.7
SAME_HEADING = 0.8
# Added to a speed before dividing by it, so that a slow spindle's noise is no large change.
SPEED_FLOOR_RPM = 200.0


@stage
def past(channel: ChannelState, ticks: int) -> PastTick:
    return channel.history[(channel.tick.number - ticks) & (HISTORY_TICKS - 1)]


@stage
def step_over(channel: ChannelState, ticks: int) -> float:
    """The distance moved in the last ticks. Sets the direction if it stands above the noise."""
    now, then = channel.tick.position, past(channel, ticks).position
    dx, dy, dz = now[0] - then[0], now[1] - then[1], now[2] - then[2]
    step = math.sqrt(dx * dx + dy * dy + dz * dz)
    if step >= STANDSTILL_MM:
        direction, per_mm = channel.motion.direction, 1.0 / step
        direction[0], direction[1], direction[2] = dx * per_mm, dy * per_mm, dz * per_mm
    return step


@stage
def measure_feed(channel: ChannelState) -> float:
    """The feed in mm/min, over the shortest stretch that shows it clearly."""
    motion, tick = channel.motion, channel.tick
    lag = min(motion.lag, tick.age)
    short = step_over(channel, lag)
    per_minute = 60.0 / (lag * tick.seconds)
    if short >= CLEAR_STEP_MM:
        motion.slow_ticks = 0
        return short * per_minute
    motion.slow_ticks += 1
    reach = max(lag, min(motion.slow_ticks, tick.age, HISTORY_TICKS - 1))
    ticks = min(LONGER_LOOK * lag, reach)
    step = step_over(channel, ticks)
    if step < CLEAR_STEP_MM:
        ticks = reach
        step = step_over(channel, ticks)
    if step < STANDSTILL_MM:
        return 0.0
    # The long look must not hide a start or a stop that the short one already shows.
    slow = step * lag / ticks
    return min(max(slow, short - POSITION_NOISE_MM), short + POSITION_NOISE_MM) * per_minute


@stage
def follow_move(channel: ChannelState) -> None:
    """A move begins wherever the axes stand, slow down markedly, or turn."""
    motion, tick = channel.motion, channel.tick
    alignment = 0.0
    for axis in range(3):
        alignment += motion.direction[axis] * motion.heading[axis]
    slowed = motion.feed == 0.0 or motion.feed < SLOWING_SHARE * motion.top_feed
    if tick.age <= 1 or slowed or alignment < SAME_HEADING:
        back = min(tick.age, 1)
        motion.joined = tick.age <= 1
        motion.first_feed = motion.top_feed = motion.feed
        motion.start_tick = tick.number - back
        motion.start_time = tick.time - back * tick.seconds
        for axis in range(3):
            motion.origin[axis] = past(channel, back).position[axis]
            motion.heading[axis] = motion.direction[axis]
    motion.top_feed = max(motion.top_feed, motion.feed)
    squares = 0.0
    for axis in range(3):
        squares += (tick.position[axis] - motion.origin[axis]) ** 2
    motion.length = math.sqrt(squares)


@stage
def measure_motion(channel: ChannelState) -> None:
    motion, tick, now = channel.motion, channel.tick, past(channel, 0)
    now.speed = tick.speed
    if not channel.input.by_path:
        return
    for axis in range(3):
        now.position[axis] = tick.position[axis]
    if tick.age > 0:
        motion.feed = measure_feed(channel)
    now.feed = motion.feed
    change = abs(motion.feed - past(channel, motion.lag).feed)
    if tick.seconds > COARSE_TICK_S:
        # At a constant cutting speed, the feed follows the spindle by more than that in one tick.
        before = past(channel, 1)
        following = before.feed * (abs(tick.speed) + 1.0) / (abs(before.speed) + 1.0)
        change = min(change, abs(motion.feed - following)) if motion.steady_ticks else change
    steady = tick.age > motion.lag and change < STEADY_SHARE * motion.feed
    motion.steady_ticks = motion.steady_ticks + 1 if steady else 0
    follow_move(channel)


@stage
def speed_change(channel: ChannelState, seconds: float) -> float:
    """By what share the spindle's speed grew over the last moments; over one tick at least."""
    tick = channel.tick
    ticks = min(max(1, int(seconds / tick.seconds)), tick.age, HISTORY_TICKS - 1)
    return (abs(tick.speed) - abs(past(channel, ticks).speed)) / (abs(tick.speed) + SPEED_FLOOR_RPM)
