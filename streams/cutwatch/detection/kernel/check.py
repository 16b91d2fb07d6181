"""Stage 6: hold the load of the open cut against its limits.

Two things are checked. The cut's level, a running fit of its load to the references' mean, must
stay within what gain error and batch explain. Around that level, means over four window lengths
must stay within a much narrower envelope.
"""

import math

from cutwatch.detection.kernel.confirm import JERK_S, begin_wait, is_ramping, raise_alarm, wait
from cutwatch.detection.kernel.stage import stage
from cutwatch.model.layout import (
    CHIP,
    CHIP_EXPONENT,
    CRITICAL,
    DIFFERS,
    FADE_STRETCHES,
    FEED_TOO_LOW,
    HIGH,
    LEAST_LEVEL,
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

# Columns of the window ring: running sums of the load, its envelope, and the envelope's squared
# slack.
LOAD, LEAST, MOST, BELOW, ABOVE = range(5)

# The error of the chip law for each e-fold of override. Uncalibrated loads hold inertia too.
CHIP_UNCERTAINTY = 0.08
RAW_CHIP_UNCERTAINTY = 0.35
THINNEST_CHIP = 0.15
OFF_PATH_MM = 2.0
LEVEL_MEMORY_S = 1.0
LEVEL_EVIDENCE_S = 0.12
# The cosine of 40 degrees. Until its feed settles, a move this far off course may be the retract.
TURNING_AWAY = 0.77
FLAT_SHARE = 0.15
STEADY_CHIP = 0.85
OVERSHOOT_SHARE = 0.15
# A load this far from what the cut itself had shown is a breakage, a collision or no tool.
CRITICAL_SHARE = 0.4
# How far above its level a raw load goes on entry, and how far off that level is at first.
ENTRY_OVERSHOOT, OVERLOAD_UNCERTAINTY = 1.22, 0.15


@stage
def on_path(s: State, limits: Table, row: int) -> bool:
    """Stop checking, and say why, once the cut goes where the references did not."""
    extent = s.table_rows * s.step
    if s.path > extent - s.step:
        if s.end_path > extent + s.tolerance:
            s.blind |= PAST_END
            s.checking = False
        return False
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
    # A feed that has not settled may be a rapid move's beginning, which adds no load.
    rise = (scale - s.chip_low) * share if s.feed < 1.2 * s.cut_feed else 0.0
    # Close to a stop the measured feed is mostly noise, and promises no load at all.
    s.chip_low = min(scale, max(2.0 * scale - 0.5, 0.0), s.chip_low + rise)
    s.chip_high = max(scale, s.chip_high + (scale - s.chip_high) * share)
    return scale, min(abs(override), 1.0) * (
        CHIP_UNCERTAINTY if s.calibrated else RAW_CHIP_UNCERTAINTY
    )


@stage
def fit_level(s: State, limits: Table, row: int, scale: float) -> None:
    """Fit the load to the references' mean, wherever that is loaded and free of edges."""
    mean = limits[row, MEAN]
    flat = limits[row, HIGH] - limits[row, LOW] < FLAT_SHARE * mean
    # Another bar's inertia would pass for another level.
    flat = flat and (s.calibrated or s.inertia < 0.5 * mean)
    if flat and mean > 0.2 * s.peak and s.chip_high - s.chip_low < 0.15 * scale and scale > 0.3:
        expected = mean * scale
        keep = 1.0 - s.tick_s / LEVEL_MEMORY_S
        s.fit_load = keep * s.fit_load + s.load * expected
        s.fit_weight = keep * s.fit_weight + expected * expected
        uncertainty = (
            s.uncertainty + s.floor * s.untared + (limits[row, HIGH] - limits[row, LOW]) * scale
        )
        s.fit_uncertainty = keep * s.fit_uncertainty + uncertainty * expected
        s.fit_ticks += 1.0


@stage
def sum_fade(s: State, expected: float) -> None:
    """Near the axis, sum the load wherever the feed is steady and the spindle does not jerk."""
    if s.path < s.fade_path or s.chip_low < STEADY_CHIP * s.chip_high or s.jerk > s.floor:
        return
    share = (s.path - s.fade_path) / (s.table_rows * s.step - s.fade_path)
    stretch = min(int(share * FADE_STRETCHES), FADE_STRETCHES - 1)
    s.fade_sums[stretch, 0] += 1.0
    s.fade_sums[stretch, 1] += s.load
    s.fade_sums[stretch, 2] += expected
    s.fade_sums[stretch, 3] += s.transient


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
    whole = int(math.ceil(ticks / revolution - 0.1) * revolution + 0.5)
    # A much longer window would blur the very events that this one is for.
    return whole if ticks <= whole <= 1.2 * ticks else ticks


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
        value = (s.window_ring[newest, LOAD] - s.window_ring[oldest, LOAD]) * share
        low = (s.window_ring[newest, LEAST] - s.window_ring[oldest, LEAST]) * share
        high = (s.window_ring[newest, MOST] - s.window_ring[oldest, MOST]) * share
        below = (s.window_ring[newest, BELOW] - s.window_ring[oldest, BELOW]) * share
        above = (s.window_ring[newest, ABOVE] - s.window_ring[oldest, ABOVE]) * share
        noise = (limits[row, MARGIN + window] * max(1.0, s.chip_high)) ** 2
        if s.ok_squares < 1.0:
            heavy = value > high + math.sqrt(noise + above * s.ok_squares)
            light = value < low - math.sqrt(noise + below * s.ok_squares)
            # A brief fall on a ramp may be the start of a jerk.
            if heavy or (light and not (ticks * s.tick_s < 2 * JERK_S and is_ramping(s))):
                s.blind |= DIFFERS
        low -= math.sqrt(noise + below)
        high += math.sqrt(noise + above)
        failed |= report(s, log, index, window, value, low, high)
    return failed


@stage
def envelope_at(
    s: State, limits: Table, row: int, level: float, share: float
) -> tuple[float, float, float, float]:
    """The least and the most load that this tick should have, and the squared slack of each.

    The causes of error are independent, so their squares add. A jerk's error is no random one.
    """
    # A tool that stands in a feed hold may still rub, and a raw load never falls to zero.
    high = limits[row, HIGH] * level * max(s.chip_high, 0.35 if s.calibrated else 0.7)
    low = limits[row, LOW] * level * s.chip_low
    jerk = s.jerk_share * s.jerk
    common = (s.uncertainty - jerk) ** 2 + s.floor**2
    if not s.calibrated:
        # A raw load overshoots with the speed loop whenever the feed changes.
        common += (0.4 * (s.chip_high - s.chip_low) * limits[row, HIGH]) ** 2
    if s.cut_inertia > 0.0:
        # It also overshoots as the tool enters, in a way that depends on the blank's edge.
        high += OVERSHOOT_SHARE * (limits[row, HIGH] - limits[row, LOW])
    return low - jerk, high + jerk, common + (low * share) ** 2, common + (high * share) ** 2


@stage
def log_taught(s: State, limits: Table, row: int, log: Records, index: int) -> None:
    """The limits for a cut at its references' level, whatever level this one has shown."""
    share = math.sqrt(s.level_share**2 + s.local_share**2)
    least, most, below, above = envelope_at(s, limits, row, 1.0, share)
    log[index]["strayed"] = s.severity > 0 or (s.cautious and s.blind & DIFFERS > 0)
    for window in range(WINDOWS):
        noise = (limits[row, MARGIN + window] * max(1.0, s.chip_high)) ** 2
        log[index]["taught_low"][window] = least - math.sqrt(noise + below)
        log[index]["taught_high"][window] = most + math.sqrt(noise + above)


@stage
def push_envelope(s: State, limits: Table, row: int, level: float, share: float) -> None:
    """Add this tick to the running sums that the windows are cut from."""
    least, most, below, above = envelope_at(s, limits, row, level, share)
    before = s.checked & (WINDOW_RING - 1)
    s.checked += 1
    newest = s.checked & (WINDOW_RING - 1)
    s.window_ring[newest, LOAD] = s.window_ring[before, LOAD] + s.load
    s.window_ring[newest, LEAST] = s.window_ring[before, LEAST] + least
    s.window_ring[newest, MOST] = s.window_ring[before, MOST] + most
    s.window_ring[newest, BELOW] = s.window_ring[before, BELOW] + below
    s.window_ring[newest, ABOVE] = s.window_ring[before, ABOVE] + above


@stage
def check(s: State, limits: Table, log: Records, index: int) -> int:
    """Check one tick. `index` is the row of the log to fill in, or negative for none."""
    if s.pending:
        return wait(s)
    row = s.table_start + min(int(s.path / s.step), s.table_rows - 1)
    # A cut signal may come on while the spindle is still settling from its run-up.
    settling = s.age < s.lag if s.by_path else s.path < s.tolerance
    warming = settling or (s.calibrated and s.age < LOAD_TAPS)
    if s.by_path and (s.alignment < TURNING_AWAY or (s.paused and not s.calibrated)):
        s.chip_low = 0.0
        return 0
    if warming or not on_path(s, limits, row):
        return 0
    scale, chip_uncertainty = follow_chip(s, limits[row, CHIP])
    expected = limits[row, MEAN] * scale
    if s.path < s.entry_path:
        # Where the blank begins is unknown, so no load is due until some has been seen.
        s.chip_low = 0.0
        if s.smooth_load > 0.3 * expected + s.uncertainty:
            s.entry_path = min(s.entry_path, s.path + s.ramp)
    fit_level(s, limits, row, scale)
    sum_fade(s, expected)
    if index >= 0:
        log[index]["expected"] = expected
        log_taught(s, limits, row, log, index)

    level = 1.0
    failed = False
    if s.fit_ticks * s.tick_s < LEVEL_EVIDENCE_S:
        squares = s.level_share**2 + s.local_share**2 + chip_uncertainty**2
        if s.severity:
            squares += 1.0
    else:
        level = s.fit_load / s.fit_weight
        squares = (
            limits[row, MARGIN + 2] ** 2 * s.window_ticks[2] / s.fit_weight + chip_uncertainty**2
        )
        unsure = squares + (s.fit_uncertainty / s.fit_weight) ** 2
        if (level - 1.0) ** 2 > unsure + s.ok_level_share**2:
            s.blind |= DIFFERS
        slack = math.sqrt(unsure + s.level_share**2)
        size = max(expected, 0.2 * s.peak)
        low, high = max(1.0 - slack, LEAST_LEVEL) * size, (1.0 + slack) * size
        overload = not s.calibrated and level > 1.0 + CRITICAL_SHARE + OVERLOAD_UNCERTAINTY
        failed = report(s, log, index, LEVEL, level * size, low, high)
        failed = failed and (overload or not s.severity)
        # After an alarm the envelope is wide enough that only a new event leaves it.
        squares += (CRITICAL_SHARE if s.severity else s.local_share) ** 2

    push_envelope(s, limits, row, level, math.sqrt(squares))
    sudden = check_windows(s, limits, row, log, index)
    if s.severity == CRITICAL or s.cautious or not (sudden or failed):
        return 0
    centre = expected * (level if sudden else 1.0)
    if not s.calibrated and s.value > s.limit and s.fit_ticks * s.tick_s < LEVEL_EVIDENCE_S:
        # A raw load overshoots as the tool enters. Its level will tell wear from an overload.
        centre = max(centre, s.limit / ENTRY_OVERSHOOT)
    critical = s.severity or abs(s.value - centre) > CRITICAL_SHARE * centre
    s.pending_severity = CRITICAL if critical else WARNING
    s.checked = 0
    return raise_alarm(s) if s.calibrated else begin_wait(s)
