"""Say which of a program's planned cuts an observed cut is, whatever the work offset.

Until the evidence singles one out, every planned cut that it could be is kept as a guess, with the
offset that this would mean. The next cut must land on a planned one under a guess's offset.
"""

import math
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cutwatch.limits.envelope_table import CHIP_EXPONENT
from cutwatch.limits.naming.operations import (
    FEED_OVERRIDE,
    KNOB,
    PARALLEL,
    SAME_FEED,
    SAME_PASS_MM,
)
from cutwatch.limits.naming.vectors import dot, minus
from cutwatch.model.cut import Signature
from cutwatch.model.program import Feature, Guess, Program, Vector

Indices = NDArray[np.intp]

AIR = "air"
# Guesses are carried from cut to cut and saved with each checkpoint, so they are capped.
MOST_GUESSES = 12
# With a constant cutting speed, the spindle's speed tells the radius to about this share.
EXACT_SPEED = 0.03
# A start is found to within this along the path, and a small work offset is no larger.
NEAR_MM = 0.8
# How far a load may be off, as a share, when nothing says how deep the cut is.
UNKNOWN_DEPTH = 2.0
# A feed this many times the planned one, at twice the planned X, shows that X is a diameter. It
# would be twice, but the operator may have turned the feed down.
DIAMETER_FEED = 1.3
# The envelope follows the actual feed by the chip law. This share of its exponent is uncertain.
EXPONENT_UNCERTAINTY = 0.1
# Planned starts are sorted along this line, which no common pattern of passes lies across.
SLANT = (0.48, 0.6, 0.64)


@dataclass(frozen=True)
class Label:
    feature: Feature
    guesses: tuple[Guess, ...]
    # By what share the load would differ if another of the guesses were the right one.
    uncertainty: float


class _Planned(NamedTuple):
    """One planned cut in numbers, or many in arrays. Its methods work on either."""

    start: Any
    direction: Any
    # NaN where unknown, which rules nothing out.
    log_feed: Any
    log_speed: Any
    placed: Any

    def admits(self, signature: Signature) -> Any:
        """Whether the cut could be this one, wherever it lies."""
        feed = math.log(signature.feed_mm_rev) - self.log_feed
        turned = self.placed & (dot(self.direction, signature.direction) <= PARALLEL)
        # `^ True` negates a bool and an array alike.
        return ((feed < FEED_OVERRIDE[0]) | (feed > FEED_OVERRIDE[1]) | turned) ^ True

    def lands(self, start: Vector) -> Any:
        error = minus(start, self.start)
        along = dot(error, self.direction)
        across = dot(error, error) - along * along
        return (abs(along) < NEAR_MM) & (across < (0.5 * SAME_PASS_MM) ** 2)


@dataclass(frozen=True)
class _Index:
    each: list[_Planned]
    whole: _Planned
    by_block: dict[int | None, set[int]]
    # The placed cuts, by how far along `SLANT` they start.
    by_start: list[tuple[float, int]]

    def starting_near(self, start: Vector) -> list[int]:
        place, reach = dot(start, SLANT), NEAR_MM + SAME_PASS_MM
        first, last = (bisect(self.by_start, (place + side,)) for side in (-reach, reach))
        return [number for _, number in self.by_start[first:last]]


def label(
    program: Program,
    signature: Signature,
    block: int | None,
    before: Sequence[Guess],
    joined: bool,
) -> Label | None:
    """None if the cut is none of the planned ones, or may lie within a cycle that has no path."""
    index = _index(program)
    in_block = index.by_block.get(block, set())
    if not any(index.each[number].admits(signature) for number in in_block):
        in_block = set()
    numbers = _continued(program, signature, in_block, before) or _sought(
        index.whole, signature, in_block, before[0].index if before else -1, joined
    )
    if not numbers:
        return None
    feature, *rivals = features = [program.features[number] for number in numbers]
    if _moves_centre_line(program, signature, feature, before):
        return None
    guesses = tuple(
        Guess(index=number, offset=minus(signature.start, each.start))
        for number, each in zip(numbers, features, strict=True)
    )
    uncertainty = max((_load_difference(feature, rival) for rival in rivals), default=0.0)
    return Label(feature, guesses, uncertainty)


def moves_as_diameter(signature: Signature, feature: Feature) -> bool:
    """Whether a cut along X shows twice its planned start and twice its planned feed."""
    if not (feature.lathe and feature.feed_mm_rev and abs(feature.direction[0]) > PARALLEL):
        return False
    doubled = abs(signature.start[0] - 2 * feature.start[0]) < 2 * NEAR_MM < abs(feature.start[0])
    return doubled and signature.feed_mm_rev > DIAMETER_FEED * feature.feed_mm_rev


@lru_cache(maxsize=256)
def kinds_of(program: Program) -> tuple[Feature, ...]:
    """One feature for each pair of kind and tool that the program cuts with."""
    kinds = {(each.kind, each.tool): each for each in program.features if each.kind != AIR}
    return tuple(kinds.values())


