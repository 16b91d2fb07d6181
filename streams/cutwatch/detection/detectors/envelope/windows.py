"""Means of the load over four window lengths, against the same means of its envelope."""

import math
from typing import cast

import numpy as np

from cutwatch.detection.detectors.envelope.confirm import JERK_S, is_ramping
from cutwatch.detection.detectors.envelope.state import WINDOW_RING, EnvelopeCheck
from cutwatch.detection.kernel.stage import apart, stage
from cutwatch.detection.kernel.state import DIFFERS, ChannelState, Shared
from cutwatch.detection.kernel.summary import MOST_STRETCH, window_length
from cutwatch.limits.envelope_table import AIR_SHARE, HIGH, LOW, MARGIN
from cutwatch.model.ticks import WINDOWS

# A tool that stands in a feed hold may still rub with this share of its load, and a raw load keeps
# more than that.
RUBBING_SHARE, RAW_RUBBING_SHARE = 0.35, 0.7
# A raw load overshoots with the speed loop: by this share of a change of feed, and by this share
# of the envelope's width as the tool enters, in a way that depends on the blank's edge.
FEED_OVERSHOOT_SHARE = 0.4
ENTRY_OVERSHOOT_SHARE = 0.15
# A spike rises within so many ticks, after so many within this share of the usual load.
SPIKE_TICKS, USUAL_TICKS, USUAL_SHARE = 3, 3, 0.1


@stage
def bounds_at(
    own: EnvelopeCheck, channel: ChannelState, shared: Shared, row: int, level: float, share: float
) -> tuple[float, float, float, float]:
    """The least and the most load that this tick should have, and the squared slack of each.

    The causes of error are independent, so their squares add. A jerk's error is no random one.
    """
    spindle, least, most = channel.spindle, shared.tables[row, LOW], shared.tables[row, HIGH]
    rubbing = RUBBING_SHARE if spindle.calibrated else RAW_RUBBING_SHARE
    low, high = (
        least * level * channel.place.least_scale,
        most * level * max(channel.place.most_scale, rubbing),
    )
    jerk = spindle.jerk_share * spindle.jerk
    common = (spindle.uncertainty - jerk) ** 2 + own.pinned.floor**2
    if not spindle.calibrated:
        common += (
            FEED_OVERSHOOT_SHARE * (channel.place.most_scale - channel.place.least_scale) * most
        ) ** 2
    if channel.cut.inertia > 0.0:
        high += ENTRY_OVERSHOOT_SHARE * (most - least)
    return low - jerk, high + jerk, common + (low * share) ** 2, common + (high * share) ** 2


@stage
def squared_noise(channel: ChannelState, shared: Shared, row: int, window: int) -> float:
    squared: float = (shared.tables[row, MARGIN + window] * max(1.0, channel.place.most_scale)) ** 2
    return squared


@stage
def compare(
    own: EnvelopeCheck,
    channel: ChannelState,
    shared: Shared,
    window: int,
    value: float,
    low: float,
    high: float,
) -> bool:
    """Log one comparison; true if it fails."""
    if channel.tick.log_row >= 0:
        logged = shared.log[channel.tick.log_row]
        logged["value"][window], logged["low"][window], logged["high"][window] = value, low, high
    if low <= value <= high:
        return False
    seen = own.violation
    seen.window, seen.value, seen.limit = window, value, high if value > high else low
    return True


@stage
def at_any_level(own: EnvelopeCheck, low: float, high: float) -> tuple[float, float]:
    return low * (1.0 - own.pinned.level_fall), high * (1.0 + own.pinned.level_rise)


@stage
def push_tick(
    own: EnvelopeCheck,
    channel: ChannelState,
    shared: Shared,
    row: int,
    level: float,
    share: float,
    has_level: bool,
) -> None:
    """Add this tick to the running sums that the windows are cut from."""
    least, most, below, above = bounds_at(own, channel, shared, row, level, share)
    before = own.sums[own.checked & (WINDOW_RING - 1)]
    own.checked += 1
    now = own.sums[own.checked & (WINDOW_RING - 1)]
    now.load = before.load + channel.spindle.load
    now.least, now.most = before.least + least, before.most + most
    now.below, now.above = before.below + below, before.above + above
    if not has_level:
        least, most = at_any_level(own, least, most)
    now.lowest, now.highest = before.lowest + least, before.highest + most


