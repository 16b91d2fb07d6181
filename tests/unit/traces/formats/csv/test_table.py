"""CSV as people save it, and files that are not traces."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cutwatch.errors import InputError
from cutwatch.model.signals import Trace
from cutwatch.traces import read_trace, write_trace

HEADER = "time,x,spindle_speed,spindle_torque\n"


def rows(count):
    return "".join(f"{i * 0.008:.3f},{30 - i / 4},1010.5,{i % 7}.25\n" for i in range(count))


BODY = rows(12)
CLEAN = HEADER + BODY


def german(text):
    return text.replace(",", ";").replace(".", ",")


def quoted(text, separator=","):
    return re.sub(f"[^{separator}\n]+", r'"\g<0>"', text)


def stamped(pattern):
    return HEADER + re.sub(r"(?m)^0\.(\d+)", pattern, BODY)


VARIANTS = {
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": german(CLEAN),
    "quoted decimal commas": quoted(german(CLEAN), ";").replace(";", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "title": "Lathe 4; shift 2, Monday\n\n" + CLEAN,
    "padded title": "Machine,A1,,\n,,,\n" + CLEAN,
    "title in another encoding": "Halle Süd\n".encode("cp1252") + CLEAN.encode(),
    "case and spaces": " Time , X ,Spindle Speed,SPINDLE_TORQUE\n" + BODY.replace(",", " , "),
    "quotes": quoted(CLEAN),
    "empty rows": "\n" + CLEAN.replace("\n0.016", "\n\n,,,\n  \n0.016") + "\n\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator on rows": HEADER + BODY.replace("\n", ",\n"),
    "index column": "," + HEADER + re.sub(r"(?m)^0", "7,0", BODY),
    "text column": "note," + HEADER + re.sub(r"(?m)^0", '"rough, dry",0', BODY),
    "commented header": "# " + CLEAN,
    "units": "time [s],x (mm),spindle_speed [1/min],spindle_torque_Nm\n" + BODY,
    "row of units": HEADER + "s,mm,rpm,Nm\n" + BODY,
    "units twice": HEADER.replace("x,", "x (mm),") + "s,mm,rpm,Nm\n" + BODY,
    "row of few units": HEADER + "[s],-,-,\n" + BODY,
    "milliseconds": stamped(r"\1").replace("time", "time [ms]"),
    "microseconds": stamped(r"\g<1>000").replace("time", "Time (µs)"),
    "iso timestamps": stamped(r"2024-02-01T10:00:00.\1+01:00"),
    "utc timestamps": stamped(r"2024-02-01 10:00:00.\1Z").replace(".000Z", "Z"),
    "local timestamps": stamped(r"01/02/2024 1:00:00.\1 PM"),
    "times of day": german(stamped(r"10:00:00.\1")),
}


def assert_same(trace, expected):
    assert trace.period_s == expected.period_s
    assert_allclose(trace.time, expected.time, atol=1e-9)
    assert_array_equal(trace.sequence, expected.sequence)
    assert trace.signals.keys() == expected.signals.keys()
    for role, values in expected.signals.items():
        assert_array_equal(trace.signals[role], values)


def test_clean_file(save):
    trace = read_trace(save(CLEAN))
    assert (trace.period_s, len(trace), trace.time[2]) == (0.008, 12, 0.016)
    assert {role: values[1] for role, values in trace.signals.items()} == {
        "x": 29.75,
        "spindle_speed": 1010.5,
        "spindle_torque": 1.25,
    }


@pytest.mark.parametrize("variant", VARIANTS)
def test_variant_reads_as_the_clean_file(save, variant, caplog):
    assert_same(read_trace(save(VARIANTS[variant])), read_trace(save(CLEAN, "clean.csv")))
    assert not caplog.records


def test_decimal_comma_that_first_appears_far_down(save):
    body = "".join(f"{i * 8};1;1000;{'2,5' if i == 499 else 2}\n" for i in range(500))
    assert read_trace(save(german(HEADER) + body)).signals["spindle_torque"][-1] == 2.5


def with_speeds(cells, decimal_comma=False):
    mark = german if decimal_comma else str
    lines = [
        mark(f"{i * 0.008:.3f},1.200,@,2.5\n").replace("@", cell) for i, cell in enumerate(cells)
    ]
    return mark(HEADER) + "".join(lines)


@pytest.mark.parametrize(
    ("cells", "decimal_comma", "line"),
    [
        (["1.200"] * 9, False, 2),
        (["12.000"] * 9, False, 2),
        (["12,000"] * 9, True, 2),
        (["-23.998", "-24.003", ""], False, 2),
        (["0", "-1.203", "-1.198"], False, 3),
        (["0.0", "850.5", "1.200"], False, 4),
        (["0", "12.000", "12.000"], False, 3),
        (["950"] * 300 + ["1.000"], False, 302),
        (["0"] * 300 + ["1.200"], True, 302),
        (["0,000"] * 300 + ["1.200"], True, 302),
        (["0", "1,200"], True, 3),
    ],
)
def test_speed_with_its_thousands_marked_is_refused(save, cells, decimal_comma, line):
    with pytest.raises(InputError, match=f"line {line}, column 'spindle_speed'.* thousands"):
        read_trace(save(with_speeds(cells, decimal_comma)))


@pytest.mark.parametrize(
    "cells",
    [
        ["1200", "1200"],
        ["0.000", "1.200", "800.000"],
        ["0.000", "1.200", "1.200"],
        ["1.200", "1200"],
        ["400.000", "400.000"],
        ["12.0000", "12.0000"],
        ["12.00", "12.00"],
        ["1.2", "1.25"],
        ["0", "12.345", *["800"] * 50],
    ],
)
def test_slow_speed_with_three_decimals_is_read_as_written(save, cells):
    speed = read_trace(save(with_speeds(cells))).signals["spindle_speed"]
    assert speed.tolist() == list(map(float, cells))


def test_speed_in_another_unit_may_be_small(save):
    text = with_speeds(["2.500"] * 3).replace("spindle_speed", "spindle_speed [1/s]")
    assert read_trace(save(text)).signals["spindle_speed"].tolist() == [150] * 3


def test_name_with_brackets_is_no_pattern(save):
    assert len(read_trace(save(CLEAN, "part [1]*.csv"))) == 12


@pytest.mark.parametrize("cell", ["", " ", "NaN", "nan", "inf"])
def test_missing_value_is_never_zero(save, cell):
    torque = read_trace(save(CLEAN.replace("3.25", cell, 1))).signals["spindle_torque"]
    assert np.flatnonzero(np.isnan(torque)).tolist() == [3]


def test_true_and_false_are_a_cut_signal(save):
    text = "time,cut_signal,spindle_speed,spindle_load\n0,False,9,1\n0.01,TRUE,9,1\n"
    assert read_trace(save(text)).signals["cut_signal"].tolist() == [0, 1]


LONG = HEADER + rows(9000)
BAD = {
    "text": (CLEAN.replace("29.5", "oops"), "line 4, column 'x': 'oops' is not a number"),
    "text in the first row": (CLEAN.replace("30.0", "?"), "line 2, column 'x'"),
    "text far down": ("Title\n\n" + LONG + "\n72,1,ERR,1\n", "line 9005, column 'spindle_speed'"),
    "bad timestamp": (stamped(r"10:00:00.\1").replace("10:00:00.016", "x"), "not a timestamp"),
    "truncated": (CLEAN + "0.096,27", "line 14 has 2 of the table's 4 cells; the file is trunc"),
    "truncated far down": (LONG + "72.0,1,10", "line 9002 .* truncated"),
    "truncated in quotes": (quoted(CLEAN) + '"0.096","27', "line 14 .* truncated"),
    "lost cell": (LONG.replace("64.000,", ""), "line 8002 has 3 of"),
    "extra cell": (LONG.replace("64.000,", "64,000,"), "line 8002 has 5 "),
    "commas twice over": (HEADER + BODY.replace(".", ","), "decimal commas"),
    "two decimal marks": (german(CLEAN).replace("1010,5", "1.010"), "decimal mark is unclear"),
    "thousands in milliseconds": (
        german(HEADER) + "".join(f"{n:,};1;900;2\n" for n in range(0, 9000, 8)).replace(",", "."),
        "line 127, column 'time': '1.000' may be 1 or 1000",
    ),
    "headerless": (BODY, "no header, so give the columns by their numbers"),
    "header alone": (HEADER, "no rows"),
    "one row": (HEADER + rows(1), "two rows"),
    "empty": ("", "is empty"),
    "blank": ("\ufeff\r\n\r\n", "is empty"),
    "binary": (b"PK\x03\x04\x00\x00\xff", "binary"),
    "utf-16": (CLEAN.encode("utf-16"), "UTF-16"),
    "prose": ("Dear all\nthe lathe is down\n", "not a table"),
    "xml": ("<?xml version='1.0'?>\n<a/>\n", "XML"),
}


@pytest.mark.parametrize("case", BAD)
def test_bad_file_gets_a_message(save, case):
    content, message = BAD[case]
    path = save(content)
    with pytest.raises(InputError, match=message) as raised:
        read_trace(path)
    assert str(raised.value).startswith(f"{path}: ")


def test_missing_file_and_folder(tmp_path):
    with pytest.raises(InputError, match=r"gone\.csv: there is no such file"):
        read_trace(tmp_path / "gone.csv")
    with pytest.raises(InputError, match="folder"):
        read_trace(tmp_path)


def test_file_past_the_limit(save, monkeypatch):
    monkeypatch.setattr("cutwatch.traces.formats.registry.LIMIT_MIB", 1)
    with pytest.raises(InputError, match="limit of 1 MiB"):
        read_trace(save(HEADER + rows(50_000)))


def test_written_trace_reads_back(tmp_path):
    sequence = np.array([0, 1, 2, 3, 7, 8, 9])
    values = np.random.default_rng(0).normal(size=(3, 7))
    values[2, 4] = np.nan
    signals = dict(zip(("z", "spindle_speed", "spindle_current"), values, strict=True))
    trace = Trace(0.004, 5 + sequence * 0.004, sequence, signals)
    write_trace(trace, tmp_path / "new" / "out.csv")
    assert_same(read_trace(tmp_path / "new" / "out.csv"), trace)


def test_long_title_above_a_short_table(save):
    title = "".join(f"Setting {number},on\n" for number in range(50))
    assert len(read_trace(save(title + CLEAN))) == 12
