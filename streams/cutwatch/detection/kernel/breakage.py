"""Stage 6 for a cut with no limits: a tool that breaks shows without any reference.

From a steady load, a breakage is a spike and then, at once, the loss of most of that load. Either
alone is also what a shoulder, a hard spot or the end of the material looks like.
"""

import math

from cutwatch.detection.kernel.clipping import meter_noise
from cutwatch.detection.kernel.stage import stage
from cutwatch.detection.kernel.tare import air_noise
from cutwatch.model.layout import ALARMED, CRITICAL, State

STEADY_S = 0.08
SETTLING_S = 0.25
SPIKE_SHARE = 0.2
SPIKE_SIGMAS = 3.5
# The load must collapse within this time of the spike, to this share of what it was.
COLLAPSE_S = 0.1
COLLAPSE_SHARE = 0.5


@stage
def watch_breakage(s: State) -> int:
    feeding = s.end_tick == s.tick and (s.steady > 0 or not s.by_path)
    if s.missed or not feeding or s.air_ticks == 0.0 or s.severity:
        s.plateau_ticks = s.spike_ticks = 0
        return 0
    if s.plateau_ticks == 0:
        s.plateau = s.recent_load = s.load
        s.plateau_variance = s.plateau_slope = 0.0
    s.plateau_ticks += 1
    s.plateau += s.plateau_slope
    s.recent_load += 0.5 * (s.load - s.recent_load)
    noise = max(math.sqrt(s.plateau_variance), air_noise(s), meter_noise(s))
    surplus = s.load - s.plateau

    if s.spike_ticks > 0:
        s.spike_ticks -= 1
        if s.recent_load < min(COLLAPSE_SHARE * s.plateau, s.plateau - SPIKE_SIGMAS * 0.6 * noise):
            s.severity = CRITICAL
            s.window = 0
            s.value = s.recent_load
            s.limit = COLLAPSE_SHARE * s.plateau
            return ALARMED
        # The load stayed up, so it is a new level to settle on.
        if s.spike_ticks == 0:
            s.plateau_ticks = 0
        return 0
    settled = s.plateau_ticks * s.tick_s > SETTLING_S and s.plateau > 3.0 * noise + s.uncertainty
    if settled and surplus > max(SPIKE_SHARE * s.plateau, SPIKE_SIGMAS * noise) + s.transient:
        s.spike_ticks = int(COLLAPSE_S / s.tick_s) + 2
        return 0
    if surplus > max(s.plateau, 6.0 * noise):
        # The tool is entering the material.
        s.plateau_ticks = 0
    elif settled:
        # The first tick of a spike must not raise the bar for the next.
        surplus = min(max(surplus, -3.0 * noise), 3.0 * noise)
    share = max(s.tick_s / (STEADY_S + s.tick_s), 1.0 / max(s.plateau_ticks, 1))
    s.plateau += surplus * share
    s.plateau_slope += surplus * 0.25 * (s.tick_s / (STEADY_S + s.tick_s)) ** 2
    s.plateau_variance += (surplus * surplus - s.plateau_variance) * share
    return 0
