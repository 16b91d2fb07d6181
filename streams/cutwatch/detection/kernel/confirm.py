"""Before an uncalibrated machine alarms, see whether its drive is only changing speed.

A raw load cannot tell the start of a spindle override from a fault, but the speed soon does.
"""

from cutwatch.detection.kernel.isolate import RAW_TICKS
from cutwatch.detection.kernel.motion import SPEED, past
from cutwatch.detection.kernel.stage import stage
from cutwatch.model.layout import ALARMED, MOTION_RING, SPEED_CHANGED, State

# The speed must have left its value by these shares after a first glance, and after the wait.
GLANCE_S, GLANCE_SHARE = 0.016, 0.006
WAIT_S, WAIT_SHARE = 0.08, 0.025
# Where the speed was changing anyway, as at a constant cutting speed, it can tell nothing.
BEFORE_S, STEADY_SHARE = 0.04, 0.01
# With inertia of this share of the cut's peak load, a fall waits so long for a jerk to explain it.
RAMP_SHARE, JERK_S = 0.2, 0.032


@stage
def ticks_in(s: State, seconds: float) -> int:
    return max(1, int(seconds / s.tick_s + 0.5))


@stage
def raise_alarm(s: State) -> int:
    s.severity = s.pending_severity
    return ALARMED


@stage
def is_ramping(s: State) -> bool:
    return bool(not s.calibrated and s.inertia > RAMP_SHARE * s.peak)


@stage
def begin_wait(s: State) -> int:
    s.pending_jerk = s.value < s.limit and is_ramping(s)
    if s.pending_jerk:
        s.pending, s.pending_load = 1, s.inertia
        return 0
    s.pending_speed = abs(past(s, min(ticks_in(s, BEFORE_S), s.age), SPEED))
    earlier = abs(past(s, min(5 * ticks_in(s, BEFORE_S), s.age, MOTION_RING - 1), SPEED))
    if abs(s.pending_speed - earlier) > STEADY_SHARE * earlier:
        return raise_alarm(s)
    s.pending = 1
    braking = s.raw_load * s.speed < 0.0
    s.pending_load = 1.0 if s.value > s.limit and not braking else -1.0
    return 0


@stage
def wait_for_jerk(s: State) -> int:
    """Where a spindle stops speeding up, its load falls a moment before its speed shows why."""
    s.pending += 1
    if s.inertia < 0.5 * s.pending_load or s.paused or (s.by_path and s.steady == 0):
        s.pending = 0
    elif s.pending > max(ticks_in(s, JERK_S), RAW_TICKS):
        s.pending = 0
        return raise_alarm(s)
    return 0


@stage
def wait(s: State) -> int:
    """A commanded load takes the speed with it; one with no sign may take it either way."""
    if s.pending_jerk:
        return wait_for_jerk(s)
    astray = (abs(s.speed) - s.pending_speed) / (s.pending_speed + 200.0)
    astray = abs(astray) if s.load_index > 0 else astray * s.pending_load
    waited = s.pending
    s.pending += 1
    if waited < ticks_in(s, GLANCE_S) or (astray > GLANCE_SHARE and waited < ticks_in(s, WAIT_S)):
        return 0
    s.pending = 0
    if astray < WAIT_SHARE:
        return raise_alarm(s)
    s.blind |= SPEED_CHANGED
    s.checking = False
    return 0
