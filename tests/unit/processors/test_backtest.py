import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from cutwatch.api import Cut, InputError, Plant, Run
from cutwatch.jobs.reactions.rehearsal import WouldDo, with_stops
from cutwatch.model.reactions import Action, Override, ReactionCause
from cutwatch.processors import backtest
from cutwatch.reactions.policy import Whereabouts, decide
from cutwatch.settings.reactions import ReactionSettings
from cutwatch.store.sql.database import Database
from cutwatch.store.sql.reactions import overrides
from cutwatch.telemetry.clock import now
from parts import good_parts, part, save, with_rows, with_signals
from reacting import alarm


def joined(streams, gap=0):
    """One long recording of several parts. With no `gap` of samples, the slides jump."""
    trace = streams[0].trace
    signals = {x: np.concatenate([s.trace.signals[x] for s in streams]) for x in trace.signals}
    rows = np.arange(sum(len(each.trace) for each in streams))
    rows += gap * np.repeat(np.arange(len(streams)), [len(each.trace) for each in streams])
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


def stops_of(reports):
    return [[x.reaction.actions[0] for x in each.reactions if x.is_stop] for each in reports]


def test_each_faulty_part_of_a_long_recording_stops_the_machine_once(taught):
    parts = [part("A1", case, 100 + n) for n, case in enumerate(("breakage", "ok", "missing"))]
    assert stops_of(taught.backtest([joined(parts, gap=100)])) == [["stop_now", "stop_now"]]


def test_what_follows_a_stop_in_the_same_part_is_no_further_stop():
    stop = decide(alarm(), Whereabouts(now=now()), ReactionSettings())
    marked = with_stops([WouldDo(stop, time_s) for time_s in (5.0, 9.0, 61.0)], [60.0])
    assert [each.is_stop for each in marked] == [True, False, True]


def test_an_alarm_of_a_part_long_gone_would_only_have_told_people(plant):
    first, *_ = plant.backtest([part("A1", "missing"), *good_parts("A1", 10)])
    assert [(x.reaction.actions, x.reaction.grounds) for x in first.reactions] == [
        ((), ("long_gone",))
    ]


def test_the_plants_own_overrides_and_its_limit_on_unwatched_parts_hold(tmp_path):
    (tmp_path / "cutwatch.toml").write_text("[machines.A1.reaction]\nunwatched_parts = 2\n")
    plant = Plant(tmp_path)
    with Database(plant.settings) as database, database.write() as connection:
        gentle = Override(cause=ReactionCause.BREAKAGE, actions=(Action.CHANGE_TOOL,))
        overrides.put(connection, "A1", gentle, who="Ada", now=now())

    reports = list(plant.backtest([*good_parts("A1", 3), part("A1", "breakage", 100)]))

    assert stops_of(reports) == [[], [], ["stop_after_part"], []]
    assert [each.reaction.actions for each in reports[-1].reactions] == [gentle.actions]


def test_results_are_the_same_whatever_the_size_of_a_window(tmp_path, small_windows):
    shift = joined([*good_parts("A1", 12), part("A1", "breakage")], gap=100)
    teaching = save(tmp_path, good_parts("A1"))[0]
    [run], _ = save(tmp_path, [shift])

    def results(home):
        plant = Plant(tmp_path / home)
        learned = [(each.id, each.reference_count) for each in plant.learn(teaching).operations]
        [checked], [tested] = plant.check([run], curves=True), plant.backtest([run])
        assert checked.alarms
        assert tested.alarms
        events = [*checked.cuts, *checked.alarms, *tested.cuts, *tested.alarms]
        judged = [
            (x.id, x.verdict, x.load) if isinstance(x, Cut) else (x.id, x.time_s, x.limit)
            for x in events
        ]
        return learned, judged, checked.curves.high.tobytes()

    whole = results("whole")
    small_windows(101)
    assert results("in windows") == whole


def test_limits_that_lack_memory_end_a_teach_in_and_a_backtest(plant, monkeypatch, caplog):
    monkeypatch.setattr("cutwatch.limits.references.build", lambda *_: bytearray(2**60))
    with pytest.raises(MemoryError):
        list(plant.backtest(good_parts("A1", 11)))
    with pytest.raises(MemoryError):
        plant.learn(good_parts("A1", 3))
    assert "Traceback" not in caplog.text
