"""Follow each burst of load, and tell the spindle's ramps from cuts.

With no speed, a ramp is known by the standstill before or after it, or by a load that is at once
that of the last run-up.
"""

from typing import Final

from cutwatch.detection.kernel.motion import SPEED_FLOOR_RPM, speed_change
from cutwatch.detection.kernel.stage import apart, stage
from cutwatch.detection.kernel.state import ChannelState
from cutwatch.detection.kernel.timed.idle import (
    RAMP_SHARE,
    clearance,
    idle_load,
    is_standing,
    seek_idle,
    whole_load,
)

# How a burst has ended.
WAS_RAMP: Final = 1
WAS_LOAD: Final = 2

# No run-up or stop takes longer than this. Another ramp takes up to so many run-ups, or this long.
LONGEST_RUN_UP_S, RAMP_RUN_UPS, LONGEST_RAMP_S = 4.0, 2.0, 1.0
# A drive reaches its torque limit within this time.
RAMP_RISE_S = 0.2
# A spindle that follows a growing radius brakes ever less. That may begin at only this share of the
# run-up's load, and soon falls to this share of its own.
FADING_RAMP_SHARE, FADED_SHARE = 0.4, 0.7
# A ramp is over once the load is under this share of its peak.
RAMP_END_SHARE = 0.5
# A speed has changed by this share. It is steady within this share over this time.
CHANGED_SHARE, STEADY_SHARE, STEADY_S = 0.05, 0.005, 0.128
# A burst in which the speed changed is a ramp if it is over this soon. A longer one may be a cut at
# a constant cutting speed.
BRIEF_RAMP_S = 0.6
# A burst is over after so long under this share of the load that begins one.
QUIET_S, QUIET_SHARE = 0.064, 0.7
# A briefer burst is a small ramp, or noise.
SHORTEST_CUT_S = 0.25
# The spindle has stopped once the load is under this share of the idle load.
STOPPED_SHARE = 0.3
# A ramp follows a cut with no air between if the load jumps by this factor over that of this long.
JUMP_FACTOR, SLOW_S = 1.5, 0.3


@stage
def burst_age(channel: ChannelState) -> float:
    return (channel.tick.number - channel.timed.burst.start_tick) * channel.tick.seconds


@stage
def begin_burst(channel: ChannelState) -> None:
    own, burst, tick = channel.timed, channel.timed.burst, channel.tick
    burst.on, burst.start_tick, burst.start_time = True, tick.number, tick.time
    burst.start_rpm, burst.peak, burst.quiet_s = abs(channel.spindle.tare.speed), own.load, 0.0
    burst.from_standstill = burst.may_be_ramp = False
    own.slow_load = burst.early_peak = own.load


@stage
def jumps_to_ramp(channel: ChannelState) -> bool:
    own = channel.timed
    heavy = 0.0 < RAMP_SHARE * own.run_up_load < own.load
    late = burst_age(channel) > RAMP_RISE_S + channel.tick.seconds
    return heavy and late and own.load > JUMP_FACTOR * own.slow_load


@stage
def may_be_ramp(channel: ChannelState) -> bool:
    own, burst, age = channel.timed, channel.timed.burst, burst_age(channel)
    if age < RAMP_RISE_S + channel.tick.seconds:
        burst.early_peak = burst.peak
        burst.from_standstill = is_standing(channel, burst.peak)
    longest = max(RAMP_RUN_UPS * own.run_up_s, LONGEST_RAMP_S)
    fades = own.slow_load < FADED_SHARE * burst.early_peak
    share = FADING_RAMP_SHARE if fades else RAMP_SHARE
    like_ramp = 0.0 < share * own.run_up_load < burst.early_peak and age < longest
    if not own.has_speed:
        return like_ramp or (burst.from_standstill and age < LONGEST_RUN_UP_S)
    gained = (abs(channel.tick.speed) - burst.start_rpm) / (burst.start_rpm + SPEED_FLOOR_RPM)
    changed = abs(gained) > CHANGED_SHARE and (like_ramp or age < BRIEF_RAMP_S)
    return burst.from_standstill or changed


@stage
def is_over(channel: ChannelState) -> int:
    own, burst, age = channel.timed, channel.timed.burst, burst_age(channel)
    if burst.may_be_ramp:
        steady = abs(speed_change(channel, STEADY_S)) < STEADY_SHARE and age > LONGEST_RAMP_S
        if own.load < RAMP_END_SHARE * burst.peak or (own.has_speed and steady):
            return WAS_RAMP
    if burst.quiet_s < QUIET_S:
        return 0
    stopped = whole_load(channel) < STOPPED_SHARE * idle_load(channel)
    hard = burst.early_peak > FADING_RAMP_SHARE * own.run_up_load
    longest = RAMP_RUN_UPS * own.run_up_s if own.run_up_load else LONGEST_RUN_UP_S
    braked = stopped and hard and age < longest
    return WAS_RAMP if braked or age - burst.quiet_s < SHORTEST_CUT_S else WAS_LOAD


@apart
def follow_burst(channel: ChannelState, can_ramp: bool) -> int:
    """Returns how the burst has ended, or 0. Unless it `can_ramp`, it is a load for certain."""
    own, burst, seconds = channel.timed, channel.timed.burst, channel.tick.seconds
    burst.peak = max(burst.peak, own.load)
    memory_s = min(SLOW_S, burst_age(channel) / 3)
    own.slow_load += (own.load - own.slow_load) * seconds / (memory_s + seconds)
    quiet = own.load - idle_load(channel) <= QUIET_SHARE * clearance(channel)
    burst.quiet_s = burst.quiet_s + seconds if quiet else 0.0
    burst.may_be_ramp = can_ramp and may_be_ramp(channel)
    ended = is_over(channel)
    burst.on = not ended
    if ended == WAS_RAMP and burst.may_be_ramp:
        seek_idle(channel)
        own.idle.new_speed = burst_age(channel) > SHORTEST_CUT_S
        if burst.from_standstill:
            own.run_up_load, own.run_up_s = burst.peak, burst_age(channel)
            own.standing_load = idle_load(channel)
    return ended
