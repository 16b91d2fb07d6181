"""Parquet files as tables. Only the columns that are asked for are decoded."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from cutwatch.errors import InputError
from cutwatch.traces import csv_cells, sinumerik
from cutwatch.traces.described import Signal
from cutwatch.traces.frames import changes_in, survey_columns
from cutwatch.traces.tables import Columns, Survey, refuse_rows, refuse_signals

_CLOCKS = (pl.Datetime, pl.Duration, pl.Time)


class ParquetTable:
    format = "parquet"

    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb") as file:
            file.seek(-4, 2)
            if file.read() != b"PAR1":
                raise InputError("this Parquet file has no footer at its end, so it is truncated")
        with _decoding():
            self._frame = pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)
            self._types = self._frame.collect_schema().dtypes()
            self._rows: int = self._frame.select(pl.len()).collect().item()
            refuse_rows(self._rows)
            refuse_signals(len(self._types))
            texts = self._frame.select(pl.col(pl.String)).head(1).collect()
            self._stamps = {
                cells.name: cells[0]
                for cells in texts
                if len(cells) and csv_cells.is_timestamp(cells[0] or "")
            }
            self.signals: Sequence[Signal] = [
                Signal(name, unit="s")
                if isinstance(kind, _CLOCKS) or name in self._stamps
                else sinumerik.describe(name)
                for name, kind in self._frame.collect_schema().items()
            ]

    def survey(self) -> Survey:
        return survey_columns(self._path, self, lambda: self._rows)

    def read(
        self, columns: Sequence[int], context: Mapping[str, int] = {}, *, lenient: bool = False
    ) -> Columns:
        wanted = sorted({*columns, *context.values()})
        with _decoding():
            frame = self._frame.select(pl.nth(wanted)).collect()
            cells = dict(zip(wanted, frame, strict=True))
            return Columns(
                {c: self._numbers(cells[c], lenient).to_numpy(writable=True) for c in columns},
                [change for role, c in context.items() for change in changes_in(role, cells[c])],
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


@contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"this Parquet file is damaged: {cause}") from None
