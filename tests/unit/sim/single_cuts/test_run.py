"""Good runs against the laws that they should obey."""

from dataclasses import replace

import numpy as np
import pytest

from cutwatch.errors import InputError
from cutwatch.sim import CONDITIONS, MODELS, build_lathe, facing, simulate, turning

LATHE = build_lathe("A1", "A", 1)


def cutting_torque(lathe, job, case="ok", seed=0):
    """The trace, and the torque that it delivers beyond that of the same run in air."""
    trace = simulate(lathe, job, case, seed=seed).trace
    air = simulate(lathe, job, "missing", seed=seed).trace
    extra = trace.signals["spindle_torque"] - air.signals["spindle_torque"]
    return trace, extra * lathe.spindle.torque_gain


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("condition", CONDITIONS)
def test_facing_torque_is_kienzles_force_times_the_radius(model, condition):
    data, lathe = CONDITIONS[condition], build_lathe("L", model, 1)
    forces = []
    for seed in range(8):
        trace, torque = cutting_torque(lathe, facing(condition), seed=seed)
        x = trace.signals["x"]
        steady = (x > 18) & (x < 27)
        forces.append(np.mean(torque[steady] / x[steady]) * 1000)
    assert np.mean(forces) == pytest.approx(1750 * data.depth_mm * data.feed_mm_rev**0.83, rel=0.03)
    assert 0.005 < np.std(forces) / np.mean(forces) < 0.04


@pytest.mark.parametrize("model", MODELS)
def test_cutting_speed_is_constant_up_to_the_speed_limit(model):
    signals = simulate(build_lathe("L", model, 1), facing(1), seed=0).trace.signals
    x, rpm = signals["x"], signals["spindle_speed"]
    assert (2 * np.pi * x * rpm / 1000)[x > 16] == pytest.approx(250, rel=0.02)
    assert rpm[x < 8] == pytest.approx(3000, rel=0.005)
    assert rpm.max() < 3060


def test_the_command_torque_stops_at_the_drives_limit():
    weak = replace(LATHE, spindle=replace(LATHE.spindle, torque_limit_nm=50.0))
    signals = simulate(weak, facing(4), seed=0).trace.signals
    assert signals["spindle_torque"].max() == pytest.approx(50, abs=1)
    assert signals["spindle_speed"].max() < 3060


def test_turning_makes_four_cuts_whose_loads_follow_depth_feed_and_radius():
    trace, torque = cutting_torque(LATHE, turning())
    loaded = np.convolve(torque > 2, np.ones(10), "same") > 0
    assert np.count_nonzero(np.diff(loaded.astype(int)) == 1) == 4
    x, z = trace.signals["x"], trace.signals["z"]
    for radius, depth, feed in [(23, 2, 0.3), (21, 2, 0.3), (19.8, 1.2, 0.3), (19.3, 0.5, 0.15)]:
        steady = (np.abs(x - radius) < 0.01) & (z < -3) & (z > -13)
        expected = 2100 * depth * feed**0.76 * (radius + depth / 2) / 1000
        assert np.median(torque[steady]) == pytest.approx(expected, rel=0.07)


def test_constant_rpm_holds_one_speed_through_every_pass():
    job = turning(rpm=1200)
    assert simulate(LATHE, job, seed=0).trace.signals["spindle_speed"] == pytest.approx(
        1200, rel=0.02
    )
    assert "G97 S1200 M3" in job.program


def test_a_run_rests_at_both_ends_and_carries_the_work_offset():
    trace = simulate(LATHE, facing(3), seed=0).trace
    z = trace.signals["z"] - LATHE.z_offset_mm
    resting = (trace.time < 0.3) | (trace.time > trace.time[-1] - 0.3)
    assert z[resting] == pytest.approx(15, abs=0.01)
    assert z.min() == pytest.approx(-1.5, abs=0.01)


def test_the_program_states_the_cutting_data():
    program = facing(5).program
    assert "G96 S200 LIMS=3000 M3" in program
    assert "G1 X-0.5 Z-1.25 F0.25" in program
    assert program.endswith("M30\n")


def test_the_same_seed_gives_the_same_run_and_another_does_not():
    first, again, other = (simulate(LATHE, turning(), "breakage", seed=s) for s in (4, 4, 5))
    assert first.onset_s == again.onset_s != other.onset_s
    assert set(first.trace.signals) == {"x", "y", "z", "spindle_speed", "spindle_torque"}
    for role, values in first.trace.signals.items():
        np.testing.assert_array_equal(values, again.trace.signals[role])


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("period_s", [0.001, 0.002, 0.0021, 0.005, 0.0125, 0.1])
def test_every_period_samples_the_same_run(model, period_s):
    lathe = build_lathe("L", model, 1)
    usual = simulate(lathe, facing(1), "groove", seed=0)
    run = simulate(lathe, facing(1), "groove", seed=0, period_s=period_s)
    assert np.diff(run.trace.time) == pytest.approx(period_s)
    assert run.onset_s == pytest.approx(usual.onset_s, abs=0.015)
    assert run.trace.signals["spindle_torque"].mean() == pytest.approx(
        usual.trace.signals["spindle_torque"].mean(), rel=0.06
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: facing(6), "1 to 5"),
        (lambda: turning(rpm=0), "100 to 3000 rpm"),
        (lambda: simulate(LATHE, facing(1), "chatter", seed=0), "choose from ok, slow"),
        (lambda: simulate(LATHE, facing(1), seed=-1), "0 or more"),
        (lambda: simulate(LATHE, facing(1), seed=0, period_s=2.5), "0.001 to 2 s"),
        (lambda: simulate(LATHE, facing(1), seed=0, period_s=float("nan")), "0.001 to 2 s"),
    ],
)
def test_a_bad_argument_is_refused_with_what_is_allowed(call, message):
    with pytest.raises(InputError, match=message):
        call()
