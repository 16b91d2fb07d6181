"""Parquet files as tables. Only the columns that are asked for are decoded.

Arrow decodes them, because some damaged files make polars' own reader abort the process.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from cutwatch.errors import InputError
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
            self._file = pq.ParquetFile(path, page_checksum_verification=True)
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
        wanted = sorted({*columns, *work.values()})
        with _decoding():
            table = self._file.read([self.signals[column].name for column in wanted])
            table.validate(full=True)
            if table.num_rows != self._rows:
                raise InputError("this Parquet file is damaged: it lacks rows that it announces")
            names = {column: self.signals[column].name for column in wanted}
            if missing := set(names.values()) - set(table.column_names):
                raise InputError(f"this Parquet file is damaged: '{missing.pop()}' has no data")
            cells = {column: pl.Series(name, table[name]) for column, name in names.items()}
            return Columns(
                {c: self._numbers(cells[c], lenient).to_numpy(writable=True) for c in columns},
                [change for role, c in work.items() for change in changes_in(role, cells[c])],
            )

    def _numbers(self, cells: pl.Series, lenient: bool) -> pl.Series:
        kind = cells.dtype
        if isinstance(kind, _CLOCKS):
            ticks = cells.to_physical()
            start = 0 if isinstance(kind, pl.Duration) else ticks.first(ignore_nulls=True)
            per_second = {"ms": 1e3, "us": 1e6, "ns": 1e9}[getattr(kind, "time_unit", "ns")]
            return (ticks - start) / per_second
        if kind.is_numeric() or kind in (pl.Boolean, pl.Null):
            return cells.cast(pl.Float64)
        if kind not in (pl.String, pl.Categorical, pl.Enum):
            if not lenient:
                raise InputError(f"column '{cells.name}' holds {kind}, not numbers")
            return pl.repeat(None, len(cells), dtype=pl.Float64, eager=True)
        cells = cells.cast(pl.String).str.strip_chars()
        if cells.name in self._stamps:
            values = csv_cells.seconds(cells, self._stamps[cells.name])
        else:
            values = csv_cells.numbers(cells, decimal_comma=False)
        if not lenient and len(unread := (values.is_null() & (cells != "")).arg_true()):
            row = unread[0]
            raise InputError(
                f"row {row + 1}, column '{cells.name}': {cells[row][:40]!r} is not a number"
            )
        return values


def _is_clock(kind: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(kind) or pa.types.is_duration(kind) or pa.types.is_time(kind))


@contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError, pl.exceptions.PolarsError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"this Parquet file is damaged: {cause}") from None
