"""Gather a drive's readings into blocks, and read windows of them against an earlier estimate."""

import math

from cutwatch.detection.detectors.steps.estimate import drift, update, variance_of
from cutwatch.detection.detectors.steps.state import BLOCK_RING, DriveSteps, PastBlock
from cutwatch.detection.kernel.stage import apart, stage
from cutwatch.detection.kernel.state import ChannelState, Shared
from cutwatch.limits.drive_curve import MOST_ERROR_SHARE, STEP_WINDOWS
from cutwatch.limits.envelope_table import (
    CHIP_EXPONENT,
    DRIVE_HIGH,
    DRIVE_LOW,
    DRIVE_MEAN,
    THRUST_EXPONENT,
)
from cutwatch.model.ticks import SPINDLE

# A step is looked for where the references have this share of their peak load.
LOADED_SHARE = 0.12
# A level is known to within this many of its standard errors.
LEVEL_SIGMAS = 2.5


@stage
def past_block(own: DriveSteps, back: int) -> PastBlock:
    return own.past[(own.blocks - back) & (BLOCK_RING - 1)]


@stage
def gather_block(own: DriveSteps, channel: ChannelState, shared: Shared, drive: int) -> None:
    reading, place, block = channel.readings[drive], channel.place, own.block
    mean = shared.tables[place.row, DRIVE_MEAN + drive]
    if math.isnan(mean) or not reading.usable or reading.error > MOST_ERROR_SHARE * own.peak:
        return
    scale = place.scale
    if drive != SPINDLE:
        # The chip law's factor, at the lower power of thrust. This is within 1% of that.
        scale = 1.0 + (scale - 1.0) * THRUST_EXPONENT / CHIP_EXPONENT
    if own.ticks == 0:
        block.load = block.friction = block.error = block.mean = block.least = block.most = 0.0
    own.ticks += 1
    block.load += reading.load
    block.friction += reading.friction
    block.error += reading.error
    if channel.cut.path < own.air_path:
        return
    block.mean += mean * scale
    block.least += shared.tables[place.row, DRIVE_LOW + drive] * scale
    block.most += shared.tables[place.row, DRIVE_HIGH + drive] * scale


@apart
def close_block(own: DriveSteps, channel: ChannelState, drive: int) -> None:
    block, share = own.block, 1.0 / own.ticks
    block.load, block.friction = block.load * share, block.friction * share
    block.error, block.mean = block.error * share, block.mean * share
    block.least, block.most = block.least * share, block.most * share
    before, after = past_block(own, 0), past_block(own, -1)
    drift(own, before.estimate, channel, drive)
    update(own, before.estimate, after.estimate, block)
    then, now = before.sums, after.sums
    now.load, now.friction = then.load + block.load, then.friction + block.friction
    now.error, now.mean = then.error + block.error, then.mean + block.mean
    now.least, now.most = then.least + block.least, then.most + block.most
    own.ticks = 0
    own.blocks += 1

    estimate = after.estimate
    if block.least > LOADED_SHARE * own.peak:
        weight = block.least**2
        own.level_sum, own.level_weight = (
            own.level_sum + estimate.level * weight,
            own.level_weight + weight,
        )
        own.least_level_variance = min(own.least_level_variance, estimate.level_variance)
        own.full_level = max(own.full_level, estimate.level - math.sqrt(estimate.level_variance))
        shown = estimate.level - own.sigmas[0] * math.sqrt(estimate.level_variance)
        own.highest_level = max(own.highest_level, shown)
    if own.blocks >= 2:
        older = past_block(own, 2).sums
        cutting = (now.load - older.load - estimate.warmth * (now.friction - older.friction)) / 2
        unsure = own.sigmas[1] * own.noise[1] + (now.error - older.error) / 2
        unsure += LEVEL_SIGMAS * math.sqrt(estimate.warmth_variance) * block.friction
        own.highest_level = max(own.highest_level, (cutting - unsure) / own.peak)


@stage
def window_at(
    own: DriveSteps, window: int, back: int, since: int
) -> tuple[float, float, float, float, float]:
    """For a window that ended `back` blocks ago, by the estimate of `since` blocks ago: its cutting
    load, what was expected, the least and the most of that, and the standard error.
    """
    length, estimate = STEP_WINDOWS[window], past_block(own, since).estimate
    now, then, share = past_block(own, back).sums, past_block(own, back + length).sums, 1.0 / length
    friction, mean = (now.friction - then.friction) * share, (now.mean - then.mean) * share
    load = (now.load - then.load) * share - estimate.warmth * friction
    level, error = max(estimate.level, 0.0), (now.error - then.error) * share
    least, most = (now.least - then.least) * share * level, (now.most - then.most) * share * level
    noise = own.noise[window] * max(math.sqrt(level), 1.0)
    deviation = math.sqrt(noise**2 + variance_of(estimate, friction, mean))
    return load, mean * level, least - error, most + error, deviation
