"""Stage 3: take the spindle's inertia out of its load, and look up its friction."""

from cutwatch.detection.kernel.drive_state import SpindleDrive
from cutwatch.detection.kernel.meters import isolate_spindle_meter
from cutwatch.detection.kernel.motion import past
from cutwatch.detection.kernel.stage import stage
from cutwatch.detection.kernel.state import ChannelState
from cutwatch.limits.calibration import FRICTION_KNOTS, INERTIA_TAPS, JERK_FADE, LOAD_TAPS

# The part adds inertia that the parameterisation run did not have.
INERTIA_UNCERTAINTY = 0.03
# Friction is carried on along its last slope up to this many times the calibrated speeds.
FURTHEST_EXTRAPOLATION = 2.0
# A step of torque is no command if the speed goes against it by more than this share.
OPPOSED_SHARE = 0.1
# With no calibration, acceleration is taken over this many ticks. Up to this share of the cut's
# load, a change of inertia is the speed's noise. Any more braking is left in: its sign is lost.
RAW_TICKS = 2
RAW_NOISE_SHARE = 0.2
# With no model of the drive, its ringing after a jerk is allowed for longer.
RAW_JERK_FADE = 0.7
# A cut's inertia is its references', and a bar gets shorter from part to part.
RAW_INERTIA_UNCERTAINTY = 0.15


@stage
def friction_at(spindle: SpindleDrive, speed: float) -> float:
    """The idle load that the calibration expects; one unit, for the tare to scale, without it."""
    if not spindle.calibrated:
        return 1.0
    place = min(abs(speed) / spindle.knot_rpm, FURTHEST_EXTRAPOLATION * FRICTION_KNOTS)
    knot = min(int(place), FRICTION_KNOTS - 2)
    if speed >= 0.0:
        below, above = spindle.friction_forward[knot], spindle.friction_forward[knot + 1]
    else:
        below, above = spindle.friction_reverse[knot], spindle.friction_reverse[knot + 1]
    return below + (above - below) * (place - knot)


@stage
def follow_jerk(spindle: SpindleDrive) -> None:
    """Keep the size of a commanded change of torque, around which the model is poor.

    A commanded torque takes the speed with it. A new load raises the torque while the speed falls,
    and that must not be excused, unless the model is too poor to tell the two apart.
    """
    torque_step = (spindle.load_history[0] - spindle.load_history[1]) * spindle.polarity
    speed_step = spindle.acceleration_history[0] - spindle.acceleration_history[1]
    inertia_step = speed_step * spindle.total_inertia
    spindle.jerk *= JERK_FADE
    commanded = torque_step * inertia_step > -OPPOSED_SHARE * torque_step * torque_step
    if commanded or spindle.jerk_share >= 1.0:
        step = max(abs(torque_step), abs(inertia_step))
        spindle.jerk = max(spindle.jerk, step - spindle.jerk_noise)


@stage
def subtract_raw_inertia(channel: ChannelState) -> None:
    """At a constant cutting speed, inertia would hide the loss of a cut's load near the axis."""
    spindle, tick, cut = channel.spindle, channel.tick, channel.cut
    gained = abs(tick.speed) - abs(past(channel, RAW_TICKS).speed)
    noise = RAW_NOISE_SHARE * cut.peak_load
    inertia = max(cut.inertia * gained / (RAW_TICKS * tick.seconds), -noise)
    step = abs(inertia - spindle.inertia)
    # The load shows a jerk before the speed does: as the feed stops or resumes, or the ramp ends.
    if channel.input.by_path and (cut.paused or channel.motion.steady_ticks == 0):
        step = max(step, spindle.ramp_inertia)
    else:
        spindle.ramp_inertia = max(inertia, RAW_JERK_FADE * spindle.ramp_inertia)
    if spindle.net_load < inertia < spindle.inertia - noise:
        step, inertia = inertia, spindle.net_load
    spindle.inertia = inertia
    spindle.net_load -= inertia
    spindle.jerk = max(spindle.jerk * RAW_JERK_FADE, step - noise)
    spindle.transient = RAW_INERTIA_UNCERTAINTY * abs(inertia) + spindle.jerk_share * spindle.jerk


@stage
def isolate(channel: ChannelState) -> None:
    """Set `net_load`, which is friction plus cutting, and `transient`, its likely error."""
    spindle, tick = channel.spindle, channel.tick
    spindle.friction = friction_at(spindle, tick.speed)
    if spindle.metered:
        isolate_spindle_meter(channel)
        return
    if not spindle.calibrated:
        # Controls differ in how they sign a load, and nothing here says how this one does.
        spindle.net_load = abs(tick.raw_load)
        if channel.cut.open and channel.cut.inertia > 0.0 and tick.age >= RAW_TICKS:
            subtract_raw_inertia(channel)
        else:
            spindle.inertia = spindle.transient = spindle.jerk = 0.0
        return

    loads, accelerations = spindle.load_history, spindle.acceleration_history
    acceleration = (tick.speed - past(channel, 1).speed) / tick.seconds if tick.age > 0 else 0.0
    load = inertia = 0.0
    for tap in range(LOAD_TAPS - 1, -1, -1):
        loads[tap] = loads[tap - 1] if tap and tick.age > 0 else tick.raw_load
        load += spindle.load_taps[tap] * loads[tap]
    for tap in range(INERTIA_TAPS - 1, -1, -1):
        accelerations[tap] = accelerations[tap - 1] if tap and tick.age > 1 else acceleration
        inertia += spindle.inertia_taps[tap] * accelerations[tap]
    follow_jerk(spindle)

    rotation = 1.0 if tick.speed >= 0.0 else -1.0
    spindle.inertia = inertia * rotation
    spindle.net_load = load * rotation * spindle.polarity - spindle.inertia
    spindle.transient = INERTIA_UNCERTAINTY * abs(inertia) + spindle.jerk_share * spindle.jerk
