"""Choose whose references a cut is judged by: the machine's own first, then the most similar."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import islice
from operator import itemgetter
from typing import Protocol

from cutwatch.limits.calibration import window_noise
from cutwatch.limits.chosen import by_chosen_signals
from cutwatch.limits.envelope import Envelope, Source, build_envelope, level_at_chip
from cutwatch.limits.naming.labels import UNKNOWN_DEPTH
from cutwatch.limits.naming.matching import Match, Misfit, match, planned_alike, rival_uncertainty
from cutwatch.limits.naming.operations import is_named, is_station, scope_of
from cutwatch.limits.naming.sisters import sought_as
from cutwatch.limits.transfer import scaling
from cutwatch.limits.transfer.lenders import Lenders, lenders_in
from cutwatch.limits.transfer.marks import SCALABLE, TAUGHT, Clues, clues_to
from cutwatch.limits.transfer.similarity import gain_between, objection, similarity
from cutwatch.model.context import Context
from cutwatch.model.cut import Signature, WatchLevel
from cutwatch.model.limits import FEWEST_TO_WATCH, FULL_SET, Limits
from cutwatch.model.machine import AxisCalibration, Calibration, Machine
from cutwatch.model.names import derive_id
from cutwatch.model.program import Feature, Program
from cutwatch.model.reasons import Reason, Why

# Several sources average their gain errors out, as long as they are about as similar as the best.
POOLED_SOURCES = 3
POOLED_SIMILARITY = 0.5
# A source whose load is further than this from the best one's made a different cut.
POOLED_LEVEL = 0.25
# A cut that no machine has made is scaled from its own machine or one of this many others.
SCALING_SOURCES = 16
# In `scaling.nearest`: what another machine costs, and what its lack of similarity adds at most.
OTHER_MACHINE, UNLIKE_MACHINE = 0.1, 0.2


class Catalogue(Protocol):
    """Where machines and limits are looked up. No call may wait for long."""

    def machine(self, name: str) -> Machine: ...

    def limits(self, scope: str) -> Mapping[str, Sequence[Limits]] | None:
        """Each machine's operations in a scope, or None if they cannot be had now."""

    def program(self, digest: str) -> Program | None: ...


@dataclass(frozen=True)
class Choice:
    """The limits for a cut, best source first, or the reason why there are none."""

    limits: tuple[Limits, ...] = ()
    sources: tuple[Source, ...] = ()
    own: Limits | None = None
    why: Reason | None = None
    watch: WatchLevel = "breakage"
    # The tool has limits for other cuts, and this is none of its operations.
    stray: bool = False

    def sensitivity(self, target: Machine) -> float:
        return (self.own.sensitivity if self.own else None) or target.sensitivity


@lru_cache(maxsize=16384)
def calibration_id(calibration: Calibration | tuple[AxisCalibration, ...] | None) -> str | None:
    return derive_id(calibration) if calibration else None


def rests_on(limits: Limits, machine: Machine, load_role: str) -> bool:
    """Whether limits were built with the calibrations that their machine has now."""
    return (limits.calibration, limits.axes) == _basis(machine, load_role)


def _basis(machine: Machine, load_role: str) -> tuple[str | None, str | None]:
    return calibration_id(machine.calibration_for(load_role)), calibration_id(machine.axes)


def choose(
    catalogue: Catalogue,
    target: Machine,
    context: Context,
    signature: Signature,
    joined: bool,
    feature: Feature | None = None,
) -> Choice:
    """A cut is named by its planned `feature` if it has one, and else by how it begins.

    `joined` says that its start was not seen, so that only its position can name it.
    """
    choices = []
    for each in sought_as(context, target.sisters):
        choices.append(_choose_as(catalogue, target, each, signature, joined, feature))
        if choices[-1].sources:
            return _as_chosen(choices[-1], context)
    named = next((each for each in choices if each.own), None)
    if named or len(choices) == 1:
        return named or choices[0]
    return replace(choices[0], stray=any(each.stray for each in choices))


