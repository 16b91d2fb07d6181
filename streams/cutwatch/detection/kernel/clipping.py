"""Notice a load that has reached the end of its sensor's range, and so may be anything above it.

A noisy signal seldom repeats a reading exactly. One that does so at its highest value, and hardly
anywhere else, is being cut off there. A coarse meter repeats everywhere, and cannot be told.
"""

from cutwatch.detection.kernel.drive_state import SpindleDrive
from cutwatch.detection.kernel.stage import stage
from cutwatch.detection.kernel.state import CLIPPED, ChannelState
from cutwatch.model.ticks import TURNING_RPM

# Fewer repeats than this may be chance, or the crest of one slow swing.
FEWEST_REPEATS = 8.0
# By so much the share of repeats at the top must exceed their share elsewhere.
SURPLUS_SHARE = 0.4
# The share elsewhere is taken over this many readings, and over no fewer than those.
MEMORY_SAMPLES = 256.0
FEWEST_OTHERS = 32.0
# A meter that repeats this often elsewhere could rest at its highest step for any time.
COARSE_SHARE = 0.3
HALF_A_PERCENT = 0.5


@stage
def meter_noise(spindle: SpindleDrive) -> float:
    """A load in whole percent may show no noise in the air, and yet step at any time."""
    coarse = spindle.in_percent and spindle.clipping.repeat_share >= COARSE_SHARE
    return HALF_A_PERCENT if coarse else 0.0


@stage
def watch_clipping(channel: ChannelState, load: float, speed: float) -> None:
    seen, reading = channel.spindle.clipping, abs(load)
    repeats = reading == seen.last_reading
    seen.last_reading = reading
    if reading > seen.top_reading:
        seen.top_reading = reading
        seen.top_readings = seen.top_repeats = 0.0
        channel.cut.blind &= ~CLIPPED
    elif reading < seen.top_reading:
        if abs(speed) >= TURNING_RPM:
            seen.other_readings = min(seen.other_readings + 1.0, MEMORY_SAMPLES)
            seen.repeat_share += (repeats - seen.repeat_share) / seen.other_readings
    elif channel.cut.open:
        seen.top_readings += 1.0
        seen.top_repeats += repeats
        usual = (seen.repeat_share + SURPLUS_SHARE) * seen.top_readings
        fine = seen.other_readings >= FEWEST_OTHERS and seen.repeat_share < COARSE_SHARE
        if fine and seen.top_repeats >= max(FEWEST_REPEATS, usual):
            channel.cut.blind |= CLIPPED
