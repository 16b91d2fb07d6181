"""Stage 4 for a slow source: a cut is a tool's whole work, from its first move to the next tool.

Between two samples a pass may begin, or begin and end, so single passes cannot be found.
"""

from cutwatch.detection.kernel.rapids import RAPID_MM_MIN
from cutwatch.detection.kernel.segment import clear_cut, close_cut, mark_end
from cutwatch.detection.kernel.stage import apart, stage
from cutwatch.detection.kernel.state import GAP, STARTED, ChannelState
from cutwatch.model.ticks import TURNING_RPM

# A tool that stands for this long has finished, or waits for a person.
LONGEST_STANDSTILL_S = 60.0
# One tool on a bar may never stop, so its work is cut into pieces of this length.
LONGEST_WORK_S = 1800.0
# Later samples show whether a tool has outlasted a few that were lost. This long could hide a tool.
LONGEST_GAP_S = 5.0


@stage
def feeds(channel: ChannelState) -> bool:
    """Whether the tool went at a steady feed through the last two periods."""
    return channel.motion.steady_ticks > 0 and channel.motion.feed < RAPID_MM_MIN


@stage
def begin_work(channel: ChannelState) -> int:
    cut, motion, tick = channel.cut, channel.motion, channel.tick
    clear_cut(channel)
    cut.open, cut.muted, cut.blind = True, cut.spindle_stands, 0
    cut.lifts_off = cut.retraces = cut.may_be_rapid = motion.joined = False
    cut.start_tick = motion.start_tick = tick.number
    cut.path = cut.steady_s = cut.opening_feed = 0.0
    motion.start_time = tick.time
    mark_end(channel)
    return STARTED


@apart
def follow_tool_work(channel: ChannelState) -> int:
    """The engine ends the work when the tool changes."""
    cut, motion, tick = channel.cut, channel.motion, channel.tick
    stands = abs(tick.speed) < TURNING_RPM
    if tick.age == 0:
        motion.feed = 0.0
    if tick.missed * tick.seconds >= LONGEST_GAP_S:
        return GAP | (close_cut(channel) if cut.open else 0)
    if not cut.open:
        # A spindle that stands may hide a driven tool, but a mere change of tool is no work.
        begins = feeds(channel) if stands else motion.feed > 0.0 or tick.age == 0
        return begin_work(channel) if begins and tick.signalled else 0
    cut.paused_ticks = 0 if motion.feed > 0.0 else cut.paused_ticks + 1
    waited = cut.paused_ticks * tick.seconds > (LONGEST_STANDSTILL_S if cut.top_feed else 0.0)
    too_long = (tick.number - cut.start_tick) * tick.seconds > LONGEST_WORK_S
    if stands != cut.spindle_stands or waited or too_long:
        return close_cut(channel)
    if motion.feed > 0.0:
        cut.path += motion.feed * tick.seconds / 60.0 if motion.feed < RAPID_MM_MIN else 0.0
        cut.steady_s += tick.seconds if feeds(channel) else 0.0
        mark_end(channel)
    return 0
