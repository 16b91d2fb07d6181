"""Parquet files as tables. Only the columns that are asked for are decoded.

Arrow decodes them, because some damaged files make polars' own reader abort the process.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from cutwatch.errors import InputError
from cutwatch.model import windows
from cutwatch.model.signals import Change
from cutwatch.traces.files import MIB
from cutwatch.traces.formats import sinumerik
from cutwatch.traces.formats.columns import changes_in, survey_columns
from cutwatch.traces.formats.csv import cells as csv_cells
from cutwatch.traces.formats.table import (
    Columns,
    TableSurvey,
    TraceFile,
    refuse_rows,
    refuse_signals,
)
from cutwatch.traces.mapping.described import Signal

_CLOCKS = (pl.Datetime, pl.Duration, pl.Time)
_TEXTS = (pa.string(), pa.large_string(), pa.string_view())


class ParquetTable:
    format = "parquet"

    def __init__(self, file: TraceFile) -> None:
        path = file.path
        with path.open("rb") as content:
            content.seek(-4, 2)
            if content.read() != b"PAR1":
                raise InputError("this Parquet file has no footer at its end, so it is truncated")
        with _decoding():
            self._file = pq.ParquetFile(
                path, page_checksum_verification=True, pre_buffer=False, buffer_size=MIB
            )
            self._rows: int = self._file.metadata.num_rows
            schema = self._file.schema_arrow
            refuse_rows(self._rows)
            refuse_signals(len(schema))
            if len(set(schema.names)) < len(schema):
                raise InputError("two columns have the same name")
            texts = [field.name for field in schema if field.type in _TEXTS]
            first = next(self._file.iter_batches(1, columns=texts), None) if texts else None
            cells = first.to_pylist()[0] if first else {}
            self._stamps = {n: c for n, c in cells.items() if csv_cells.is_timestamp(c or "")}
            self.signals: Sequence[Signal] = [
                Signal(field.name, unit="s", number=number)
                if _is_clock(field.type) or field.name in self._stamps
                else replace(sinumerik.describe(field.name), number=number)
                for number, field in enumerate(schema, 1)
            ]

    def survey(self) -> TableSurvey:
        return survey_columns(self, lambda: self._rows)

    def read(
        self, columns: Sequence[int], work: Mapping[str, int] = {}, *, lenient: bool = False
    ) -> Columns:
        names = {c: self.signals[c].name for c in sorted({*columns, *work.values()})}
        readers = {
            column: csv_cells.TimestampColumn(example)
            if (example := self._stamps.get(names[column]))
            else csv_cells.NumberColumn()
            for column in columns
        }
        starts: dict[str, Any] = {}
        changes: list[Change] = []
        with _decoding():
            for row, cells in self._blocks(names):
                for column, reader in readers.items():
                    reader.extend(_floats_or_text(cells[column], starts, lenient))
                changes += (x for role, c in work.items() for x in changes_in(role, cells[c], row))
        for column, reader in readers.items():
            if reader.unread and not lenient:
                row, text = reader.unread
                raise InputError(
                    f"row {row + 1}, column '{names[column]}': {text[:40]!r} is not a number"
                )
        return Columns({c: reader.values.column() for c, reader in readers.items()}, changes)

    def _blocks(self, names: Mapping[int, str]) -> Iterator[tuple[int, dict[int, pl.Series]]]:
        """Each block's first row, and its cells by column."""
        row, wanted = 0, list(names.values())
        for batch in self._file.iter_batches(
            windows.WINDOW_ROWS, columns=wanted, use_threads=False
        ):
            batch.validate(full=True)
            if missing := set(wanted) - set(batch.column_names):
                raise InputError(f"this Parquet file is damaged: '{missing.pop()}' has no data")
            yield row, {column: pl.Series(name, batch[name]) for column, name in names.items()}
            row += batch.num_rows
        if row != self._rows:
            raise InputError("this Parquet file is damaged: it lacks rows that it announces")


def _floats_or_text(cells: pl.Series, starts: dict[str, Any], lenient: bool) -> pl.Series:
    """`starts` keeps the first value of each column of times, from block to block."""
    kind = cells.dtype
    if isinstance(kind, _CLOCKS):
        ticks = cells.to_physical()
        if starts.get(cells.name) is None:
            is_span = isinstance(kind, pl.Duration)
            starts[cells.name] = 0 if is_span else ticks.first(ignore_nulls=True)
        per_second = {"ms": 1e3, "us": 1e6, "ns": 1e9}[getattr(kind, "time_unit", "ns")]
        return (ticks - (starts[cells.name] or 0)) / per_second
    if kind.is_numeric() or kind in (pl.Boolean, pl.Null):
        return cells.cast(pl.Float64)
    if kind in (pl.String, pl.Categorical, pl.Enum):
        return cells.cast(pl.String)
    if not lenient:
        raise InputError(f"column '{cells.name}' holds {kind}, not numbers")
    return pl.repeat(None, len(cells), dtype=pl.Float64, eager=True)


def _is_clock(kind: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(kind) or pa.types.is_duration(kind) or pa.types.is_time(kind))


@contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, UnicodeError, pl.exceptions.PolarsError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"this Parquet file is damaged: {cause}") from None
