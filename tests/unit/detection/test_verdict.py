"""What could not be watched is never ok, and never an alarm."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutwatch import sim
from parts import TURNING, good_parts, part, run_of, stream_of, with_rows, with_signals


def judge(plant, stream):
    [report] = plant.check([stream])
    return report


def scaled_in_cut(stream, rows, factor):
    """The stream with its cutting load, over that of the same run with no tool, scaled."""
    torque = stream.trace.signals["spindle_torque"].copy()
    idle = part(stream.machine, "missing").trace.signals["spindle_torque"]
    torque[rows] = idle[rows] + factor * (torque[rows] - idle[rows])
    return with_signals(stream, spindle_torque=torque)


@given(start=st.integers(105, 330), length=st.integers(1, 120), lathe=st.sampled_from(["A2", "B"]))
def test_a_gap_in_a_cut_leaves_it_unmonitored(taught, start, length, lathe):
    stream = part(lathe)
    report = judge(
        taught,
        with_rows(stream, np.delete(np.arange(len(stream.trace)), slice(start, start + length))),
    )

    assert report.verdict == "unmonitored"
    assert "lost" in report.cuts[0].reason


@pytest.mark.parametrize("role", ["spindle_torque", "spindle_speed", "x"])
@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30])
def test_a_value_that_is_no_number_never_reads_as_a_load(taught, role, value):
    stream = part("A2")
    signal = stream.trace.signals[role].copy()
    signal[200:230] = value

    report = judge(taught, with_signals(stream, **{role: signal}))

    assert (report.verdict, report.cuts[0].reason) == (
        "unmonitored",
        "samples were lost or invalid",
    )


def test_checks_resume_after_a_gap(taught):
    stream = part("A2", "breakage")
    onset = int(run_of("A2", "breakage", 100).onset_s / 0.008)

    assert (
        judge(taught, with_rows(stream, np.r_[: onset - 5, onset + 20 : len(stream.trace)])).verdict
        == "alarm"
    )


def test_a_gap_that_hides_a_whole_cut_is_reported(taught):
    stream = part("A2", job=TURNING)
    cuts = judge(taught, stream).cuts
    hidden = np.r_[: cuts[1].start_sequence - 3, cuts[1].end_sequence + 20 : len(stream.trace)]

    report = judge(taught, with_rows(stream, hidden))

    assert [cut.verdict for cut in report.cuts] == ["ok", "unmonitored", "ok", "ok"]


def test_a_step_of_the_clock_changes_nothing_but_the_times(taught):
    stream = part("A2")
    time = stream.trace.time - 3600 * (np.arange(len(stream.trace)) > 200)

    assert judge(taught, replace(stream, trace=replace(stream.trace, time=time))).verdict == "ok"


@given(start=st.integers(130, 380))
def test_a_stream_that_begins_in_mid_cut_is_unmonitored(taught, start):
    assert judge(taught, with_rows(part("A1"), slice(start, None))).verdict == "unmonitored"


def test_a_stream_that_ends_in_mid_cut_is_unmonitored_unless_it_has_alarmed(taught):
    short = judge(taught, with_rows(part("A2"), slice(250)))

    assert short.verdict == "unmonitored"
    assert "ended after" in short.cuts[0].reason
    assert judge(taught, with_rows(part("A2", "missing"), slice(250))).verdict == "alarm"


def test_a_cut_that_leaves_the_path_of_its_references_is_unmonitored(taught):
    stream = part("A2")
    z = stream.trace.signals["z"] + 0.02 * np.clip(np.arange(len(stream.trace)) - 150, 0, None)

    assert "left the path" in judge(taught, with_signals(stream, z=z)).cuts[0].reason


def test_a_cut_too_light_to_see_is_unmonitored(plant):
    plant.learn(part("B", "missing", seed, sim.turning(rpm=1200)) for seed in range(9))

    report = judge(plant, part("B", "missing", job=sim.turning(rpm=1200)))

    assert {cut.reason for cut in report.cuts} == {
        "the cut is too light or too short to tell from the air"
    }


def test_a_file_with_no_cut_is_unmonitored(taught):
    report = judge(taught, with_rows(part("A2"), slice(30)))

    assert (report.verdict, report.cuts) == ("unmonitored", [])


def test_an_alarm_is_raised_by_the_sample_that_it_names(taught):
    stream = part("B", "breakage")
    [alarm] = judge(taught, stream).alarms

    assert (
        judge(taught, with_rows(stream, slice(alarm.sequence + 1))).alarms[0].time_s == alarm.time_s
    )
    assert not judge(taught, with_rows(stream, slice(alarm.sequence))).alarms


def test_a_breakage_after_a_wear_alarm_escalates_the_same_alarm(taught):
    worn = scaled_in_cut(part("A1"), slice(None), 1.33)
    [warning] = judge(taught, worn).alarms

    report = judge(taught, scaled_in_cut(worn, slice(warning.sequence + 80, None), 0.1))

    [alarm] = report.alarms
    assert (warning.severity, warning.kind, warning.escalated) == ("warning", "load_rose", False)
    assert (alarm.severity, alarm.kind, alarm.escalated) == ("critical", "load_fell", True)
    assert 80 <= alarm.sequence - warning.sequence < 85
    assert alarm.value < alarm.limit
    assert report.raised_s(alarm) == warning.time_s


def test_two_references_can_vouch_for_a_cut_but_not_condemn_one(plant):
    plant.learn(good_parts("A1", 2))

    assert judge(plant, part("A1")).verdict == "ok"
    assert "too few" in judge(plant, part("A1", "missing")).cuts[0].reason


def test_sensitivity_narrows_the_limits_of_a_machine_or_of_one_operation(plant):
    [operation] = plant.learn(good_parts("A1")).operations
    heavier = scaled_in_cut(part("A1"), slice(None), 1.14)
    assert judge(plant, heavier).verdict == "ok"

    plant.set_sensitivity(2.5, machine="A1")
    assert judge(plant, heavier).verdict == "alarm"

    plant.set_sensitivity(1.0, operation=operation.id)
    assert judge(plant, heavier).verdict == "ok"


def without_positions(case, seed):
    stream = part("A1", case, seed, sim.turning(rpm=1200))
    feed = -np.gradient(stream.trace.signals["z"]) / 0.008 * 60
    signal = ((feed > 100) & (feed < 500)).astype(float)
    signal[np.convolve(signal, np.ones(21), "same") < 11] = 0
    blind = with_signals(stream, x=None, y=None, z=None, cut_signal=signal)
    return with_rows(blind, slice(int(4.0 / 0.008)))


def test_a_machine_with_no_positions_is_watched_by_its_cut_signal(plant):
    plant.learn(without_positions("ok", seed) for seed in range(9))

    verdicts = [
        judge(plant, without_positions(case, 100)).verdict
        for case in ("ok", "cold", "missing", "groove")
    ]

    assert verdicts == ["ok", "ok", "alarm", "alarm"]


def test_with_no_program_a_cut_is_known_by_its_feed_and_speed_on_any_layer(plant):
    def anonymous(seed, job, lift=0.0):
        trace = run_of("A1", "ok", seed, job).trace
        stream = stream_of("A1", trace, program=None, program_digest=None, tool=None)
        return with_signals(stream, z=trace.signals["z"] + lift)

    plant.learn(anonymous(seed, sim.facing(4)) for seed in range(9))

    assert judge(plant, anonymous(100, sim.facing(4), lift=-7.0)).verdict == "ok"
    assert judge(plant, anonymous(100, sim.facing(1))).verdict == "unmonitored"
