"""Tell a restart, whose cuts may run through air, from the next part, whose cuts must not.

A restart leaves a part unfinished and goes back to a cut that was made already. Without both, a
lack of load is a missing tool or part.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from cutwatch.model.part_so_far import PartSoFar

# A restart is known as one if it goes back no more than so many cuts. Checkpoints hold them all.
MOST_MADE = 256


def cuts_to_redo(part: PartSoFar, operation: str) -> tuple[str, ...]:
    """The operations that may be cut again, from this one on; none if it is no restart."""
    if operation in part.to_redo:
        return part.to_redo[part.to_redo.index(operation) :]
    if operation not in part.made or not _leaves_unfinished(part, operation):
        return ()
    return part.made[-1 - part.made[::-1].index(operation) :]


def after_cut(
    part: PartSoFar, operation: str, *, met_material: bool, broke_off: bool, goes_on: bool
) -> PartSoFar:
    """Rework ends with the first cut that is known to have met its material."""
    if not met_material and (redone := cuts_to_redo(part, operation)):
        return replace(part, to_redo=redone[1:], broke_off=broke_off)
    made = (*part.made[1 - MOST_MADE :], operation)
    return replace(part, made=made, to_redo=(), broke_off=broke_off, goes_on=goes_on)


def going_on(parts: Iterable[Sequence[str]]) -> set[str]:
    """Of parts that are given as their cuts' operations: those that a new one always follows."""
    followed: dict[str, bool] = {}
    for operations in parts:
        seen = set()
        for operation, following in zip(operations, (*operations[1:], None), strict=False):
            seen.add(operation)
            is_new = following is not None and following not in seen
            followed[operation] = followed.get(operation, True) and is_new
    return {operation for operation, always in followed.items() if always}


def _leaves_unfinished(part: PartSoFar, operation: str) -> bool:
    """By what has followed the last cut before in this stream, or else in its references."""
    usual = {after for before, after in pairwise(part.made) if before == part.made[-1]}
    return part.broke_off or (operation not in usual if usual else part.goes_on)
