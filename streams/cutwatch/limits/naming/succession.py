"""With no positions, know a cut by the one before it: that one's length, and the pause since.

No count from the part's beginning is needed, so after a cut that was missed or disturbed the next
is known again.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from statistics import median

from cutwatch.model.cut import Cut, CutBefore, Signature
from cutwatch.model.limits import FULL_SET, Limits

# Lengths and pauses repeat to within these shares of themselves, plus these times, plus a tick at
# each end. A pause holds a change of tool or speed, and the way to a blank that varies.
LENGTH_SHARE, LENGTH_S = 0.04, 0.06
PAUSE_SHARE, PAUSE_S = 0.25, 0.3
# Pauses that are longer may wait for a person, so they are all alike.
LONG_PAUSE_S = 20.0
# What follows a part's last cut sooner than this may be that cut's tail, or the spindle's braking.
NEXT_PART_S = 1.0
# A cut comes regularly at its turn if this share of the taught parts had it there.
REGULAR_SHARE = 0.75
# Like cuts in a row are told apart up to so many. A machine may repeat one for ever.
MOST_REPEATS = 8
# A recording repeats one cut if all are within this share of their median length.
ONE_CUT_SHARE = 0.15


def after_cut(
    before: CutBefore | None, length_s: float, tick_s: float, *, sound: bool, last: bool
) -> CutBefore:
    """What the next cut will have before it. `before` is what this one had."""
    own = CutBefore(length_s=length_s, error_s=2 * tick_s, sound=sound, ends_part=last)
    if before and before.pause_s < LONG_PAUSE_S and _same_length(own, before):
        return replace(own, repeats=min(before.repeats + 1, MOST_REPEATS))
    return own


def after_pause(before: CutBefore, pause_s: float) -> CutBefore:
    return replace(before, pause_s=min(pause_s, LONG_PAUSE_S))


def same_turn(cut: Signature, known: Signature) -> bool:
    """Whether two cuts come at the same turn of their parts. Any with positions do."""
    own, other = cut.before, known.before
    if not (own and other):
        return own is other
    return _follow_alike(own, other) and _pause_misfit(own, other) <= 1.0


def due_next(cut: Signature, known: Sequence[Limits]) -> Limits | None:
    """The operation that the cut is likeliest to be. `is_certain` says whether it could be none."""
    firsts = [each for each in known if not each.signature.before]
    if not (own := cut.before):
        return _best_taught(firsts)
    if found := _best_taught(each for each in known if same_turn(cut, each.signature)):
        return found
    taught = [each for each in known if each.curve]
    followers = [
        (_pause_misfit(own, other), number)
        for number, each in enumerate(taught)
        if (other := each.signature.before) and _follow_alike(own, other)
    ]
    if followers and not own.ends_part:
        return taught[min(followers)[1]]
    first = _best_taught(firsts)
    return first if first and first.curve and (own.ends_part or len(known) == 1) else None


def is_certain(cut: Signature, taken: Limits, among: Sequence[Limits]) -> bool:
    """If not, a cut may have gone missing, or this may be the rest of one that was held.

    Nor is it certain if many taught parts had no such cut at this turn: it may be barely seen.
    """
    own, known = cut.before, taken.signature
    parts = min(max(map(_references, among), default=0), FULL_SET)
    if _references(taken) < REGULAR_SHARE * parts:
        return False
    if own is None:
        return True
    next_part = own.ends_part and own.pause_s > NEXT_PART_S
    return own.sound and (same_turn(cut, known) if known.before else next_part)


def as_taught(cuts: Sequence[Cut]) -> list[Cut]:
    """One recording's cuts. If a tool only repeats one, their order is of no account."""
    lengths: dict[str | None, list[float]] = {}
    for cut in cuts:
        lengths.setdefault(cut.context.tool, []).append(cut.length)
    usual = {tool: median(own) for tool, own in lengths.items()}
    repeating = {
        tool
        for tool, own in lengths.items()
        if max(abs(each - usual[tool]) for each in own) <= ONE_CUT_SHARE * usual[tool]
    }
    if len(lengths) > 1 or not repeating:
        return list(cuts)
    return [replace(x, signature=x.signature and replace(x.signature, before=None)) for x in cuts]


def _best_taught(operations: Iterable[Limits]) -> Limits | None:
    """An odd part among those that taught the job left operations with few references."""
    return max(operations, key=_references, default=None)


def _references(limits: Limits) -> int:
    return limits.curve.references if limits.curve else 0


def _same_length(own: CutBefore, other: CutBefore) -> bool:
    reach = LENGTH_SHARE * other.length_s + LENGTH_S + max(own.error_s, other.error_s)
    return abs(own.length_s - other.length_s) <= reach


def _follow_alike(own: CutBefore, other: CutBefore) -> bool:
    return own.repeats == other.repeats and _same_length(own, other)


def _pause_misfit(own: CutBefore, other: CutBefore) -> float:
    """1 at the edge of what is the same pause."""
    reach = PAUSE_SHARE * other.pause_s + PAUSE_S + max(own.error_s, other.error_s)
    return abs(own.pause_s - other.pause_s) / reach
