"""Stage 6: sum up the open cut's load, and log what its reference curve is built from."""

import math

from cutwatch.detection.kernel.stage import apart, stage
from cutwatch.detection.kernel.state import ChannelState
from cutwatch.model.ticks import DRIVES, WINDOWS, Records

# The load is smoothed over this long before its extremes are taken, which tell cutting from air.
SMOOTHING_S = 0.1
# A window is stretched to whole revolutions, which cancel run-out and teeth, by no more than this
# factor: a much longer one would blur the very events that it is for. It may fall short of a whole
# revolution by this share.
MOST_STRETCH = 1.2
NEARLY_WHOLE = 0.1


@stage
def window_length(channel: ChannelState, window: int) -> int:
    """In ticks."""
    tick = channel.tick
    ticks = tick.window_ticks[window]
    revolution = 60.0 / (max(abs(tick.speed), 1.0) * tick.seconds)
    whole = int(math.ceil(ticks / revolution - NEARLY_WHOLE) * revolution + 0.5)
    return whole if ticks <= whole <= MOST_STRETCH * ticks else ticks


@stage
def summarise(channel: ChannelState) -> None:
    cut, spindle, tick = channel.cut, channel.spindle, channel.tick
    share = tick.seconds / (SMOOTHING_S + tick.seconds)
    cut.smooth_load += (spindle.load - cut.smooth_load) * share
    cut.peak_load = max(cut.peak_load, cut.smooth_load)
    cut.least_load = min(cut.least_load, cut.smooth_load)
    for axis in range(3):
        reading = channel.readings[1 + axis]
        if reading.usable:
            thrust = reading.load / reading.friction
            begun = cut.least_thrust[axis] < math.inf
            cut.thrust[axis] += (thrust - cut.thrust[axis]) * (share if begun else 1.0)
            cut.least_thrust[axis] = min(cut.least_thrust[axis], cut.thrust[axis])
            cut.peak_thrust = max(cut.peak_thrust, cut.thrust[axis] - cut.least_thrust[axis])
    if cut.end_tick == tick.number:
        # Whatever its limits, a machine's cuts report their load alike.
        cut.feeding_load += spindle.load if spindle.calibrated else spindle.load + spindle.inertia
        cut.feeding_ticks += 1.0
        if spindle.shared:
            cut.shared_spindle = True


@apart
def log_tick(channel: ChannelState, log: Records) -> None:
    cut, tick = channel.cut, channel.tick
    row = log[tick.log_row]
    row["load"], row["sequence"] = channel.spindle.load, channel.input.sequence
    if not cut.open:
        return
    row["cutting"], row["path"], row["uncertainty"] = True, cut.path, channel.spindle.transient
    turning = channel.input.by_path and not cut.spindle_stands
    row["chip"] = channel.motion.feed / abs(tick.speed) if turning else 1.0
    for axis in range(3):
        row["place"][axis] = tick.position[axis] - cut.origin[axis]
    for drive in range(DRIVES):
        reading = channel.readings[drive]
        row["usable"][drive], row["drive_load"][drive] = reading.usable, reading.load
        row["drive_friction"][drive], row["drive_error"][drive] = reading.friction, reading.error
    for window in range(WINDOWS):
        row["ticks"][window] = window_length(channel, window)


@stage
def log_rapid(channel: ChannelState, log: Records, drive: int, load: float, limit: float) -> None:
    if channel.tick.log_row >= 0:
        row = log[channel.tick.log_row]
        row["rapid_load"][drive], row["rapid_limit"][drive] = load, limit