def _moves_centre_line(
    program: Program, signature: Signature, feature: Feature, before: Sequence[Guess]
) -> bool:
    """Whether the label needs both other cutting data and another X offset for the same tool.

    Then it is rather the short rapid from one pass to the next.
    """
    offsets = [x.offset[0] for x in before if program.features[x.index].tool == feature.tool]
    offset = signature.start[0] - feature.start[0]
    if not (feature.lathe and offsets) or any(abs(offset - x) < NEAR_MM for x in offsets):
        return False
    feed = math.log(signature.feed_mm_rev / (feature.feed_mm_rev or signature.feed_mm_rev))
    speed = math.log(signature.speed_rpm / (feature.speed_rpm or signature.speed_rpm))
    return signature.ramping or abs(feed) > SAME_FEED or abs(speed) > EXACT_SPEED


def _continued(
    program: Program, signature: Signature, in_block: set[int], before: Sequence[Guess]
) -> list[int]:
    """For each earlier guess, the next planned cut that its offset puts this cut on."""
    index, features = _index(program), program.features
    onward: list[int] = []
    again: list[int] = []
    for guess in before:
        start = minus(signature.start, guess.offset)
        landed = [
            (number <= guess.index, number)
            for number in index.starting_near(start)
            if (not in_block or number in in_block)
            and features[number].tool == features[guess.index].tool
            and index.each[number].admits(signature)
            and index.each[number].lands(start)
        ]
        if landed:
            passed, number = min(landed)
            (again if passed else onward).append(number)
    return list(dict.fromkeys(onward or again))


def _sought(
    planned: _Planned, signature: Signature, in_block: set[int], last: int, joined: bool
) -> list[int]:
    """The planned cuts that this one could be under any offset, those after `last` first."""
    found = np.flatnonzero(planned.admits(signature))
    if in_block:
        found = np.intersect1d(found, list(in_block))
    # Speed counts only here: after a rapid move, the spindle may still be on its way.
    speed = math.log(signature.speed_rpm) - planned.log_speed
    if not signature.ramping:
        found = found[~((speed[found] < KNOB[0]) | (speed[found] > KNOB[1]))]
    within_cycle = not planned.placed[found].all()
    found = found[planned.placed[found]]
    offset = minus(signature.start, planned.start)
    if joined or within_cycle:
        found = found[dot(offset, offset)[found] < NEAR_MM**2]
    found = _narrowed(found, planned.lands(signature.start))
    # On a lathe, work offsets move Z and leave X at the spindle's axis.
    found = _narrowed(found, np.abs(offset[0]) < SAME_PASS_MM)
    found = _narrowed(found, np.abs(speed) < EXACT_SPEED)
    found = _narrowed(found, np.abs(math.log(signature.feed_mm_rev) - planned.log_feed) < SAME_FEED)
    in_turn: list[int] = np.concatenate([found[found > last], found[found <= last]]).tolist()
    return in_turn[:MOST_GUESSES]


def _narrowed(found: Indices, evidence: NDArray[np.bool_]) -> Indices:
    """Evidence that fits none of the planned cuts says nothing about which it is."""
    fitting = found[evidence[found]]
    return fitting if len(fitting) else found


def _load_difference(feature: Feature, rival: Feature) -> float:
    if not (feature.depth_mm and rival.depth_mm and feature.feed_mm_rev and rival.feed_mm_rev):
        return 0.0 if feature.start == rival.start else UNKNOWN_DEPTH
    ratio = rival.depth_mm / feature.depth_mm
    if feature.lathe and feature.start[0]:
        ratio *= abs(rival.start[0] / feature.start[0])
    ratio *= (rival.feed_mm_rev / feature.feed_mm_rev) ** (EXPONENT_UNCERTAINTY * CHIP_EXPONENT)
    return min(abs(ratio - 1.0), UNKNOWN_DEPTH)


@lru_cache(maxsize=256)
def _index(program: Program) -> _Index:
    each = [
        _Planned(
            feature.start,
            feature.direction,
            math.log(feature.feed_mm_rev or math.nan),
            math.log(feature.speed_rpm or math.nan),
            feature.is_known,
        )
        for feature in program.features
    ]
    by_block: dict[int | None, set[int]] = {}
    for number, feature in enumerate(program.features):
        for block in feature.blocks:
            by_block.setdefault(block, set()).add(number)
    whole = _Planned(
        np.array([one.start for one in each]).reshape(-1, 3).T,
        np.array([one.direction for one in each]).reshape(-1, 3).T,
        np.array([one.log_feed for one in each]),
        np.array([one.log_speed for one in each]),
        np.array([one.placed for one in each], bool),
    )
    starts = [(dot(one.start, SLANT), number) for number, one in enumerate(each) if one.placed]
    return _Index(each, whole, by_block, sorted(starts))
