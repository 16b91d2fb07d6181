"""Stage 4: measure the idle load in the air, and subtract it.

The tare scales the friction table, because a cold spindle is stiffer at every speed.
"""

import math

from cutwatch.detection.kernel.motion import speed_change
from cutwatch.detection.kernel.stage import stage
from cutwatch.model.layout import LOAD_TAPS, State

TURNING_RPM = 10.0
MEMORY_TICKS = 128.0
# With this many ticks of air, the tare can tell air from cutting.
TRUSTED_TICKS = 8.0
# A higher load that lasts this long outside any cut is the spindle's new idle load.
RELEARN_S = 30.0
# How far friction may be from its calibration before any air was seen.
UNTARED_UNCERTAINTY = 0.7
# The share of the tare that may not hold at another speed.
SHAPE_UNCERTAINTY = 0.2
# With no calibration, for each doubling of speed: that share, and the same where references show
# the shape, plus a share of how far the tare is from theirs.
RAW_SHAPE_UNCERTAINTY = 0.25
KNOWN_SHAPE_UNCERTAINTY = 0.08
WARMTH_SHAPE_UNCERTAINTY = 0.6


@stage
def air_noise(s: State) -> float:
    return max(math.sqrt(s.air_variance), float(s.idle_noise))


@stage
def take_air(s: State) -> None:
    """Fold this tick into the tare, unless the load shows that it is no air after all."""
    if abs(s.speed) < TURNING_RPM:
        return
    if s.calibrated:
        if s.age < LOAD_TAPS or s.transient > 2.0 * s.idle_noise + 0.05 * s.friction:
            return
    elif abs(speed_change(s, 0.128)) > 0.005:
        return
    elif abs(s.speed - s.air_speed) > 0.03 * abs(s.speed):
        s.air_ticks = 0.0

    surplus = s.net_load - s.tare * s.friction
    if s.air_ticks >= TRUSTED_TICKS and abs(surplus) > 5.0 * air_noise(s) + 0.3 * abs(s.air_load):
        s.air_refused += 1
        # A lower load means that the tare was taken under load: drop it soon.
        patience = RELEARN_S / s.tick_s if surplus > 0.0 else TRUSTED_TICKS
        if s.cutting or s.air_refused < patience:
            return
        s.air_ticks = 0.0
    s.air_refused = 0
    s.air_ticks = min(s.air_ticks + 1.0, MEMORY_TICKS)
    share = 1.0 / s.air_ticks
    s.air_load += (s.net_load - s.air_load) * share
    s.air_friction += (s.friction - s.air_friction) * share
    s.air_speed += (s.speed - s.air_speed) * share
    s.air_variance = (1.0 - share) * (s.air_variance + share * surplus * surplus)
    s.tare = s.air_load / s.air_friction
    s.tare_uncertainty = 3.0 * air_noise(s) * math.sqrt(share) / s.air_friction


@stage
def subtract_tare(s: State) -> None:
    """Set `load`, the process component, and `doubt`, how far off it may be apart from noise."""
    if s.cutting and s.untared:
        s.load = s.net_load - (s.friction if s.calibrated else 0.0)
        s.uncertainty = s.transient
    elif s.air_ticks > 0.0:
        s.load = s.net_load - s.tare * s.friction
        if s.calibrated:
            moved = SHAPE_UNCERTAINTY * abs(s.tare - 1.0) * abs(s.friction - s.air_friction)
        else:
            unknown = RAW_SHAPE_UNCERTAINTY * s.tare
            if s.cutting and s.usual_air > 0.0:
                # The references hold friction's rise with speed, as far as it was the same then.
                unknown = (
                    WARMTH_SHAPE_UNCERTAINTY * abs(s.tare - s.usual_air)
                    + KNOWN_SHAPE_UNCERTAINTY * s.tare
                )
            moved = unknown * min(abs(s.speed / s.air_speed - 1.0), 2.0)
        s.uncertainty = s.transient + s.tare_uncertainty * s.friction + moved
    else:
        s.load = s.net_load - (s.friction if s.calibrated else 0.0)
        s.uncertainty = s.transient + UNTARED_UNCERTAINTY * (s.friction if s.calibrated else 0.0)
