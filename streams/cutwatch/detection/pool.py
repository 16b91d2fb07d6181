"""Rows of many owners in one array, which is what compiled code can be handed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


class Pool:
    def __init__(self, empty: NDArray[Any]) -> None:
        self.array = empty
        self._end = 0
        # Each owner's first row, and how many it has.
        self._room: dict[int, tuple[int, int]] = {}

    def place(self, owner: int, rows: int) -> int:
        """Where the owner may keep so many rows from now on. Its last ones may be given up."""
        start, room = self._room.get(owner, (0, 0))
        if rows > room:
            # Growing by half at least, an owner leaves behind no more than twice what it has.
            start, room = self._room[owner] = self._end, max(rows, room + room // 2)
            self._end += room
            self.array = with_room(self.array, self._end)
        return start


def with_room(array: NDArray[Any], rows: int) -> NDArray[Any]:
    if rows <= len(array):
        return array
    grown = np.zeros((2 * rows, *array.shape[1:]), array.dtype)
    # As bytes, as numpy would copy records field by field.
    grown[: len(array)].view(np.uint8)[:] = array.view(np.uint8)
    return grown
