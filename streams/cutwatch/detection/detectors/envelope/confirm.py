"""Before an uncalibrated machine alarms, see whether its drive is only changing speed.

A raw load cannot tell the start of a spindle override from a fault, but the speed soon does.
"""

from cutwatch.detection.detectors.detector import (
    LOAD_ABSENT,
    LOAD_FELL,
    LOAD_ROSE,
    LOAD_SPIKED,
    report,
)
from cutwatch.detection.detectors.envelope.state import EnvelopeCheck
from cutwatch.detection.kernel.isolate import RAW_TICKS
from cutwatch.detection.kernel.motion import SPEED_FLOOR_RPM, past
from cutwatch.detection.kernel.stage import apart, stage
from cutwatch.detection.kernel.state import HISTORY_TICKS, SPEED_CHANGED, ChannelState
from cutwatch.model.ticks import LEVEL, WINDOWS_S

# The speed must have left its value by these shares after a first glance, and after the wait.
GLANCE_S, GLANCE_SHARE = 0.016, 0.006
WAIT_S, WAIT_SHARE = 0.08, 0.025
# Its value is that from this long before. If it had changed by this share over five times that, as
# at a constant cutting speed, it can tell nothing.
BEFORE_S, STEADY_SHARE, LOOK_BACK = 0.04, 0.01, 5
# With inertia of this share of the cut's peak load, a fall waits so long for a jerk to explain it.
RAMP_SHARE, JERK_S = 0.2, 0.032
# A cut that never held this share of its peak load has had none.
ABSENT_SHARE = 0.25


@stage
def ticks_in(channel: ChannelState, seconds: float) -> int:
    return max(1, int(seconds / channel.tick.seconds + 0.5))


@apart
def report_violation(own: EnvelopeCheck, channel: ChannelState) -> int:
    seen = own.violation
    seen.waited = 0
    absent = max(own.highest_share, seen.value / own.pinned.peak) < ABSENT_SHARE
    kind = LOAD_ABSENT if absent else LOAD_FELL
    if seen.value > seen.limit:
        kind = LOAD_SPIKED if seen.abrupt else LOAD_ROSE
    window_s = 0.0 if seen.window == LEVEL else max(WINDOWS_S[seen.window], channel.tick.seconds)
    return report(channel, kind, seen.severity, seen.value, seen.limit, window_s)


@stage
def is_ramping(own: EnvelopeCheck, channel: ChannelState) -> bool:
    spindle = channel.spindle
    return not spindle.calibrated and spindle.inertia > RAMP_SHARE * own.pinned.peak


@apart
def begin_wait(own: EnvelopeCheck, channel: ChannelState) -> int:
    seen, tick = own.violation, channel.tick
    seen.waited = 1
    seen.awaits_jerk = seen.value < seen.limit and is_ramping(own, channel)
    if seen.awaits_jerk:
        seen.load = channel.spindle.inertia
        return 0
    before = ticks_in(channel, BEFORE_S)
    seen.speed = abs(past(channel, min(before, tick.age)).speed)
    earlier = abs(past(channel, min(LOOK_BACK * before, tick.age, HISTORY_TICKS - 1)).speed)
    if abs(seen.speed - earlier) > STEADY_SHARE * earlier:
        return report_violation(own, channel)
    braking = tick.raw_load * tick.speed < 0.0
    seen.load = 1.0 if seen.value > seen.limit and not braking else -1.0
    return 0


@stage
def wait_for_jerk(own: EnvelopeCheck, channel: ChannelState) -> int:
    """Where a spindle stops speeding up, its load falls a moment before its speed shows why."""
    seen = own.violation
    seen.waited += 1
    unsteady = channel.motion.steady_ticks == 0
    if channel.spindle.inertia < seen.load / 2 or channel.cut.paused or unsteady:
        seen.waited = 0
    elif seen.waited > max(ticks_in(channel, JERK_S), RAW_TICKS):
        return report_violation(own, channel)
    return 0


@apart
def wait(own: EnvelopeCheck, channel: ChannelState) -> int:
    """A commanded load takes the speed with it; one with no sign may take it either way."""
    seen = own.violation
    if seen.awaits_jerk:
        return wait_for_jerk(own, channel)
    astray = (abs(channel.tick.speed) - seen.speed) / (seen.speed + SPEED_FLOOR_RPM)
    astray = astray * seen.load if channel.spindle.signed else abs(astray)
    due = ticks_in(channel, WAIT_S if astray > GLANCE_SHARE else GLANCE_S)
    if seen.waited < due:
        seen.waited += 1
        return 0
    if astray < WAIT_SHARE:
        return report_violation(own, channel)
    seen.waited = 0
    channel.cut.blind |= SPEED_CHANGED
    channel.cut.checking = False
    return 0
