"""An index of one scope's machines, which names the few that are worth asking for a cut."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import reduce
from itertools import repeat
from operator import or_
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cutwatch.limits.transfer.marks import Clues, marks_of
from cutwatch.limits.transfer.scaling import Pattern
from cutwatch.limits.transfer.similarity import Traits, squared_distance, traits_of
from cutwatch.model.limits import Limits
from cutwatch.model.machine import Machine
from cutwatch.model.signals import Floats

# No more machines are asked for one cut, however large the plant. Three to five then lend.
MOST_ASKED = 16
# The squared distance of a machine that cannot lend. One clue outweighs it.
FARTHEST = 1e4

Operations = Mapping[str, Sequence[Limits]]


class _Filed(NamedTuple):
    pattern: Pattern
    marks: list[Hashable]


class Lenders:
    """It never changes, so one thread may make its successor while another reads it."""

    def __init__(
        self, operations: Operations, machines: Iterable[Machine], before: "Lenders | None" = None
    ) -> None:
        """The index `before`, with these operations and these machines' records replaced.

        A machine that `before` lacks must be in both.
        """
        self._names: list[str] = []
        self._numbers: dict[str, int] = {}
        # Machines are numbered as they come. Their names settle ties, so that this does not show.
        self._by_name: NDArray[np.intp] = np.zeros(0, np.intp)
        self._filed: dict[str, list[_Filed]] = {}
        # Of each mark: the bits of the machines that have it.
        self._holders: dict[Hashable, int] = {}
        # For each load signal: a column of `Traits` for each machine, NaN if it cannot lend.
        self._traits: dict[str, Floats] = {}
        # What follows replaces each of these that it changes.
        vars(self).update(vars(before) if before else {})
        if new := [name for name in operations if name not in self._numbers]:
            self._number([*self._names, *new])
        self._file(operations)
        self._measure(machines)

    def has(self, mark: Hashable) -> bool:
        return mark in self._holders

    def patterns(self, machine: str) -> list[Pattern]:
        return [each.pattern for each in self._filed.get(machine, ())]

    def shortlist(self, target: Machine, load_role: str, clues: Clues) -> list[str]:
        """Of the others that fit the first clue: those that fit most, then the most similar."""
        holders = map(self._holders_of, clues)
        if not (able := next(holders)):
            return []
        numbers = self._by_name[self._unpacked(able).view(bool)[self._by_name]]
        if len(numbers) > MOST_ASKED + 1:
            fits = sum(map(self._unpacked, holders))
            keys = (self._distances(target, load_role) - 2 * FARTHEST * fits)[numbers]
            last = np.partition(keys, MOST_ASKED)[MOST_ASKED]
            numbers = np.append(numbers[keys < last], numbers[keys == last])[: MOST_ASKED + 1]
        return [name for n in numbers.tolist() if (name := self._names[n]) != target.name]

    def _number(self, names: list[str]) -> None:
        # Sorting is quick where most are in order.
        order = [*self._by_name.tolist(), *range(len(self._names), len(names))]
        self._by_name = np.array(sorted(order, key=names.__getitem__), np.intp)
        self._names, self._numbers = names, dict(zip(names, range(len(names)), strict=True))

    def _file(self, operations: Operations) -> None:
        self._filed, flipped = dict(self._filed), dict[Hashable, int]()
        for name, known in operations.items():
            before = self._filed.get(name, [])
            kept = {id(each.pattern.limits): each for each in before}
            now = [kept.get(id(x)) or _Filed(Pattern(x), marks_of(x)) for x in known]
            self._filed[name], bit = now, 1 << self._numbers[name]
            for mark in _marks(before) ^ _marks(now):
                flipped[mark] = flipped.get(mark, self._holders.get(mark, 0)) ^ bit
        if flipped:
            self._holders = self._holders | flipped
            for mark in (mark for mark, bits in flipped.items() if not bits):
                del self._holders[mark]

    def _measure(self, machines: Iterable[Machine]) -> None:
        blank, before = np.full((len(Traits._fields), len(self._names)), np.nan), self._traits
        self._traits = {role: np.hstack([x, blank[:, x.shape[1] :]]) for role, x in before.items()}
        for machine in machines:
            lending = lending_traits(machine)
            for role in lending.keys() - self._traits.keys():
                self._traits[role] = blank.copy()
            for role, table in self._traits.items():
                table[:, self._numbers[machine.name]] = lending.get(role, np.nan)

    def _distances(self, target: Machine, load_role: str) -> Floats:
        own, others = traits_of(target, load_role), self._traits.get(load_role)
        if own is None or others is None:
            return np.zeros(len(self._names))
        return np.asarray(np.fmin(squared_distance(own, Traits(*others)), FARTHEST))

    def _holders_of(self, marks: Sequence[Hashable]) -> int:
        return reduce(or_, map(self._holders.get, marks, repeat(0)), 0)

    def _unpacked(self, holders: int) -> NDArray[np.uint8]:
        count = len(self._names)
        packed = np.frombuffer(holders.to_bytes(count // 8 + 1, "little"), np.uint8)
        return np.unpackbits(packed, count=count, bitorder="little")


class Scope(dict[str, Sequence[Limits]]):
    """Each machine's operations in a scope, and their index once that has been made."""

    lenders: Lenders | None = None

    def updated(self, operations: Operations, machines: Iterable[Machine]) -> "Scope":
        """Takes what `Lenders` does. The scope must be empty, or have its index."""
        after = Scope(self)
        after.update(operations)
        after.lenders = Lenders(operations, machines, self.lenders)
        return after


def lenders_in(known: Operations, machine: Callable[[str], Machine]) -> Lenders:
    if not isinstance(known, Scope):
        known = Scope(known)
    known.lenders = known.lenders or Lenders(known, map(machine, known))
    return known.lenders


def lending_traits(machine: Machine) -> dict[str, Traits]:
    """All that an index holds of a machine's record."""
    roles = [each.load_role for each in machine.calibrations] if machine.healthy else []
    return {role: traits for role in roles if (traits := traits_of(machine, role))}


def _marks(filed: list[_Filed]) -> set[Hashable]:
    return {mark for each in filed for mark in each.marks}
