"""Plain and Sinumerik CSV files as tables. Polars does the parsing."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from weakref import finalize

import numpy as np
import polars as pl

from cutwatch.errors import InputError
from cutwatch.model.signals import Floats
from cutwatch.traces.files import decode, open_text
from cutwatch.traces.formats import sinumerik
from cutwatch.traces.formats.columns import changes_in, survey_columns
from cutwatch.traces.formats.csv import cells as csv_cells
from cutwatch.traces.formats.csv import spaces
from cutwatch.traces.formats.csv.layout import CsvLayout, find_layout
from cutwatch.traces.formats.table import (
    HEAD_BYTES,
    Columns,
    TableSurvey,
    TraceFile,
    refuse_signals,
)
from cutwatch.traces.mapping.described import Signal
from cutwatch.traces.sampling.clock import Mask

_CHUNK_BYTES = 2**18
# A lone quote in a column of numbers makes polars panic, which is no Exception.
_PARSE_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)


def open_csv(file: TraceFile) -> "CsvTable":
    head = decode(file.first_lines)
    return SpacedTable(file) if spaces.is_spaced(head) else CsvTable(file, find_layout(head))


class CsvTable:
    """A CSV file whose header has been read."""

    def __init__(self, file: TraceFile, layout: CsvLayout) -> None:
        self._path, self._layout, self._newline = file.path, layout, file.newline
        self._data_start = sum(map(len, file.head.splitlines(True)[: layout.lines_above_data]))
        self.names: Sequence[str] = layout.names
        refuse_signals(len(self.names))
        self.format = "sinumerik-csv" if any(map(sinumerik.is_sinumerik, self.names)) else "csv"
        self.signals: Sequence[Signal] = [
            Signal(name, unit="s", number=column + 1)
            if self.holds_timestamps(column)
            else replace(sinumerik.describe(name, layout.keys.get(column)), number=column + 1)
            for column, name in enumerate(self.names)
        ]

    def survey(self) -> TableSurvey:
        return survey_columns(self, self.count_rows)

    def holds_timestamps(self, column: int) -> bool:
        return csv_cells.is_timestamp(self._layout.first_value(column))

    def count_rows(self) -> int:
        return int(self.filled_rows().sum())

    def filled_rows(self) -> Mask:
        """Which of the rows that `read` gives hold anything, in any column."""
        filled = pl.any_horizontal(pl.all().str.strip_chars() != "").fill_null(False)
        return self._parse_as_text(range(len(self.names))).select(filled).to_series().to_numpy()

    def read(
        self, columns: Sequence[int], work: Mapping[str, int] = {}, *, lenient: bool = False
    ) -> Columns:
        self._refuse_unnamed_cells()
        mark = self._layout.decimal_mark(columns)
        stamped = [column for column in columns if self.holds_timestamps(column)]
        wanted = sorted({*columns, *work.values()})
        try:
            frame = self._parse(
                wanted, as_text=[*stamped, *work.values()], decimal_comma=mark == ","
            )
        except _PARSE_ERRORS:
            # Some cell is not a plain number: reading text finds which, or what it means.
            frame = self._parse_as_text(wanted)
        self._refuse_ragged_rows(frame)
        values = {}
        for column in columns:
            cells = frame[str(column)]
            if cells.dtype == pl.String:
                cells = self._convert(column, cells, mark, lenient)
            values[column] = cells.to_numpy(writable=True)
        changes = [each for r, c in work.items() for each in changes_in(r, frame[str(c)])]
        return Columns(values, changes)

    def refuse_marked_thousands(
        self, column: int, values: Mapping[int, Floats], largest: float
    ) -> None:
        """`largest` is the most that the column could mean."""
        size = np.abs(values[column])
        if (size >= 1000).any() or not ((size >= 1) & (size < largest / 1000)).any():
            return
        cells = self._parse_as_text([column]).to_series().str.strip_chars()
        mark = self._layout.decimal_mark(list(values))
        if (row := csv_cells.marked_thousands(cells, mark, largest)) is not None:
            raise InputError(
                f"line {self._layout.sample[0].line + row}, column '{self.names[column]}': "
                f"{cells[row]!r} may be {size[row]:g} or {size[row] * 1000:.0f}, as a "
                "thousands separator cannot be told from a decimal mark here; save the column "
                "with no thousands separator, and with more or fewer decimals than three"
            )

    def _parse(
        self, columns: Sequence[int], *, as_text: Sequence[int], decimal_comma: bool = False
    ) -> pl.DataFrame:
        schema = {
            str(column): pl.Float64 if column in columns and column not in as_text else pl.String
            for column in range(len(self.names))
        }
        return (
            pl.scan_csv(
                self._path.absolute(),
                glob=False,
                has_header=False,
                schema=schema,
                skip_lines=self._layout.sample[0].line - 1,
                separator=self._layout.separator,
                eol_char=self._newline,
                quote_char=self._quote,
                decimal_comma=decimal_comma,
                encoding="utf8-lossy",
                truncate_ragged_lines=True,
            )
            .select(map(str, columns))
            .collect()
        )

    def _parse_as_text(self, columns: Sequence[int]) -> pl.DataFrame:
        try:
            return self._parse(columns, as_text=columns)
        except _PARSE_ERRORS as error:
            self._find_open_quote()
            self._find_ragged_row()
            raise InputError(f"this is not valid CSV: {str(error).splitlines()[0]}") from None

    def _convert(self, column: int, cells: pl.Series, mark: str | None, lenient: bool) -> pl.Series:
        cells = cells.str.strip_chars()
        if self.holds_timestamps(column):
            kind, values = "timestamp", csv_cells.seconds(cells, self._layout.first_value(column))
        else:
            decimal_comma = mark == "," or (mark is None and self._layout.separator != ",")
            kind, values = "number", csv_cells.numbers(cells, decimal_comma)
        unread = (values.is_null() & (cells != "")).arg_true()
        if len(unread) and not lenient:
            row = unread[0]
            raise InputError(
                f"line {self._layout.sample[0].line + row}, column '{self.names[column]}': "
                f"{cells[row][:40]!r} is not a {kind}"
            )
        return values

    def _data(self) -> Iterator[bytes]:
        with self._path.open("rb") as file:
            file.seek(self._data_start)
            while chunk := file.read(_CHUNK_BYTES):
                yield chunk

    @cached_property
    def _quote(self) -> str | None:
        """None if no cell starts with a quote, so that an inch mark, as in 1/2" mill, is text."""
        openings = [f'{before}"'.encode() for before in (self._layout.separator, self._newline)]
        count, opens, last = 0, False, self._newline.encode()
        for chunk in self._data():
            if b'"' in chunk:
                count += chunk.count(b'"')
                opens = opens or any(opening in last + chunk for opening in openings)
            last = chunk[-1:]
        # Refuse it before polars parses it: its panic would print a backtrace.
        if opens and count % 2:
            self._find_open_quote()
        return '"' if opens else None

    def _find_open_quote(self) -> None:
        with open_text(self._path) as file:
            for line, text in enumerate(file, 1):
                if line > self._layout.lines_above_data and text.count('"') % 2:
                    cause = "" if file.read(1) else "; the file may be truncated"
                    raise InputError(f"line {line} has a quote that is not closed{cause}")

    def _refuse_unnamed_cells(self) -> None:
        line, cells = self._layout.sample[0]
        named = max(index for index, name in enumerate(self.names) if name) + 1
        if any(cells[named:]):
            raise InputError(
                f"line {line} has {len(cells)} cells but the header names {named}; "
                "numbers with decimal commas need semicolons between them"
            )

    def _refuse_ragged_rows(self, frame: pl.DataFrame) -> None:
        """Polars pads a short row and cuts a long one, which would misplace values unseen."""
        separator, count = ord(self._layout.separator), 0
        for chunk in self._data():
            count += int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == separator))
        between = len(self.names) - 1
        if count == between * frame.height:
            return
        empty = frame.select(pl.all_horizontal(pl.all().is_null()).sum()).item()
        if count != between * (frame.height - empty):
            self._find_ragged_row()

    def _find_ragged_row(self) -> None:
        separator, width, first = self._layout.separator, len(self.names), self._layout.sample[0]
        text = pl.col("text")
        cells = text.str.replace_all('"[^"]*"', "").str.count_matches(separator, literal=True) + 1
        lines = pl.scan_csv(
            self._path.absolute(),
            glob=False,
            has_header=False,
            schema={"text": pl.String},
            skip_lines=first.line - 1,
            separator="\0",
            quote_char=None,
            eol_char=self._newline,
            encoding="utf8-lossy",
            truncate_ragged_lines=True,
        )
        ragged = (
            lines.with_row_index("line", first.line)
            .filter(text.str.strip_chars(separator + ' "\t\r') != "")
            .select("line", cells=cells, last=pl.col("line") == pl.col("line").max())
            .filter(pl.col("cells") != width)
            .head(1)
            .collect()
        )
        for line, count, last in ragged.rows():
            cause = "; the file is truncated or ends in a note" if last and count < width else ""
            raise InputError(f"line {line} has {count} of the table's {width} cells{cause}")


class SpacedTable(CsvTable):
    """Columns with spaces between them, which polars cannot split: it reads a copy with tabs."""

    def __init__(self, file: TraceFile) -> None:
        folder = TemporaryDirectory(prefix="cutwatch-")
        finalize(self, folder.cleanup)
        copy = Path(folder.name) / "table"
        with open_text(file.path) as lines, copy.open("w", encoding="utf-8") as out:
            out.writelines(spaces.with_tabs(lines, decode(file.first_lines)))
        with copy.open("rb") as content:
            tabbed = TraceFile(copy, content.read(HEAD_BYTES), file.chain)
        super().__init__(tabbed, find_layout(decode(tabbed.first_lines)))
