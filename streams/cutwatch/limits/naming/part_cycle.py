"""Pick one part's cuts out of a job's latest, whether or not the control says where parts begin."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from cutwatch.limits.naming.operations import Difference
from cutwatch.model.cut import Cut

# Cuts of one operation that begin further apart than this are two layers, or two holes, of a part.
SAME_START_MM = 0.5


def latest_cycle(cuts: Sequence[Cut]) -> list[Cut]:
    """In their order. The newest part may be unfinished, so the fullest of the latest is taken."""
    by_stream: dict[str, list[Cut]] = {}
    for cut in sorted(cuts, key=lambda cut: cut.time):
        by_stream.setdefault(cut.context.stream, []).append(cut)
    cycles = [
        _one_part(list(made)) if part is None else list(made)
        for own in by_stream.values()
        for part, made in groupby(sorted(own, key=_place), lambda cut: cut.context.part)
    ]
    return max(reversed(cycles), key=lambda cycle: len(_operations(cycle)), default=[])


def _one_part(cuts: list[Cut]) -> list[Cut]:
    """Of cuts that may be several parts'. A part begins after the longest pause of a round."""
    count = len(_until_repeated(reversed(cuts)))
    if count == len(cuts):
        return cuts
    last_start = len(cuts) - count

    def pause_before(index: int) -> float:
        return cuts[index].start_s - cuts[index - 1].end_s if index else float("inf")

    starts = range(last_start, max(last_start - count, -1), -1)
    return _until_repeated(cuts[max(starts, key=pause_before) :])


def _until_repeated(cuts: Iterable[Cut]) -> list[Cut]:
    taken: list[Cut] = []
    by_operation: dict[str, list[Cut]] = {}
    for cut in cuts:
        alike = by_operation.setdefault(cut.operation, []) if cut.operation else []
        if any(_begin_alike(cut, other) for other in alike):
            break
        alike.append(cut)
        taken.append(cut)
    return taken


def _begin_alike(cut: Cut, other: Cut) -> bool:
    if not (cut.signature and other.signature):
        return True
    return Difference(cut.signature, other.signature).across < SAME_START_MM


def _place(cut: Cut) -> int:
    return cut.start_sequence


def _operations(cuts: Iterable[Cut]) -> set[str]:
    return {cut.operation for cut in cuts if cut.operation}
