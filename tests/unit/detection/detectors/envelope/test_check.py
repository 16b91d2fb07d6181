"""With no calibration, wear is a warning that a breakage can escalate, and an overload is not."""

import pytest

from parts import good_parts, part, with_signals


def scaled_cutting(stream, factor, start=0):
    torque = stream.trace.signals["spindle_torque"].copy()
    idle = part(stream.machine, "missing").trace.signals["spindle_torque"]
    torque[start:] = idle[start:] + factor * (torque[start:] - idle[start:])
    return with_signals(stream, spindle_torque=torque)


@pytest.mark.parametrize("lathe", ["A1", "B"])
def test_wear_on_an_uncalibrated_lathe_is_mostly_a_warning(plant, lathe):
    plant.learn(good_parts(lathe))

    reports = plant.check([part(lathe, "worn", seed) for seed in range(100, 120)])

    severities = [alarm.severity for report in reports for alarm in report.alarms]
    assert severities.count("warning") >= 16


@pytest.mark.parametrize("factor", [1.8, 3.0])
def test_an_overload_from_the_start_is_critical(plant, factor):
    plant.learn(good_parts("A1"))

    [report] = plant.check([scaled_cutting(part("A1"), factor)])

    assert [alarm.severity for alarm in report.alarms] == ["critical"]


def test_a_worn_tool_that_breaks_is_heard_of(plant):
    plant.learn(good_parts("A1"))

    [report] = plant.check([scaled_cutting(part("A1", "worn"), 0.1, start=200)])

    assert [(alarm.kind, alarm.escalated) for alarm in report.alarms] == [("load_fell", True)]


def test_a_signal_that_dies_while_the_spindle_speeds_up_alarms_at_once(plant):
    plant.learn(good_parts("A1"))
    torque = part("A1").trace.signals["spindle_torque"].copy()
    torque[240:] = 0.0

    [report] = plant.check([with_signals(part("A1"), spindle_torque=torque)])

    assert 240 <= report.alarms[0].sequence < 248
