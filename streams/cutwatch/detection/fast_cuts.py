"""Planned or taught cuts that are as fast as a rapid move, such as coarse threads.

A move that is taken for one has no collision check, so each is described as narrowly as can be.
"""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from cutwatch.detection.kernel.rapids import FASTEST_CUT_MM_MIN, FASTEST_CUT_MM_REV, HEADING
from cutwatch.limits.naming.labels import AIR
from cutwatch.model.cut import Signature
from cutwatch.model.names import name_key
from cutwatch.model.program import Feature, Program
from cutwatch.model.signals import Floats

# How far override may take a cut past its planned feed.
FEED_ALLOWANCE = 1.25
# And by what factor from its speed.
SPEED_ALLOWANCE = 1.3


@lru_cache(maxsize=1024)
def fast_cuts(program: Program, tool: str | None) -> tuple[Feature, ...]:
    """Those of the tool in use, or all of them if the program does not know it by that name."""
    cuts = [each for each in program.features if each.kind != AIR]
    name = name_key(tool)
    if name and any(name_key(each.tool) == name for each in cuts):
        cuts = [each for each in cuts if not each.tool or name_key(each.tool) == name]
    fast = {(e.feed_mm_rev, e.speed_rpm, e.direction): e for e in cuts if _highest_feed(e)}
    return tuple(fast.values())


def fast_among(taught: Iterable[Signature]) -> tuple[Signature, ...]:
    return tuple(filter(_highest_feed, taught))


@lru_cache(maxsize=1024)
def bounds_of(cuts: tuple[Feature | Signature, ...]) -> Floats:
    """The highest feed, the lowest speed and the highest, for +X, -X, +Y, -Y, +Z and -Z."""
    feed, low, high = envelope = np.repeat([[0.0], [np.inf], [0.0]], 6, axis=1)
    for cut in cuts:
        if cut.speed_rpm and (highest := _highest_feed(cut)):
            ways = np.outer(cut.direction, (1, -1)).ravel() > HEADING
            # A cycle with no path may go any way.
            ways |= not ways.any()
            feed[ways] = np.maximum(feed[ways], highest)
            low[ways] = np.minimum(low[ways], cut.speed_rpm / SPEED_ALLOWANCE)
            high[ways] = np.maximum(high[ways], cut.speed_rpm * SPEED_ALLOWANCE)
    return envelope


def _highest_feed(cut: Feature | Signature) -> float:
    """In mm/min; 0 for a cut that the kernel tells from a rapid move by itself."""
    feed_mm_rev = cut.feed_mm_rev or 0.0
    feed = feed_mm_rev * (cut.speed_rpm or 0.0) * FEED_ALLOWANCE
    return feed if feed_mm_rev > FASTEST_CUT_MM_REV and feed > FASTEST_CUT_MM_MIN else 0.0
