"""Name the cut that has just opened, and hold it to the limits that this finds."""

import math
from dataclasses import replace

from cutwatch.detection import chosen, setup
from cutwatch.detection.envelope_cache import EnvelopeCache
from cutwatch.detection.kernel.motion import speed_change
from cutwatch.detection.kernel.state import LOST_SAMPLES, ChannelState
from cutwatch.detection.memory import KernelMemory
from cutwatch.detection.track import OpenCut, Track
from cutwatch.limits.calibration import window_noise
from cutwatch.limits.drive_health import FEWEST_AIR_TICKS
from cutwatch.limits.envelope import Envelope
from cutwatch.limits.naming import succession
from cutwatch.limits.naming.air_moves import SLOWEST_RAPID_MM_MIN
from cutwatch.limits.naming.editions import running_plan
from cutwatch.limits.naming.labels import AIR, label, moves_as_diameter
from cutwatch.limits.naming.operations import SAME_FEED, Difference, scope_of
from cutwatch.limits.naming.rework import cuts_to_redo
from cutwatch.limits.naming.sisters import sought_as
from cutwatch.limits.naming.vectors import dot, minus
from cutwatch.limits.transfer.lenders import lenders_in
from cutwatch.limits.transfer.marks import TAUGHT
from cutwatch.limits.transfer.sources import Catalogue, Choice, choose
from cutwatch.model.cut import Air, Signature
from cutwatch.model.limits import FEWEST_TO_ALARM
from cutwatch.model.reasons import Reason, Why

# Air noise is measured on few samples, so only a rise by this factor over the calibration's
# counts. It is rounded up to these steps, so that cuts can share one envelope.
NOISE_ALLOWANCE, NOISE_STEP = 1.3, 0.5
# A cut that was joined this near its start has had no less watch than any other.
UNSEEN_MM = 0.5
# A spindle that gains or loses this share of its speed in this time is on its way to another. A
# constant cutting speed changes it more slowly, but for the last millimetres to the axis.
RAMP_SHARE, RAMP_S = 0.03, 0.05

# A slow source does not show how a cut begins. All of a tool's work in a job is one operation.
WHOLE_WORK = Signature(
    start=(0.0, 0.0, 0.0), direction=(0.0, 0.0, 0.0), speed_rpm=0.0, feed_mm_rev=1.0
)


class CutLimits:
    """Of one channel."""

    def __init__(self, memory: KernelMemory, slot: int, catalogue: Catalogue) -> None:
        self._memory, self._slot, self._catalogue = memory, slot, catalogue
        self._envelopes = EnvelopeCache()

    def find(self, track: Track, cut: OpenCut) -> Reason | None:
        """Returns why the cut has no limits, if it has none."""
        channel, context = self._memory.channels[self._slot], track.context
        if not context.spindle_is_recorded:
            return Reason(Why.SPINDLE_UNRECORDED, (str(context.spindle),))
        if channel.cut.spindle_stands:
            cut.stray = self._is_taught(track)
            return Reason(Why.SPINDLE_STANDS)
        if cut.joined and not context.by_path:
            return Reason(Why.JOINED)
        error = 0.0 if cut.feature else self._label(track, cut)
        choice = self._choose(track, cut, cut.signature)
        chosen.apply(channel, context, choice.own)
        if cut.feature and moves_as_diameter(cut.signature, cut.feature):
            return Reason(Why.DIAMETER)
        if choice.why:
            cut.learning, cut.watch = True, "breakage" if _sees_breakage(channel) else None
            cut.stray = not cut.feature and (choice.stray or bool(track.guesses))
            if cut.stray and channel.cut.opening_feed >= SLOWEST_RAPID_MM_MIN:
                channel.cut.may_be_rapid = True
            _name(track, cut, choice, channel)
            return Reason(Why.JOINED) if cut.joined else choice.why
        if (curve := choice.sources[0].curve).is_air:
            cut.length = curve.length
            cut.operation = choice.own.operation if choice.own and choice.own.curve else None
            return Reason(Why.UNLIKE_AIR_MOVE)
        if error:
            unsure = (
                replace(each, uncertainty=math.hypot(each.uncertainty, error))
                for each in choice.sources
            )
            choice = replace(choice, sources=tuple(unsure))
        self._pin(track, cut, choice)
        return None

    def find_again(self, track: Track, cut: OpenCut) -> None:
        """Look for limits at the feed that the cut has now, while it has only crossed air."""
        channel = self._memory.channels[self._slot]
        if cut.feature or cut.findings:
            return
        feed = signature_of(channel).feed_mm_rev
        choice = self._choose(track, cut, replace(cut.signature, feed_mm_rev=feed))
        curve = choice.sources[0].curve if choice.sources else None
        if curve and not curve.is_air and channel.cut.path < curve.air_length + curve.tolerance:
            chosen.apply(channel, track.context, choice.own)
            self._pin(track, cut, choice)
            cut.unwatched, cut.stray = None, False

    def _is_taught(self, track: Track) -> bool:
        contexts = sought_as(track.context, track.machine.sisters)
        scopes = (self._catalogue.limits(scope_of(track.machine.name, x)) or {} for x in contexts)
        return any(lenders_in(known, self._catalogue.machine).has(TAUGHT) for known in scopes)

    def _label(self, track: Track, cut: OpenCut) -> float:
        """Match the cut to its program's plan. Returns the uncertainty that is left on its load."""
        context = track.context
        program = running_plan(context, track.reported, self._catalogue)
        if program is None or not context.by_path or context.by_place:
            return 0.0
        if not (found := label(program, cut.signature, context.block, track.guesses, cut.joined)):
            return 0.0
        track.guesses, feature = found.guesses, found.feature
        cut.planned_air = feature.kind == AIR
        if cut.planned_air:
            return 0.0
        cut.feature = feature.of_job(context)
        feed = cut.signature.feed_mm_rev
        cut.overridden = abs(math.log(feed / (feature.feed_mm_rev or feed))) > SAME_FEED
        return found.uncertainty

    def _choose(self, track: Track, cut: OpenCut, signature: Signature) -> Choice:
        where = track.machine, track.context
        return choose(self._catalogue, *where, signature, cut.joined, cut.feature)

    def _pin(self, track: Track, cut: OpenCut, choice: Choice) -> None:
        channel, context = self._memory.channels[self._slot], track.context
        best, noise = choice.limits[0], _noise(track, cut.air)
        envelope = self._envelopes.get(
            context.program_digest,
            (best.operation, cut.feature and cut.feature.start, choice.sources[0].uncertainty),
            (
                choice.sources,
                noise,
                context.period_s,
                choice.sensitivity(track.machine),
                track.machine.drives_of(context),
            ),
        )
        if cut.joined and not cut.feature:
            _count_path_from(best.signature, channel, envelope)
        self._memory.load_table(self._slot, envelope.table)
        setup.pin(channel, self._memory.slots[self._slot], envelope, cut.recent_level)
        cut.operation = choice.own.operation if choice.own and choice.own.curve else None
        if not context.by_path:
            among = (self._catalogue.limits(best.scope) or {}).get(best.machine, ())
            cut.stray = not succession.is_certain(cut.signature, best, among)
            channel.cut.advisory |= cut.stray
        cut.watch, channel.cut.known_length = choice.watch, envelope.length
        _name(track, cut, choice, channel)
        if not cut.feature:
            cut.overridden = not Difference(cut.signature, best.signature).same_data
        cut.limit_versions = tuple(limits.version for limits in choice.limits)
        cut.provisional = any(limits.provisional for limits in choice.limits)
        cut.source_machines = tuple(limits.machine for limits in choice.limits)
        cut.references, cut.length, cut.flaw = envelope.references, envelope.length, envelope.flaw
        # Limits that fall short must not keep a machine from learning better ones of its own.
        settled = choice.watch == "own" and envelope.references >= FEWEST_TO_ALARM
        cut.learning = not settled and (envelope.flaw is not None or envelope.alarms != "limits")


