"""A force against a feed axis in a rapid move is a collision, whatever the spindle is doing.

A rapid that an override has slowed is no faster than a coarse thread. So any brisk move that has no
limits is watched too, but only for a force that no cut would explain.
"""

from typing import Annotated

from cutwatch.detection.detectors.detector import CRITICAL, LOAD_IN_RAPID, Detector, report_drive
from cutwatch.detection.kernel.stage import stage
from cutwatch.detection.kernel.state import ChannelState, Shared
from cutwatch.detection.kernel.structs import Axes, struct
from cutwatch.detection.kernel.summary import log_rapid
from cutwatch.detection.kernel.tare import air_noise
from cutwatch.limits.axis_calibration import MASS_TAPS
from cutwatch.limits.naming.air_moves import SLOWEST_RAPID_MM_MIN
from cutwatch.model.ticks import TURNING_RPM

# The limit is the model's largest error, plus this share of the friction, which a cold slide adds.
FRICTION_SHARE = 0.8
# The drive goes on ringing after an acceleration, which is allowed for as it fades in this time.
RINGING_S = 0.03
# A slower axis may stick, and its friction may not have changed sides yet.
SLIDING_MM_S = 4.0
# A tool is still in its chip as the retract begins. The cut's thrust is allowed for, this many
# times over, as it fades in this time.
FADING_FACTOR, FADE_S = 1.5, 0.1
# A cut meets the material within this distance of its start, the run-in of a coarse thread too.
LONGEST_RUN_IN_MM = 8.0
# A cut's thrust builds over this distance or more, and a crash's within a fraction of it.
BUILDING_MM = 4.0
# The spindle cuts if its load, smoothed over that distance, is this share of its friction plus this
# many times its noise. An axis has met the material at this share of its limit.
CUTTING_SHARE, CUTTING_SIGMAS, CONTACT_SHARE = 0.3, 3.0, 0.4


@struct
class AxisCollision:
    # For each axis: the thrust that a cut explains, and the latest inertia force.
    thrust: Axes
    ringing: Axes
    sliding_ticks: Annotated[list[int], 3]
    spindle_load: float
    # The path of the present brisk move, and whether it has been cutting within its run-in.
    path: float
    cuts: bool


@stage
def reset(own: AxisCollision) -> None:
    """A move may become a cut as it goes, and what is known of it still holds."""


@stage
def spindle_idles(channel: ChannelState, load: float) -> bool:
    spindle = channel.spindle
    if abs(channel.tick.speed) < TURNING_RPM:
        return True
    idle = CUTTING_SHARE * spindle.friction + CUTTING_SIGMAS * air_noise(spindle)
    return spindle.calibrated and not spindle.shared and load < idle + spindle.uncertainty


@stage
def may_be_slowed_rapid(own: AxisCollision, channel: ChannelState, building: float) -> bool:
    """Whether this brisk move has run too far in the air for a cut, or is too coarse for one that
    the spindle does not feel.
    """
    spindle, cut = channel.spindle, channel.cut
    own.path += channel.motion.feed * channel.tick.seconds / 60.0
    own.spindle_load += (spindle.load - own.spindle_load) * building
    if own.path <= LONGEST_RUN_IN_MM:
        loaded = spindle.calibrated and not spindle.shared
        own.cuts = own.cuts or (loaded and not spindle_idles(channel, own.spindle_load))
    elif not own.cuts:
        return True
    return cut.open and cut.may_be_rapid and spindle_idles(channel, spindle.load)


@stage
def step(own: AxisCollision, channel: ChannelState, shared: Shared) -> int:
    if not channel.input.has_axis_loads:
        return 0
    motion, tick, cut = channel.motion, channel.tick, channel.cut
    rapid = motion.rapid_ticks > 0 and not cut.open
    brisk = not rapid and motion.feed > SLOWEST_RAPID_MM_MIN and not (cut.open and cut.has_limits)
    building = min(motion.feed * tick.seconds / (60.0 * BUILDING_MM), 1.0) if brisk else 0.0
    watched = may_be_slowed_rapid(own, channel, building) if brisk else rapid
    if not (brisk or rapid):
        own.path, own.spindle_load, own.cuts = 0.0, 0.0, False
    events = 0
    for axis in range(3):
        drive, reading = channel.axes[axis], channel.readings[1 + axis]
        if not drive.calibrated or drive.metered or reading.lost or tick.age <= MASS_TAPS + 1:
            continue
        ringing = own.ringing[axis] * RINGING_S / (RINGING_S + tick.seconds)
        own.ringing[axis] = max(ringing, abs(drive.inertia))
        slides = abs(drive.velocity) > SLIDING_MM_S
        own.sliding_ticks[axis] = own.sliding_ticks[axis] + 1 if slides else 0
        margin = drive.rapid_error + FRICTION_SHARE * reading.friction
        limit = margin / channel.spindle.sensitivity + FADING_FACTOR * own.thrust[axis]
        limit += drive.inertia_uncertainty * own.ringing[axis]
        if watched and own.sliding_ticks[axis] > 1:
            log_rapid(channel, shared.log, 1 + axis, reading.load, limit)
            if reading.load > limit and not motion.collided:
                load = reading.load
                events = report_drive(channel, 1 + axis, LOAD_IN_RAPID, CRITICAL, load, limit, 0.0)
                motion.collided = events != 0
        if brisk:
            own.thrust[axis] += (max(reading.load, 0.0) - own.thrust[axis]) * building
            met = own.thrust[axis] > CONTACT_SHARE * margin and reading.usable
            own.cuts = own.cuts or (met and own.path <= LONGEST_RUN_IN_MM)
        else:
            own.thrust[axis] *= FADE_S / (FADE_S + tick.seconds)
            if cut.open and reading.usable:
                own.thrust[axis] = max(own.thrust[axis], abs(reading.load))
    return events


DETECTOR = Detector("axis_collision", AxisCollision, reset, step)
