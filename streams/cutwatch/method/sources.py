"""Choose whose references a cut is judged by: the machine's own first, then the most similar."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

from cutwatch.method.margins import FEWEST_TO_WATCH, FULL_SET, Source, level_at_chip
from cutwatch.method.operations import match, scope_of
from cutwatch.method.records import Calibration, Context, Limits, Machine, Signature, derive_id
from cutwatch.method.similarity import gain_between, objection, similarity

# Several sources average their gain errors out, as long as they are about as similar as the best.
POOLED_SOURCES = 3
POOLED_SIMILARITY = 0.5
# A source whose load is further than this from the best one's made a different cut.
POOLED_LEVEL = 0.25

LEARNING = "learning: this operation has no limits yet"


class Catalogue(Protocol):
    """Where machines and limits are looked up. No call may wait for long."""

    def machine(self, name: str) -> Machine: ...

    def limits(self, scope: str) -> Mapping[str, Sequence[Limits]] | None:
        """Each machine's operations in a scope, or None if they cannot be had now."""


@dataclass(frozen=True)
class Choice:
    """The limits for a cut, best source first, or the reason why there are none."""

    limits: tuple[Limits, ...] = ()
    sources: tuple[Source, ...] = ()
    own: Limits | None = None
    reason: str | None = None


@lru_cache(maxsize=16384)
def calibration_id(calibration: Calibration | None) -> str | None:
    return derive_id(calibration) if calibration else None


def choose(
    catalogue: Catalogue, target: Machine, context: Context, signature: Signature, joined: bool
) -> Choice:
    """`joined` says that the cut's start was not seen, so only its position can name it."""
    known = catalogue.limits(scope_of(target.name, context))
    if known is None:
        return Choice(reason="the limit cache cannot be reached")
    programmed = context.program_digest is not None
    own = match(signature, known.get(target.name, ()), programmed=programmed, any_offset=False)
    chosen: list[tuple[Limits, Source]] = []
    reason = LEARNING
    if own and own.profile:
        if own.calibration == calibration_id(target.calibration_for(context.load_role)):
            chosen.append((own, Source(own.profile)))
        else:
            reason = "learning: the limits await a recompute after a new calibration"

    best = 0.0
    for score, source in _ranked(catalogue, target, known, chosen):
        references = sum(each.profile.references for _, each in chosen)
        enough = len(chosen) >= POOLED_SOURCES or score < POOLED_SIMILARITY * best
        if references >= FULL_SET and enough:
            break
        limits = match(signature, known[source.name], programmed=programmed, any_offset=not joined)
        if not (limits and limits.profile):
            continue
        if why := objection(target, source, context.load_role):
            reason = f"{LEARNING}, and borrows none: {why}" if reason == LEARNING else reason
        elif limits.calibration == calibration_id(source.calibration):
            borrowed = Source(limits.profile, gain_between(target, source), own=False)
            if not chosen or _agrees(chosen[0][1], borrowed):
                chosen.append((limits, borrowed))
                best = max(best, score)

    if sum(source.profile.references for _, source in chosen) < FEWEST_TO_WATCH:
        return Choice(own=own, reason=reason)
    return Choice(tuple(limits for limits, _ in chosen), tuple(each for _, each in chosen), own)


def _ranked(
    catalogue: Catalogue,
    target: Machine,
    known: Mapping[str, Sequence[Limits]],
    chosen: list[tuple[Limits, Source]],
) -> list[tuple[float, Machine]]:
    """The other machines, most similar first; none once the target has a full set of its own."""
    if chosen and chosen[0][1].profile.references >= FULL_SET:
        return []
    others = [catalogue.machine(name) for name in known if name != target.name]
    scored = [(similarity(target, other), other) for other in others]
    return sorted(scored, key=lambda pair: (-pair[0], pair[1].name))


def _agrees(best: Source, other: Source) -> bool:
    if best.own and len(best.profile.vouched) == best.profile.references:
        # Cuts that were called good after an alarm are unusual ones, and no measure of the rest.
        return True
    level, other_level = (level_at_chip(s.profile) * (s.gain or 1.0) for s in (best, other))
    return abs(other_level - level) <= POOLED_LEVEL * level
