"""One tick of a cut against its envelope.

Two things are checked. The cut's level, a running fit of its load to the references' mean, must
stay within what gain error and batch explain. Around that level, the means over each window must
stay within much narrower limits.
"""

import math

from cutwatch.detection.detectors.detector import CRITICAL, WARNING
from cutwatch.detection.detectors.envelope.confirm import begin_wait, report_violation, wait
from cutwatch.detection.detectors.envelope.fade import sum_fade
from cutwatch.detection.detectors.envelope.state import EnvelopeCheck
from cutwatch.detection.detectors.envelope.windows import (
    check_windows,
    compare,
    log_taught,
    push_tick,
)
from cutwatch.detection.kernel.stage import stage
from cutwatch.detection.kernel.state import (
    DIFFERS,
    FEED_TOO_LOW,
    OFF_PATH,
    PAST_END,
    ChannelState,
    Shared,
)
from cutwatch.limits.calibration import LOAD_TAPS
from cutwatch.limits.envelope_table import (
    CHIP,
    CHIP_EXPONENT,
    HIGH,
    LEAST_LEVEL,
    LOW,
    MARGIN,
    MEAN,
    PLACE,
)
from cutwatch.model.ticks import LEVEL

# Beyond the blank's own tolerance, a tool this far from its references' path is on another.
OFF_PATH_MM = 2.0
# The cosine of 40 degrees. Until its feed settles, a move this far off course may be the retract.
TURNING_AWAY = 0.77
# The error of the chip law for each e-fold of override. Uncalibrated loads hold inertia too.
CHIP_UNCERTAINTY = 0.08
RAW_CHIP_UNCERTAINTY = 0.35
# As shares of the references' feed: below the first the tool rubs more than it cuts, and outside
# the other two the measured feed is a stop or a rapid move.
THINNEST_CHIP = 0.15
LEAST_OVERRIDE, MOST_OVERRIDE = 0.01, 4.0
# Force trails feed by a revolution, and the drive's load trails force by this.
DRIVE_LAG_S = 0.03
# A feed this far above the cut's may be the start of a rapid move, which adds no load.
RISING_FEED = 1.2
# Below this share of its load a feed is mostly noise, and promises no load. At twice this, all.
NOISY_SCALE = 0.25
# Load of this share of the expected shows that the tool has met the blank.
ENTERED_SHARE = 0.3
# The level is fitted where the references are flat to this share and have this share of their
# peak, at no less than this share of their chip's load and, if raw, this share of inertia at most.
FLAT_SHARE = 0.15
LOADED_SHARE = 0.2
LEAST_SCALE = 0.3
MOST_INERTIA_SHARE = 0.5
# The fit forgets in this time, and counts after this. Its noise is that of the window as long.
LEVEL_MEMORY_S = 1.0
LEVEL_EVIDENCE_S = 0.12
LEVEL_WINDOW = 2
# A load this far from what the cut itself had shown is a breakage, a collision or no tool.
CRITICAL_SHARE = 0.4
# How far above its level a raw load goes on entry, and how far off that level is at first.
ENTRY_OVERSHOOT, OVERLOAD_UNCERTAINTY = 1.22, 0.15


@stage
def on_path(own: EnvelopeCheck, channel: ChannelState, shared: Shared, row: int) -> bool:
    """Stop checking, and say why, once the cut goes where the references did not."""
    cut, pinned = channel.cut, own.pinned
    extent = pinned.table_rows * pinned.step
    if cut.path > extent - pinned.step:
        if cut.end_path > extent + pinned.tolerance:
            cut.blind |= PAST_END
            cut.checking = False
        return False
    squares = 0.0
    for axis in range(3):
        place = channel.tick.position[axis] - cut.origin[axis]
        squares += (place - shared.tables[row, PLACE + axis]) ** 2
    if squares > (OFF_PATH_MM + pinned.tolerance + pinned.step) ** 2:
        cut.blind |= OFF_PATH
        cut.checking = False
    return cut.checking


@stage
def follow_chip(own: EnvelopeCheck, channel: ChannelState, chip: float) -> tuple[float, float]:
    """What the actual feed makes of the load at the references' `chip`, and its uncertainty."""
    if not channel.input.by_path:
        own.chip_low = own.chip_high = 1.0
        return 1.0, 0.0
    feed, speed, tick_s = channel.motion.feed, abs(channel.tick.speed), channel.tick.seconds
    ratio = feed / (speed * chip)
    if ratio < THINNEST_CHIP:
        own.crawl_mm += feed * tick_s / 60.0
        if own.crawl_mm > own.pinned.tolerance:
            channel.cut.blind |= FEED_TOO_LOW
    override = math.log(min(max(ratio, LEAST_OVERRIDE), MOST_OVERRIDE))
    scale = math.exp(CHIP_EXPONENT * override)
    share = tick_s / (tick_s + DRIVE_LAG_S + 60.0 / speed)
    rise = (scale - own.chip_low) * share if feed < RISING_FEED * channel.cut.feed else 0.0
    own.chip_low = min(scale, max(2.0 * (scale - NOISY_SCALE), 0.0), own.chip_low + rise)
    own.chip_high = max(scale, own.chip_high + (scale - own.chip_high) * share)
    error = CHIP_UNCERTAINTY if channel.spindle.calibrated else RAW_CHIP_UNCERTAINTY
    return scale, min(abs(override), 1.0) * error


