"""Whose state a partition's checkpoint holds in full, and whose only in outline. No I/O.

States are the largest part of what a plant writes, and only a takeover needs them. So a monitor of
many machines saves them at some turns only, and its successor redoes the samples since.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable

# A monitor saves about so many states in a turn, but each machine's at least once in so many turns.
STATES_A_TURN, MOST_TURNS = 50, 4


class Turns:
    def __init__(self) -> None:
        self._since_commit = Counter[int]()
        self._pressing: set[str] = set()

    def press(self, machines: Iterable[str]) -> None:
        """Save them in full at their next turn, as a successor must know what has just happened."""
        self._pressing.update(machines)

    def in_full(self, partition: int, changed: Collection[str], held: int) -> list[str]:
        """Those to save at this turn, if the monitor holds so many machines in all."""
        self._since_commit[partition] += 1
        is_due = self._since_commit[partition] >= min(math.ceil(held / STATES_A_TURN), MOST_TURNS)
        chosen = [machine for machine in changed if is_due or machine in self._pressing]
        self._pressing.difference_update(chosen)
        return chosen

    def forget(self, machine: str) -> None:
        self._pressing.discard(machine)

    def committed(self, partition: int) -> None:
        del self._since_commit[partition]
