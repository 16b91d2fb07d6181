"""What every file format is read into, and the choice of format."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

from cutwatch.signals import Floats
from cutwatch.traces.csv_table import CsvTable
from cutwatch.traces.files import read_bytes, refuse_binary

# A day of eight Sinumerik signals at 2 ms is about 3,300 MiB.
LIMIT_MIB = 16 * 1024
_HEAD_BYTES = 2**17


class Table(Protocol):
    """Named columns of equal length, read on demand."""

    format: str
    names: Sequence[str]

    def holds_timestamps(self, column: int) -> bool:
        """Whether `read` gives this column as seconds from its first row."""

    def count_rows(self) -> int:
        """The number of rows that are not empty."""

    def read(self, columns: Sequence[int], *, lenient: bool = False) -> Mapping[int, Floats]:
        """Writable values, NaN for an empty cell. Text is an error, or NaN if `lenient`."""


def open_table(path: Path) -> Table:
    """The table in a file, whose format is told from its first bytes."""
    head = read_bytes(path, LIMIT_MIB, _HEAD_BYTES)
    refuse_binary(head)
    return CsvTable(path, head, whole=len(head) < _HEAD_BYTES)
