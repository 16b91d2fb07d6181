"""Columns of any length: a long one goes to a temporary file, and is worked on by windows.

That file has no name, so it is gone with the last array that maps it, or with the process.
"""

import sys
import tempfile
from array import array
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import IO, Any
from weakref import finalize

import numpy as np

from cutwatch.errors import CutwatchError
from cutwatch.model.windows import Column, Mapped, spans, windows

# A column of up to so many bytes stays in memory.
HELD_BYTES = 2**20
# A rank is sought among the values on one side of the median of about so many.
_PIVOT_ROWS = 1000

RowWise = Callable[..., Any]


@contextmanager
def using_scratch() -> Iterator[None]:
    """Around writes to temporary files, whose failure is no fault of the file that is read."""
    try:
        yield
    except OSError as error:
        raise CutwatchError(
            f"a long recording needs temporary files, and {tempfile.tempdir or 'no folder'} "
            f"cannot take them: {error.strerror}; make room there, or set TMPDIR to another folder"
        ) from None


class Spill:
    """A column that is written block by block."""

    def __init__(self) -> None:
        self._held = bytearray()
        self._file: IO[bytes] | None = None
        self._rows, self._type = 0, np.dtype(float)

    def __len__(self) -> int:
        return self._rows

    def extend(self, block: Column) -> None:
        self._rows, self._type = self._rows + len(block), block.dtype
        self._held += np.ascontiguousarray(block).data
        if len(self._held) > HELD_BYTES:
            self._write()

    def append(self, *values: float) -> None:
        """For a column of floats that comes value by value."""
        self._rows += len(values)
        self._held += array("d", values)
        if len(self._held) > HELD_BYTES:
            self._write()

    def _write(self) -> None:
        with using_scratch():
            if not self._file:
                _allow_many_files()
                self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
                finalize(self, self._file.close)
            while self._held:
                del self._held[: self._file.write(self._held)]

    def column(self) -> Column:
        """All that was given, writable. Nothing can be added after this."""
        if not self._file:
            return np.frombuffer(self._held, self._type)
        self._write()
        try:
            mapped = Mapped(self._file.fileno(), 0)
        except OSError as error:
            raise MemoryError(error.strerror) from None
        return np.ndarray(self._rows, self._type, mapped)


@cache
def _allow_many_files() -> None:
    """Each mapping keeps its file open, and the usual soft limit is only 1024."""
    if sys.platform != "win32":
        import resource

        with suppress(ValueError, OSError):
            _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def joined(*parts: Iterable[Column]) -> Column:
    """One column from all the blocks of each part."""
    spill = Spill()
    for part in parts:
        for block in part:
            spill.extend(block)
    return spill.column()


def blocks(function: RowWise, *columns: Column) -> Iterator[Any]:
    """What the function gives for each window of these columns, which are of one length."""
    for rows in spans(len(columns[0]), *columns):
        yield function(*(column[rows] for column in columns))


def each(function: RowWise, *columns: Column) -> Column:
    """`function(*columns)`, for one that maps or drops each row by itself."""
    return joined(blocks(function, *columns))


def count(test: RowWise, *columns: Column) -> int:
    return sum(int(np.count_nonzero(passed)) for passed in blocks(test, *columns))


def share(test: RowWise, *columns: Column) -> float:
    """Of the rows, those that pass. Zero if there is none."""
    return count(test, *columns) / max(len(columns[0]), 1)


def first_row(test: RowWise, *columns: Column) -> int | None:
    start = 0
    for passed in blocks(test, *columns):
        if passed.any():
            return start + int(passed.argmax())
        start += len(passed)
    return None


def any_row(test: RowWise, *columns: Column) -> bool:
    return first_row(test, *columns) is not None


def rows_where(test: RowWise, *columns: Column) -> Column:
    return joined(
        np.flatnonzero(test(*(column[rows] for column in columns))) + rows.start
        for rows in spans(len(columns[0]), *columns)
    )


def only(test: RowWise, column: Column) -> Column:
    return each(lambda values: values[test(values)], column)


def taken(column: Column, rows: Column | slice) -> Column:
    """`column[rows]`."""
    if isinstance(rows, slice):
        return column[rows]
    return joined(column[rows[span]] for span in spans(len(rows), rows, column))


def steps_of(column: Column) -> Column:
    return each(np.subtract, column[1:], column[:-1])


def row_numbers(rows: int, kind: type = np.int64) -> Column:
    return joined(np.arange(span.start, span.stop, dtype=kind) for span in spans(rows))


def filled(rows: int, value: float) -> Column:
    return joined(np.full(span.stop - span.start, value) for span in spans(rows))


def running(operation: np.ufunc, first: float, rest: Iterable[Column]) -> Column:
    """`operation.accumulate` over `first` and then the blocks."""
    spill, last = Spill(), np.array([first])
    spill.extend(last)
    for block in rest:
        so_far = operation.accumulate(np.concatenate((last, block)))
        spill.extend(so_far[1:])
        last = so_far[-1:]
    return spill.column()


def latest_row(marked: Column, default: int = 0) -> Column:
    """For each row, the last up to it that is marked; `default` if that is later."""
    own = (
        np.where(marked[rows], np.arange(rows.start, rows.stop), default)
        for rows in spans(len(marked), marked)
    )
    return running(np.maximum, default, own)[1:]


def interpolated(wanted: Column, places: Column, values: Column) -> Column:
    """As `np.interp`, which would copy `places` or `values` whole unless they are floats."""
    touched = spans(len(wanted), wanted, places, values)
    return joined(np.interp(wanted[rows], places, values) for rows in touched)


def reduced(operation: np.ufunc, column: Column) -> Any:
    return operation.reduce(list(blocks(operation.reduce, column)))


def mean(column: Column) -> float:
    return float(reduced(np.add, column) / np.float64(len(column)))


def deviation(column: Column) -> float:
    centre = mean(column)
    squares = blocks(lambda values: np.square(values - centre).sum(), column)
    return float(np.sqrt(sum(squares) / len(column)))


def lower_median(column: Column) -> float:
    return _ranked(column, (len(column) - 1) // 2)


def median(column: Column) -> float:
    return (lower_median(column) + _ranked(column, len(column) // 2)) / 2


def _ranked(column: Column, rank: int) -> float:
    """`np.sort(column)[rank]`, of a column with no NaN."""
    if column.nbytes <= HELD_BYTES:
        return float(np.partition(column, rank)[rank])
    stride = 1 + len(column) // _PIVOT_ROWS
    some = np.sort(np.concatenate([window[::stride].copy() for window in windows(column)]))
    pivot = some[len(some) // 2]
    if rank < count(lambda values: values < pivot, column):
        return _ranked(only(lambda values: values < pivot, column), rank)
    if rank < (up_to := count(lambda values: values <= pivot, column)):
        return float(pivot)
    return _ranked(only(lambda values: values > pivot, column), rank - up_to)
