"""Tables with runs of spaces between their columns, as NumPy, MATLAB and loggers write them."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from cutwatch.traces.formats.csv.layout import (
    SAMPLED_ROWS,
    SEPARATORS,
    VOTING_ROWS,
    is_unit_row,
    is_value,
)

_CELL = re.compile(r'"[^"]*"|\S+')
# A name keeps what follows it in brackets, as in `time [s]`.
_NAME = re.compile(r'"[^"]*"|[^\s\[(]*(?:\s*[\[(][^\])]*[\])])+|\S+')
_WIDE_GAP = re.compile(r"\s*\t\s*|\s{2,}")
_NUMBER = re.compile(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?(?<!,)")


def is_spaced(head: str) -> bool:
    """Whether spaces, alone or among tabs, part the numbers in the rows that this starts with."""
    lines = _sampled(head)
    rows = [_CELL.findall(line) for line in _voting(lines)]
    if not rows or 2 * sum(map(_holds_numbers, rows)) <= len(rows):
        return False
    last = _voting(lines)[0].strip()
    if not re.search(r"[^\s,;] +[^\s,;]", last) or ";" in last:
        return False
    # In `0.1<tab>Layer 1` and `5,1 200` the space is within a cell, if a header says so.
    for separator in SEPARATORS:
        count = last.count(separator)
        headers = (line for line in lines if not any(map(is_value, line.split(separator))))
        if count and any(line.strip().count(separator) == count for line in headers):
            return False
    return "\t" not in last or all(map(_NUMBER.fullmatch, last.split()))


def with_tabs(lines: Iterable[str], head: str) -> Iterator[str]:
    """Each line of the file, with one tab between its cells. A title stays a single cell."""
    widths = [len(_CELL.findall(line)) for line in _voting(_sampled(head))]
    width = max(widths, key=widths.count)
    rest, above = iter(lines), []
    for line in rest:
        above.append(line)
        if len(cells := _CELL.findall(line)) == width and _holds_numbers(cells):
            break
    yield from _heading(above[:-1], width)
    yield _tabbed(above[-1])
    yield from map(_tabbed, rest)


def _heading(lines: list[str], width: int) -> list[str]:
    """The names are in the last line above the data, or in the one above a row of units."""
    tabbed = [" ".join(line.split()) + "\n" for line in lines]
    for index in [index for index, line in enumerate(lines) if line.strip(" \t\n-=")][::-1][:2]:
        text = lines[index].strip().lstrip("#%").strip()
        splits = (_WIDE_GAP.split(text), _NAME.findall(text))
        # R writes no name above its row numbers.
        fitting = [cells for count in (width, width - 1) for cells in splits if len(cells) == count]
        if not fitting:
            break
        tabbed[index] = "\t".join(fitting[0]) + "\n"
        if not is_unit_row(fitting[0]):
            break
    return [line if line.strip(" \t\n-=") else "\n" for line in tabbed]


def _tabbed(line: str) -> str:
    return "\t".join(_CELL.findall(line) if '"' in line else line.split()) + "\n"


def _sampled(head: str) -> list[str]:
    return list(islice(filter(str.strip, head.splitlines()), SAMPLED_ROWS))


def _voting(lines: list[str]) -> list[str]:
    return lines[len(lines) // 2 :][-VOTING_ROWS:]


def _holds_numbers(cells: list[str]) -> bool:
    """Most cells are values, which sets a row apart from a header and from prose."""
    values = [cell for cell in cells if _NUMBER.fullmatch(cell) or cell.casefold() == "nan"]
    return len(cells) > 1 and bool(values) and 2 * len(values) >= len(cells)
