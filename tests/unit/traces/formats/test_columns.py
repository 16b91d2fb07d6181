"""Programs, blocks and tools in CSV and Parquet, and Parquet's own types."""

from datetime import timedelta

import polars as pl
import pytest

from cutwatch.errors import InputError
from cutwatch.model.signals import Change
from cutwatch.traces import read_trace
from unit.traces import exports

FRAME = pl.DataFrame({"time": [0.0, 0.008, 0.016, 0.024, 0.032], **exports.cut(5)})


@pytest.fixture(params=["write_csv", "write_parquet"])
def write(request, tmp_path):
    def write(frame):
        getattr(frame, request.param)(tmp_path / "trace")
        return tmp_path / "trace"

    return write


def test_columns_with_a_roles_name(write):
    frame = FRAME.with_columns(
        Tool=pl.Series(["007", "007", None, "007", "T2"]),
        block=pl.Series(["N10 G0 X1", "G1 X2", "20", "20", "N30"]),
        program=pl.lit("shaft.mpf"),
    )
    assert read_trace(write(frame)).changes == (
        Change(0, "shaft.mpf", 10, "007"),
        Change(2, block=20),
        Change(4, block=30, tool="T2"),
    )


def test_mapped_column_after_a_repeated_row(write):
    frame = FRAME.with_columns(T_Number=pl.Series([8.0, 8, 8, 9, 9]))[[0, 1, 1, 2, 3, 4]]
    assert read_trace(write(frame)).changes == ()
    changes = read_trace(write(frame), {"tool": "number"}).changes
    assert changes == (Change(0, tool="8"), Change(3, tool="9"))


@pytest.mark.parametrize("kind", [pl.Datetime("ns"), pl.Datetime("ms", "UTC"), pl.Time, pl.String])
def test_parquet_timestamps(tmp_path, kind):
    stamps = pl.Series([exports.START + timedelta(milliseconds=8 * row) for row in range(5)])
    FRAME.with_columns(time=stamps.cast(kind)).write_parquet(tmp_path / "trace")
    assert list(read_trace(tmp_path / "trace", time_unit="us").time) == list(FRAME["time"])


def test_parquet_column_of_another_type(tmp_path):
    FRAME.with_columns(x=pl.concat_list("x")).write_parquet(tmp_path / "trace")
    with pytest.raises(InputError, match="column 'x' holds List"):
        read_trace(tmp_path / "trace")


def test_period_message_names_the_option(write):
    with pytest.raises(InputError, match="--time-unit"):
        read_trace(write(FRAME.with_columns(pl.col("time") * 1e6)))
