"""Find the idle load in the load itself. It is another at each speed, so it is sought anew after
every ramp of the spindle, as the first load that holds steady.
"""

import math

from cutwatch.detection.kernel.clipping import meter_noise
from cutwatch.detection.kernel.stage import stage
from cutwatch.detection.kernel.state import GAP, ChannelState
from cutwatch.detection.kernel.tare import TARE_SIGMAS, TRUSTED_TICKS, air_noise
from cutwatch.model.ticks import TURNING_RPM

# The load is smoothed over this long before it is compared with the idle load.
SMOOTHING_S = 0.024
# A load stands out by this share of the idle load, and by this many times a tick's noise. Idle
# loads drift by a tenth, and noise that smoothing leaves is no more than half a tick's.
CLEAR_SHARE, CLEAR_SIGMAS = 0.2, 3.0
# A load is steady after so long within this share of its mean plus so many median steps.
STEADY_S, STEADY_SHARE, STEADY_STEPS = 0.064, 0.15, 3.0
# One under this share of the last must hold for this long, as slow braking passes through zero.
MUCH_LOWER_SHARE, MUCH_LOWER_S = 0.45, 0.25
# The median step moves by this factor a tick, and is no less than this share of the load.
JITTER_FACTOR, LEAST_JITTER = 1.1, 0.002
# The idle load is a mean over this long. A load that has begun to rise may be a slow entry, and is
# followed so many times more slowly.
MEMORY_S, RISING_SLOWNESS = 1.0, 20.0
# With no speed, the spindle stands if its load is under this share of a ramp's, or is mere noise.
STANDING_SHARE, STANDING_SIGMAS = 0.03, 1.7
# Once it has been seen to stand: within this factor of that load, plus this share of the run-up's.
STANDING_FACTOR, STANDING_DRIFT = 1.5, 0.005
# A load that is this multiple of the last idle load, and this share of the run-up's, is no friction
# at any speed. The tool has entered with no air to be seen before it.
CUTTING_FACTOR, CUTTING_SHARE = 2.0, 0.25
# A load of this share of the run-up's is a ramp's: the drive is at its torque limit in both.
RAMP_SHARE = 0.65
# A spindle is brought to a speed in order to cut. So long at one with no cut has to be owned up to.
UNSEEN_S = 2.0


@stage
def whole_load(channel: ChannelState) -> float:
    """Friction and cutting. Inertia that only a cut's limits know of is left in, so that a cut is
    found alike with limits and without.
    """
    spindle = channel.spindle
    return spindle.net_load if spindle.calibrated else abs(channel.tick.raw_load)


@stage
def idle_load(channel: ChannelState) -> float:
    return channel.spindle.tare.factor * channel.spindle.friction


@stage
def clearance(channel: ChannelState) -> float:
    """By how much a load must differ from the idle load to be another."""
    spindle = channel.spindle
    noise = max(air_noise(spindle), meter_noise(spindle))
    return max(CLEAR_SHARE * idle_load(channel), CLEAR_SIGMAS * noise)


@stage
def is_standing(channel: ChannelState, ramp_load: float) -> bool:
    """Whether the idle load is that of a spindle that stands."""
    own = channel.timed
    if own.has_speed:
        return abs(channel.spindle.tare.speed) <= TURNING_RPM
    if own.run_up_load:
        most = STANDING_FACTOR * own.standing_load + STANDING_DRIFT * own.run_up_load
        return idle_load(channel) <= most
    noise = air_noise(channel.spindle)
    return idle_load(channel) <= max(STANDING_SHARE * ramp_load, STANDING_SIGMAS * noise)


@stage
def unseen_ticks(channel: ChannelState) -> int:
    """How long the spindle has turned at its idle load with no cut, if that could hide one."""
    own, idle = channel.timed, channel.timed.idle
    ticks = idle.last_tick - idle.first_tick
    if own.has_signal or idle.held_cut or ticks * channel.tick.seconds < UNSEEN_S:
        return 0
    return 0 if is_standing(channel, own.run_up_load) else ticks


@stage
def seek_idle(channel: ChannelState) -> None:
    channel.timed.idle.known, channel.timed.idle.steady_ticks = False, 0


