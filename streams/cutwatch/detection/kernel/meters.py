"""Stage 3 for load meters: undo their smoothing and rating, restore the sign, and isolate the cut.

`limits.meters` has the model.
"""

import math

from cutwatch.detection.kernel.drive_state import MeterState
from cutwatch.detection.kernel.motion import past
from cutwatch.detection.kernel.rapids import is_fast
from cutwatch.detection.kernel.stage import apart, stage
from cutwatch.detection.kernel.state import ChannelState
from cutwatch.limits.axis_calibration import CRAWL_MM_S
from cutwatch.limits.meters import (
    INERTIA_ERROR,
    JERK_ERROR,
    LAG_ERROR,
    METER_RING,
    RAMP_SHARE,
    SETTLING_SHARE,
    SLIDE_ERROR,
)
from cutwatch.model.signals import PLAUSIBLE
from cutwatch.model.ticks import SPINDLE

# A spindle that slows with more than this share of its friction may be braking.
BRAKING_SHARE = 0.6
# An axis with less than this share of the feed may stick and slip. It goes straight on while that
# share changes by less than the second.
FEEDING_SHARE, STRAIGHT_SHARE = 0.3, 0.1
# An axis's warmth wanders by this standard deviation in a second, and is never more uncertain.
WARMTH_DRIFT, MOST_WARMTH_ERROR = 0.003, 0.2
# A feed that starts this many standard deviations above the idle force starts in the material.
LOADED_SIGMAS = 2.0
# One that is taken for air may hold this share of the friction in thrust.
CONTACT_ERROR = 0.04
# No slide runs this much more freely than it was calibrated. That is a short rapid slowing down.
LEAST_WARMTH = -0.35


@stage
def unsmooth(meter: MeterState, channel: ChannelState, reading: float) -> None:
    number = channel.tick.number
    meter.readings[number & (METER_RING - 1)] = reading
    before = meter.readings[(number - min(meter.ticks, channel.tick.age)) & (METER_RING - 1)]
    meter.last_load, meter.last_error = meter.load, meter.error
    meter.load = (reading - meter.kept * before) / (1.0 - meter.kept)
    meter.error = LAG_ERROR * abs(meter.load - before)


@apart
def isolate_spindle_meter(channel: ChannelState) -> None:
    """As `isolate` does for a torque, in the meter's unit below its base speed."""
    spindle, tick, meter = channel.spindle, channel.tick, channel.meters[SPINDLE]
    rotation = 1.0 if tick.speed >= 0.0 or meter.unsigned else -1.0
    unsmooth(meter, channel, tick.raw_load * rotation * spindle.polarity)
    now, then = abs(tick.speed), abs(past(channel, min(meter.ticks, tick.age)).speed)
    earlier = abs(past(channel, min(2 * meter.ticks, tick.age)).speed)
    per_rpm = spindle.total_inertia / (meter.ticks * tick.seconds)
    inertia, change = (now - then) * per_rpm, abs(now - 2.0 * then + earlier) * per_rpm
    rating = max((now + then) / (2.0 * meter.base_rpm), 1.0)
    load = meter.load / rating
    spindle.inertia, spindle.net_load = inertia, load - inertia
    spindle.ramp_inertia = max(abs(inertia), abs(then - earlier) * per_rpm)
    jerk = min(abs(inertia), change - RAMP_SHARE * max(inertia, 0.0))
    spindle.jerk = max(jerk, SETTLING_SHARE * change)
    spindle.transient = INERTIA_ERROR * abs(inertia) + JERK_ERROR * spindle.jerk + meter.error
    if tick.age < meter.ticks or (meter.unsigned and inertia < -BRAKING_SHARE * spindle.friction):
        # The torque may have either sign, so the reading says nothing of the cut.
        spindle.net_load = spindle.friction
        spindle.transient += abs(load) + abs(inertia)


@stage
def take_axis_air(meter: MeterState, warmth: float, variance: float) -> None:
    """Fold in the start of a feed move, unless the tool is plainly cutting already."""
    surplus, unknown = warmth - meter.warmth, meter.warmth_variance + SLIDE_ERROR**2
    # So worded that a lost reading fails it, as its NaN would stay in the warmth for good.
    if not (warmth >= LEAST_WARMTH and surplus <= LOADED_SIGMAS * math.sqrt(unknown + variance)):
        return
    gain = unknown / (unknown + variance + CONTACT_ERROR**2)
    meter.warmth += gain * surplus
    meter.warmth_variance = unknown * (1.0 - gain)


@apart
def isolate_axis_meter(channel: ChannelState, axis: int) -> None:
    """Only a steady feed is read. Too little air is seen in a cut to show the axis's warmth, so
    that is carried on from cut to cut.
    """
    drive, meter, reading = channel.axes[axis], channel.meters[1 + axis], channel.readings[1 + axis]
    motion, tick = channel.motion, channel.tick
    unsmooth(meter, channel, drive.raw_load * drive.polarity)
    heading = motion.direction[axis]
    straight = abs(heading) > FEEDING_SHARE and abs(heading - meter.heading) < STRAIGHT_SHARE
    steady = straight and motion.steady_ticks > 0 and not is_fast(channel)
    meter.heading, drive.velocity = heading, heading * motion.feed / 60.0
    drive.steady_ticks = drive.steady_ticks + 1 if steady else 0
    grown = meter.warmth_variance + WARMTH_DRIFT**2 * tick.seconds * (1 + tick.missed)
    meter.warmth_variance = min(grown, MOST_WARMTH_ERROR**2)

    speed, way = abs(drive.velocity), 1.0 if heading > 0.0 else -1.0
    friction = drive.dry_friction + drive.viscous_friction * speed
    friction += drive.crawl_friction * math.exp(-speed / CRAWL_MM_S)
    # Where weight and friction nearly cancel, any thrust turns the force the way of the motion.
    against = meter.unsigned and way * drive.weight + friction < -2.0 * drive.noise
    sign = (-1.0 if against else 1.0) if meter.unsigned else way
    force = sign * meter.load - way * drive.weight
    reading.lost = not abs(force) < PLAUSIBLE
    # The feed is steady one tick after it has been so, which counts towards the look back.
    first = max(meter.ticks - 1, 1)
    reading.usable = drive.steady_ticks >= first and tick.age > meter.ticks and not reading.lost
    begins = channel.cut.open and motion.start_tick <= channel.cut.start_tick
    if reading.usable and drive.steady_ticks == first and begins:
        air, variance = force, drive.noise**2 + meter.error**2
        if meter.ticks == 1:
            # The tick before was steady too, and is the likelier to have been in the air.
            before = sign * meter.last_load - way * drive.weight
            earlier = drive.noise**2 + meter.last_error**2
            entered = force - before > LOADED_SIGMAS * math.sqrt(variance + earlier)
            share = 1.0 if entered else variance / (variance + earlier)
            air, variance = air + (before - air) * share, earlier * share
        take_axis_air(meter, air / friction - 1.0, variance / friction**2)
    reading.friction, reading.error = friction, meter.error
    reading.load = force - friction * (1.0 + meter.warmth)
