"""Stage 6: hold the load of the open cut against its limits.

Two things are checked. The cut's level, a running fit of its load to the references' mean, must
stay within what gain error and batch explain. Around that level, means over four window lengths
must stay within a much narrower band.
"""

import math

from cutwatch.method.kernel.stage import stage
from cutwatch.method.layout import (
    ALARMED,
    CHIP,
    CHIP_EXPONENT,
    CRITICAL,
    FEED_TOO_LOW,
    HIGH,
    LEVEL,
    LOAD_TAPS,
    LOW,
    MARGIN,
    MEAN,
    OFF_PATH,
    PAST_END,
    PLACE,
    WARNING,
    WINDOW_RING,
    WINDOWS,
    Records,
    State,
    Table,
)

# The error of the chip law for each e-fold of override. Uncalibrated loads hold inertia too.
CHIP_DOUBT = 0.08
RAW_CHIP_DOUBT = 0.35
THINNEST_CHIP = 0.15
OFF_PATH_MM = 2.0
LEVEL_MEMORY_S = 1.0
LEVEL_EVIDENCE_S = 0.12
# A load this far from what the cut itself had shown is a breakage, a collision or no tool.
CRITICAL_SHARE = 0.4


@stage
def on_path(s: State, limits: Table, row: int) -> bool:
    """Stop checking, and say why, once the cut goes where the references did not."""
    if s.path > s.table_rows * s.step + s.tolerance:
        s.blind |= PAST_END
        s.checking = False
    elif s.by_path:
        squares = 0.0
        for axis in range(3):
            squares += (s.position[axis] - s.origin[axis] - limits[row, PLACE + axis]) ** 2
        if squares > (OFF_PATH_MM + s.tolerance + s.step) ** 2:
            s.blind |= OFF_PATH
            s.checking = False
    return bool(s.checking)


@stage
def follow_chip(s: State, reference_chip: float) -> tuple[float, float]:
    """The load's scale for the actual feed, and its doubt. Force trails feed by a revolution."""
    if not s.by_path:
        s.chip_low = s.chip_high = 1.0
        return 1.0, 0.0
    ratio = s.feed / (abs(s.speed) * reference_chip)
    if ratio < THINNEST_CHIP:
        s.crawl_mm += s.feed * s.tick_s / 60.0
        if s.crawl_mm > s.tolerance:
            s.blind |= FEED_TOO_LOW
    override = math.log(min(max(ratio, 0.01), 4.0))
    scale = math.exp(CHIP_EXPONENT * override)
    share = s.tick_s / (s.tick_s + 0.03 + 60.0 / abs(s.speed))
    s.chip_low = min(scale, s.chip_low + (scale - s.chip_low) * share)
    s.chip_high = max(scale, s.chip_high + (scale - s.chip_high) * share)
    return scale, min(abs(override), 1.0) * (CHIP_DOUBT if s.calibrated else RAW_CHIP_DOUBT)


@stage
def fit_level(s: State, limits: Table, row: int, scale: float) -> None:
    """Fit the load to the references' mean, wherever that is loaded and free of edges."""
    mean = limits[row, MEAN]
    flat = limits[row, HIGH] - limits[row, LOW] < 0.35 * mean
    if flat and mean > 0.2 * s.peak and s.chip_high - s.chip_low < 0.15 * scale and scale > 0.3:
        expected = mean * scale
        keep = 1.0 - s.tick_s / LEVEL_MEMORY_S
        s.fit_load = keep * s.fit_load + s.load * expected
        s.fit_weight = keep * s.fit_weight + expected * expected
        s.fit_doubt = keep * s.fit_doubt + s.doubt * expected
        s.fit_ticks += 1.0


@stage
def report(
    s: State, log: Records, index: int, window: int, value: float, low: float, high: float
) -> bool:
    """Log one comparison; true if it fails."""
    if index >= 0:
        log[index]["value"][window] = value
        log[index]["low"][window] = low
        log[index]["high"][window] = high
    if low <= value <= high:
        return False
    s.window = window
    s.value = value
    s.limit = high if value > high else low
    return True


