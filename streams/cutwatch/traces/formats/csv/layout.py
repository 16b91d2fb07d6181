"""Where a CSV file's header and data are, and how it writes them, judged from its first lines."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from cutwatch.errors import InputError
from cutwatch.traces.mapping import units

# A comma comes last, because the other two go with decimal commas.
SEPARATORS = "\t;,"
# Enough to reach the data below a long title.
_SAMPLED_ROWS = 200
# The table's width is that of most of the last so many sampled rows.
_VOTING_ROWS = 9

_VALUE = re.compile(r"[-+]?(?:[.,]?\d[-+\d.,:/\sTZeE]*|nan|inf)", re.IGNORECASE)
# Sinumerik Operate heads a column with its field and its signal's key, as in f1\s1.
_KEYS = re.compile(r"f\d+(?:[\\/]s\d+)?|s\d+")
_DECIMAL = re.compile(r"[-+]?\d*([.,])\d+(?:[eE][-+]?\d+)?")


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True)
class CsvLayout:
    separator: str
    names: tuple[str, ...]
    lines_above_data: int
    sample: Sequence[Row]
    # What the header calls a column that a table of signals above it names.
    keys: Mapping[int, str] = field(default_factory=dict)

    def first_value(self, column: int) -> str:
        return next((cell for _, cell in self._cells(column) if cell), "")

    def decimal_mark(self, columns: Sequence[int]) -> str | None:
        """The mark that the first rows of these columns use, if they have fractions."""
        seen: dict[str, str] = {}
        for column in columns:
            for line, cell in self._cells(column):
                if (match := _DECIMAL.fullmatch(cell)) and match[1] not in seen:
                    seen[match[1]] = f"'{cell}' (line {line}, column '{self.names[column]}')"
        if len(seen) > 1:
            raise InputError(
                f"{seen[',']} has a comma and {seen['.']} a point, so the decimal mark is "
                "unclear; save the numbers with one mark and no thousands separator"
            )
        return next(iter(seen), None)

    def _cells(self, column: int) -> Iterator[tuple[int, str]]:
        return ((line, cells[column]) for line, cells in self.sample if column < len(cells))


def filled_rows(text: str, separator: str) -> Iterator[Row]:
    """The rows that are not empty, with their cells stripped."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            stripped = [cell.strip() for cell in cells]
            if any(stripped):
                yield Row(reader.line_num, stripped)
    except csv.Error as error:
        raise InputError(f"line {reader.line_num} is not CSV: {error}") from None


def find_layout(head: str) -> CsvLayout:
    """The layout of a table that starts with these whole lines."""
    if not head.strip(SEPARATORS + " \r\n"):
        raise InputError("the file is empty")
    separator, rows, width = _split(head)
    position = _header_position(rows, width)
    header, sample = rows[position], rows[position + 1 :]
    names = (_names(header.cells, separator) + [""] * width)[:width]
    listed = _listed_names(rows[:position], names, separator)
    keys = {column: names[column] for column in listed}
    names = [listed.get(column, name) for column, name in enumerate(names)]
    if sample and _is_unit_row(sample[0].cells):
        header, sample = sample[0], sample[1:]
        stated = [cell.strip("[]()-") for cell in header.cells] + [""] * width
        names = [_with_unit(name, unit) for name, unit in zip(names, stated, strict=False)]
    if not sample:
        raise InputError(f"there are no rows below the header on line {header.line}")
    return CsvLayout(separator, tuple(names), header.line, sample, keys)


def _split(head: str) -> tuple[str, list[Row], int]:
    """The separator that most rows agree on, the rows, and their usual number of cells."""
    for separator in SEPARATORS:
        if separator not in head:
            continue
        rows = list(islice(filled_rows(head, separator), _SAMPLED_ROWS))
        # The last rows are clear of any title.
        widths = Counter(len(row.cells) for row in rows[(len(rows) - 1) // 2 :][-_VOTING_ROWS:])
        width = max(widths, key=lambda cells: (widths[cells], cells), default=0)
        if width > 1 and 2 * widths[1] < widths.total():
            return separator, rows, width
    raise InputError("this is not a table with commas, semicolons or tabs between its columns")


def _header_position(rows: Sequence[Row], width: int) -> int:
    """The first of the rows with the most words: a title has fewer, and data has numbers."""
    words = [_word_count(row.cells) for row in rows]
    position = words.index(max(words))
    # A table of signals above the data has more words than the header that starts with time.
    for later in range(position + 1, len(rows) - 1):
        timed = units.split_unit(rows[later].cells[0])[0].casefold() == "time"
        if timed and words[later] > 1 and _VALUE.fullmatch(rows[later + 1].cells[0]):
            if any(not words[earlier] for earlier in range(position, later)):
                break
            return later
    if words[position] < 2:
        line = next(row.line for row in rows if len(row.cells) == width)
        raise InputError(f"there is no header: line {line} holds values, not column names")
    return position


def _listed_names(above: Sequence[Row], names: Sequence[str], separator: str) -> dict[int, str]:
    """For each column that is headed by a key, the name in the table of signals above."""
    if not any(map(_KEYS.fullmatch, names)):
        return {}
    by_key: dict[str, str] = {}
    at = None
    for row in above:
        cells = _names(row.cells, separator)
        titles = [cell.casefold() for cell in cells]
        if "name" in titles:
            at = titles.index("name")
            continue
        addresses = [cell for cell in cells if "/" in cell[:2] or cell.startswith("$")]
        for name in (addresses or (cells[at : at + 1] if at is not None else []))[:1]:
            by_key |= {cell: name for cell in cells if name and _KEYS.fullmatch(cell)}
    found = {
        column: [by_key[key] for key in (name, *re.split(r"[\\/]", name)[::-1]) if key in by_key]
        for column, name in enumerate(names)
    }
    return {column: listed[0] for column, listed in found.items() if listed}


def _word_count(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell and not _VALUE.fullmatch(cell))


def _names(cells: Sequence[str], separator: str) -> list[str]:
    """The header's names, rejoining a Sinumerik `[u1; 2]` that was saved without quotes."""
    names: list[str] = []
    for cell in cells:
        if names and names[-1].count("[") > names[-1].count("]") and "]" in cell:
            names[-1] += f"{separator} {cell}"
        else:
            names.append(cell)
    names[0] = names[0].removeprefix("#").strip()
    return [" ".join(name.split()) for name in names]


def _with_unit(name: str, unit: str) -> str:
    return (
        f"{name} [{unit}]" if unit and units.split_unit(name)[1] != units.spelling(unit) else name
    )


def _is_unit_row(cells: Sequence[str]) -> bool:
    stated = [unit for cell in cells if (unit := units.spelling(cell.strip("[]()-")))]
    if any(_VALUE.fullmatch(cell) for cell in cells):
        return False
    return 2 * sum(unit in units.KNOWN for unit in stated) >= len(stated)
