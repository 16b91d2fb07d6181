"""What the engine does for a channel with no positions, beside its kernel stage and detector."""

from typing import Any

from cutwatch.detection.detectors import DETECTORS
from cutwatch.detection.detectors.course import DETECTOR
from cutwatch.detection.detectors.course.loss import conclude
from cutwatch.detection.detectors.course.state import CourseCheck
from cutwatch.detection.kernel.state import ChannelState
from cutwatch.detection.kernel.timed.idle import unseen_ticks
from cutwatch.detection.kernel.timed.state import BROKEN_OFF, RECORDING_ENDED
from cutwatch.detection.track import OpenCut
from cutwatch.limits.envelope import Envelope
from cutwatch.limits.envelope_table import LEAST_LEVEL
from cutwatch.model.context import Context
from cutwatch.model.cut import Cut, Level
from cutwatch.model.part_so_far import PartSoFar
from cutwatch.model.reasons import Reason, Why
from cutwatch.model.ticks import ASSUMED_RPM

# An override of 120% adds 16% of load, which no position shows, and a sound cut may add some more.
LEAST_RISE = 0.22
# A cut is not ok at this multiple of its tool's latest, even if a worn edge would draw as much.
MOST_STEP = 1.5
# A cut that keeps its references' course only in time strays from it by so many times more.
LOCAL_FACTOR = 1.25
# With no cut signal, a briefer cut could as well be a ramp that was not known for one.
SHORTEST_WATCHED_S = 0.75
# An idle load that differs from the references' by this share of theirs, and of their peak, was
# misjudged or is another cut's.
OTHER_IDLE_SHARE, OTHER_IDLE_PEAK = 0.4, 0.25
# The error of a level that was fitted along a course in time.
LEVEL_ERROR = 0.05


def attach(channel: ChannelState, context: Context) -> None:
    """Begin on the context's spindle."""
    own = channel.timed
    own.has_signal = context.cut_signal_role in context.signals
    own.has_speed = context.speed_role in context.signals
    own.assumed_rpm = ASSUMED_RPM if context.spindle_is_recorded and not own.has_speed else 0.0
    own.run_up_load = own.run_up_s = 0.0


def pin(slot: Any, envelope: Envelope, recent_level: float | None) -> None:
    """The course detector takes the envelope detector's place."""
    slot.envelope.pinned.steps_only = True
    channel: ChannelState = slot.channel
    idle, usual = channel.spindle.tare.load, envelope.air_load or 0.0
    other_idle = abs(idle - usual) > max(OTHER_IDLE_SHARE * usual, OTHER_IDLE_PEAK * envelope.peak)
    if not channel.timed.has_signal and (other_idle or envelope.length < SHORTEST_WATCHED_S):
        channel.cut.advisory = True
    margins, allowance = slot.course.margins, envelope.allowance.sliding(recent_level)
    margins.peak, margins.floor = envelope.peak, envelope.floor
    margins.idle_load = envelope.air_load or 0.0
    margins.local_share = LOCAL_FACTOR * envelope.local_share
    margins.most_ok = 1.0 + max(envelope.ok_level_share, allowance.level_rise)
    margins.most_ok = min(margins.most_ok, MOST_STEP * (recent_level or margins.most_ok))
    margins.most_level = 1.0 + max(envelope.level_share, allowance.level_rise, LEAST_RISE)
    margins.least_ok = max(1.0 - max(envelope.ok_level_share, allowance.level_fall), LEAST_LEVEL)
    margins.least_level = max(1.0 - max(envelope.level_share, allowance.level_fall), LEAST_LEVEL)


def replay(channel: ChannelState, cut: Cut) -> None:
    """Have the kernel find this archived cut where the monitor did, and no other."""
    own, samples = channel.timed, channel.tick.samples
    own.replaying, own.idle.known = True, cut.air is not None
    own.given_start, own.given_end = cut.start_sequence // samples, cut.end_sequence // samples


def conclude_cut(slot: Any, context: Context) -> bool:
    """Judge the open cut as a whole, as its stream is over. True if that is a finding."""
    channel: ChannelState = slot.channel
    own = channel.timed
    if context.by_path or not channel.cut.open or own.ending:
        own.ending = 0
        return False
    own.no_cut = not own.has_signal and own.burst.may_be_ramp and not channel.cut.severity
    own.idle.held_cut = True
    own.ending = RECORDING_ENDED if context.recorded else BROKEN_OFF
    if found := channel.cut.checking and bool(conclude(slot.course, channel)):
        channel.seen.detector = DETECTORS.index(DETECTOR)
    own.ending = 0
    return found


def unseen_at_end(channel: ChannelState, part: PartSoFar) -> int:
    """As a stream ends: for how many samples a cut has been due, or may have gone unseen."""
    own, samples = channel.timed, channel.tick.samples
    if channel.input.by_path or own.has_signal or own.replaying:
        return 0
    if part.goes_on and part.before:
        return max(channel.input.sequence - part.before_end, 1)
    return unseen_ticks(channel) * samples


def load_of(channel: ChannelState) -> float:
    """The cut's load, weighted by itself, so that air and a slow entry count for little."""
    own = channel.timed
    return own.sum_squares / own.sum_load if own.sum_load else 0.0


def levels_of(course: CourseCheck, context: Context) -> tuple[Level, ...]:
    if not course.whole_weight:
        return ()
    share = course.whole_load / course.whole_weight
    load = share * course.margins.peak
    return (Level(signal=context.load_role, load=load, share=share, error=LEVEL_ERROR),)


def why_off_course(cut: OpenCut, channel: ChannelState, course: CourseCheck) -> Reason | None:
    """Why a cut that was checked to its end, and raised no alarm, is not ok."""
    if channel.cut.held:
        why = Reason(Why.FEED_HELD)
    elif course.overdue:
        why = Reason(Why.STRETCHED)
    elif course.due and channel.timed.entered:
        why = Reason(Why.ENDED_EARLY, (f"{channel.cut.end_path / cut.length:.0%}",))
    elif course.departed or not channel.timed.entered:
        why = Reason(Why.LOAD_IN_DOUBT)
    else:
        return None
    return Reason(Why.OUT_OF_TURN) if cut.stray else why