@stage
def was_usual(own: EnvelopeCheck) -> bool:
    """Whether the load was as usual until just now, so that its rise is the spike of a break."""
    end, start = own.checked - SPIKE_TICKS, own.checked - SPIKE_TICKS - USUAL_TICKS
    now, then = own.sums[end & (WINDOW_RING - 1)], own.sums[start & (WINDOW_RING - 1)]
    return start >= 0 and now.load - then.load < (1.0 + USUAL_SHARE) * (now.most - then.most)


def trim(own: EnvelopeCheck, channel: ChannelState) -> None:
    """Keep the sums that a window can reach, and the first, from which they begin again."""
    longest = max(int(MOST_STRETCH * channel.tick.window_ticks[-1]), SPIKE_TICKS + USUAL_TICKS)
    reach = min(longest, own.checked) if channel.cut.open else -1
    ages = (own.checked - np.arange(1, WINDOW_RING)) % WINDOW_RING
    np.frombuffer(cast(bytearray, own.sums)).reshape(WINDOW_RING, -1)[1:][ages > reach] = 0


@stage
def allowed_bounds(own: EnvelopeCheck, window: int, low: float, high: float) -> tuple[float, float]:
    """What the allowance leaves a window at least."""
    return low * (1.0 - own.pinned.falls[window]), high * (1.0 + own.pinned.rises[window])


@apart
def check_windows(own: EnvelopeCheck, channel: ChannelState, shared: Shared, row: int) -> bool:
    """Compare each window's mean, longest first, so that the shortest to fail is reported."""
    now, ok_squares = own.sums[own.checked & (WINDOW_RING - 1)], own.pinned.ok_squares
    failed = False
    for window in range(WINDOWS - 1, -1, -1):
        ticks = window_length(channel, window)
        if ticks > own.checked:
            continue
        then, share = own.sums[(own.checked - ticks) & (WINDOW_RING - 1)], 1.0 / ticks
        value = (now.load - then.load) * share
        low, high = (now.least - then.least) * share, (now.most - then.most) * share
        below, above = (now.below - then.below) * share, (now.above - then.above) * share
        noise = squared_noise(channel, shared, row, window)
        lowest, highest = (now.lowest - then.lowest) * share, (now.highest - then.highest) * share
        least, most = allowed_bounds(own, window, lowest, highest)
        if ok_squares < 1.0:
            heavy = value > max(high + math.sqrt(noise + above * ok_squares), most)
            light = value < min(low - math.sqrt(noise + below * ok_squares), least)
            # A brief fall on a ramp may be the start of a jerk.
            brief = ticks * channel.tick.seconds < 2 * JERK_S
            if heavy or (light and not (brief and is_ramping(own, channel))):
                channel.cut.blind |= DIFFERS
        in_air = channel.spindle.calibrated and low < AIR_SHARE * own.pinned.peak
        low = min(low - math.sqrt(noise + below), least)
        # Where no load is due, none can be lost: a reading below zero is the tare's error.
        value = max(value, low) if in_air else value
        high = max(high + math.sqrt(noise + above), most)
        failed |= compare(own, channel, shared, window, value, low, high)
    return failed


@apart
def log_taught(
    own: EnvelopeCheck, channel: ChannelState, shared: Shared, row: int, expected: float
) -> None:
    """The limits for a cut at its references' level, whatever level this one has shown."""
    cut, logged = channel.cut, shared.log[channel.tick.log_row]
    share = math.sqrt(own.pinned.level_share**2 + own.pinned.local_share**2)
    least, most, below, above = bounds_at(own, channel, shared, row, 1.0, share)
    lowest, highest = at_any_level(own, least, most)
    logged["expected"] = expected
    logged["strayed"] = cut.severity > 0 or (cut.advisory and cut.blind & DIFFERS > 0)
    for window in range(WINDOWS):
        noise = squared_noise(channel, shared, row, window)
        low, high = allowed_bounds(own, window, lowest, highest)
        logged["taught_low"][window] = min(least - math.sqrt(noise + below), low)
        logged["taught_high"][window] = max(most + math.sqrt(noise + above), high)
