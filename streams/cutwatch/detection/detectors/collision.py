"""Load on the spindle during a rapid move is a collision. This needs no references."""

from cutwatch.detection.detectors.detector import CRITICAL, LOAD_IN_RAPID, Detector, report
from cutwatch.detection.kernel.clipping import meter_noise
from cutwatch.detection.kernel.motion import speed_change
from cutwatch.detection.kernel.rapids import is_fast
from cutwatch.detection.kernel.stage import stage
from cutwatch.detection.kernel.state import ChannelState, Shared
from cutwatch.detection.kernel.structs import struct
from cutwatch.detection.kernel.summary import log_rapid
from cutwatch.detection.kernel.tare import TRUSTED_TICKS, air_noise
from cutwatch.limits.calibration import LOAD_TAPS
from cutwatch.model.ticks import COARSE_TICK_S, SPINDLE, TURNING_RPM

# The limit is this many times the noise plus this many times the idle load, as nothing but a crash
# comes near that.
NOISE_SIGMAS, IDLE_FACTOR = 8.0, 1.5
# A tool is still in its chip as the retract begins. The cut's load is allowed for, this many
# times over, as it fades in this time.
FADING_FACTOR, FADE_S = 1.5, 0.15
# The most inertia that a workpiece may add, and that one lighter than the calibration's may take
# away, as multiples of the calibrated. Its share is measured quickly in the first ticks of each
# ramp, then followed slowly and trusted to within this much.
WORKPIECE_INERTIA, LIGHTER_INERTIA = 3.0, 0.75
MEASURING_TICKS = 3
MEASURING_GAIN, FOLLOWING_GAIN = 0.7, 0.1
WORKPIECE_UNCERTAINTY = 0.15
# With no calibration, a torque must last this many ticks and not raise the speed by this share.
TORQUE_TICKS, FASTER_SHARE = 2, 0.0005
# A drive that turns from braking to speeding up raises its torque so long before its speed.
REVERSING_S = 0.05
# A load with no sign must last this long, at a speed that has kept within this share over this
# time. A slow meter goes on showing a change of speed for this many ticks after it has ended.
UNSIGNED_S = 0.06
STEADY_SHARE, STEADY_S = 0.02, 0.1
METER_LAG_TICKS = 4


@struct
class Collision:
    fading_load: float
    workpiece: float
    brakes: bool
    struck_ticks: int
    ramp_ticks: int
    steady_ticks: int
    braking_ticks: int


@stage
def reset(own: Collision) -> None:
    own.struck_ticks = 0


@stage
def load_is_from_outside(own: Collision, channel: ChannelState) -> bool:
    """Without a calibration, rule out that the drive is merely changing the spindle's speed."""
    tick = channel.tick
    if channel.spindle.signed:
        drives = own.braking_ticks == 0 and own.struck_ticks >= TORQUE_TICKS
        return drives and speed_change(channel, 0.0) < FASTER_SHARE
    steady = abs(speed_change(channel, STEADY_S)) < STEADY_SHARE
    lasts = own.struck_ticks * tick.seconds > UNSIGNED_S
    return lasts and steady and own.steady_ticks > METER_LAG_TICKS


@stage
def workpiece_load(own: Collision, channel: ChannelState, margin: float) -> float:
    """What a heavier workpiece may add as the spindle speeds up, and a lighter one as it brakes."""
    spindle = channel.spindle
    brakes, inertia = spindle.inertia < 0.0, abs(spindle.inertia)
    most = LIGHTER_INERTIA if brakes else WORKPIECE_INERTIA
    # A crash slows the spindle too, but against the drive's torque.
    held_back = brakes and spindle.net_load + spindle.inertia > 0.0
    if most * inertia < margin or inertia == 0.0 or held_back:
        own.ramp_ticks = 0
        return 0.0
    own.ramp_ticks = own.ramp_ticks + 1 if brakes == own.brakes else 1
    measuring, own.brakes = own.ramp_ticks <= MEASURING_TICKS, brakes
    allowed = most if measuring else own.workpiece + WORKPIECE_UNCERTAINTY
    seen = min(max(spindle.load / inertia, 0.0), most)
    own.workpiece += (seen - own.workpiece) * (MEASURING_GAIN if measuring else FOLLOWING_GAIN)
    return allowed * inertia + own.workpiece * spindle.jerk


@stage
def step(own: Collision, channel: ChannelState, shared: Shared) -> int:
    spindle, tick, motion = channel.spindle, channel.tick, channel.motion
    if not channel.input.by_path:
        return 0
    own.fading_load *= FADE_S / (FADE_S + tick.seconds)
    # With a coarse tick, a short cut can be over before its feed has been seen to settle.
    feeds = motion.rapid_ticks == 0 or (spindle.metered and not is_fast(channel))
    unseen_cut = feeds and (spindle.metered or tick.seconds > COARSE_TICK_S)
    if channel.cut.open or spindle.shared or unseen_cut:
        own.fading_load = max(own.fading_load, spindle.load)
    if channel.cut.open:
        return 0
    if not spindle.calibrated:
        steady = abs(speed_change(channel, 0.0)) < STEADY_SHARE
        own.steady_ticks = own.steady_ticks + 1 if steady else 0
        brakes = tick.raw_load * tick.speed * spindle.tare.driving_load < 0.0
        if brakes and spindle.load > 0.0:
            own.braking_ticks = int(REVERSING_S / tick.seconds) + 1
        elif own.braking_ticks:
            own.braking_ticks -= 1
    if feeds or tick.age < LOAD_TAPS or abs(tick.speed) < TURNING_RPM:
        own.struck_ticks = own.ramp_ticks = 0
        return 0
    spindle.struck = own.struck_ticks > 0
    tared = spindle.calibrated or spindle.tare.ticks >= TRUSTED_TICKS
    if not tared:
        return 0
    noise, idle = (
        max(air_noise(spindle), meter_noise(spindle)),
        abs(spindle.net_load - spindle.load),
    )
    margin = (NOISE_SIGMAS * noise + IDLE_FACTOR * idle) / spindle.sensitivity
    limit = margin + FADING_FACTOR * own.fading_load + spindle.uncertainty
    if not spindle.metered:
        limit += workpiece_load(own, channel, margin)
    elif WORKPIECE_INERTIA * spindle.ramp_inertia > margin:
        # Between two readings the spindle may brake and speed up again, which its speed hides.
        spindle.struck, own.struck_ticks = False, 0
        return 0
    log_rapid(channel, shared.log, SPINDLE, spindle.load, limit)
    spindle.struck = spindle.load > limit
    own.struck_ticks = own.struck_ticks + 1 if spindle.struck else 0
    if not (spindle.struck and (spindle.calibrated or load_is_from_outside(own, channel))):
        return 0
    if motion.collided:
        return 0
    events = report(channel, LOAD_IN_RAPID, CRITICAL, spindle.load, limit, 0.0)
    motion.collided = events != 0
    return events


DETECTOR = Detector("collision", Collision, reset, step)
