"""What is said of a cut: whether it is one, whether it is watched, and its verdict."""

from typing import Any

from cutwatch.detection import chosen, timed_cuts
from cutwatch.detection.detectors.envelope.fade import faded_early
from cutwatch.detection.detectors.envelope.state import EnvelopeCheck
from cutwatch.detection.detectors.places import PlaceCheck
from cutwatch.detection.detectors.steps.suspicion import end_is_unseen, load_is_in_doubt
from cutwatch.detection.kernel import state
from cutwatch.detection.kernel.rapids import AXIAL
from cutwatch.detection.kernel.segment import CREST_STEADY_S, SLOWEST_CREST_MM_MIN
from cutwatch.detection.kernel.state import ChannelState
from cutwatch.detection.track import CutStatus, OpenCut
from cutwatch.limits.naming.air_moves import POSITIONING_S, SLOWEST_RAPID_MM_MIN, on_centre_line
from cutwatch.limits.naming.operations import START_MM
from cutwatch.limits.proof.wording import reason_for_flaw
from cutwatch.model.cut import Air, Verdict, coverage_of
from cutwatch.model.limits import FEWEST_TO_ALARM
from cutwatch.model.reasons import Reason, Why, code_of

# In the order in which they are named.
BLINDNESS = {
    state.REWORK: Why.REWORK,
    state.LOST_SAMPLES: Why.LOST_SAMPLES,
    state.CLIPPED: Why.CLIPPED,
    state.SPEED_CHANGED: Why.SPEED_CHANGED,
    state.OFF_PATH: Why.OFF_PATH,
    state.PAST_END: Why.PAST_END,
    state.FEED_TOO_LOW: Why.FEED_TOO_LOW,
}
# A cut with one of these has a load that says nothing.
MEANINGLESS = (Why.SPINDLE_STANDS, Why.SPINDLE_UNRECORDED, Why.DIAMETER, Why.INTERNAL_ERROR)
# A cut is loaded if its peak is this many times the noise, plus this share of the idle load.
LOADED_SIGMAS, LOADED_SHARE = 2.0, 0.15
# So it is if an axis's load rose by this share of its friction.
THRUST_SHARE = 0.15
# A move back along the last cut is none if its mean load is under this share of the idle load.
RETRACE_SHARE = 0.3
# A lift-off is shorter than this. The last chip gives it at most this share of the cut's load.
LIFT_OFF_MM, LIFT_OFF_SHARE = 3.0, 0.5
# A spindle that holds its speed keeps within this share of it.
SAME_SPEED_SHARE = 0.005
# No thread is finer than this, or steady for less than this.
FINEST_THREAD_MM_REV, SHORTEST_THREAD_S = 0.3, 0.1
# A move that only positions the tool takes this long at half its feed.
OVERRIDDEN_POSITIONING_S = 2 * POSITIONING_S
# No cut is over within so many revolutions.
FEWEST_REVOLUTIONS = 5.0
# A tool that is gone again sooner has done no work: the spindle only turned to change it.
SHORTEST_WORK_S = 0.75
# With a standing spindle no load can tell. A move shorter than this only takes up backlash.
STANDING_MM = 0.5
# A joined cut took its tare under load if its load falls this share of its peak below that.
TARED_UNDER_LOAD_SHARE = 0.25
# In samples: over four hours at 8 ms. Building limits needs about 400 bytes for each.
LONGEST_REFERENCE = 2_000_000


def is_loaded(channel: ChannelState, air: Air | None) -> bool:
    """Whether the cut's load stood clearly above that of the air before it."""
    if channel.cut.spindle_stands:
        return False
    if channel.input.by_place:
        # No air is known to compare with. The proof finds references that show no load.
        return channel.cut.end_path > 0.0
    return channel.cut.peak_thrust > THRUST_SHARE or _loads_spindle(channel, air)


def load_of(channel: ChannelState) -> float:
    """The one figure for a cut's load, by which wear is followed."""
    if not channel.input.by_path:
        return timed_cuts.load_of(channel)
    return channel.cut.feeding_load / max(channel.cut.feeding_ticks, 1.0)


def _loads_spindle(channel: ChannelState, air: Air | None) -> bool:
    if air is None:
        return False
    noise = max(air.noise, channel.spindle.idle_noise)
    return channel.cut.peak_load > LOADED_SIGMAS * noise + LOADED_SHARE * abs(air.load)


