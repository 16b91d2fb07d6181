"""Keep up with where in its part a channel is, from each cut's beginning and end."""

from dataclasses import replace

from cutwatch.detection import verdict
from cutwatch.detection.cut_limits import signature_of
from cutwatch.detection.kernel.state import ChannelState
from cutwatch.detection.track import OpenCut, Track
from cutwatch.limits.naming import order, rework, succession
from cutwatch.limits.naming.air_moves import SLOWEST_RAPID_MM_MIN
from cutwatch.model.cut import Cut, CutBefore, Signature
from cutwatch.model.part_so_far import PartSoFar

# With no positions, a cut has its references' length to within so many times their tolerance. One
# that has this share of it or more was theirs at another feed.
FITTING_TOLERANCES, LEAST_PLAIN_SHARE = 2.0, 0.75


def placed_signature(track: Track, channel: ChannelState) -> Signature:
    """Of the cut that has just opened. It has no place if its start was not seen."""
    signature = signature_of(channel)
    if not channel.input.by_path:
        return replace(signature, before=_cut_before(track, channel))
    if channel.motion.joined or channel.cut.spindle_stands or not _shows_passes(channel):
        return signature
    return order.placed(signature, track.context.tool, track.part, channel.tick.seconds)


def note_restart(track: Track) -> None:
    """Another channel has begun rework, so the part is unfinished even if this one's share is."""
    if not track.part.to_redo:
        track.part = replace(track.part, broke_off=True)


def note_end(track: Track, channel: ChannelState, cut: OpenCut, ended: Cut | None) -> None:
    """`ended` is None for a move that was no cut."""
    seen, part = channel.cut, track.part
    # An air move that has references was counted when they were taught, so it is counted now.
    if (ended or verdict.is_air_move(cut)) and _shows_passes(channel) and not seen.spindle_stands:
        part = order.after_move(part, cut.signature, track.context.tool)
        fast = seen.opening_feed >= SLOWEST_RAPID_MM_MIN
        if ended and not cut.joined and (seen.has_limits or ended.loaded or not fast):
            part = order.with_length(part, cut.signature, ended.length, channel.tick.seconds)
    if ended and not (channel.input.by_path or seen.spindle_stands):
        part = _after_timed_cut(part, channel, cut, ended)
    if ended and cut.named:
        part = rework.after_cut(
            part,
            cut.named,
            met_material=ended.verdict == "ok" or (ended.learning and ended.loaded),
            broke_off=seen.has_limits and ended.length < cut.length - channel.place.tolerance,
            goes_on=cut.goes_on,
        )
    track.part = part


def _shows_passes(channel: ChannelState) -> bool:
    return channel.input.by_path and not channel.input.by_place


def _cut_before(track: Track, channel: ChannelState) -> CutBefore | None:
    part, tick = track.part, channel.tick
    if not part.before or part.tool != track.context.tool:
        return None
    pause = channel.cut.start_tick * tick.samples - part.before_end
    return succession.after_pause(part.before, pause * track.context.period_s)


def _after_timed_cut(part: PartSoFar, channel: ChannelState, cut: OpenCut, ended: Cut) -> PartSoFar:
    """A cut that was plainly its operation's counts with its usual length, whatever it took."""
    seen, slack = channel.cut, FITTING_TOLERANCES * channel.place.tolerance
    fits = seen.has_limits and abs(ended.length - cut.length) <= slack
    plain = seen.has_limits and not seen.advisory and ended.length > cut.length * LEAST_PLAIN_SHARE
    before = succession.after_cut(
        cut.signature.before,
        cut.length if fits or plain else ended.length,
        channel.tick.seconds,
        sound=(fits and (ended.verdict == "ok" or not cut.stray))
        or not (seen.has_limits or cut.stray),
        last=(fits or plain) and not cut.goes_on,
    )
    return replace(part, tool=ended.context.tool, before=before, before_end=ended.end_sequence)
