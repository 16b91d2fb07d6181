"""Follow the fall of the load at the end of a cut to the spindle's axis. `limits.fade` says why."""

import math

from cutwatch.detection.detectors.envelope.state import EnvelopeCheck
from cutwatch.detection.kernel.stage import stage
from cutwatch.detection.kernel.state import ChannelState
from cutwatch.limits.fade import FADE_STRETCHES, NOISE_WINDOW

# The feed is steady while the least load that it allows is this share of the most.
STEADY_CHIP = 0.85
# A sound tool shows all of the fall that is due and a broken one a tenth; the line lies between.
SHOWN_SHARE = 0.45
# What is lacking must be this many standard errors.
SIGMAS = 3.0


@stage
def sum_fade(own: EnvelopeCheck, channel: ChannelState, expected: float) -> None:
    """Near the axis, sum the load wherever the feed is steady and the spindle does not jerk."""
    pinned, spindle, path = own.pinned, channel.spindle, channel.cut.path
    unsteady = (
        channel.place.least_scale < STEADY_CHIP * channel.place.most_scale
        or spindle.jerk > pinned.floor
    )
    if path < pinned.fade_path or unsteady:
        return
    share = (path - pinned.fade_path) / (
        channel.place.table_rows * channel.place.step - pinned.fade_path
    )
    stretch = own.fade[min(int(share * FADE_STRETCHES), FADE_STRETCHES - 1)]
    stretch.ticks += 1.0
    stretch.load += spindle.load
    stretch.expected += expected
    stretch.uncertainty += spindle.transient


def faded_early(own: EnvelopeCheck, channel: ChannelState) -> bool:
    """Whether some stretch of the cut had clearly less load over the last one than was due."""
    if not own.pinned.fade_path < channel.cut.end_path:
        return False
    variance = own.pinned.fade_noise**2 * channel.tick.window_ticks[NOISE_WINDOW]
    stretches = [each for each in own.fade if each.ticks]
    for stretch in stretches[:-1]:
        last = stretches[-1]
        shown = stretch.load / stretch.ticks - last.load / last.ticks
        due = stretch.expected / stretch.ticks - last.expected / last.ticks
        error = SIGMAS * math.sqrt(variance / stretch.ticks + variance / last.ticks)
        clearly = due - shown > error + stretch.uncertainty / stretch.ticks
        if clearly and due > 0.0 and shown < SHOWN_SHARE * due:
            return True
    return False
