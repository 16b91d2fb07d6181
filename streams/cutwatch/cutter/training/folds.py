"""Split runs into folds that keep each group whole and each state spread."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence


def split(
    states: Sequence[str], groups: Sequence[Hashable], folds: int
) -> Iterator[tuple[list[int], list[int]]]:
    """The runs to train on and those to hold out. Groups are dealt out in turn, state by state."""
    members = defaultdict(list)
    for index, group in enumerate(groups):
        members[group].append(index)
    dealt = sorted(members.values(), key=lambda runs: sorted({states[run] for run in runs}))
    for fold in range(min(folds, len(dealt))):
        held = {run for runs in dealt[fold::folds] for run in runs}
        yield [run for run in range(len(states)) if run not in held], sorted(held)
