"""TNCscope files."""

import pytest

from cutwatch.errors import InputError
from cutwatch.traces import read_trace
from unit.traces import exports

CUT = exports.cut()


def test_tncscope_units_columns_and_bits(save):
    text = exports.tncscope(CUT).replace("%DIMENSION=mm", "%DIMENSION=µm", 1)
    logic = "%[CURVE5]\r\n%NAME=M8\r\n%COLUMN=3\r\n%BIT=1\r\n%[DATA]"
    trace = read_trace(save(text.replace("%[DATA]", logic).encode("latin-1")), {"cut_signal": "M8"})
    assert trace.signals["x"] == pytest.approx(CUT["x"] / 1000)
    assert set(trace.signals["cut_signal"]) == {1250 >> 1 & 1}


def test_tncscope_cut_at_a_lines_end(save):
    with pytest.raises(InputError, match="after 59 of the 60 rows"):
        read_trace(save(exports.tncscope(CUT).rsplit("\r\n", 2)[0]))
