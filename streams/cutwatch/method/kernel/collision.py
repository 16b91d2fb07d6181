"""Stage 7: load during a rapid move is a collision. This needs no references."""

from cutwatch.method.kernel.motion import speed_change
from cutwatch.method.kernel.segment import RAPID_MM_MIN, has_settled, is_fast
from cutwatch.method.kernel.stage import stage
from cutwatch.method.kernel.tare import TRUSTED_TICKS, TURNING_RPM, air_noise
from cutwatch.method.layout import COLLIDED, LOAD_TAPS, State

# A tool is still in its chip as the retract begins, and the drive takes time to let go.
FADE_S = 0.15
RAPID_TAIL_TICKS = 3


@stage
def follow_rapid(s: State) -> None:
    if is_fast(s) and s.age > 0:
        if s.rapid_ticks == 0:
            s.rapid_tick = s.tick
            s.collided = False
        s.rapid_ticks = RAPID_TAIL_TICKS
    elif s.rapid_ticks > 0 and (s.feed < 0.3 * RAPID_MM_MIN or has_settled(s) or s.age == 0):
        s.rapid_ticks -= 1


@stage
def load_is_from_outside(s: State) -> bool:
    """Without a calibration, rule out that the drive is merely changing the spindle's speed."""
    if s.load_index == 0:
        # A torque has a sign: it drives the spindle, which all the same gets no faster.
        drives = s.raw_load * s.speed > 0.0
        return bool(drives and s.struck >= 2 and speed_change(s, 0.0) < 0.0005)
    return bool(s.struck * s.tick_s > 0.06 and abs(speed_change(s, 0.1)) < 0.02)


@stage
def watch_collision(s: State) -> int:
    s.fading_load *= FADE_S / (FADE_S + s.tick_s)
    if s.cutting:
        s.fading_load = max(s.fading_load, s.load)
        return 0
    follow_rapid(s)
    if s.rapid_ticks == 0 or s.age < LOAD_TAPS or abs(s.speed) < TURNING_RPM:
        s.struck = 0
        return 0
    if s.collided or not (s.calibrated or s.air_ticks >= TRUSTED_TICKS):
        return 0
    idle = abs(s.net_load - s.load)
    margin = (8.0 * air_noise(s) + 1.5 * idle) / s.sensitivity
    limit = margin + 1.5 * s.fading_load + s.doubt + 0.2 * max(s.inertia, 0.0)
    s.struck = s.struck + 1 if s.load > limit else 0
    if s.struck == 0 or not (s.calibrated or load_is_from_outside(s)):
        return 0
    s.collided = True
    s.value = s.load
    s.limit = limit
    return COLLIDED
