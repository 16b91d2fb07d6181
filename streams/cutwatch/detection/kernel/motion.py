"""Stage 2: the feed, its direction, and where the present move began."""

import math

from cutwatch.detection.kernel.stage import stage
from cutwatch.model.layout import MOTION_RING, State

# Columns of the motion ring after the three axes.
FEED = 3
SPEED = 4

POSITION_NOISE_MM = 0.002
# A step this long gives the feed to a few percent; slower feeds need a longer look back.
CLEAR_STEP_MM = 0.03
STANDSTILL_MM = 0.008
STEADY_SHARE = 0.08


@stage
def past(s: State, ticks: int, column: int) -> float:
    value: float = s.motion_ring[(s.tick - ticks) & (MOTION_RING - 1), column]
    return value


@stage
def step_over(s: State, ticks: int) -> float:
    """The distance moved in the last ticks. Sets the direction if it stands above the noise."""
    dx = s.position[0] - past(s, ticks, 0)
    dy = s.position[1] - past(s, ticks, 1)
    dz = s.position[2] - past(s, ticks, 2)
    step = math.sqrt(dx * dx + dy * dy + dz * dz)
    if step >= STANDSTILL_MM:
        per_mm = 1.0 / step
        s.direction[0] = dx * per_mm
        s.direction[1] = dy * per_mm
        s.direction[2] = dz * per_mm
    return step


@stage
def measure_feed(s: State) -> float:
    """The feed in mm/min, over the shortest stretch that shows it clearly."""
    lag = min(s.lag, s.age)
    short = step_over(s, lag)
    per_minute: float = 60.0 / (lag * s.tick_s)
    if short >= CLEAR_STEP_MM:
        s.calm = 0
        return short * per_minute
    s.calm += 1
    reach = max(lag, min(s.calm, s.age, MOTION_RING - 1))
    ticks = min(4 * lag, reach)
    step = step_over(s, ticks)
    if step < CLEAR_STEP_MM:
        ticks = reach
        step = step_over(s, ticks)
    if step < STANDSTILL_MM:
        return 0.0
    # The long look must not hide a start or a stop that the short one already shows.
    slow: float = step * lag / ticks
    return min(max(slow, short - POSITION_NOISE_MM), short + POSITION_NOISE_MM) * per_minute


@stage
def follow_move(s: State) -> None:
    """A move begins wherever the axes stand, slow down markedly, or turn."""
    alignment = 0.0
    for axis in range(3):
        alignment += s.direction[axis] * s.move_direction[axis]
    if s.age <= 1 or s.feed == 0.0 or s.feed < 0.7 * s.top_feed or alignment < 0.8:
        back = min(s.age, 1)
        s.joined = s.age <= 1
        s.first_feed = s.top_feed = s.feed
        s.move_tick = s.tick - back
        s.move_time = s.time - back * s.tick_s
        for axis in range(3):
            s.move_origin[axis] = past(s, back, axis)
            s.move_direction[axis] = s.direction[axis]
    s.top_feed = max(s.top_feed, s.feed)
    squares = 0.0
    for axis in range(3):
        squares += (s.position[axis] - s.move_origin[axis]) ** 2
    s.move_mm = math.sqrt(squares)


@stage
def measure_motion(s: State) -> None:
    row = s.tick & (MOTION_RING - 1)
    s.motion_ring[row, SPEED] = s.speed
    if not s.by_path:
        return
    for axis in range(3):
        s.motion_ring[row, axis] = s.position[axis]
    if s.age > 0:
        s.feed = measure_feed(s)
    s.motion_ring[row, FEED] = s.feed
    steady = s.age > s.lag and abs(s.feed - past(s, s.lag, FEED)) < STEADY_SHARE * s.feed
    s.steady = s.steady + 1 if steady else 0
    follow_move(s)


@stage
def speed_change(s: State, seconds: float) -> float:
    """By what share the spindle's speed grew over the last moments."""
    ticks = min(max(1, int(seconds / s.tick_s)), s.age, MOTION_RING - 1)
    change: float = (abs(s.speed) - abs(past(s, ticks, SPEED))) / (abs(s.speed) + 200.0)
    return change
