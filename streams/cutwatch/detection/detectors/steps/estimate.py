"""Follow a drive's warmth and level through a cut, with a Kalman filter.

Its load is  warmth * friction + level * the references' load.  Air shows the warmth alone, and the
entry into the material then the level. Both may drift, but far more slowly than a tool breaks.
"""

import math

from cutwatch.detection.detectors.steps.state import Block, DriveSteps, Estimate
from cutwatch.detection.kernel.stage import stage
from cutwatch.detection.kernel.state import ChannelState
from cutwatch.model.ticks import SPINDLE

# Standard deviations of the drift. The level's in a second, as along a forging's draft.
LEVEL_DRIFT = 0.04
# The warmth's in a second; along a mm of a slide, whose screw has a ripple; and as the spindle's
# friction doubles, since warmth does not raise it alike at every speed.
WARMTH_DRIFT, SLIDE_DRIFT, SPEED_DRIFT = 0.004, 0.012, 0.02
# On a cold spindle that is more, by this share of its warmth.
SPEED_WARMTH_SHARE = 0.25
# Once a slide has stood or turned, its friction is this uncertain.
RESTART_ERROR = 0.08
# The feed has changed if it differs by this much. The chip law is off by this share of the change.
FEED_CHANGE, CHIP_LAW_ERROR = 0.06, 0.25
# An edge's place and the inertia's error are the same for many blocks, so no mean removes them.
LASTING_ERROR_BLOCKS = 8.0
# A block this many standard deviations off moves the estimate no further than that.
MOST_SIGMAS = 3.0


@stage
def drift(own: DriveSteps, estimate: Estimate, channel: ChannelState, drive: int) -> None:
    """Grow the variances by what may have changed since the last block."""
    tick, path, friction = channel.tick, channel.cut.path, own.block.friction
    seconds = (tick.number - own.last_tick) * tick.seconds
    growth = WARMTH_DRIFT**2 * seconds
    if drive == SPINDLE:
        shape = SPEED_DRIFT + SPEED_WARMTH_SHARE * abs(estimate.warmth)
        growth += shape**2 * abs(friction - own.last_friction) / friction
    else:
        growth += SLIDE_DRIFT**2 * (path - own.last_path) + RESTART_ERROR**2 * own.restarted
        own.last_velocity, own.restarted = channel.axes[drive - 1].velocity, False
    level_growth = LEVEL_DRIFT**2 * min(seconds, 1.0)
    change = abs(math.log(channel.place.feed_share / own.last_feed_share))
    if change > FEED_CHANGE:
        level_growth += CHIP_LAW_ERROR**2 * change
        own.last_feed_share = channel.place.feed_share
    if own.blocks:
        estimate.warmth_variance += growth
        estimate.level_variance += level_growth * max(estimate.level, own.absent_level) ** 2
    own.last_tick, own.last_path, own.last_friction = tick.number, path, friction


@stage
def variance_of(estimate: Estimate, friction: float, load: float) -> float:
    """Of the load that the estimate expects at this friction and this load of the references."""
    both = 2.0 * friction * load * estimate.covariance
    return friction**2 * estimate.warmth_variance + both + load**2 * estimate.level_variance


@stage
def update(own: DriveSteps, before: Estimate, after: Estimate, block: Block) -> None:
    """`block` holds means."""
    edge = (block.most - block.least) * max(before.level, 1.0) / 2
    lasting = 1.0 if own.metered else LASTING_ERROR_BLOCKS
    noise = own.variance * max(own.block_ticks / own.ticks, 1.0) + lasting * (
        edge**2 + block.error**2
    )
    total = variance_of(before, block.friction, block.mean) + noise
    surprise = block.load - before.warmth * block.friction - before.level * block.mean
    bound = MOST_SIGMAS * math.sqrt(total)
    surprise = min(max(surprise, -bound), bound)
    warmth = before.warmth_variance * block.friction + before.covariance * block.mean
    level = before.covariance * block.friction + before.level_variance * block.mean
    after.warmth = before.warmth + warmth * surprise / total
    after.level = before.level + level * surprise / total
    after.warmth_variance = before.warmth_variance - warmth * warmth / total
    after.level_variance = before.level_variance - level * level / total
    after.covariance = before.covariance - warmth * level / total