def is_air_move(cut: OpenCut) -> bool:
    """Whether its references are air. It has that reason in case it turns out otherwise."""
    return code_of(cut.unwatched) is Why.UNLIKE_AIR_MOVE


def only_positions(cut: OpenCut, channel: ChannelState, seconds: float, loaded: bool) -> bool:
    """Whether a feed move with no limits merely took the tool somewhere, and is no cut at all.

    One cut alone cannot tell a light load from none. So a move that could be a cut stays one until
    its references say otherwise, unless its tool's cuts are known and it is none of them.
    """
    seen, tare, signature = channel.cut, channel.spindle.tare, cut.signature
    if channel.input.by_place:
        return not cut.findings and (not seen.top_feed or seconds < SHORTEST_WORK_S)
    if not channel.input.by_path:
        return channel.timed.no_cut and not cut.findings
    if cut.findings or not cut.unwatched:
        return False
    slowed_rapid = cut.stray and seen.opening_feed >= SLOWEST_RAPID_MM_MIN
    if seen.spindle_stands:
        return seen.end_path < STANDING_MM or slowed_rapid
    if cut.unwatched.code is Why.INTERNAL_ERROR:
        return False
    # At a constant cutting speed, a raw load shows only the spindle following the new radius.
    follows = abs(abs(channel.tick.speed) / signature.speed_rpm - 1.0) > SAME_SPEED_SHARE
    holds_inertia = follows and not channel.spindle.calibrated
    # The last chip of the cut before is still fading, so the peak says nothing.
    fading = RETRACE_SHARE * abs(tare.load)
    if seen.lifts_off and seen.end_path < LIFT_OFF_MM:
        most = max(fading, LIFT_OFF_SHARE * seen.load_before)
        return holds_inertia or seen.feeding_load <= most * seen.feeding_ticks
    on_spindle = _loads_spindle(channel, cut.air) and not seen.shared_spindle
    may_thread = abs(signature.direction[2]) > AXIAL and not on_centre_line(signature)
    may_thread = may_thread and signature.feed_mm_rev > FINEST_THREAD_MM_REV
    crest_s = SHORTEST_THREAD_S if may_thread else CREST_STEADY_S
    if seen.steady_s < crest_s and seen.opening_feed > SLOWEST_CREST_MM_MIN:
        return not on_spindle or signature.ramping or holds_inertia
    if not tare.ticks:
        return False
    if seen.retraces:
        return seen.feeding_load < fading * seen.feeding_ticks
    if seen.opening_feed >= SLOWEST_RAPID_MM_MIN:
        # Its axes are isolated too roughly for so fine a test. The collision check has them.
        loaded = on_spindle
    if seconds >= POSITIONING_S and not (holds_inertia or seen.shared_spindle):
        # On a noisy spindle, a long move's mean shows what its peak cannot.
        loaded = loaded or seen.feeding_load > fading * seen.feeding_ticks
    if is_air_move(cut):
        return not loaded and seen.end_path < cut.length + START_MM
    if loaded or cut.air is None or (cut.joined and not seen.may_be_rapid):
        return False
    if cut.planned_air or slowed_rapid or (cut.stray and seconds < OVERRIDDEN_POSITIONING_S):
        return True
    brief = seconds < min(POSITIONING_S, FEWEST_REVOLUTIONS * 60.0 / signature.speed_rpm)
    if (plan := cut.feature) and plan.feed_mm_rev and seconds < OVERRIDDEN_POSITIONING_S:
        # As at its planned feed, whatever the override.
        brief = brief or plan.length < FEWEST_REVOLUTIONS * plan.feed_mm_rev
    return brief or (seen.may_be_rapid and not may_thread)


def is_masked(cut: OpenCut, channel: ChannelState) -> bool:
    """Whether another channel's load hid the cut on its spindle, and no axis makes up for that."""
    seen = channel.cut
    by_axes = seen.axes_suffice if seen.has_limits else channel.input.has_axis_loads
    return seen.shared_spindle and not by_axes