def _as_chosen(choice: Choice, context: Context) -> Choice:
    """What it borrows is watched by the operation's chosen signals too."""
    if not (chosen := choice.own and choice.own.choices):
        return choice
    curves = (by_chosen_signals(each.curve, chosen, context.load_role) for each in choice.sources)
    sources = (replace(x, curve=curve) for x, curve in zip(choice.sources, curves, strict=True))
    return replace(choice, sources=tuple(sources))


def _choose_as(
    catalogue: Catalogue,
    target: Machine,
    context: Context,
    signature: Signature,
    joined: bool,
    feature: Feature | None,
) -> Choice:
    known = catalogue.limits(scope_of(target.name, context, feature))
    if known is None:
        return Choice(why=Reason(Why.LIMITS_UNREACHABLE))
    programmed = context.program_digest is not None

    matched: dict[str, Match | None] = {}

    def same_cut(machine: str) -> Match | None:
        if machine not in matched:
            among, any_offset = known.get(machine, ()), machine != target.name and not joined
            matched[machine] = (
                planned_alike(feature, among)
                if feature
                else match(signature, among, programmed=programmed, any_offset=any_offset)
            )
        return matched[machine]

    # Another machine's places lie under its own offsets.
    lends = not (
        context.by_place or is_station(context.tool or (feature.tool if feature else None))
    )
    found, role = same_cut(target.name), context.load_role

    def asked(clues: Clues) -> list[str]:
        return lenders_in(known, catalogue.machine).shortlist(target, role, clues) if lends else []

    clues = partial(clues_to, signature, feature, programmed=programmed)
    if found and found.misfit > Misfit():
        # A job that is new here may begin a cut just as one of this machine's own jobs does.
        rivals = filter(None, map(same_cut, asked(clues())))
        if any(other.limits.curve and other.misfit < found.misfit for other in rivals):
            found = None
    own = found.limits if found else None
    chosen: list[tuple[Limits, Source]] = []
    why = None
    if own and own.curve:
        if rests_on(own, target, role):
            uncertainty = 0.0 if feature else rival_uncertainty(signature, own, known[target.name])
            chosen.append((own, Source(own.curve, uncertainty=uncertainty)))
        else:
            why = Reason(Why.RECALIBRATED)

    best = 0.0
    others = asked(clues()) if _references(chosen) < FULL_SET else []
    # Most moves that a machine does not know are no cut, and then nobody need be ranked.
    ranked = _ranked(catalogue, target, role, others) if any(map(same_cut, others)) else []
    for score, source, limits in _lent(ranked, same_cut, found if chosen else None):
        enough = len(chosen) >= POOLED_SOURCES or score < POOLED_SIMILARITY * best
        if enough and _references(chosen) >= FULL_SET:
            break
        assert limits.curve
        if refusal := objection(target, source, role) or _unfit(limits):
            why = why or refusal
        elif rests_on(limits, source, role):
            borrowed = Source(limits.curve, gain_between(target, source, role), own=False)
            if not chosen or _agrees(chosen[0][1], borrowed):
                chosen.append((limits, borrowed))
                best = max(best, score)

    if _references(chosen) >= FEWEST_TO_WATCH:
        used, sources = zip(*chosen, strict=True)
        return Choice(used, sources, own, watch="own" if used == (own,) else "borrowed")
    lenders = lenders_in(known, catalogue.machine)
    ranked = _ranked(catalogue, target, role, asked([[SCALABLE]])) if feature else []
    if feature and (nearest := _scaled(target, role, feature, lenders, ranked)):
        limits, scaled = nearest
        named = lends and is_named(context, feature)
        if not (named or (limits.feature and feature.same_job(limits.feature))):
            # Another job may be in another material, or have another tool in the same station.
            scaled = replace(scaled, uncertainty=UNKNOWN_DEPTH)
        return Choice((limits,), (scaled,), own, watch="scaled")
    # A move that only one of the taught parts showed is no known cut.
    is_cut = own is not None and own.curve is None
    stray = lenders.has(TAUGHT) and not (is_cut or why)
    why = why or (own and own.obstacle) or _learning(context, feature)
    return Choice(own=own, why=why, stray=stray)


