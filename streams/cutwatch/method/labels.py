"""Say which of a program's planned cuts an observed cut is, whatever the work offset.

Until the evidence singles one out, every planned cut that it could be is kept as a guess, with the
offset that this would mean. The next cut must land on a planned one under a guess's offset.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from cutwatch.method.layout import CHIP_EXPONENT
from cutwatch.method.operations import (
    FEED_OVERRIDE,
    PARALLEL,
    SAME_FEED,
    SAME_PASS_MM,
    SPEED_OVERRIDE,
)
from cutwatch.method.records import Feature, Guess, Program, Signature
from cutwatch.signals import Floats

Indices = NDArray[np.intp]

AIR = "air"
MOST_GUESSES = 12
# With a constant cutting speed, the spindle's speed tells the radius to about this share.
EXACT_SPEED = 0.03
# A start is found to within this along the path, and a small work offset is no larger.
NEAR_MM = 0.8
# How far a load may be off, as a share, when nothing says how deep the cut is.
UNKNOWN_DEPTH = 2.0


@dataclass(frozen=True)
class Label:
    feature: Feature
    guesses: tuple[Guess, ...]
    # By what share the load would differ if another of the guesses were the right one.
    doubt: float


@dataclass(frozen=True)
class _Columns:
    start: Floats
    direction: Floats
    log_feed: Floats
    log_speed: Floats
    placed: NDArray[np.bool_]
    by_block: dict[int, list[int]]


def label(
    program: Program,
    signature: Signature,
    block: int | None,
    before: Sequence[Guess],
    joined: bool,
) -> Label | None:
    """None if the cut is none of the planned ones, or may lie within a cycle that has no path."""
    table = _columns(program)
    feed = math.log(signature.feed_mm_rev) - table.log_feed
    speed = np.abs(math.log(signature.speed_rpm) - table.log_speed)
    # An unknown feed or speed is NaN, which rules nothing out.
    plausible = ~((feed < FEED_OVERRIDE[0]) | (feed > FEED_OVERRIDE[1]))
    parallel = table.direction @ signature.direction > PARALLEL
    found = np.flatnonzero(plausible & (parallel | ~table.placed))
    if block is not None:
        found = _narrowed(found, np.isin(found, table.by_block.get(block, ())))
    offsets = np.subtract(signature.start, table.start)

    guesses = _continued(program, table, offsets, found[table.placed[found]], before)
    if not guesses:
        # Speed counts only here: after a rapid move, the spindle may still be on its way.
        found = found[~(speed[found] > SPEED_OVERRIDE)]
        within_cycle = not table.placed[found].all()
        found = found[table.placed[found]]
        distance = np.linalg.norm(offsets, axis=1)
        if joined or within_cycle:
            found = found[distance[found] < NEAR_MM]
        found = _narrowed(found, _lands(offsets[found], table.direction[found]))
        # On a lathe, work offsets move Z and leave X at the spindle's axis.
        found = _narrowed(found, np.abs(offsets[found, 0]) < SAME_PASS_MM)
        found = _narrowed(found, speed[found] < EXACT_SPEED)
        found = _narrowed(found, np.abs(feed[found]) < SAME_FEED)
        found = _in_turn(found, before[0].index if before else -1)
        guesses = [_guess(index, offsets) for index in found[:MOST_GUESSES].tolist()]
    if not guesses:
        return None
    feature, *rivals = (program.features[guess.index] for guess in guesses)
    doubt = max((_load_difference(feature, rival) for rival in rivals), default=0.0)
    return Label(feature, tuple(guesses), doubt)


def moves_as_diameter(signature: Signature, feature: Feature) -> bool:
    """Whether a cut along X shows twice its planned start and twice its planned feed."""
    if not (feature.lathe and feature.feed_mm_rev and abs(feature.direction[0]) > PARALLEL):
        return False
    doubled = abs(signature.start[0] - 2 * feature.start[0]) < 2 * NEAR_MM < abs(feature.start[0])
    return doubled and signature.feed_mm_rev > 1.3 * feature.feed_mm_rev


@lru_cache(maxsize=256)
def kinds_of(program: Program) -> tuple[Feature, ...]:
    """One feature for each pair of kind and tool that the program cuts with."""
    kinds = {(each.kind, each.tool): each for each in program.features if each.kind != AIR}
    return tuple(kinds.values())


def _continued(
    program: Program, table: _Columns, offsets: Floats, found: Indices, before: Sequence[Guess]
) -> list[Guess]:
    """For each earlier guess, the next planned cut that its offset puts this cut on."""
    onward: dict[int, Guess] = {}
    again: dict[int, Guess] = {}
    for guess in before:
        landed = found[_lands(offsets[found] - guess.offset, table.direction[found])]
        tool = program.features[guess.index].tool
        turns = _in_turn(landed, guess.index).tolist()
        if (
            index := next((i for i in turns if program.features[i].tool == tool), None)
        ) is not None:
            (onward if index > guess.index else again)[index] = _guess(index, offsets)
    return list((onward or again).values())


def _lands(errors: Floats, directions: Floats) -> NDArray[np.bool_]:
    along = np.sum(errors * directions, axis=1)
    across = np.linalg.norm(errors - along[:, None] * directions, axis=1)
    return np.asarray((np.abs(along) < NEAR_MM) & (across < 0.5 * SAME_PASS_MM))


def _narrowed(found: Indices, evidence: NDArray[np.bool_]) -> Indices:
    """Evidence that fits none of the planned cuts says nothing about which it is."""
    return found[evidence] if evidence.any() else found


def _in_turn(found: Indices, last: int) -> Indices:
    return np.concatenate([found[found > last], found[found <= last]])


def _guess(index: int, offsets: Floats) -> Guess:
    return Guess(index=index, offset=tuple(offsets[index].tolist()))


def _load_difference(feature: Feature, rival: Feature) -> float:
    if not (feature.depth_mm and rival.depth_mm and feature.feed_mm_rev and rival.feed_mm_rev):
        return 0.0 if feature.start == rival.start else UNKNOWN_DEPTH
    ratio = rival.depth_mm / feature.depth_mm
    if feature.lathe and feature.start[0]:
        ratio *= abs(rival.start[0] / feature.start[0])
    # The chip law already follows the actual feed; only what it leaves is in doubt.
    ratio *= (rival.feed_mm_rev / feature.feed_mm_rev) ** (0.1 * CHIP_EXPONENT)
    return min(abs(ratio - 1.0), UNKNOWN_DEPTH)


@lru_cache(maxsize=256)
def _columns(program: Program) -> _Columns:
    features = program.features
    by_block: dict[int, list[int]] = {}
    for index, feature in enumerate(features):
        for block in feature.blocks:
            by_block.setdefault(block, []).append(index)
    return _Columns(
        start=np.array([feature.start for feature in features]).reshape(-1, 3),
        direction=np.array([feature.direction for feature in features]).reshape(-1, 3),
        log_feed=np.log([feature.feed_mm_rev or np.nan for feature in features]),
        log_speed=np.log([feature.speed_rpm or np.nan for feature in features]),
        placed=np.array([feature.is_known for feature in features], bool),
        by_block=by_block,
    )
