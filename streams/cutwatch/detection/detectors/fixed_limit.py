"""A cutting load above the limit that an engineer has set. It needs no references."""

from typing import Annotated

from cutwatch.detection.detectors.detector import CRITICAL, OVER_FIXED_LIMIT, Detector, report_drive
from cutwatch.detection.kernel.stage import stage
from cutwatch.detection.kernel.state import ChannelState, Shared
from cutwatch.detection.kernel.structs import struct
from cutwatch.model.ticks import DRIVES, SPINDLE

# Loads are smoothed over this long, so that neither noise nor one tooth's impact passes the limit.
SMOOTHING_S = 0.03


@struct
class FixedLimitCheck:
    loads: Annotated[list[float], DRIVES]


@stage
def reset(own: FixedLimitCheck) -> None:
    for drive in range(DRIVES):
        own.loads[drive] = 0.0


@stage
def step(own: FixedLimitCheck, channel: ChannelState, shared: Shared) -> int:
    cut, tick, spindle = channel.cut, channel.tick, channel.spindle
    # After the last tick of plain cutting, the load may be that of braking or of the retract.
    if not (cut.has_choices and cut.open and cut.end_tick == tick.number):
        return 0
    found, gain = 0, tick.seconds / (SMOOTHING_S + tick.seconds)
    for drive in range(DRIVES):
        most, reading = channel.chosen.most[drive], channel.readings[drive]
        if most == 0.0 or not (drive == SPINDLE or reading.usable):
            continue
        # Only what inertia cannot explain.
        load = spindle.load - reading.error if drive == SPINDLE else reading.load
        own.loads[drive] += (load - own.loads[drive]) * gain
        if own.loads[drive] > most:
            load = own.loads[drive]
            found |= report_drive(
                channel, drive, OVER_FIXED_LIMIT, CRITICAL, load, most, SMOOTHING_S
            )
    return found


DETECTOR = Detector("fixed_limit", FixedLimitCheck, reset, step)
