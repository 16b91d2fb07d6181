"""Follow a cut along its references' path, and its feed against theirs."""

import math

from cutwatch.detection.kernel.exclusion import in_excluded_stretch
from cutwatch.detection.kernel.motion import POSITION_NOISE_MM, past
from cutwatch.detection.kernel.stage import stage
from cutwatch.detection.kernel.state import FEED_TOO_LOW, OFF_PATH, PAST_END, ChannelState, Shared
from cutwatch.limits.calibration import LOAD_TAPS
from cutwatch.limits.envelope_table import CHIP, CHIP_EXPONENT, PLACE
from cutwatch.model.ticks import COARSE_TICK_S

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
# A tick with less than this share of the feed of so many ticks before is part of a stop.
SLOWING_SHARE, STOPPING_TICKS = 0.8, 3


@stage
def is_comparable(channel: ChannelState) -> bool:
    """False while the load says nothing: as filters fill, or as the tool may be leaving."""
    cut, tick, calibrated = channel.cut, channel.tick, channel.spindle.calibrated
    if cut.alignment < TURNING_AWAY or (cut.paused and not calibrated):
        channel.place.least_scale = 0.0
        return False
    return tick.age >= channel.motion.lag and not (calibrated and tick.age < LOAD_TAPS)


@stage
def on_path(channel: ChannelState, shared: Shared) -> bool:
    """Stop checking, and say why, once the cut goes where the references did not."""
    cut, place = channel.cut, channel.place
    extent = place.table_rows * place.step
    if cut.path > extent - place.step:
        # The chip is not followed here, and a retract's first tick may come back into the table.
        place.least_scale = 0.0
        if cut.end_path > extent + place.tolerance:
            cut.blind |= PAST_END
            cut.checking = False
        return False
    squares = 0.0
    for axis in range(3):
        along = channel.tick.position[axis] - cut.origin[axis]
        squares += (along - shared.tables[place.row, PLACE + axis]) ** 2
    if squares > (OFF_PATH_MM + place.tolerance + place.step) ** 2:
        cut.blind |= OFF_PATH
        cut.checking = False
    return cut.checking


@stage
def is_stopping(channel: ChannelState) -> bool:
    """By the newest tick alone. The feed is measured over two, and so sees a stop late."""
    now, then, squares = channel.tick.position, past(channel, 1).position, 0.0
    for axis in range(3):
        squares += (now[axis] - then[axis]) ** 2
    ticks = STOPPING_TICKS if channel.tick.seconds <= COARSE_TICK_S else 1
    usual = past(channel, ticks).feed * channel.tick.seconds / 60.0
    return math.sqrt(squares) + 2 * POSITION_NOISE_MM < SLOWING_SHARE * usual


@stage
def follow_chip(channel: ChannelState, chip: float) -> None:
    """What the actual feed makes of the load at the references' `chip`."""
    place = channel.place
    feed, speed, tick_s = channel.motion.feed, abs(channel.tick.speed), channel.tick.seconds
    place.feed_share = feed / (speed * chip)
    if place.feed_share < THINNEST_CHIP:
        place.crawl_mm += feed * tick_s / 60.0
        if place.crawl_mm > place.tolerance:
            channel.cut.blind |= FEED_TOO_LOW
    override = math.log(min(max(place.feed_share, LEAST_OVERRIDE), MOST_OVERRIDE))
    scale = place.scale = math.exp(CHIP_EXPONENT * override)
    share = tick_s / (tick_s + DRIVE_LAG_S + 60.0 / speed)
    rise = (scale - place.least_scale) * share if feed < RISING_FEED * channel.cut.feed else 0.0
    least = 0.0 if channel.spindle.calibrated and is_stopping(channel) else scale
    place.least_scale = min(least, max(2.0 * (least - NOISY_SCALE), 0.0), place.least_scale + rise)
    place.most_scale = max(scale, place.most_scale + (scale - place.most_scale) * share)
    error = CHIP_UNCERTAINTY if channel.spindle.calibrated else RAW_CHIP_UNCERTAINTY
    place.scale_error = min(abs(override), 1.0) * error


@stage
def follow_references(channel: ChannelState, shared: Shared) -> None:
    cut, place = channel.cut, channel.place
    place.comparable = False
    if not (cut.open and cut.checking and channel.input.by_path) or channel.input.by_place:
        return
    if channel.tick.missed:
        place.least_scale = 0.0
    place.row = place.table_start + min(int(cut.path / place.step), place.table_rows - 1)
    place.comparable = is_comparable(channel) and on_path(channel, shared)
    if place.comparable:
        follow_chip(channel, shared.tables[place.row, CHIP])
        place.comparable = not (cut.has_choices and in_excluded_stretch(channel.chosen, cut.path))
