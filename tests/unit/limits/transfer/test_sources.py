"""Limits from one machine watch the others."""

import numpy as np
import pytest

from cutwatch import sim
from cutwatch.jobs.survey import survey
from cutwatch.limits.transfer.similarity import fit_gains
from cutwatch.store.sql.database import Database
from parts import FACING, TURNING, good_parts, parameterisation, part, run_of, with_signals

TARGETS = ("A2", "A3", "B", "C")


def surveys(plant):
    with Database(plant.settings) as database:
        return {each.machine: each for each in survey(database)}


def with_gain(stream, gain, role="spindle_torque"):
    load = stream.trace.signals["spindle_torque"] * gain
    return with_signals(stream, **{"spindle_torque": None} | {role: load})


@pytest.mark.parametrize("job", [FACING, TURNING], ids=lambda job: job.name)
@pytest.mark.parametrize("case", sim.GOOD_CASES)
def test_good_parts_pass_on_every_model(taught, case, job):
    reports = list(taught.check(part(name, case, job=job) for name in TARGETS))

    assert [report.verdict for report in reports] == ["ok"] * len(TARGETS)
    assert {cut.source_machines for report in reports for cut in report.cuts} == {("A1",)}


@pytest.mark.parametrize(
    ("case", "kind"),
    [
        ("groove", "load_fell"),
        ("breakage", "load_rose"),
        ("inclusion", "load_rose"),
        ("missing", "load_fell"),
        ("worn", "load_rose"),
        ("collision", "collision"),
    ],
)
def test_each_fault_raises_one_alarm_after_its_onset_on_every_model(taught, case, kind):
    for name, report in zip(
        TARGETS, taught.check(part(name, case) for name in TARGETS), strict=True
    ):
        [alarm] = report.alarms
        assert report.warnings.get(alarm.id, alarm).kind == kind
        assert report.raised_s(alarm) >= run_of(name, case, 100).onset_s


@pytest.mark.parametrize(("period_s", "good"), [(0.001, "ok"), (0.02, "ok"), (0.1, "unmonitored")])
def test_other_sample_periods_work_unless_they_would_hide_a_break(plant, period_s, good):
    plant.calibrate(parameterisation(name, period_s=period_s) for name in ("A1", "B"))
    plant.learn(good_parts("A1", period_s=period_s))

    reports = plant.check(part("B", case, period_s=period_s) for case in ("ok", "hold", "missing"))

    assert [report.verdict for report in reports] == [good, good, "alarm"]


def test_a_spindle_that_turns_the_other_way_is_watched_alike(taught):
    def reversed_(stream):
        signals = stream.trace.signals
        return with_signals(
            stream,
            spindle_speed=-signals["spindle_speed"],
            spindle_torque=-signals["spindle_torque"],
        )

    reports = list(taught.check(reversed_(part("A2", case)) for case in ("ok", "missing")))

    assert reports[0].verdict == "ok"
    assert reports[1].alarms[0].kind == "load_fell"


def test_an_uncalibrated_machine_borrows_nothing_and_is_told_why(plant):
    plant.calibrate([parameterisation("A1")])
    plant.learn([*good_parts("A1"), part("A2", job=TURNING)])

    [report] = plant.check([part("A2")])

    assert report.verdict == "unmonitored"
    assert "A2 is not calibrated" in report.cuts[0].reason


@pytest.mark.parametrize("unknown", ["tool", "material"])
def test_nothing_is_shared_without_a_tool_and_a_material(plant, unknown):
    plant.calibrate(parameterisation(name) for name in ("A1", "A2"))
    plant.learn(good_parts("A1", **{unknown: None}))

    reports = plant.check(part(name, **{unknown: None}) for name in ("A1", "A2"))

    assert [report.verdict for report in reports] == ["ok", "unmonitored"]


def test_a_current_is_not_borrowed_from_another_drive(plant):
    def current(stream):
        return with_gain(stream, 0.5, "spindle_current")

    plant.calibrate(current(parameterisation(name)) for name in ("A1", "A2", "C"))
    plant.learn(current(stream) for stream in good_parts("A1"))

    same, other = plant.check(current(part(name)) for name in ("A2", "C"))

    assert same.verdict == "ok"
    assert "another drive" in other.cuts[0].reason


def test_three_references_from_each_of_three_machines_are_pooled(plant):
    plant.calibrate(parameterisation(name) for name in ("A1", "A2", "A3", "B"))
    plant.learn(stream for name in ("A1", "A2", "A3") for stream in good_parts(name, 3))

    good, faulty = plant.check([part("B"), part("B", "groove")])

    assert (good.verdict, faulty.verdict) == ("ok", "alarm")
    assert sorted(faulty.alarms[0].source_machines) == ["A1", "A2", "A3"]


def test_the_most_similar_machine_lends_until_a_machine_has_nine_of_its_own(plant):
    plant.calibrate(parameterisation(name) for name in ("A1", "A2", "C"))
    plant.learn(good_parts("A1") + good_parts("C"))
    before = surveys(plant)["A2"]
    assert before.similarity["A2"] == 1 > before.similarity["A1"] > 2 * before.similarity["C"]
    assert [cover.references for cover in before.covers] == [{"A1": 9}]

    plant.learn(good_parts("A2", 4))
    assert surveys(plant)["A2"].covers[0].references == {"A2": 4, "A1": 9}

    plant.learn(good_parts("A2", 5, first=4))
    assert surveys(plant)["A2"].covers[0].references == {"A2": 9}


def test_a_gain_measured_on_one_job_carries_over_to_another(plant):
    plant.calibrate([parameterisation("A1"), with_gain(parameterisation("A2"), 1.4)])
    plant.learn(good_parts("A1") + good_parts("A1", job=sim.facing(1)))
    first_part = with_gain(part("A2", job=sim.facing(1)), 1.4)
    assert next(plant.check([first_part])).verdict == "alarm"

    plant.learn(with_gain(stream, 1.4) for stream in good_parts("A2"))

    assert next(plant.check([first_part])).verdict == "ok"


def test_gains_compare_only_machines_that_shared_cuts_connect():
    gains = fit_gains([{"a": 10, "b": 12}, {"b": 3, "c": 1.5}, {"d": 5, "e": 5}, {"f": 1}])

    assert np.allclose([gains[name].gain / gains["a"].gain for name in "bc"], [1.2, 0.6])
    assert gains["a"].group == gains["c"].group != gains["d"].group
    assert "f" not in gains
