"""Find a machine's operations by where they start, at a cost that their number does not raise."""

from collections.abc import Sequence
from functools import cached_property
from threading import Lock

from scipy.spatial import KDTree

from cutwatch.model.cut import Signature
from cutwatch.model.limits import Limits
from cutwatch.model.program import Vector

# So few operations are quicker looked through than indexed.
FEW_OPERATIONS = 32
# Indices of limits that were replaced are let go once all together hold so many operations.
MOST_INDEXED = 200_000


class OperationIndex:
    """Of one machine's operations in one scope."""

    def __init__(self, known: Sequence[Limits]) -> None:
        self.known = known

    @cached_property
    def cutting_data(self) -> tuple[Signature, ...]:
        """One taught cut for each direction, speed and feed, as far as they can be told apart."""
        cuts = (x.signature for x in self.known if x.curve and not x.curve.is_air)
        by_data = {(round(x.feed_mm_rev, 1), round(x.speed_rpm, -2), *_way(x)): x for x in cuts}
        return tuple(by_data.values())

    def starting_near(self, start: Vector, reach: float) -> Sequence[Limits]:
        """At least those whose X and Y lie within `reach`, at any Z."""
        if len(self.known) <= FEW_OPERATIONS:
            return [each for each in self.known if abs(each.signature.start[0] - start[0]) <= reach]
        return self._at(self._by_start.query_ball_point(start[:2], reach, return_sorted=True))

    def planned_near(self, start: Vector, reach: float) -> Sequence[Limits]:
        """At least those whose planned cut starts within `reach`."""
        if len(self.known) <= FEW_OPERATIONS:
            return self.known
        return self._at(self._by_plan.query_ball_point(start, reach, return_sorted=True))

    @cached_property
    def _by_start(self) -> KDTree:
        return KDTree([limits.signature.start[:2] for limits in self.known])

    @cached_property
    def _by_plan(self) -> KDTree:
        return KDTree([(limits.feature or limits.signature).start for limits in self.known])

    def _at(self, places: Sequence[int]) -> list[Limits]:
        return [self.known[place] for place in places]


class _Indices:
    """A catalogue makes a new list when limits change, so a list's identity stands for its content.

    Each index holds its list, which keeps that identity from being used again.
    """

    def __init__(self) -> None:
        self._by_list: dict[int, OperationIndex] = {}
        self._size, self._lock = 0, Lock()

    def of(self, known: Sequence[Limits]) -> OperationIndex:
        if len(known) <= FEW_OPERATIONS:
            return OperationIndex(known)
        with self._lock:
            if id(known) not in self._by_list:
                if self._size > MOST_INDEXED:
                    self._by_list, self._size = {}, 0
                self._by_list[id(known)] = OperationIndex(known)
                self._size += len(known)
            return self._by_list[id(known)]


index_of = _Indices().of


def _way(cut: Signature) -> tuple[int, ...]:
    return tuple(round(share) for share in cut.direction)
