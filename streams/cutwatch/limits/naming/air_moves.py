"""Tell from its references whether an operation only moves the tool through the air."""

from collections.abc import Sequence

import numpy as np

from cutwatch.limits.reference_curve import CutTicks
from cutwatch.model.cut import Cut, Signature
from cutwatch.model.signals import Floats
from cutwatch.model.ticks import DRIVES, SPINDLE

# A move that is over sooner than this may only position the tool.
POSITIONING_S = 0.5
# From this feed on, a move may be a rapid at 10% override.
SLOWEST_RAPID_MM_MIN = 1000.0
# Nobody crosses air for longer than this at a feed as fine as this. Such a move is a cut, even if
# no drive can see it, and so is any that runs as finely along the spindle's axis.
LONGEST_APPROACH_S, FINE_FEED_MM_REV = 2.0, 0.3
CENTRE_LINE_MM = 0.5
# Loads are compared over so many stretches of the path.
STRETCHES = 12
# For the spindle and for an axis, as shares of its friction: a load that warmth cannot explain,
# and a rise along the path that its slideways cannot. A rise is also so many standard errors.
PLAIN_LOAD, PLAIN_RISE, RISE_SIGMAS = (0.15, 0.5), (0.02, 0.08), 4.0


def is_air(cut: Cut, references: Sequence[CutTicks]) -> bool:
    """`cut` is any one of them. In doubt it is a cut, as a light one must never go unwatched."""
    signature = cut.signature
    if not (signature and cut.context.by_path) or cut.context.by_place or _drills(signature):
        return False
    if any(each.air_load is None for each in references):
        return False
    shares = [_shares_of_friction(references, drive) for drive in range(DRIVES)]
    read = [drive for drive in range(DRIVES) if np.isfinite(shares[drive]).any()]
    if SPINDLE not in read or any(_shows_load(shares[drive], drive) for drive in read):
        return False
    seconds = cut.end_s - cut.start_s
    if seconds < POSITIONING_S or signature.feed_mm_min >= SLOWEST_RAPID_MM_MIN:
        return True
    approaches = seconds < LONGEST_APPROACH_S or signature.feed_mm_rev >= FINE_FEED_MM_REV
    return approaches and len(read) > 1


def on_centre_line(cut: Signature) -> bool:
    return abs(cut.start[0]) < CENTRE_LINE_MM and abs(cut.start[1]) < CENTRE_LINE_MM


def _drills(cut: Signature) -> bool:
    axial = abs(cut.direction[2]) > abs(cut.direction[0]) + abs(cut.direction[1])
    return axial and on_centre_line(cut) and cut.feed_mm_rev < FINE_FEED_MM_REV


def _shares_of_friction(references: Sequence[CutTicks], drive: int) -> Floats:
    """A drive's mean load for each reference and stretch; NaN where it could not be read."""
    rows = []
    for each in references:
        ticks = each.ticks
        if drive == SPINDLE:
            load, friction = ticks["load"], np.full(len(ticks), abs(each.air_load or 0.0))
            friction = friction if each.air_load else ticks["drive_friction"][:, drive]
        else:
            load = ticks["drive_load"][:, drive]
            friction = ticks["drive_friction"][:, drive] * ticks["usable"][:, drive]
        read = friction > 0
        along = ticks["path"][read] / max(float(ticks["path"].max()), 1e-9)
        stretch = np.minimum((along * STRETCHES).astype(int), STRETCHES - 1)
        counts = np.bincount(stretch, minlength=STRETCHES)
        sums = np.bincount(stretch, load[read] / friction[read], STRETCHES)
        rows.append(np.where(counts > 0, sums / np.maximum(counts, 1), np.nan))
    return np.array(rows)


def _shows_load(shares: Floats, drive: int) -> bool:
    """Whether the drive carries load throughout, or some from the entry into the material on."""
    kind = int(drive != SPINDLE)
    table = np.ma.masked_invalid(shares[np.isfinite(shares).any(axis=1)])
    first = table.data[np.arange(len(table)), np.argmin(np.ma.getmaskarray(table), axis=1)]
    rises = table - first[:, None]
    if table.mean() > PLAIN_LOAD[kind]:
        return True
    counts = np.maximum(rises.count(axis=0), 1)
    # Pooled along the path, as a stretch's own spread rests on few values. One has none.
    spread = float(np.sqrt(np.ma.filled(np.ma.mean(rises.var(axis=0, ddof=1)), 0.0)))
    least = np.maximum(PLAIN_RISE[kind], RISE_SIGMAS * spread / np.sqrt(counts))
    return bool(np.ma.filled(rises.mean(axis=0) > least, False).any())
