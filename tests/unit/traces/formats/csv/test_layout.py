"""The layout of Sinumerik Operate's export."""

from cutwatch.traces import inspect_trace, read_trace
from unit.traces import exports

CUT = exports.cut()


def test_operates_table_of_signals_with_semicolons(save):
    text = exports.operate_csv(CUT).replace(",", ";").replace(".", ",")
    path = save(text.replace("$VA_IM[Z1]", "/Nck/!SD/nckServoDataActPos1stEnc64 [u1; 3]"))
    assert inspect_trace(path).signals[2].name == "/Nck/!SD/nckServoDataActPos1stEnc64 [u1; 3]"
    assert list(read_trace(path, {"z": "f2\\s7"}).signals["z"]) == list(CUT["z"])
