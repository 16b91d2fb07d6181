"""Stage 7: load during a rapid move is a collision. This needs no references."""

from cutwatch.detection.kernel.clipping import meter_noise
from cutwatch.detection.kernel.motion import speed_change
from cutwatch.detection.kernel.segment import RAPID_MM_MIN, has_settled, is_fast
from cutwatch.detection.kernel.stage import stage
from cutwatch.detection.kernel.tare import TRUSTED_TICKS, TURNING_RPM, air_noise
from cutwatch.model.layout import COLLIDED, LOAD_TAPS, State

# A tool is still in its chip as the retract begins, and the drive takes time to let go.
FADE_S = 0.15
RAPID_TAIL_TICKS = 3
# The most inertia that a workpiece may add, as a multiple of the spindle's.
WORKPIECE_INERTIA = 3.0
MEASURING_TICKS = 3
# At this tick, a short cut can be over before its feed has been seen to settle.
COARSE_TICK_S = 0.03
METER_LAG_TICKS = 4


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
    # A slow meter goes on showing a change of speed for some of its ticks after that has ended.
    settled = abs(speed_change(s, 0.1)) < 0.02 and s.calm_speed_ticks > METER_LAG_TICKS
    return bool(s.struck * s.tick_s > 0.06 and settled)


@stage
def workpiece_load(s: State, margin: float) -> float:
    """What a workpiece's own inertia, which no calibration knows, may add as the spindle speeds up.

    Its share is measured anew in the first ticks of each ramp.
    """
    if WORKPIECE_INERTIA * s.inertia < margin:
        s.ramp_ticks = 0
        return 0.0
    s.ramp_ticks += 1
    measuring = s.ramp_ticks <= MEASURING_TICKS
    allowed = WORKPIECE_INERTIA if measuring else s.workpiece + 0.15
    seen = min(max(s.load / s.inertia, 0.0), WORKPIECE_INERTIA)
    s.workpiece += (seen - s.workpiece) * (0.7 if measuring else 0.1)
    load: float = allowed * s.inertia + s.workpiece * s.jerk
    return load


@stage
def watch_collision(s: State) -> int:
    s.fading_load *= FADE_S / (FADE_S + s.tick_s)
    if s.cutting:
        s.fading_load = max(s.fading_load, s.load)
        return 0
    if not s.calibrated:
        s.calm_speed_ticks = s.calm_speed_ticks + 1 if abs(speed_change(s, 0.0)) < 0.02 else 0
    follow_rapid(s)
    if s.rapid_ticks == 0 and s.tick_s > COARSE_TICK_S:
        s.fading_load = max(s.fading_load, s.load)
    if s.rapid_ticks == 0 or s.age < LOAD_TAPS or abs(s.speed) < TURNING_RPM:
        s.struck = s.ramp_ticks = 0
        return 0
    if s.collided or not (s.calibrated or s.air_ticks >= TRUSTED_TICKS):
        return 0
    idle = abs(s.net_load - s.load)
    margin = (8.0 * max(air_noise(s), meter_noise(s)) + 1.5 * idle) / s.sensitivity
    limit = margin + 1.5 * s.fading_load + s.uncertainty + workpiece_load(s, margin)
    s.struck = s.struck + 1 if s.load > limit else 0
    if s.struck == 0 or not (s.calibrated or load_is_from_outside(s)):
        return 0
    s.collided = True
    s.value = s.load
    s.limit = limit
    return COLLIDED
