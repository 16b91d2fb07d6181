"""Going through a column of any length while only a window of it is in memory.

A long column is an ordinary array, mapped from a temporary file (`traces/long_columns.py`). Code
that takes it whole is still right, but then holds all of it.
"""

import mmap
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Column = NDArray[Any]

# Large enough that a numpy call's overhead is lost in its work, and small enough for the cache.
WINDOW_ROWS = 2**16


class Mapped(mmap.mmap):
    """A shared mapping, so that the pages which a process lets go of keep their content."""


def release(*columns: Column) -> None:
    """Let go of the memory of long columns. What is touched again comes back from their files."""
    for column in columns:
        owner: object = column
        while isinstance(owner, np.ndarray):
            owner = owner.base
        if isinstance(owner, Mapped) and hasattr(owner, "madvise"):
            owner.madvise(mmap.MADV_DONTNEED)


def spans(count: int, *touched: Column, most: int = 0) -> Iterator[slice]:
    """The windows of so many rows, at least one. `touched` are released after each."""
    size = min(most or WINDOW_ROWS, WINDOW_ROWS)
    for start in range(0, max(count, 1), size):
        try:
            yield slice(start, min(start + size, count))
        finally:
            release(*touched)


def windows(column: Column) -> Iterator[Column]:
    return (column[rows] for rows in spans(len(column), column))
