"""Numbers and timestamps from cells that polars read as text."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from cutwatch.model.windows import spans
from cutwatch.traces.long_columns import Spill

_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)? ?(Z|[-+]\d\d(?::?\d\d)?)?")
_TIME_OF_DAY = r"(?i)(?:^|[\sT])(\d+):(\d\d):(\d\d(?:[.,]\d+)?)\s*([ap]m)?"
_DAY_S = 86_400
_GROUPED = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
# A spindle that speeds up passes through small values, in no more than this share of the rows.
_PASSING = 0.05
_FLAGS = {"true": 1.0, "false": 0.0}

# A row's number, and the text that it has.
Cell = tuple[int, str]


def is_timestamp(cell: str) -> bool:
    return re.search(_TIME_OF_DAY, cell) is not None


class NumberColumn:
    """A column's values, from its cells block by block. NaN stands for all that is no number.

    In a column with no number at all, true and false are 1 and 0.
    """

    kind = "number"

    def __init__(self, *, decimal_comma: bool = False) -> None:
        self.values = Spill()
        # The first cell that is neither empty nor of the column's kind.
        self.unread: Cell | None = None
        self._decimal_comma, self._has_numbers = decimal_comma, False
        self._first_word: Cell | None = None

    def extend(self, cells: pl.Series) -> None:
        """`cells` are text, or floats already."""
        if cells.dtype == pl.String:
            cells = cells.str.strip_chars()
        values = self._read(cells)
        if cells.dtype == pl.String and not self.unread:
            self.unread = _first(cells, values.is_null() & (cells != ""), len(self.values))
        self.values.extend(values.to_numpy())

    def _read(self, cells: pl.Series) -> pl.Series:
        values = _numbers(cells, self._decimal_comma) if cells.dtype == pl.String else cells
        if not self._has_numbers and values.null_count() < len(values):
            self._has_numbers = True
            if self._first_word:
                rows, self.unread, self.values = len(self.values), self._first_word, Spill()
                for span in spans(rows):
                    self.values.extend(np.full(span.stop - span.start, np.nan))
        if self._has_numbers or cells.dtype != pl.String:
            return values
        self._first_word = self._first_word or _first(cells, cells != "", len(self.values))
        return cells.str.to_lowercase().replace_strict(
            _FLAGS, default=None, return_dtype=pl.Float64
        )


class TimestampColumn(NumberColumn):
    """Seconds from the first row, of timestamps like the example."""

    kind = "timestamp"

    def __init__(self, example: str) -> None:
        super().__init__()
        self._example = example
        self._start: Any = None
        self._last_s: Any = None
        self._midnights = 0

    def _read(self, cells: pl.Series) -> pl.Series:
        iso = _ISO.fullmatch(self._example)
        if not iso:
            return self._since_start(self._seconds_of_days(cells)).round(6)
        if "," in self._example:
            cells = cells.str.replace(",", ".", literal=True)
        pattern = f"%Y-%m-%d{self._example[10]}%H:%M:%S%.f{'%#z' if iso[1] else ''}"
        stamps = cells.str.to_datetime(pattern, time_unit="us", strict=False, cache=False)
        return (self._since_start(stamps.to_physical()) / 1e6).round(6)

    def _since_start(self, times: pl.Series) -> pl.Series:
        if self._start is None:
            self._start = times.first(ignore_nulls=True)
        return times - (self._start or 0)

    def _seconds_of_days(self, cells: pl.Series) -> pl.Series:
        """Ignores the date, so that 01/02/2024 need not be guessed, and counts on past midnight."""
        hour, minute, second, half = cells.str.extract_groups(_TIME_OF_DAY).struct.unnest()
        hours = hour.cast(pl.Float64, strict=False)
        afternoon = (half.str.to_lowercase() == "pm").cast(pl.Float64)
        hours = (hours % 12 + 12 * afternoon).fill_null(hours)
        clock = hours * 3600 + minute.cast(pl.Float64, strict=False) * 60 + _numbers(second, True)
        held = pl.concat([pl.Series([self._last_s], dtype=pl.Float64), clock]).forward_fill()
        midnights = (held.diff() < -_DAY_S / 2).fill_null(False).cum_sum() + self._midnights
        self._last_s, self._midnights = held[-1], midnights[-1]
        return clock + midnights[1:] * _DAY_S


def marked_thousands(
    blocks: Iterable[pl.Series], decimal_mark: str | None, largest: float
) -> Cell | None:
    """The first cell in which 1.200 may mean 1200, going by the rest of them."""
    first, decimal, rounded, marked, turning, row = None, False, False, 0, 0, 0
    for cells in blocks:
        grouped = cells.str.contains(_GROUPED) & (_numbers(cells, True).abs() * 1000 < largest)
        grouped = grouped.fill_null(False)
        if decimal_mark and (
            other := _first(cells, grouped & ~cells.str.contains(decimal_mark, literal=True), row)
        ):
            return other
        own, rest = cells.filter(grouped), cells.filter(~grouped & (cells != ""))
        first = first or _first(cells, grouped, row)
        # A cell such as 0.000 or 800.125 cannot hold thousands, so the mark is a decimal one.
        decimal = decimal or rest.str.contains(r"[.,]\d{3}").any()
        rounded = rounded or own.str.ends_with("0").any()
        turning += int((_numbers(rest, True) != 0).sum())
        marked, row = marked + len(own), row + len(cells)
    return None if decimal or (marked < _PASSING * turning and not rounded) else first


def _numbers(cells: pl.Series, decimal_comma: bool) -> pl.Series:
    if decimal_comma:
        cells = cells.str.replace(",", ".", literal=True)
    return cells.cast(pl.Float64, strict=False)


def _first(cells: pl.Series, wanted: pl.Series, first_row: int) -> Cell | None:
    rows = wanted.arg_true()
    return (first_row + rows[0], cells[rows[0]]) if len(rows) else None
