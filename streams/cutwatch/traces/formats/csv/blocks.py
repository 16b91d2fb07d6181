"""A CSV file's rows, parsed by polars a block at a time, and checked for their shape."""

from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from cutwatch.errors import InputError
from cutwatch.traces.files import open_text
from cutwatch.traces.formats.csv.layout import CsvLayout
from cutwatch.traces.formats.table import TraceFile

BLOCK_BYTES = 2**21
# A lone quote in a column of numbers makes polars panic, which is no Exception.
_PARSE_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)


class CsvBlocks:
    def __init__(self, file: TraceFile, layout: CsvLayout) -> None:
        self._path, self._layout, self._newline = file.path, layout, file.newline.encode()
        self._below_header = sum(map(len, file.head.splitlines(True)[: layout.lines_above_data]))
        rows = file.head.removeprefix(BOM_UTF8).split(self._newline, layout.sample[0].line - 1)[-1]
        self._first_row = len(file.head) - len(rows)

    def frames(
        self, columns: Sequence[int], floats: Sequence[int] = (), *, decimal_comma: bool = False
    ) -> Iterator[tuple[pl.DataFrame, bytes]]:
        """Each block's columns, named by their numbers, and its bytes. An empty line is a row.

        All are text, but for the `floats` as long as those hold only plain numbers.
        """
        options = {"separator": self._layout.separator, "quote_char": self._quote}
        for block in self._blocks(quoted=bool(self._quote)):
            frame = None
            try:
                if floats:
                    frame = self._parse(
                        block, columns, floats, decimal_comma=decimal_comma, **options
                    )
            except _PARSE_ERRORS:
                # Some cell is not a plain number: reading text finds which, or what it means.
                floats = ()
            try:
                frame = self._parse(block, columns, (), **options) if frame is None else frame
            except _PARSE_ERRORS as error:
                self._find_open_quote()
                self._find_ragged_row()
                raise InputError(f"this is not valid CSV: {str(error).splitlines()[0]}") from None
            yield frame, block

    def checked_frames(
        self, columns: Sequence[int], floats: Sequence[int], *, decimal_comma: bool
    ) -> Iterator[pl.DataFrame]:
        """Polars pads a short row and cuts a long one, which would misplace values unseen."""
        separator, between = ord(self._layout.separator), len(self._layout.names) - 1
        lacking = empty = 0
        for frame, block in self.frames(columns, floats, decimal_comma=decimal_comma):
            separators = int(np.count_nonzero(np.frombuffer(block, np.uint8) == separator))
            lacking += between * frame.height - separators
            if all(cells.has_nulls() for cells in frame):
                empty += frame.select(pl.all_horizontal(pl.all().is_null()).sum()).item()
            yield frame
        if lacking not in (0, between * empty):
            self._find_ragged_row()
            if self._quote:
                # Each line is whole, so two lone quotes, such as inch marks, have joined some.
                self._find_open_quote()

    def _parse(
        self, block: bytes, columns: Sequence[int], floats: Sequence[int], **options: Any
    ) -> pl.DataFrame:
        width = len(self._layout.names) if options["separator"] != "\0" else 1
        schema = {str(at): pl.Float64 if at in floats else pl.String for at in range(width)}
        # Polars treats a first row specially, which no row must be for where its block begins.
        lead = options["separator"].join("0" * width).encode() + self._newline
        rows = pl.scan_csv(
            lead + block,
            has_header=False,
            schema=schema,
            eol_char=self._newline.decode(),
            encoding="utf8-lossy",
            truncate_ragged_lines=True,
            **options,
        )
        return rows.select(map(str, columns)).collect()[1:]

    def _chunks(self, start: int) -> Iterator[bytes]:
        with self._path.open("rb") as file:
            file.seek(start)
            while chunk := file.read(BLOCK_BYTES):
                yield chunk

    def _blocks(self, *, quoted: bool) -> Iterator[bytes]:
        """Whole rows. If cells are `quoted`, a line's end within quotes ends no row."""
        begun: list[bytes | memoryview] = []
        quotes = 0
        for chunk in self._chunks(self._first_row):
            end = chunk.rfind(self._newline) + 1
            if quoted:
                quotes += chunk.count(b'"')
                before = quotes - chunk.count(b'"', end)
                while end and before % 2:
                    end, later = chunk.rfind(self._newline, 0, end - 1) + 1, end
                    before -= chunk.count(b'"', end, later)
            if end:
                yield b"".join([*begun, memoryview(chunk)[:end]])
                begun = []
            begun.append(chunk[end:])
        if rest := b"".join(begun):
            yield rest

    @cached_property
    def _quote(self) -> str | None:
        """None if no cell starts with a quote, so that an inch mark, as in 1/2" mill, is text."""
        openings = [before + b'"' for before in (self._layout.separator.encode(), self._newline)]
        count, opens, last = 0, False, self._newline
        for chunk in self._chunks(self._below_header):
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

    def _find_ragged_row(self) -> None:
        width = len(self._layout.names)
        blocks = self._cell_counts()
        for counts in blocks:
            for line, count in counts.filter(pl.col("cells") != width).head(1).rows():
                last = line == counts["line"][-1] and not any(map(len, blocks))
                cause = (
                    "; the file is truncated or ends in a note" if last and count < width else ""
                )
                raise InputError(f"line {line} has {count} of the table's {width} cells{cause}")

    def _cell_counts(self) -> Iterator[pl.DataFrame]:
        """The number of each line that is not empty, and of its cells."""
        separator, line, text = self._layout.separator, self._layout.sample[0].line, pl.col("0")
        cells = text.str.replace_all('"[^"]*"', "").str.count_matches(separator, literal=True) + 1
        for block in self._blocks(quoted=False):
            lines = self._parse(block, [0], (), separator="\0", quote_char=None)
            numbered = lines.with_row_index("line", line)
            filled = numbered.filter(text.str.strip_chars(separator + ' "\t\r') != "")
            yield filled.select("line", cells=cells)
            line += lines.height
