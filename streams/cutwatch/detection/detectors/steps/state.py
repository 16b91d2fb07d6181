"""What the step detector keeps of each drive through the open cut."""

from typing import Annotated, Final

from cutwatch.detection.kernel.stage import stage
from cutwatch.detection.kernel.state import ChannelState
from cutwatch.detection.kernel.structs import clear, struct
from cutwatch.limits.drive_curve import STEP_WINDOWS
from cutwatch.limits.drive_limits import THRUST_RISES
from cutwatch.model.ticks import DRIVES

# A power of two, and longer than the longest window.
BLOCK_RING: Final = 32


@struct
class Estimate:
    """The cut's warmth and level, with their variances and their covariance."""

    warmth: float
    level: float
    warmth_variance: float
    level_variance: float
    covariance: float


@struct
class Block:
    """Sums of a drive's `Reading`, and of the references' loads at the actual feed."""

    load: float
    friction: float
    error: float
    mean: float
    least: float
    most: float


@struct
class PastBlock:
    """The running sums of all blocks up to this one, and the estimate before the next was seen."""

    sums: Block
    estimate: Estimate


@struct
class DriveSteps:
    # The fields of its `DriveLimits`, and the variance of one block.
    watched: bool
    peak: float
    noise: Annotated[list[float], len(STEP_WINDOWS)]
    fall_shares: Annotated[list[float], len(STEP_WINDOWS)]
    rise_shares: Annotated[list[float], len(THRUST_RISES)]
    sigmas: Annotated[list[float], len(STEP_WINDOWS)]
    absent_level: float
    overload_level: float
    air_path: float
    end_path: float
    end_load: float
    variance: float
    metered: bool
    # The block that is being gathered, and those before it.
    block_ticks: int
    ticks: int
    block: Block
    blocks: int
    # When, where, at what friction and at what share of the references' feed the last one ended.
    last_tick: int
    last_path: float
    last_friction: float
    last_feed_share: float
    # An axis's velocity then, and whether it has stood or turned since.
    last_velocity: float
    restarted: bool
    # Its load fell or jumped, too faintly for an alarm: at any time, and in its latest blocks.
    suspect: bool
    lately_suspect: bool
    # The highest that its level has been estimated at, and whether it showed that past `end_path`.
    full_level: float
    ended: bool
    # The highest level that the load has plainly shown, and its latest lasting rise as a share.
    highest_level: float
    rise: float
    # Each window's latest fall, in standard deviations.
    falls: Annotated[list[float], len(STEP_WINDOWS)]
    # For charts: the last estimate from before any fault.
    sound: Estimate
    # The level, summed with the weight of each block's squared load.
    level_sum: float
    level_weight: float
    least_level_variance: float
    past: Annotated[list[PastBlock], BLOCK_RING]


@struct
class StepCheck:
    drives: Annotated[list[DriveSteps], DRIVES]


@stage
def reset(own: StepCheck) -> None:
    for drive in range(DRIVES):
        own.drives[drive].watched = False


def trim(own: StepCheck, channel: ChannelState) -> None:
    for drive in own.drives:
        if not (channel.cut.open and drive.watched):
            clear(drive)
