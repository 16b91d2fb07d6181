"""Find which of a machine's operations a cut is, whatever the operator's knobs and offsets."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from cutwatch.limits.naming.index import FEW_OPERATIONS, index_of
from cutwatch.limits.naming.operations import (
    OFFSET_MM,
    REACH_MM,
    SAME_PASS_MM,
    SAME_PLACE_MM,
    START_MM,
    Difference,
    is_parallel,
    same_feature,
)
from cutwatch.limits.naming.succession import due_next
from cutwatch.limits.reference_curve import peak_of
from cutwatch.model.cut import Signature
from cutwatch.model.limits import FEWEST_TO_ALARM, Limits
from cutwatch.model.program import Feature

# Of two operations that are nearly as close, one that has limits is the better guess.
NO_LIMITS_PENALTY = 0.15
# It matters little which of two passes a cut is, if their peak loads are within this share.
ALIKE_PEAK = 0.1


class Misfit(NamedTuple):
    """What speaks against a match, the gravest first."""

    other_job: bool = False
    out_of_order: bool = False
    overridden: bool = False


class Match(NamedTuple):
    limits: Limits
    misfit: Misfit = Misfit()


def planned_alike(feature: Feature, known: Sequence[Limits]) -> Match | None:
    """The one of a machine's operations that is this planned cut."""
    start = feature.start
    for limits in index_of(known).planned_near(start, SAME_PLACE_MM):
        other = limits.feature
        # The cheap test comes first: a new job's first part searches the whole plant's operations.
        if other and math.dist(start, other.start) < SAME_PLACE_MM and same_feature(feature, other):
            return Match(limits)
    return None


def match(
    cut: Signature, known: Sequence[Limits], *, programmed: bool, any_offset: bool
) -> Match | None:
    """The one of a machine's operations that this cut is, or None if it is none or could be two.

    `any_offset` allows for another work offset, as on another machine.
    """
    pairs = _near(cut, known)
    if not any(cut.direction):
        return _in_turn(cut, pairs, programmed)
    for difference, limits in pairs:
        if _is_it(difference, limits, programmed):
            if not (limits.curve or difference.same_data):
                # A stream that begins in mid-part counts its first cuts wrongly. The archive still
                # gives such an operation every cut with its data, so the other would never learn.
                taught = ((d, x) for d, x in pairs if x.curve and d.same_data)
                same = ((d, x) for d, x in taught if _is_it(d, x, programmed))
                difference, limits = next(same, (difference, limits))
            return Match(limits, _misfit(difference))
    if programmed and len(known) <= FEW_OPERATIONS:
        rivals = _in_program(_ranked(_paired(cut, known)), any_offset)
    else:
        rivals = _under_offset(pairs, programmed) if pairs and any_offset else []
    if rivals and all(_alike(rivals[0][1], other) for _, other in rivals):
        return Match(rivals[0][1], _misfit(rivals[0][0]))
    return None


def rival_uncertainty(cut: Signature, taken: Limits, known: Sequence[Limits]) -> float:
    """By what share the load would differ if the cut were another pass that lies nearly as close.

    Thread passes lie so close together that a corrected offset takes one halfway to the next. That
    matters only if its order does not tell which it is.
    """
    difference = Difference(cut, taken.signature)
    if difference.in_order or not (
        taken.curve and SAME_PLACE_MM < difference.across <= SAME_PASS_MM
    ):
        return 0.0
    peaks = [
        peak_of(other.curve)
        for near, other in _near(cut, known)
        if other.curve and near.same_data and near.same_place(layered=False)
    ]
    peak = peak_of(taken.curve)
    return max((round(abs(each / peak - 1.0), 2) for each in peaks if peak > 0), default=0.0)


Pairs = list[tuple[Difference, Limits]]


def _paired(cut: Signature, known: Sequence[Limits]) -> Pairs:
    """Those that run the cut's way."""
    return [(Difference(cut, x.signature), x) for x in known if is_parallel(cut, x.signature)]


def _near(cut: Signature, known: Sequence[Limits]) -> Pairs:
    """Those that an offset could have moved to where the cut is, the likeliest first."""
    pairs = _paired(cut, index_of(known).starting_near(cut.start, REACH_MM))
    return _ranked([pair for pair in pairs if pair[0].sideways <= OFFSET_MM])


def _ranked(pairs: Pairs) -> Pairs:
    return sorted(pairs, key=_rank) if len(pairs) > 1 else pairs


def _rank(pair: tuple[Difference, Limits]) -> tuple[object, ...]:
    difference, limits = pair
    size = difference.size + (0.0 if limits.curve else NO_LIMITS_PENALTY)
    if not difference.in_order:
        return True, False, difference.other_job, False, size
    # An odd part among those that taught the job left operations with few references or none.
    few = limits.curve is not None and limits.curve.references < FEWEST_TO_ALARM
    return False, few, difference.other_job, limits.curve is None, size


def _in_turn(cut: Signature, pairs: Pairs, programmed: bool) -> Match | None:
    """With no positions. Only if it is none at this speed may the spindle be overridden."""
    for overridden in (False, True):
        alike = [x for d, x in pairs if d.same_data != overridden and _is_it(d, x, programmed)]
        if limits := due_next(cut, alike):
            return Match(limits, Misfit(overridden=overridden))
    return None


def _is_it(difference: Difference, limits: Limits, programmed: bool) -> bool:
    layered = not (programmed or limits.signature.one_layer)
    if difference.same_data:
        return difference.same_place(layered=layered)
    if programmed:
        return difference.overridden and difference.same_place(layered=False)
    # With no program, other cutting data in another layer are likelier to be another job's.
    placed = difference.same_place(layered=layered and difference.follows_another)
    is_cut = limits.curve is not None and not limits.curve.is_air
    return placed and difference.knob_turned and (is_cut or difference.in_order)


def _under_offset(pairs: Pairs, programmed: bool) -> Pairs:
    """Nothing says that a pass at another diameter is as deep, so only Z may differ by much."""
    ordered = [(d, x) for d, x in pairs if d.flat <= START_MM and d.in_order and not d.other_job]
    return (
        [(d, x) for d, x in ordered if d.same_data]
        or [(d, x) for d, x in pairs if d.along <= START_MM and d.same_data]
        or [(d, x) for d, x in ordered if (d.overridden if programmed else d.knob_turned)]
    )


def _in_program(pairs: Pairs, any_offset: bool) -> Pairs:
    """A program makes the same cuts wherever it is set up."""
    near = [(d, x) for d, x in pairs if d.along <= START_MM]
    return (
        [(d, x) for d, x in pairs if any_offset and d.in_order and d.same_data]
        or [(d, x) for d, x in near if any_offset and d.overridden and d.across <= START_MM]
        or [(d, x) for d, x in near if d.same_data]
        or [(d, x) for d, x in pairs if any_offset and d.same_data]
        or [(d, x) for d, x in pairs if any_offset and d.in_order and d.overridden]
    )


def _misfit(difference: Difference) -> Misfit:
    return Misfit(difference.other_job, difference.out_of_order, not difference.same_data)


def _alike(one: Limits, other: Limits) -> bool:
    """Whether it matters little which of two passes a cut is taken for."""
    if one is other:
        return True
    if not (one.curve and other.curve):
        return False
    peak = peak_of(one.curve)
    same_length = abs(one.curve.length - other.curve.length) < one.curve.tolerance
    return same_length and abs(peak_of(other.curve) - peak) < ALIKE_PEAK * peak