@stage
def fit_level(
    own: EnvelopeCheck, channel: ChannelState, shared: Shared, row: int, scale: float
) -> None:
    """Fit the load to the references' mean, wherever that is loaded and free of edges."""
    spindle, mean = channel.spindle, shared.tables[row, MEAN]
    width = shared.tables[row, HIGH] - shared.tables[row, LOW]
    flat = width < FLAT_SHARE * mean and own.chip_high - own.chip_low < FLAT_SHARE * scale
    # Another bar's inertia would pass for another level.
    flat = flat and (spindle.calibrated or spindle.inertia < MOST_INERTIA_SHARE * mean)
    if flat and mean > LOADED_SHARE * own.pinned.peak and scale > LEAST_SCALE:
        expected, keep = mean * scale, 1.0 - channel.tick.seconds / LEVEL_MEMORY_S
        uncertainty = spindle.uncertainty + own.pinned.floor * channel.cut.untared + width * scale
        own.fit_load = keep * own.fit_load + spindle.load * expected
        own.fit_weight = keep * own.fit_weight + expected * expected
        own.fit_uncertainty = keep * own.fit_uncertainty + uncertainty * expected
        own.fit_ticks += 1.0


@stage
def check_level(
    own: EnvelopeCheck, channel: ChannelState, shared: Shared, expected: float, squares: float
) -> bool:
    """True if the level has left its limits. `squares` is its own squared error, as a share."""
    cut, pinned, level = channel.cut, own.pinned, own.fit_load / own.fit_weight
    unsure = squares + (own.fit_uncertainty / own.fit_weight) ** 2
    if (level - 1.0) ** 2 > unsure + pinned.ok_level_share**2:
        cut.blind |= DIFFERS
    slack = math.sqrt(unsure + pinned.level_share**2)
    size = max(expected, LOADED_SHARE * pinned.peak)
    low, high = max(1.0 - slack, LEAST_LEVEL) * size, (1.0 + slack) * size
    failed = compare(own, channel, shared, LEVEL, level * size, low, high)
    raw_overload = level > 1.0 + CRITICAL_SHARE + OVERLOAD_UNCERTAINTY
    return failed and (not cut.severity or (raw_overload and not channel.spindle.calibrated))


@stage
def is_comparable(own: EnvelopeCheck, channel: ChannelState) -> bool:
    """False while the load says nothing: as filters fill, or as the tool may be leaving."""
    cut, tick, calibrated = channel.cut, channel.tick, channel.spindle.calibrated
    if channel.spindle.shared or (
        channel.input.by_path and (cut.alignment < TURNING_AWAY or (cut.paused and not calibrated))
    ):
        own.chip_low = 0.0
        return False
    # A cut signal may come on while the spindle is still settling from its run-up.
    settled = (
        tick.age >= channel.motion.lag
        if channel.input.by_path
        else cut.path >= own.pinned.tolerance
    )
    return settled and not (calibrated and tick.age < LOAD_TAPS)


@stage
def step(own: EnvelopeCheck, channel: ChannelState, shared: Shared) -> int:
    cut, spindle, pinned, seen = channel.cut, channel.spindle, own.pinned, own.violation
    if not (cut.open and cut.checking):
        return 0
    if channel.tick.missed:
        own.checked, own.chip_low = 0, 0.0
    if seen.waited:
        return wait(own, channel)
    row = pinned.table_start + min(int(cut.path / pinned.step), pinned.table_rows - 1)
    if not (is_comparable(own, channel) and on_path(own, channel, shared, row)):
        return 0
    scale, chip_error = follow_chip(own, channel, shared.tables[row, CHIP])
    expected = shared.tables[row, MEAN] * scale
    if cut.path < pinned.entry_path:
        # Where the blank begins is unknown, so no load is due until some has been seen.
        own.chip_low = 0.0
        if cut.smooth_load > ENTERED_SHARE * expected + spindle.uncertainty:
            pinned.entry_path = min(pinned.entry_path, cut.path + pinned.ramp)
    fit_level(own, channel, shared, row, scale)
    sum_fade(own, channel, expected)
    if channel.tick.log_row >= 0:
        log_taught(own, channel, shared, row, expected)

    # After an alarm the limits are wide enough that only a new event leaves them.
    has_level = own.fit_ticks * channel.tick.seconds >= LEVEL_EVIDENCE_S
    if has_level:
        level = own.fit_load / own.fit_weight
        noise = shared.tables[row, MARGIN + LEVEL_WINDOW] ** 2
        squares = noise * channel.tick.window_ticks[LEVEL_WINDOW] / own.fit_weight + chip_error**2
        drifted = check_level(own, channel, shared, expected, squares)
        squares += (CRITICAL_SHARE if cut.severity else pinned.local_share) ** 2
    else:
        level, drifted = 1.0, False
        squares = pinned.level_share**2 + pinned.local_share**2 + chip_error**2
        squares += 1.0 if cut.severity else 0.0
    push_tick(own, channel, shared, row, level, math.sqrt(squares))
    sudden = check_windows(own, channel, shared, row)
    if cut.severity == CRITICAL or cut.advisory or not (sudden or drifted):
        return 0

    centre = expected * (level if sudden else 1.0)
    if not (spindle.calibrated or has_level) and seen.value > seen.limit:
        # A raw load overshoots as the tool enters. Its level will tell wear from an overload.
        centre = max(centre, seen.limit / ENTRY_OVERSHOOT)
    critical = cut.severity or abs(seen.value - centre) > CRITICAL_SHARE * centre
    seen.severity = CRITICAL if critical else WARNING
    own.checked = 0
    return report_violation(own, channel) if spindle.calibrated else begin_wait(own, channel)
