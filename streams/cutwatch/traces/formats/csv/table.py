"""Plain and Sinumerik CSV files as tables. Polars does the parsing."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from weakref import finalize

import numpy as np
import polars as pl

from cutwatch.errors import InputError
from cutwatch.model.signals import Change, Floats
from cutwatch.traces import long_columns as long
from cutwatch.traces.files import decode, open_text
from cutwatch.traces.formats import sinumerik
from cutwatch.traces.formats.columns import changes_in, survey_columns
from cutwatch.traces.formats.csv import cells as csv_cells
from cutwatch.traces.formats.csv import spaces
from cutwatch.traces.formats.csv.blocks import CsvBlocks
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


def open_csv(file: TraceFile) -> "CsvTable":
    head = decode(file.first_lines)
    return SpacedTable(file) if spaces.is_spaced(head) else CsvTable(file, find_layout(head))


class CsvTable:
    """A CSV file whose header has been read."""

    def __init__(self, file: TraceFile, layout: CsvLayout) -> None:
        self._layout, self._blocks = layout, CsvBlocks(file, layout)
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
        return long.count(np.asarray, self.filled_rows())

    def filled_rows(self) -> Mask:
        """Which of the rows that `read` gives hold anything, in any column."""
        filled = pl.any_horizontal(pl.all().str.strip_chars() != "").fill_null(False)
        frames = self._blocks.frames(range(len(self.names)))
        return long.joined(frame.select(filled).to_series().to_numpy() for frame, _ in frames)

    def read(
        self, columns: Sequence[int], work: Mapping[str, int] = {}, *, lenient: bool = False
    ) -> Columns:
        self._refuse_unnamed_cells()
        mark = self._layout.decimal_mark(columns)
        readers = {column: self._reader(column, mark) for column in columns}
        floats = [c for c in columns if not (self.holds_timestamps(c) or c in work.values())]
        wanted, row = sorted({*columns, *work.values()}), 0
        changes: list[Change] = []
        for frame in self._blocks.checked_frames(wanted, floats, decimal_comma=mark == ","):
            for column, reader in readers.items():
                reader.extend(frame[str(column)])
            changes += (each for r, c in work.items() for each in changes_in(r, frame[str(c)], row))
            row += frame.height
        for column, reader in readers.items():
            if reader.unread and not lenient:
                row, text = reader.unread
                raise InputError(
                    f"{self._place(row, column)}: {text[:40]!r} is not a {reader.kind}"
                )
        return Columns({c: reader.values.column() for c, reader in readers.items()}, changes)

    def refuse_marked_thousands(
        self, column: int, values: Mapping[int, Floats], largest: float
    ) -> None:
        """`largest` is the most that the column could mean."""
        own = values[column]
        if long.any_row(lambda value: np.abs(value) >= 1000, own) or not long.any_row(
            lambda value: (np.abs(value) >= 1) & (np.abs(value) < largest / 1000), own
        ):
            return
        cells = (frame.to_series().str.strip_chars() for frame, _ in self._blocks.frames([column]))
        mark = self._layout.decimal_mark(list(values))
        if marked := csv_cells.marked_thousands(cells, mark, largest):
            row, text = marked
            raise InputError(
                f"{self._place(row, column)}: "
                f"{text!r} may be {abs(own[row]):g} or {abs(own[row]) * 1000:.0f}, as a "
                "thousands separator cannot be told from a decimal mark here; save the column "
                "with no thousands separator, and with more or fewer decimals than three"
            )

    def _reader(self, column: int, mark: str | None) -> csv_cells.NumberColumn:
        if self.holds_timestamps(column):
            return csv_cells.TimestampColumn(self._layout.first_value(column))
        decimal_comma = mark == "," or (mark is None and self._layout.separator != ",")
        return csv_cells.NumberColumn(decimal_comma=decimal_comma)

    def _place(self, row: int, column: int) -> str:
        return f"line {self._layout.sample[0].line + row}, column '{self.names[column]}'"

    def _refuse_unnamed_cells(self) -> None:
        line, cells = self._layout.sample[0]
        named = max(index for index, name in enumerate(self.names) if name) + 1
        if any(cells[named:]):
            raise InputError(
                f"line {line} has {len(cells)} cells but the header names {named}; "
                "numbers with decimal commas need semicolons between them"
            )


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
