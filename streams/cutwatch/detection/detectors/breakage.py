"""A tool that breaks shows without any reference. This watches the cuts that limits do not.

From a steady load, a breakage is a spike and then, at once, the loss of most of that load. Either
alone is also what a shoulder, a hard spot or the end of the material looks like.
"""

import math

from cutwatch.detection.detectors.detector import CRITICAL, LOAD_COLLAPSED, Detector, report
from cutwatch.detection.kernel.clipping import meter_noise
from cutwatch.detection.kernel.stage import stage
from cutwatch.detection.kernel.state import ChannelState, Shared
from cutwatch.detection.kernel.structs import struct
from cutwatch.detection.kernel.tare import air_noise

# The steady load is followed over this long, and counts once it has lasted this long and stands
# this many times the noise above the air.
STEADY_S = 0.08
SETTLING_S = 0.25
LOADED_SIGMAS = 3.0
# The gain on its slope, which damps that filter critically.
SLOPE_GAIN = 0.25
# A spike exceeds it by this share, and by this many times the noise.
SPIKE_SHARE = 0.2
SPIKE_SIGMAS = 3.5
# The load must collapse within this time of the spike, to this share of what it was, and by this
# many times the noise. The figure is lower than the spike's, as two ticks are averaged.
COLLAPSE_S = 0.1
COLLAPSE_SHARE = 0.5
COLLAPSE_SIGMAS = 2.1
# A load that doubles, by this many times the noise, is the tool entering the material.
ENTERING_SIGMAS = 6.0


@struct
class Breakage:
    plateau: float
    slope: float
    variance: float
    recent_load: float
    plateau_ticks: int
    # Counts down from a spike.
    spike_ticks: int


@stage
def reset(own: Breakage) -> None:
    own.plateau_ticks = own.spike_ticks = 0


@stage
def follow_plateau(own: Breakage, surplus: float, tick_s: float) -> None:
    gain = tick_s / (STEADY_S + tick_s)
    share = max(gain, 1.0 / max(own.plateau_ticks, 1))
    own.plateau += surplus * share
    own.slope += surplus * SLOPE_GAIN * gain**2
    own.variance += (surplus * surplus - own.variance) * share


@stage
def step(own: Breakage, channel: ChannelState, shared: Shared) -> int:
    cut, tick, spindle = channel.cut, channel.tick, channel.spindle
    if not cut.open or cut.muted or (cut.checking and not cut.advisory):
        return 0
    # With no positions and no cut signal, a ramp right after a cut would look just the same.
    steady = channel.motion.steady_ticks > 0 or channel.timed.has_signal
    feeding = cut.end_tick == tick.number and steady
    if tick.missed or not feeding or spindle.tare.ticks == 0.0 or cut.severity:
        reset(own)
        return 0
    if own.plateau_ticks == 0:
        own.plateau = own.recent_load = spindle.load
        own.variance = own.slope = 0.0
    own.plateau_ticks += 1
    own.plateau += own.slope
    own.recent_load += (spindle.load - own.recent_load) / 2
    noise = max(math.sqrt(own.variance), air_noise(spindle), meter_noise(spindle))
    surplus = spindle.load - own.plateau

    if own.spike_ticks > 0:
        own.spike_ticks -= 1
        limit = COLLAPSE_SHARE * own.plateau
        if own.recent_load < min(limit, own.plateau - COLLAPSE_SIGMAS * noise):
            return report(channel, LOAD_COLLAPSED, CRITICAL, own.recent_load, limit, tick.seconds)
        # The load stayed up, so it is a new level to settle on.
        if own.spike_ticks == 0:
            own.plateau_ticks = 0
        return 0
    loaded = own.plateau > LOADED_SIGMAS * noise + spindle.uncertainty
    settled = loaded and own.plateau_ticks * tick.seconds > SETTLING_S
    spike = max(SPIKE_SHARE * own.plateau, SPIKE_SIGMAS * noise) + spindle.transient
    if settled and surplus > spike:
        own.spike_ticks = int(COLLAPSE_S / tick.seconds) + 2
        return 0
    if surplus > max(own.plateau, ENTERING_SIGMAS * noise):
        own.plateau_ticks = 0
    elif settled:
        # The first tick of a spike must not raise the bar for the next.
        surplus = min(max(surplus, -LOADED_SIGMAS * noise), LOADED_SIGMAS * noise)
    follow_plateau(own, surplus, tick.seconds)
    return 0


DETECTOR = Detector("breakage", Breakage, reset, step)