@stage
def set_tare(channel: ChannelState, load: float) -> None:
    spindle, tare, speed = channel.spindle, channel.spindle.tare, channel.tick.speed
    tare.load, tare.friction, tare.factor = load, spindle.friction, load / spindle.friction
    tare.speed = speed if abs(speed) >= TURNING_RPM else TURNING_RPM
    tare.uncertainty = TARE_SIGMAS * air_noise(spindle) / math.sqrt(tare.ticks) / tare.friction
    tare.drift = 0.0


@stage
def is_steady(channel: ChannelState) -> bool:
    own, idle, load = channel.timed, channel.timed.idle, whole_load(channel)
    astray = load - idle.steady_load
    reach = STEADY_SHARE * abs(idle.steady_load) + STEADY_STEPS * idle.jitter
    if idle.steady_ticks == 0 or abs(astray) > reach + 2.0 * meter_noise(channel.spindle):
        idle.steady_ticks, idle.steady_load, idle.steady_squares = 1, load, 0.0
        return False
    idle.steady_ticks += 1
    idle.steady_load += astray / idle.steady_ticks
    idle.steady_squares += astray * (load - idle.steady_load)
    needed = STEADY_S
    if 0.0 < RAMP_SHARE * own.run_up_load < idle.steady_load:
        needed += own.run_up_s
    elif idle.steady_load < MUCH_LOWER_SHARE * idle_load(channel):
        needed = MUCH_LOWER_S
    return idle.steady_ticks * channel.tick.seconds >= needed


@stage
def settle(channel: ChannelState) -> int:
    """Take a steady load for the idle load. Returns `GAP` if the last one may have hidden a cut."""
    own, idle, tare = channel.timed, channel.timed.idle, channel.spindle.tare
    if not is_steady(channel):
        return 0
    least_cut = max(CUTTING_FACTOR * idle_load(channel), CUTTING_SHARE * own.run_up_load)
    if own.run_up_load and tare.ticks and idle.steady_load > least_cut:
        idle.known = not is_standing(channel, own.run_up_load)
        if idle.known:
            return 0
    events = 0
    moved = abs(idle.steady_load - idle_load(channel)) > clearance(channel)
    if moved or idle.new_speed or not tare.ticks:
        tare.refused = channel.tick.number - idle.first_tick
        events = GAP if tare.ticks and unseen_ticks(channel) else 0
        idle.first_tick, idle.held_cut = channel.tick.number, False
    idle.known, idle.new_speed, own.load = True, False, idle.steady_load
    tare.ticks = max(float(idle.steady_ticks), TRUSTED_TICKS + 1.0)
    tare.variance = idle.steady_squares / (idle.steady_ticks - 1)
    set_tare(channel, idle.steady_load)
    return events


@stage
def follow_idle(channel: ChannelState) -> None:
    """For a tick outside any cut and any burst."""
    own, tare, tick = channel.timed, channel.spindle.tare, channel.tick
    surplus, clear = own.load - idle_load(channel), clearance(channel)
    if surplus < -clear:
        seek_idle(channel)
        return
    own.idle.last_tick = tick.number
    tare.ticks = min(tare.ticks + 1.0, max(MEMORY_S / tick.seconds, TRUSTED_TICKS + 1.0))
    share = 1.0 / (tare.ticks * (RISING_SLOWNESS if surplus > clear / 2 else 1.0))
    astray = whole_load(channel) - idle_load(channel)
    # The first ticks of a burst are no noise, and must not raise the bar for the rest.
    counted = min(abs(astray), clear) if clear else abs(astray)
    tare.variance += (counted * counted - tare.variance) * share
    set_tare(channel, idle_load(channel) + math.copysign(counted, astray) * share)


@stage
def smooth_load(channel: ChannelState) -> None:
    own, idle, load = channel.timed, channel.timed.idle, whole_load(channel)
    seconds = channel.tick.seconds
    own.load += (load - own.load) * seconds / (SMOOTHING_S + seconds)
    if not own.burst.on:
        factor = JITTER_FACTOR if abs(load - idle.last_load) > idle.jitter else 1.0 / JITTER_FACTOR
        idle.jitter = max(idle.jitter * factor, LEAST_JITTER * abs(load))
    idle.last_load = load