def why_unwatched(cut: OpenCut, channel: ChannelState) -> Reason | None:
    """Why the cut can no longer be ok, however it goes on; None while it is watched."""
    blind = channel.cut.blind
    if left_out := chosen.why_left_out(channel):
        return left_out
    # Learning would never mend a shared spindle, so that is named first.
    if is_masked(cut, channel) and code_of(cut.unwatched) not in MEANINGLESS:
        return Reason(Why.SPINDLE_SHARED)
    if cut.unwatched:
        return cut.unwatched
    if blind and (code := next((code for bit, code in BLINDNESS.items() if blind & bit), None)):
        return Reason(code)
    if cut.flaw:
        return reason_for_flaw(cut.flaw)
    if not blind & state.DIFFERS:
        return None
    # A meter's faint cut may raise no alarm with any number of references.
    faint = channel.spindle.metered and cut.references >= FEWEST_TO_ALARM
    return Reason(Why.LOAD_IN_DOUBT if faint else Why.DIFFERS)


def is_learning(cut: OpenCut, channel: ChannelState) -> bool:
    """Whether better limits may yet judge the cut."""
    return cut.learning and not (is_masked(cut, channel) or chosen.why_left_out(channel))


def status_of(cut: OpenCut, channel: ChannelState) -> CutStatus | None:
    """None for a feed move that may yet turn out to be no cut."""
    brief = channel.tick.time - cut.start_s < POSITIONING_S
    air = cut.planned_air or is_air_move(cut) or (cut.stray and channel.cut.may_be_rapid)
    if cut.unwatched and (brief or air) and not cut.findings:
        return None
    why = why_unwatched(cut, channel) or chosen.why_partly_left_out(channel)
    if not cut.unwatched and cut.references < FEWEST_TO_ALARM:
        why = Reason(Why.TOO_FEW_REFERENCES, (str(cut.references),))
    return CutStatus(
        cut=cut.id,
        start_sequence=cut.start_sequence,
        coverage=coverage_of(why, learning=is_learning(cut, channel)),
        why=why,
        findings=cut.findings,
        length=cut.length,
    )


def judge(cut: OpenCut, slot: Any) -> tuple[Verdict, Reason | None]:
    """A cut is ok only if all of it was checked, against limits that a fault would have left."""
    if cut.findings:
        return "alarm", None
    channel: ChannelState = slot.channel
    check: EnvelopeCheck = slot.envelope
    why, path = why_unwatched(cut, channel), channel.cut.end_path
    if channel.input.by_place:
        why = why or _why_unfinished(slot.places)
    elif not channel.input.by_path:
        why = why or timed_cuts.why_off_course(cut, channel, slot.course)
    elif not why and check.violation.waited:
        why = Reason(Why.UNDECIDED)
    elif not why and path < cut.length - channel.place.tolerance:
        why = Reason(Why.ENDED_EARLY, (f"{path / cut.length:.0%}",))
    elif not why and faded_early(check, channel):
        why = Reason(Why.FADED_EARLY)
    elif not why and load_is_in_doubt(slot.steps):
        why = Reason(Why.LOAD_IN_DOUBT)
    elif not why and end_is_unseen(slot.steps):
        why = Reason(Why.END_UNSEEN)
    why = why or chosen.why_partly_left_out(channel)
    return ("unmonitored", why) if why else ("ok", None)


def _why_unfinished(check: PlaceCheck) -> Reason | None:
    if check.in_doubt:
        return Reason(Why.LOAD_IN_DOUBT)
    return None if check.finished else Reason(Why.END_UNSEEN)


def why_no_reference(cut: OpenCut, channel: ChannelState, loaded: bool) -> Reason | None:
    seen = channel.cut
    if code_of(cut.unwatched) in MEANINGLESS:
        return cut.unwatched
    tared_in_air = loaded and -seen.least_load < TARED_UNDER_LOAD_SHARE * seen.peak_load
    samples = channel.input.sequence - cut.start_sequence - seen.paused_ticks * channel.tick.samples
    disturbances = {
        Why.REWORK_SWITCHED: chosen.reworks(channel),
        Why.SPINDLE_SHARED: seen.shared_spindle and not channel.input.has_axis_loads,
        Why.JOINED: cut.joined and not tared_in_air,
        Why.REWORK: seen.blind & state.REWORK or (seen.may_recut and not seen.has_limits),
        Why.TOO_LONG: samples > LONGEST_REFERENCE,
        Why.SPEED_CHANGED: seen.blind & state.SPEED_CHANGED,
        Why.LOST_SAMPLES: seen.blind & state.LOST_SAMPLES,
        Why.FEED_HELD: seen.held,
        Why.OVERRIDDEN: cut.overridden,
    }
    return next((Reason(code) for code, holds in disturbances.items() if holds), None)
