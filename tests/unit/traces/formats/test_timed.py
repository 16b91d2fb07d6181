"""Tables with no header or no time column, as public data sets and loggers write them."""

import json

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

from cutwatch.cli import main
from cutwatch.cutter.recording import Cutting
from cutwatch.errors import InputError
from cutwatch.model.periods import parse_period
from cutwatch.settings import load_settings
from cutwatch.traces import Run, inspect_trace, read_run_list, read_trace
from cutwatch.traces.runs.cutter_files import read_take
from cutwatch.traces.runs.streams import read_streams

N = 30
Z, LOAD = 10.5 - np.arange(N) / 4, 2.25 + np.arange(N) % 3
BY_NUMBER = {"z": "1", "spindle_speed": "2", "spindle_current": "3"}
AFTER_INDEX = {"z": "2", "spindle_speed": "3", "spindle_current": "4"}
NAMES = "z,spindle_speed,spindle_current\n"


def body(between=",", first=None, last=""):
    rows = [[f"{z}", "1800.5", f"{load}"] for z, load in zip(Z, LOAD, strict=True)]
    if first is not None:
        rows = [[str(cell), *row] for cell, row in zip(first, rows, strict=True)]
    return "".join(between.join(row) + last + "\n" for row in rows)


FORMS = {
    "commas": (body(), BY_NUMBER),
    "tabs": (body("\t"), BY_NUMBER),
    "one space": (body(" "), BY_NUMBER),
    "aligned": ("   " + body("    ").replace("\n", " \r\n  "), BY_NUMBER),
    "spaces among tabs": (body(" ").replace(" 1800", "\t 1800"), BY_NUMBER),
    "spaces and decimal commas": (body(" ").replace(".", ","), BY_NUMBER),
    "semicolons": ("\ufeff" + body(";", last=";").replace(".", ","), BY_NUMBER),
    "a title": ("Run 5\n\n" + body(), BY_NUMBER),
    "comments": ("# rig 2, day 3\n# 250 Hz\n" + body(" "), BY_NUMBER),
    "empty lines": (body().replace("\n", "\n\n", 3) + "\n\n", BY_NUMBER),
    "text in each row": (body(last=",Layer 1 Up,dry"), BY_NUMBER),
    "pandas with no names": ("0,1,2\n" + body(), {r: f"#{n}" for r, n in BY_NUMBER.items()}),
    "pandas' index": ("," + NAMES + body(first=range(N)), {}),
    "R's row numbers": (NAMES.replace(",", " ") + body(" ", first=range(1, N + 1)), {}),
    "a counter": (body("\t", first=range(700, 700 + N)), AFTER_INDEX),
    "a counter as time": (body(first=range(N)), AFTER_INDEX | {"time": "1"}),
    "a counter of cycles": (body(first=range(0, 7 * N, 7)), AFTER_INDEX | {"time": "1"}),
    "time that agrees": (body(first=range(0, 4000 * N, 4000)), AFTER_INDEX | {"time": "1"}),
    "stamps that never tick": ("time," + NAMES + body(first=["08:00:00"] * N), {}),
    "units in a second row": (NAMES + "mm,rpm,A\n" + body(), {}),
    "spaced names and units": ("A B C\n# z (mm) spindle_speed [rpm] I\n" + body(" "), BY_NUMBER),
    "names by number": ("a,b,c\n" + body(), BY_NUMBER),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_trace(save, form):
    text, mapping = FORMS[form]
    trace = read_trace(save(text), mapping, period_s=0.004)
    assert (trace.period_s, list(trace.sequence)) == (0.004, list(range(N)))
    assert trace.time == pytest.approx(np.arange(N) * 0.004)
    assert (list(trace.signals["z"]), list(trace.signals["spindle_current"])) == ([*Z], [*LOAD])


@pytest.mark.parametrize("above", ["", "current\n", "Rig 2\ncurrent\nA\n"])
@pytest.mark.parametrize("mark", ".,")
def test_a_single_column(save, above, mark):
    values = np.tile([2.05, 3.5, 1.25], 200)
    path = save(above + "".join(f"{value}\n".replace(".", mark) for value in values))
    take = read_take(path, Cutting(), {"spindle_current": "1"}, period_s=0.002)
    assert take.recording.rate_hz == 500
    assert list(take.recording.signals["spindle_current"]) == list(values)


def test_parquet_columns_have_numbers(tmp_path):
    pl.DataFrame({"a": Z, "b": 1800.0, "c": LOAD}).write_parquet(tmp_path / "run")
    assert list(read_trace(tmp_path / "run", BY_NUMBER, period_s=0.01).signals["z"]) == list(Z)


def test_a_counter_that_skips_shows_a_gap(save):
    path = save(body(first=[*range(20), *range(50, 60)]))
    assert read_trace(path, AFTER_INDEX, period_s=0.004).time[20] == 0.2


def test_a_row_without_the_mapped_signals_still_takes_its_time(save):
    text = body(last=",7").replace("10.0,1800.5,4.25", ",,")
    assert len(read_trace(save(text), BY_NUMBER, period_s=0.004)) == N


def test_stamps_in_whole_seconds_check_the_period_and_show_gaps(save):
    seconds = [*(n // 10 for n in range(50)), *(n // 10 for n in range(80, 110))]
    path = save("time," + NAMES + "".join(f"08:00:{s:02},1.5,900,2\n" for s in seconds))
    assert list(read_trace(path, period_s=0.1).time[49:51]) == [4.9, 8.0]
    with pytest.raises(InputError, match=r"steps by 0\.1 s a row, but the period given is 0\.02"):
        read_trace(path, period_s=0.02)


def test_a_time_that_steps_by_one_is_asked_about(save):
    path = save("time," + NAMES + body(first=range(N)))
    with pytest.raises(InputError, match=r"'time' .* steps by 1, .*--time-unit.*--period"):
        read_trace(path)
    summary = inspect_trace(path)
    assert (summary.rows, summary.period_s) == (N, None)
    assert "--period" in summary.notes[0]
    assert read_trace(path, time_unit="ms").period_s == 0.001
    assert read_trace(path, period_s=0.05).period_s == 0.05


@pytest.mark.parametrize(
    ("text", "mapping", "period_s", "message"),
    [
        (body(), BY_NUMBER, None, "no time column.* --period 4ms"),
        (body(), {}, 0.004, "no header, so give the columns by their numbers"),
        (body(), BY_NUMBER | {"z": "0"}, 0.004, "z=0 matches no column; .* 1 to 3"),
        ("time [ms]," + NAMES + body(first=range(N)), {}, 0.004, r"steps by 0\.001 s"),
        ("n,AI1,AI2,AI3\n" + body(first=range(N)), BY_NUMBER, 0.004, "'n', 'AI1'\n.* z=#1"),
        ("1,5\n2,25\n1,75\n", {}, 0.004, "may part columns or be decimal commas"),
        (body().replace("9.0,1800.5", "lost,lost"), BY_NUMBER, 0.004, "line 7, .*'lost'"),
        (body().replace("10.5", "#DIV/0!"), BY_NUMBER, 0.004, "line 1, .*'#DIV/0!'"),
    ],
)
def test_what_is_unclear_is_refused_with_its_cause(save, text, mapping, period_s, message):
    with pytest.raises(InputError, match=message):
        read_trace(save(text), mapping, period_s=period_s)


def test_a_period_as_people_write_it():
    assert {parse_period(t) for t in ("0.004", "0,004", "4ms", "4 MS", "250Hz", ".25kHz")} == {4e-3}
    for text, message in {"4": "write 4ms", "0": "under", "nan": "not a", "1,000Hz": "amb"}.items():
        with pytest.raises(InputError, match=message):
            parse_period(text)


def test_a_list_goes_before_the_option_and_that_before_the_machine(save, tmp_path):
    path = save(body())
    columns = "{ z = 1, spindle_speed = 2, spindle_current = 3 }"
    save(f'[machines.A]\nperiod = "250Hz"\nmap = {columns}', "cutwatch.toml")
    runs = read_run_list(save("file,machine,period_ms\ntrace.csv,A,8\ntrace.csv,A,\n", "runs.csv"))
    plant = load_settings(tmp_path)
    given = read_streams(plant, runs, {}, None, 0.02)
    assert [stream.trace.period_s for stream in given] == [0.008, 0.02]
    assert next(read_streams(plant, [Run(path, "A")], {}, None)).trace.period_s == 0.004


def test_inspect_takes_a_period_and_numbers(save):
    arguments = ["inspect", str(save(body(" "))), "--period", "4ms", "--map", "z=1", "--json"]
    found = json.loads(CliRunner().invoke(main, arguments).stdout)
    assert (found["rows"], found["period_s"]) == (N, 0.004)
    assert [(each["number"], each["role"]) for each in found["signals"][:2]] == [
        (1, "z"),
        (2, None),
    ]
