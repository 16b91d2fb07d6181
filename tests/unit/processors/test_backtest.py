import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from cutwatch.api import InputError, Run
from cutwatch.processors import backtest
from parts import good_parts, part, with_rows, with_signals


def joined(streams):
    """One long recording of several parts."""
    trace = streams[0].trace
    signals = {x: np.concatenate([s.trace.signals[x] for s in streams]) for x in trace.signals}
    rows = np.arange(sum(len(each.trace) for each in streams))
    whole = replace(trace, time=rows * trace.period_s, sequence=rows, signals=signals)
    return with_signals(replace(streams[0], trace=whole))


def test_a_new_machine_teaches_itself_and_nothing_is_stored(plant):
    reports = list(plant.backtest([*good_parts("A1", 11), part("A1", "missing")]))
    assert [each.verdict for each in reports] == ["unmonitored"] * 9 + ["ok", "ok", "alarm"]
    assert not plant.settings.home.exists()


def test_a_taught_plant_is_used_and_left_as_it_was(taught, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    file = taught.settings.home / "cutwatch.db"
    before = file.read_bytes()
    reports = list(taught.backtest([part("A1"), part("A2", "breakage")]))
    assert [each.verdict for each in reports] == ["ok", "alarm"]
    assert reports[1].cuts[0].source_machines == ("A1",)
    assert file.read_bytes() == before
    assert not list(tmp_path.iterdir())


def test_an_alarm_of_late_judging_goes_to_the_file_that_it_is_about(plant):
    reports = list(plant.backtest([part("A1", "missing"), *good_parts("A1", 10)]))
    assert [[alarm.late for alarm in each.alarms] for each in reports] == [[True]] + [[]] * 10


def test_a_late_alarm_whose_report_is_out_already_is_an_event(plant, monkeypatch):
    monkeypatch.setattr(backtest, "MOST_WAITING", 2)
    reports = list(plant.backtest([part("A1", "missing"), *good_parts("A1", 10)]))
    assert [x.cut for each in reports for x in each.events] == [reports[0].cuts[0].id]


def test_limits_are_learned_within_one_long_recording(plant, monkeypatch):
    monkeypatch.setattr(backtest, "ROUND_S", 10.0)
    [report] = plant.backtest([joined(good_parts("A1", 14))])
    judged = [cut.verdict for cut in report.cuts if cut.signature]
    assert (judged[0], judged[-1]) == ("unmonitored", "ok")


@pytest.mark.parametrize(("first_s", "pause_s"), [(0.0, 0.0), (1.6e9, 3600.0)])
def test_time_advances_as_the_recordings_do(taught, first_s, pause_s):
    streams = good_parts("A1", 2, first=50)
    length_s = len(streams[0].trace) * streams[0].trace.period_s
    for number, start_s in enumerate((first_s, first_s + length_s + 3600)):
        trace = replace(streams[number].trace, time=streams[number].trace.time + start_s)
        streams[number] = with_rows(replace(streams[number], trace=trace), slice(None))
    one, two = (report.cuts[0] for report in taught.backtest(streams))
    expected_s = two.end_s - one.end_s - 3600 + pause_s
    assert (two.time - one.time).total_seconds() == pytest.approx(expected_s, abs=0.3)


def test_the_reports_before_a_bad_file_are_not_lost(plant):
    reports = plant.backtest([part("A1"), Run(Path("absent.csv"), "A1")])
    assert next(reports).verdict == "unmonitored"
    with pytest.raises(InputError, match=r"absent\.csv"):
        next(reports)