def _sees_breakage(channel: ChannelState) -> bool:
    """Whether the check that needs no limits can run."""
    return channel.spindle.tare.ticks > 0.0 and (channel.input.by_path or channel.timed.has_signal)


def _name(track: Track, cut: OpenCut, choice: Choice, channel: ChannelState) -> None:
    """Note which operation the cut is, and whether it may be one that a restart makes again."""
    lent = choice.limits if choice.watch == "borrowed" else ()
    if limits := choice.own or next(iter(lent), None):
        cut.named, cut.goes_on = limits.operation, limits.signature.goes_on
        channel.cut.may_recut = bool(cuts_to_redo(track.part, cut.named))


def signature_of(channel: ChannelState) -> Signature:
    """A cut that has no feed for a revolution is given 1 mm."""
    cut, motion, speed = channel.cut, channel.motion, abs(channel.tick.speed)
    if channel.input.by_place:
        return WHOLE_WORK
    turns = channel.input.by_path and not cut.spindle_stands
    return Signature(
        start=(cut.origin[0], cut.origin[1], cut.origin[2]),
        direction=(motion.direction[0], motion.direction[1], motion.direction[2]),
        speed_rpm=0.0 if channel.timed.assumed_rpm else speed,
        feed_mm_rev=motion.feed / speed if turns else 1.0,
        ramping=turns and abs(speed_change(channel, RAMP_S)) > RAMP_SHARE,
    )


def _count_path_from(known: Signature, channel: ChannelState, envelope: Envelope) -> None:
    """Count a joined cut's path from where its references began, which this stream did not see."""
    cut = channel.cut
    ahead = dot(minus(cut.origin, known.start), known.direction)
    if not math.isfinite(ahead):
        raise ValueError(f"an operation begins at {known.start}")
    cut.origin[:] = minus(cut.origin, [ahead * share for share in channel.motion.direction])
    cut.path = cut.anchor_path = max(cut.path + ahead, 0.0)
    if ahead > envelope.air_path + UNSEEN_MM:
        cut.blind |= LOST_SAMPLES


def _noise(track: Track, air: Air | None) -> tuple[float, ...]:
    """The drive's noise for each window: as calibrated, or more if its air shows more."""
    calibration = track.machine.calibration_for(track.context.load_role)
    noise = window_noise(calibration, track.context.period_s)
    rise = air.noise / noise[0] if calibration and air and air.ticks >= FEWEST_AIR_TICKS else 1.0
    factor = math.ceil(rise / NOISE_STEP) * NOISE_STEP if rise > NOISE_ALLOWANCE else 1.0
    return tuple(value * factor for value in noise)