@stage
def window_length(s: State, window: int) -> int:
    """The window in ticks, stretched to whole revolutions, which cancel run-out and teeth."""
    ticks: int = s.window_ticks[window]
    revolution = 60.0 / (max(abs(s.speed), 1.0) * s.tick_s)
    if 1.5 < revolution < 1.5 * ticks:
        return min(int(math.ceil(ticks / revolution - 0.1) * revolution + 0.5), WINDOW_RING - 1)
    return ticks


@stage
def check_windows(s: State, limits: Table, row: int, log: Records, index: int) -> bool:
    """Compare each window's mean, longest first, so that the shortest to fail is reported."""
    newest = s.checked & (WINDOW_RING - 1)
    failed = False
    for window in range(WINDOWS - 1, -1, -1):
        ticks = window_length(s, window)
        if ticks > s.checked:
            continue
        oldest = (s.checked - ticks) & (WINDOW_RING - 1)
        share = 1.0 / ticks
        value = (s.window_ring[newest, 0] - s.window_ring[oldest, 0]) * share
        low = (s.window_ring[newest, 1] - s.window_ring[oldest, 1]) * share
        high = (s.window_ring[newest, 2] - s.window_ring[oldest, 2]) * share
        margin = limits[row, MARGIN + window] * max(1.0, s.chip_high)
        failed |= report(s, log, index, window, value, low - margin, high + margin)
    return failed


@stage
def push_band(s: State, limits: Table, row: int, least: float, most: float) -> None:
    """Add this tick's load and band to the running sums that the windows are cut from."""
    # A tool that stands in a feed hold may still rub, and a raw load never falls to zero.
    high = limits[row, HIGH] * max(s.chip_high, 0.35 if s.calibrated else 0.7)
    low = limits[row, LOW] * s.chip_low
    slack = s.doubt + s.floor
    before = s.checked & (WINDOW_RING - 1)
    s.checked += 1
    newest = s.checked & (WINDOW_RING - 1)
    s.window_ring[newest, 0] = s.window_ring[before, 0] + s.load
    s.window_ring[newest, 1] = s.window_ring[before, 1] + low - abs(low) * (1.0 - least) - slack
    s.window_ring[newest, 2] = s.window_ring[before, 2] + high + abs(high) * (most - 1.0) + slack


@stage
def check(s: State, limits: Table, log: Records, index: int) -> int:
    """Check one tick. `index` is the row of the log to fill in, or negative for none."""
    row = s.table_start + min(int(s.path / s.step), s.table_rows - 1)
    if s.age < LOAD_TAPS and s.calibrated or s.by_path and s.age < s.lag:
        return 0
    if not on_path(s, limits, row):
        return 0
    scale, chip_doubt = follow_chip(s, limits[row, CHIP])
    fit_level(s, limits, row, scale)
    expected = limits[row, MEAN] * scale

    level = 1.0
    share = s.level_share + chip_doubt
    least, most = 1.0 - share, 1.0 + share
    known = s.fit_ticks * s.tick_s >= LEVEL_EVIDENCE_S
    failed = False
    if known:
        level = s.fit_load / s.fit_weight
        noise = limits[row, MARGIN + 2] * math.sqrt(s.window_ticks[2] / s.fit_weight)
        slack = share + noise + s.fit_doubt / s.fit_weight
        if not s.severity:
            size = max(expected, 0.2 * s.peak)
            low, high = (1.0 - slack) * size, (1.0 + slack) * size
            failed = report(s, log, index, LEVEL, level * size, low, high)
        # After an alarm the band follows the cut, wide enough that only a new event leaves it.
        local = noise + chip_doubt + (CRITICAL_SHARE if s.severity else s.local_share)
        least = level - local if s.severity else max(level - local, 1.0 - slack)
        most = level + local if s.severity else min(level + local, 1.0 + slack)
    elif s.severity:
        least, most = 0.0, 1.0 + share + 2.0 * CRITICAL_SHARE

    push_band(s, limits, row, least, most)
    sudden = check_windows(s, limits, row, log, index)
    if s.severity == CRITICAL or not (sudden or failed):
        return 0
    if s.severity:
        s.severity = CRITICAL
        return ALARMED
    centre = expected * (level if sudden else 1.0)
    s.severity = CRITICAL if abs(s.value - centre) > CRITICAL_SHARE * centre else WARNING
    if s.severity == WARNING:
        s.checked = 0
    return ALARMED
