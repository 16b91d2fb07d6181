"""Take each feed axis's weight, friction and mass out of its load, and give every drive's reading.

An axis that stands holds its last current whatever pushes on it, so only one that feeds is read.
"""

import math

from cutwatch.detection.kernel.meters import FEEDING_SHARE, isolate_axis_meter
from cutwatch.detection.kernel.motion import past
from cutwatch.detection.kernel.stage import stage
from cutwatch.detection.kernel.state import ChannelState
from cutwatch.limits.axis_calibration import CRAWL_MM_S, MASS_TAPS
from cutwatch.model.signals import PLAUSIBLE
from cutwatch.model.ticks import SPINDLE

# An axis's velocity is steady while it changes by less than this share from tick to tick. It is
# read once that has lasted this long, as its speed loop rings after a start or a corner.
STEADY_SHARE, SETTLING_S = 0.1, 0.04
# A spindle's speed loop rings on after a jerk, and fades in about this time.
RINGING_S = 0.03


@stage
def isolate_axis(channel: ChannelState, axis: int) -> None:
    drive, reading = channel.axes[axis], channel.readings[1 + axis]
    motion, tick = channel.motion, channel.tick
    velocity = motion.direction[axis] * motion.feed / 60.0
    feeds = abs(motion.direction[axis]) > FEEDING_SHARE and motion.steady_ticks > 0
    steady = feeds and abs(velocity - drive.velocity) < STEADY_SHARE * abs(velocity)
    drive.velocity, drive.steady_ticks = velocity, drive.steady_ticks + 1 if steady else 0

    bend = tick.position[axis] - 2.0 * past(channel, 1).position[axis]
    bend += past(channel, 2).position[axis]
    drive.inertia = 0.0
    for tap in range(MASS_TAPS - 1, -1, -1):
        drive.accelerations[tap] = drive.accelerations[tap - 1] if tap else bend / tick.seconds**2
        drive.inertia += drive.mass_taps[tap] * drive.accelerations[tap]
    settled = drive.steady_ticks * tick.seconds >= SETTLING_S
    if settled and motion.rapid_ticks == 0:
        # At a steady feed, the acceleration is only the jitter of the positions.
        drive.inertia = 0.0

    speed = abs(velocity)
    reading.friction = drive.dry_friction + drive.viscous_friction * speed
    if feeds:
        reading.friction += drive.crawl_friction * math.exp(-speed / CRAWL_MM_S)
    force = drive.polarity * drive.last_load - drive.weight - drive.inertia
    force -= drive.viscous_bias * speed
    reading.load = (force if velocity >= 0.0 else -force) - reading.friction
    reading.lost = not abs(reading.load) < PLAUSIBLE
    reading.usable = settled and tick.age > MASS_TAPS + 1 and not reading.lost


@stage
def read_drives(channel: ChannelState) -> None:
    ringing = channel.readings[SPINDLE].error * RINGING_S / (RINGING_S + channel.tick.seconds)
    spindle, reading = channel.spindle, channel.readings[SPINDLE]
    reading.usable = spindle.calibrated and not (spindle.shared or channel.cut.shared_spindle)
    reading.load, reading.friction, reading.error = (
        spindle.net_load - spindle.friction,
        spindle.friction,
        spindle.transient if spindle.metered else max(spindle.transient, ringing),
    )
    for axis in range(3):
        if channel.axes[axis].metered:
            isolate_axis_meter(channel, axis)
        elif channel.axes[axis].calibrated:
            isolate_axis(channel, axis)
