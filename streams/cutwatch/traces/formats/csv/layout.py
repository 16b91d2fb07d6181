"""Where a CSV file's header and data are, and how it writes them, judged from its first lines."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise
from typing import NamedTuple

from cutwatch.errors import InputError
from cutwatch.traces.mapping import units
from cutwatch.traces.mapping.roles import unnamed

# A comma comes last, because the other two go with decimal commas.
SEPARATORS = "\t;,"
# Enough to reach the data below a long title.
SAMPLED_ROWS = 200
# The table's width is that of most of the last so many sampled rows.
VOTING_ROWS = 9

_VALUE = re.compile(r"[-+]?(?:[.,]?\d[-+\d.,:/\sTZeE]*|nan|inf)", re.IGNORECASE)
# What stands for a value that is missing, and so does not make a row a header.
_NO_VALUE = {"n/a", "#n/a", "na", "null", "none", "true", "false"}
_WHOLE = re.compile(r"[-+]?\d+")
_PADDED = re.compile(r"0\d+")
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
    if (position := _header_position(rows, width)) is None:
        return _without_header(separator, rows, width)
    header, sample = rows[position], rows[position + 1 :]
    names = _names(header.cells, separator)
    # R writes no name above its row numbers.
    if len(names) == width - 1 and _numbers_its_rows(sample):
        names.insert(0, "")
    names = (names + [""] * width)[:width]
    listed = _listed_names(rows[:position], names, separator)
    keys = {column: names[column] for column in listed}
    names = [listed.get(column, name) for column, name in enumerate(names)]
    if sample and is_unit_row(sample[0].cells):
        header, sample = sample[0], sample[1:]
        stated = [cell.strip("[]()-") for cell in header.cells] + [""] * width
        names = [_with_unit(name, unit) for name, unit in zip(names, stated, strict=False)]
    if not sample:
        raise InputError(f"there are no rows below the header on line {header.line}")
    return CsvLayout(separator, tuple(names), header.line, sample, keys)


def _without_header(separator: str, rows: Sequence[Row], width: int) -> CsvLayout:
    """The data starts at the first row that is filled like the last ones. Above it is a title."""
    usual = rows[-1].cells

    def is_data(cells: Sequence[str]) -> bool:
        labelled = _word_count(cells[:1]) > _word_count(usual[:1])
        numbers = width > 2 and all(map(is_value, cells[1:]))
        return len(cells) == width and (numbers or not labelled)

    first = next((at for at, row in enumerate(rows) if is_data(row.cells)), 0)
    sample = rows[first:]
    if separator == "," and _may_be_fractions(sample, width):
        raise InputError(
            f"line {sample[0].line}: with no header, the commas in "
            f"{','.join(sample[0].cells)[:40]!r} may part columns or be decimal commas; "
            "put a line of column names above it, or save it with semicolons"
        )
    names = tuple(unnamed(number) for number in range(1, width + 1))
    return CsvLayout(separator, names, sample[0].line - 1, sample)


def _may_be_fractions(rows: Sequence[Row], width: int) -> bool:
    cells = [cell for row in rows for cell in row.cells if cell]
    odd = any(map(_PADDED.fullmatch, cells)) or (width == 2 and not _rises(rows))
    return odd and all(map(_WHOLE.fullmatch, cells))


def _split(head: str) -> tuple[str, list[Row], int]:
    """The separator that most rows agree on, the rows, and their usual number of cells."""
    for separator in SEPARATORS:
        if separator not in head:
            continue
        rows = list(islice(filled_rows(head, separator), SAMPLED_ROWS))
        # The last rows are clear of any title.
        widths = Counter(len(row.cells) for row in rows[(len(rows) - 1) // 2 :][-VOTING_ROWS:])
        width = max(widths, key=lambda cells: (widths[cells], cells), default=0)
        is_one = separator == "," and width == 2 and _has_decimal_commas(rows)
        if width > 1 and 2 * widths[1] < widths.total() and not is_one:
            return separator, rows, width
    rows = list(islice(filled_rows(head, "\t"), SAMPLED_ROWS))
    last = rows[len(rows) // 2 :][-VOTING_ROWS:]
    if 2 * sum(len(row.cells) == 1 and is_value(row.cells[0]) for row in last) > len(last):
        return "\t", rows, 1
    raise InputError(
        "this is not a table with commas, semicolons, tabs or spaces between its columns"
    )


def _has_decimal_commas(rows: Sequence[Row]) -> bool:
    """Whether rows such as 1,25 are one column: a single name is above them, or one is 1,05."""
    data = [row for row in rows if not _word_count(row.cells)]
    if not data or not all(_WHOLE.fullmatch(cell) for row in data for cell in row.cells):
        return False
    above = [row for row in rows if row.line < data[0].line]
    if above:
        return len(above[-1].cells) == 1 and not _rises(data)
    return any(_PADDED.fullmatch(cell) for row in data for cell in row.cells[1:])


def _rises(rows: Sequence[Row]) -> bool:
    """Whether the first cells are whole numbers that keep rising, as a counter or time does."""
    firsts = [int(row.cells[0]) for row in rows if _WHOLE.fullmatch(row.cells[0][:20])]
    return len(firsts) == len(rows) and all(a < b for a, b in pairwise(firsts))


def _numbers_its_rows(rows: Sequence[Row]) -> bool:
    counted = all(row.cells[0] == str(number) for number, row in enumerate(rows, 1))
    return counted and any(row.cells[-1] for row in rows)


def _header_position(rows: Sequence[Row], width: int) -> int | None:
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
    if width == 1:
        first = words.index(0)
        return _lone_name(rows[:first]) if first else None
    if _is_header(rows, words, position, width):
        return position
    return next((at for at in range(len(rows) - 1) if _numbers_columns(*rows[at : at + 2])), None)


def _is_header(rows: Sequence[Row], words: Sequence[int], position: int, width: int) -> bool:
    """Whether the row with the most words is more than a title, or a row of data with text."""
    cells, later = rows[position].cells, words[position + 1 :][-VOTING_ROWS:]
    if not words[position] or (later and words[position] <= min(later)):
        return False
    before = rows[max(position - 2, 0) : position]
    if len(before) == 2 and all(
        len(row.cells) == width and all(map(is_value, row.cells)) for row in before
    ):
        return False
    named = [at for at, cell in enumerate(cells) if cell]
    if len(named) < width - 1 and cells[0].startswith(("#", "%")):
        return False
    # One word heads a table only beside a row index, or a separator that ends each row.
    if words[position] > 1:
        return True
    below = rows[position + 1].cells if later else cells
    return len(cells) == width and not any(map(is_value, cells)) and not any(below[named[0] + 1 :])


def _lone_name(above: Sequence[Row]) -> int:
    """Of the lines above a single column, the last; or the one before it, if that is a unit."""
    return len(above) - 1 - (len(above) > 1 and is_unit_row(above[-1].cells))


def _numbers_columns(row: Row, below: Row) -> bool:
    """Whether a row is the 0,1,2 that pandas writes for columns with no names."""
    cells = row.cells[1:] if row.cells[0] == "" else row.cells
    counted = any(cells == [str(start + n) for n in range(len(cells))] for start in (0, 1))
    fractions = any(map(_DECIMAL.fullmatch, below.cells))
    return row.line == 1 and counted and (fractions or row.cells[0] == "")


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
    return sum(1 for cell in cells if cell and not is_value(cell))


def is_value(cell: str) -> bool:
    return bool(_VALUE.fullmatch(cell.strip())) or cell.casefold() in _NO_VALUE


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


def is_unit_row(cells: Sequence[str]) -> bool:
    stated = [unit for cell in cells if (unit := units.spelling(cell.strip("[]()-")))]
    if any(_VALUE.fullmatch(cell) for cell in cells):
        return False
    return 2 * sum(unit in units.KNOWN for unit in stated) >= len(stated)