def _lent(
    ranked: list[tuple[float, Machine]], same_cut: Callable[[str], Match | None], own: Match | None
) -> Iterator[tuple[float, Machine, Limits]]:
    """Each lender's limits for the cut. Those of what seems another job are the last resort."""
    other_jobs, any_fits = [], own is not None and not own.misfit.other_job
    for score, source in ranked:
        lent = same_cut(source.name)
        if not (lent and lent.limits.curve):
            continue
        if lent.misfit.other_job:
            other_jobs.append((score, source, lent.limits))
        else:
            any_fits = True
            yield score, source, lent.limits
    yield from () if any_fits else other_jobs


def envelope_of(choice: Choice, target: Machine, context: Context) -> Envelope:
    """The envelope that a choice gives, before the air of any one cut has shown more noise."""
    noise = window_noise(target.calibration_for(context.load_role), context.period_s)
    return build_envelope(
        choice.sources,
        noise,
        context.period_s,
        choice.sensitivity(target),
        target.drives_of(context),
    )


def _learning(context: Context, feature: Feature | None) -> Reason:
    """Limits go by tool and material, so a name that differs or is missing is the usual cause."""
    code = Why.LEARNING if is_named(context, feature) else Why.LEARNING_UNNAMED
    code = Why.LEARNING_STATION if is_station(context.tool) else code
    code = Why.LEARNING if context.by_place else code
    return Reason(code, (context.tool or "", context.material or ""))


def _unfit(limits: Limits) -> Reason | None:
    if limits.choices and limits.choices.watch_less:
        return Reason(Why.LENDER_EDITED, (limits.machine,))
    proof = limits.curve and limits.curve.proof
    disagree = proof and proof.flaw == "restless"
    return Reason(Why.LENDER_REFERENCES_DISAGREE, (limits.machine,)) if disagree else None


def _references(chosen: list[tuple[Limits, Source]]) -> int:
    return sum(source.curve.references for _, source in chosen)


def _scaled(
    target: Machine,
    load_role: str,
    feature: Feature,
    lenders: Lenders,
    ranked: list[tuple[float, Machine]],
) -> tuple[Limits, Source] | None:
    """The nearest other cut that the target may use, scaled to this one."""

    def offer(unlike: float, machine: Machine) -> tuple[float, Machine, list[scaling.Pattern]]:
        basis, known = _basis(machine, load_role), lenders.patterns(machine.name)
        current = (x for x in known if (x.limits.calibration, x.limits.axes) == basis)
        return unlike, machine, [x for x in current if scaling.can_scale(x.limits)]

    others = (
        offer(OTHER_MACHINE + UNLIKE_MACHINE * (1.0 - score), source)
        for score, source in ranked
        if not objection(target, source, load_role)
    )
    offers = [offer(0.0, target), *islice(filter(itemgetter(2), others), SCALING_SOURCES)]
    offers.sort(key=lambda each: each[1].name)
    usable = [(unlike, each) for unlike, _, patterns in offers for each in patterns]
    if not (nearest := scaling.nearest(feature, usable)):
        return None
    source = next(source for _, source, patterns in offers if nearest in patterns)
    gain = 1.0 if source is target else gain_between(target, source, load_role)
    law = scaling.fit_law(tuple(each for _, each in usable))
    return nearest.limits, scaling.scale(feature, nearest, law, gain, source is target)


def _ranked(
    catalogue: Catalogue, target: Machine, load_role: str, names: list[str]
) -> list[tuple[float, Machine]]:
    """The most similar first."""
    scored = [(similarity(target, x, load_role), x) for x in map(catalogue.machine, names)]
    return sorted(scored, key=lambda pair: (-pair[0], pair[1].name))


def _agrees(best: Source, other: Source) -> bool:
    if best.own and len(best.curve.approved) == best.curve.references:
        # Cuts that were called good after an alarm are unusual ones, and no measure of the rest.
        return True
    level, other_level = (level_at_chip(s.curve) * (s.gain or 1.0) for s in (best, other))
    return abs(other_level - level) <= POOLED_LEVEL * level
