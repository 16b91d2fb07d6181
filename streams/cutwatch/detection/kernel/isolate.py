"""Stage 3: take the spindle's inertia out of its load, and look up its friction."""

from cutwatch.detection.kernel.motion import SPEED, past
from cutwatch.detection.kernel.stage import stage
from cutwatch.model.layout import FRICTION_KNOTS, INERTIA_TAPS, JERK_FADE, LOAD_TAPS, State

# The part adds inertia that the parameterisation run did not have.
INERTIA_UNCERTAINTY = 0.03
# With no calibration, acceleration is taken over this many ticks. Up to this share of the cut's
# load, a change of inertia is the speed's noise. Any more braking is left in: its sign is lost.
RAW_TICKS = 2
RAW_NOISE_SHARE = 0.2
# With no model of the drive, its ringing after a jerk is allowed for longer.
RAW_JERK_FADE = 0.7
# A cut's inertia is its references', and a bar gets shorter from part to part.
RAW_INERTIA_UNCERTAINTY = 0.15


@stage
def friction_at(s: State, speed: float) -> float:
    """The idle load that the calibration expects; one unit, for the tare to scale, without it."""
    if not s.calibrated:
        return 1.0
    side = 0 if speed >= 0.0 else 1
    place = min(abs(speed) / s.knot_rpm, 2.0 * FRICTION_KNOTS)
    knot = min(int(place), FRICTION_KNOTS - 2)
    below = s.friction_table[side, knot]
    friction: float = below + (s.friction_table[side, knot + 1] - below) * (place - knot)
    return friction


@stage
def follow_jerk(s: State) -> None:
    """Keep the size of a commanded change of torque, around which the model is poor.

    A commanded torque takes the speed with it. Under a new load the two part ways, and that is
    just what must not be excused, unless the model is too poor to tell.
    """
    torque_step = (s.load_history[0] - s.load_history[1]) * s.polarity
    inertia_step = (s.acceleration_history[0] - s.acceleration_history[1]) * s.total_inertia
    s.jerk *= JERK_FADE
    if s.jerk_share >= 1.0 or torque_step * inertia_step > -0.1 * torque_step * torque_step:
        s.jerk = max(s.jerk, max(abs(torque_step), abs(inertia_step)) - s.jerk_noise)


@stage
def subtract_raw_inertia(s: State) -> None:
    """At a constant cutting speed, inertia would hide the loss of a cut's load near the axis."""
    acceleration = (abs(s.speed) - abs(past(s, RAW_TICKS, SPEED))) / (RAW_TICKS * s.tick_s)
    noise = RAW_NOISE_SHARE * s.peak_load
    inertia = max(s.cut_inertia * acceleration, -noise)
    step = abs(inertia - s.inertia)
    # The load shows a jerk before the speed does: as the feed stops or resumes, or the ramp ends.
    if s.by_path and (s.paused or s.steady == 0):
        step = max(step, s.ramp_inertia)
    else:
        s.ramp_inertia = max(inertia, RAW_JERK_FADE * s.ramp_inertia)
    if s.net_load < inertia < s.inertia - noise:
        step, inertia = inertia, s.net_load
    s.inertia = inertia
    s.net_load -= inertia
    s.jerk = max(s.jerk * RAW_JERK_FADE, step - noise)
    s.transient = RAW_INERTIA_UNCERTAINTY * abs(inertia) + s.jerk_share * s.jerk


@stage
def isolate(s: State) -> None:
    """Set `net_load`, which is friction plus cutting, and `transient`, its likely error."""
    s.friction = friction_at(s, s.speed)
    if not s.calibrated:
        # Controls differ in how they sign a load, and nothing here says how this one does.
        s.net_load = abs(s.raw_load)
        if s.cutting and s.cut_inertia > 0.0 and s.age >= RAW_TICKS:
            subtract_raw_inertia(s)
        else:
            s.inertia = s.transient = s.jerk = 0.0
        return

    acceleration = (s.speed - past(s, 1, SPEED)) / s.tick_s if s.age > 0 else 0.0
    load = 0.0
    for tap in range(LOAD_TAPS - 1, -1, -1):
        s.load_history[tap] = s.load_history[tap - 1] if tap and s.age > 0 else s.raw_load
        load += s.load_taps[tap] * s.load_history[tap]
    inertia = 0.0
    for tap in range(INERTIA_TAPS - 1, -1, -1):
        older = tap and s.age > 1
        s.acceleration_history[tap] = s.acceleration_history[tap - 1] if older else acceleration
        inertia += s.inertia_taps[tap] * s.acceleration_history[tap]

    follow_jerk(s)

    rotation = 1.0 if s.speed >= 0.0 else -1.0
    s.inertia = inertia * rotation
    s.net_load = load * rotation * s.polarity - s.inertia
    s.transient = INERTIA_UNCERTAINTY * abs(inertia) + s.jerk_share * s.jerk
