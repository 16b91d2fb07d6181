"""Log a drive's load and limits for charts, at the usual window."""

import math

from cutwatch.detection.detectors.steps.blocks import past_block
from cutwatch.detection.detectors.steps.state import DriveSteps
from cutwatch.detection.kernel.stage import apart
from cutwatch.detection.kernel.state import ChannelState, Shared
from cutwatch.limits.drive_curve import STEP_WINDOWS, USUAL_WINDOW
from cutwatch.limits.envelope_table import DRIVE_MEAN


@apart
def log_drive(own: DriveSteps, channel: ChannelState, shared: Shared, drive: int) -> None:
    """The estimate follows a faulty load, which would then look normal. So a sound one is drawn."""
    reading, sound = channel.readings[drive], own.sound
    length = min(STEP_WINDOWS[USUAL_WINDOW], own.blocks)
    unread = math.isnan(shared.tables[channel.place.row, DRIVE_MEAN + drive])
    if unread or not (reading.usable and length):
        return
    before = past_block(own, length).estimate
    if not (channel.cut.severity or own.suspect) or not sound.level:
        sound.warmth = past_block(own, length if own.blocks > length else 0).estimate.warmth
        sound.level = before.level if before.level > own.absent_level else 1.0
    now, then, share = past_block(own, 0).sums, past_block(own, length).sums, 1.0 / length
    expected = (now.mean - then.mean) * share * sound.level
    error, noise = (
        (now.error - then.error) * share,
        own.sigmas[USUAL_WINDOW] * own.noise[USUAL_WINDOW],
    )
    fall = error + max(own.fall_shares[USUAL_WINDOW] * expected, noise)
    rise = error + max(own.rise_shares[USUAL_WINDOW] * expected, noise)
    row = shared.log[channel.tick.log_row]
    row["step_load"][drive] = reading.load - sound.warmth * reading.friction
    load = now.load - then.load - sound.warmth * (now.friction - then.friction)
    row["step_value"][drive], row["step_expected"][drive] = load * share, expected
    row["step_low"][drive] = (now.least - then.least) * share * sound.level - fall
    row["step_high"][drive] = (now.most - then.most) * share * sound.level + rise
