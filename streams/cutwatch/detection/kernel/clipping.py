"""Notice a load that has reached the end of its sensor's range, and so may be anything above it.

A noisy signal seldom repeats a reading exactly. One that does so at its highest value, and hardly
anywhere else, is being cut off there. A coarse meter repeats everywhere, and cannot be told.
"""

from cutwatch.detection.kernel.stage import stage
from cutwatch.detection.kernel.tare import TURNING_RPM
from cutwatch.model.layout import CLIPPED, State
from cutwatch.model.roles import LOADS

# Fewer repeats than this may be chance, or the crest of one slow swing.
FEWEST_REPEATS = 8.0
# By so much the share of repeats at the top must exceed their share elsewhere.
SURPLUS_SHARE = 0.4
# The share elsewhere is taken over this many readings, and over no fewer than those.
MEMORY_SAMPLES = 256.0
FEWEST_OTHERS = 32.0
# A meter that repeats this often elsewhere could rest at its highest step for any time.
COARSE_SHARE = 0.3
PERCENT = LOADS.index("spindle_load")


@stage
def meter_noise(s: State) -> float:
    """A load in whole percent may show no noise in the air, and yet step at any time."""
    return 0.5 if s.load_index == PERCENT and s.repeat_share >= COARSE_SHARE else 0.0


@stage
def watch_clipping(s: State, load: float, speed: float) -> None:
    reading = abs(load)
    repeats = reading == s.last_reading
    s.last_reading = reading
    if reading > s.top_reading:
        s.top_reading = reading
        s.top_readings = s.top_repeats = 0.0
        s.blind &= ~CLIPPED
    elif reading < s.top_reading:
        if abs(speed) >= TURNING_RPM:
            s.other_readings = min(s.other_readings + 1.0, MEMORY_SAMPLES)
            s.repeat_share += (repeats - s.repeat_share) / s.other_readings
    elif s.cutting:
        s.top_readings += 1.0
        s.top_repeats += repeats
        usual = (s.repeat_share + SURPLUS_SHARE) * s.top_readings
        fine = s.other_readings >= FEWEST_OTHERS and s.repeat_share < COARSE_SHARE
        if fine and s.top_repeats >= max(FEWEST_REPEATS, usual):
            s.blind |= CLIPPED
