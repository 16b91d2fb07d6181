"""Stage 5: measure the idle load in the air, and subtract it.

The tare scales the friction table, because a cold spindle is stiffer at every speed.
"""

import math

from cutwatch.detection.kernel.drive_state import SpindleDrive
from cutwatch.detection.kernel.motion import speed_change
from cutwatch.detection.kernel.stage import stage
from cutwatch.detection.kernel.state import ChannelState
from cutwatch.limits.calibration import LOAD_TAPS
from cutwatch.model.ticks import TURNING_RPM

# About a second of air: long enough to average noise out, short enough to follow warmth.
MEMORY_TICKS = 128.0
# With this many ticks of air, the tare can tell air from cutting.
TRUSTED_TICKS = 8.0
# A load is not air if it is this many times the noise, plus this share of the tare, away from it.
REFUSED_SIGMAS, REFUSED_SHARE = 5.0, 0.3
# A higher load that lasts this long outside any cut is the spindle's new idle load.
RELEARN_S = 30.0
# Air is used while isolation errs by less than this many times the noise plus this share of it.
CALM_SIGMAS, CALM_SHARE = 2.0, 0.05
# A tick counts half where that error is this many times the noise.
HALVING_SIGMAS = 1.0
# A tool has met the part once an axis's load has risen by this share of its friction.
CONTACT_THRUST = 0.15
# Friction wanders with the oil film and with warmth: by up to this share a second, and in all.
DRIFT_SHARE_S, MOST_DRIFT = 0.004, 0.1
# With no calibration, air is used while the speed changes by less than this share over this time,
# and a tare holds only for speeds within this share of its own.
STEADY_SHARE, STEADY_S = 0.005, 0.128
SAME_SPEED_SHARE = 0.03
# The tare is taken to be right within this many standard errors.
TARE_SIGMAS = 3.0
# How far friction may be from its calibration before any air was seen.
UNTARED_UNCERTAINTY = 0.7
# Of the difference that another speed makes to friction: the share by which a calibration may be
# wrong, and the further share of how far the tare is from the calibration.
TABLE_UNCERTAINTY, SHAPE_UNCERTAINTY = 0.08, 0.2
# With no calibration, for each doubling of speed up to two: that share, and the same where
# references show the shape, plus a share of how far the tare is from theirs.
RAW_SHAPE_UNCERTAINTY = 0.25
KNOWN_SHAPE_UNCERTAINTY = 0.08
WARMTH_SHAPE_UNCERTAINTY = 0.6
MOST_DOUBLINGS = 2.0


@stage
def air_noise(spindle: SpindleDrive) -> float:
    return max(math.sqrt(spindle.tare.variance), spindle.idle_noise)


@stage
def air_weight(spindle: SpindleDrive) -> float:
    """Air in a ramp counts for less, as its error does not average out."""
    if not spindle.calibrated:
        return 1.0
    return 1.0 / (1.0 + (spindle.transient / (HALVING_SIGMAS * spindle.idle_noise)) ** 2)


@stage
def is_before_contact(channel: ChannelState) -> bool:
    """Whether the open cut, where its references were in the air, has felt nothing yet.

    A longer tool meets the part sooner, and a drill takes up its load too gently to be refused.
    """
    cut, spindle = channel.cut, channel.spindle
    felt = spindle.calibrated and cut.peak_load > air_noise(spindle) + spindle.uncertainty
    if felt or cut.peak_thrust > CONTACT_THRUST:
        cut.air_path = 0.0
    return cut.air_path > 0.0


@stage
def take_air(channel: ChannelState) -> None:
    """Fold this tick into the tare, unless the load shows that it is no air after all."""
    spindle, tick, tare = channel.spindle, channel.tick, channel.spindle.tare
    if abs(tick.speed) < TURNING_RPM:
        return
    if spindle.calibrated:
        calm = CALM_SIGMAS * spindle.idle_noise + CALM_SHARE * spindle.friction
        if tick.age < LOAD_TAPS or spindle.transient > calm:
            return
    elif abs(speed_change(channel, STEADY_S)) > STEADY_SHARE:
        return
    elif abs(tick.speed - tare.speed) > SAME_SPEED_SHARE * abs(tick.speed):
        tare.ticks = 0.0

    surplus = spindle.net_load - tare.factor * spindle.friction
    allowed = REFUSED_SIGMAS * air_noise(spindle) + REFUSED_SHARE * abs(tare.load)
    if tare.ticks >= TRUSTED_TICKS and abs(surplus) > allowed:
        tare.refused += 1
        # A lower load means that the tare was taken under load: drop it soon.
        patience = RELEARN_S / tick.seconds if surplus > 0.0 else TRUSTED_TICKS
        if channel.cut.open or tare.refused < patience:
            return
        tare.ticks = 0.0
    tare.refused = 0
    weight = air_weight(spindle)
    tare.ticks = min(tare.ticks + weight, MEMORY_TICKS)
    share = weight / tare.ticks
    tare.transient += (spindle.transient - tare.transient) * share
    tare.drift *= 1.0 - share
    driving_load = tick.raw_load if tick.speed > 0.0 else -tick.raw_load
    tare.driving_load += (driving_load - tare.driving_load) * share
    tare.load += (spindle.net_load - tare.load) * share
    tare.friction += (spindle.friction - tare.friction) * share
    tare.speed += (tick.speed - tare.speed) * share
    tare.variance = (1.0 - share) * (tare.variance + share * surplus * surplus)
    tare.factor = tare.load / tare.friction
    scatter = TARE_SIGMAS * air_noise(spindle) / math.sqrt(tare.ticks)
    tare.uncertainty = (scatter + tare.transient) / tare.friction


@stage
def speed_uncertainty(channel: ChannelState) -> float:
    """How far off the tare may be because it was taken at another speed."""
    spindle, tare, cut = channel.spindle, channel.spindle.tare, channel.cut
    if spindle.calibrated:
        share = TABLE_UNCERTAINTY + SHAPE_UNCERTAINTY * abs(tare.factor - 1.0)
        return share * abs(spindle.friction - tare.friction)
    unknown = RAW_SHAPE_UNCERTAINTY * tare.factor
    if cut.open and cut.usual_air > 0.0:
        # The references hold friction's rise with speed, as far as it was the same then.
        warmth = WARMTH_SHAPE_UNCERTAINTY * abs(tare.factor - cut.usual_air)
        unknown = warmth + KNOWN_SHAPE_UNCERTAINTY * tare.factor
    return unknown * min(abs(channel.tick.speed / tare.speed - 1.0), MOST_DOUBLINGS)


@stage
def subtract_tare(channel: ChannelState) -> None:
    """Set the spindle's cutting `load`, and its `uncertainty`."""
    spindle, tare = channel.spindle, channel.spindle.tare
    friction = spindle.friction if spindle.calibrated else 0.0
    if channel.cut.open and channel.cut.untared:
        spindle.load, error = spindle.net_load - friction, 0.0
    elif tare.ticks > 0.0:
        spindle.load = spindle.net_load - tare.factor * spindle.friction
        tare.drift = min(tare.drift + DRIFT_SHARE_S * channel.tick.seconds, MOST_DRIFT)
        error = tare.uncertainty * spindle.friction + tare.drift * friction
        error += speed_uncertainty(channel)
    else:
        spindle.load, error = spindle.net_load - friction, UNTARED_UNCERTAINTY * friction
    spindle.uncertainty = spindle.transient + error
