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
    was_usual,
)
from cutwatch.detection.kernel.stage import stage
from cutwatch.detection.kernel.state import (
    DIFFERS,
    ChannelState,
    Shared,
)
from cutwatch.limits.envelope_table import (
    HIGH,
    LEAST_LEVEL,
    LOW,
    MARGIN,
    MEAN,
)
from cutwatch.model.ticks import LEVEL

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
def fit_level(
    own: EnvelopeCheck, channel: ChannelState, shared: Shared, row: int, scale: float
) -> None:
    """Fit the load to the references' mean, wherever that is loaded and free of edges."""
    spindle, mean = channel.spindle, shared.tables[row, MEAN]
    width = shared.tables[row, HIGH] - shared.tables[row, LOW]
    flat = (
        width < FLAT_SHARE * mean
        and channel.place.most_scale - channel.place.least_scale < FLAT_SHARE * scale
    )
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
    allowed = pinned.level_rise if level > 1.0 else pinned.level_fall
    if (level - 1.0) ** 2 > unsure + max(pinned.ok_level_share, allowed) ** 2:
        cut.blind |= DIFFERS
    rise = math.sqrt(unsure + max(pinned.level_share, pinned.level_rise) ** 2)
    fall = math.sqrt(unsure + max(pinned.level_share, pinned.level_fall) ** 2)
    size = max(expected, LOADED_SHARE * pinned.peak)
    low, high = max(1.0 - fall, LEAST_LEVEL) * size, (1.0 + rise) * size
    failed = compare(own, channel, shared, LEVEL, level * size, low, high)
    raw_overload = level > 1.0 + CRITICAL_SHARE + OVERLOAD_UNCERTAINTY
    return failed and (not cut.severity or (raw_overload and not channel.spindle.calibrated))


@stage
def step(own: EnvelopeCheck, channel: ChannelState, shared: Shared) -> int:
    cut, spindle, pinned, seen = channel.cut, channel.spindle, own.pinned, own.violation
    if not (cut.open and cut.checking) or pinned.steps_only or cut.shared_spindle:
        return 0
    if channel.tick.missed or spindle.shared:
        own.checked = 0
    if seen.waited:
        return wait(own, channel)
    if not channel.place.comparable or spindle.shared:
        return 0
    row, scale, chip_error = channel.place.row, channel.place.scale, channel.place.scale_error
    if shared.tables[row, MEAN] > LOADED_SHARE * pinned.peak:
        own.highest_share = max(own.highest_share, cut.smooth_load / (pinned.peak * scale))
    expected = shared.tables[row, MEAN] * scale
    if cut.path < pinned.entry_path:
        # Where the blank begins is unknown, so no load is due until some has been seen.
        channel.place.least_scale = 0.0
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
    push_tick(own, channel, shared, row, level, math.sqrt(squares), has_level)
    sudden = check_windows(own, channel, shared, row)
    if cut.severity == CRITICAL or cut.advisory or not (sudden or drifted):
        return 0

    centre = expected * (level if sudden else 1.0)
    if not (spindle.calibrated or has_level) and seen.value > seen.limit:
        # A raw load overshoots as the tool enters. Its level will tell wear from an overload.
        centre = max(centre, seen.limit / ENTRY_OVERSHOOT)
    critical = cut.severity or abs(seen.value - centre) > CRITICAL_SHARE * centre
    seen.severity = CRITICAL if critical else WARNING
    seen.abrupt = has_level and sudden and seen.window == 0 and was_usual(own)
    own.checked = 0
    return report_violation(own, channel) if spindle.calibrated else begin_wait(own, channel)
