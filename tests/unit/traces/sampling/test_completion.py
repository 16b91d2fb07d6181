"""Speed from angle, and signals that are slower than their file."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cutwatch.errors import InputError
from cutwatch.traces import read_trace

N = np.arange(402)
TIME = N * 0.002


def every(stride, values):
    return np.where(N % stride == 0, values, np.nan)


def speed(path):
    return read_trace(path).signals["spindle_speed"]


@pytest.mark.parametrize("rpm", [2100, -2100, 0])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda angle: angle + 1e6,
        lambda angle: angle % 360,
        lambda angle: angle % 360 - 180,
        lambda angle: angle % 3600,
        lambda angle: (angle + 2**31 / 1e3 - 5000) % (2**32 / 1e3) - 2**31 / 1e3,
        lambda angle: (angle - 5000) % (2**32 / 1e3),
    ],
)
def test_speed_from_angle(table, rpm, wrap):
    assert_allclose(speed(table(TIME, spindle_angle=wrap(TIME * rpm * 6))), rpm, atol=1e-3)


def test_speed_is_causal(table):
    angle = np.cumsum(np.where(N < 100, 12.0, 24.0))
    assert_allclose(speed(table(TIME, spindle_angle=angle)), np.where(N < 100, 1000, 2000))


def test_gap_and_missing_angle_make_no_spike(table):
    time = TIME + 0.5 * (N >= 100)
    angle = np.where(N == 50, np.nan, time * 6000 % 360)
    assert_allclose(speed(table(time, spindle_angle=angle)), np.where(N == 50, np.nan, 1000))


def test_recorded_speed_beats_the_angle(table):
    assert set(speed(table(TIME, spindle_angle=N, spindle_speed=7))) == {7}


@pytest.mark.parametrize(("period", "rpm"), [(0.05, 1000), (0.008, np.linspace(0, 6000, 402))])
def test_ambiguous_wrapped_angle_is_refused(table, period, rpm):
    angle = np.cumsum(np.full(len(N), 6 * period) * rpm)
    assert speed(table(N * period, spindle_angle=angle))[-1] == pytest.approx(np.max(rpm))
    with pytest.raises(InputError, match="ambiguous"):
        read_trace(table(N * period, spindle_angle=angle % 360))


def test_wrapped_angle_states_its_top_speed(table, caplog):
    assert_allclose(speed(table(N * 0.008, spindle_angle=N * 48 % 360)), 1000)
    assert "below 3750 rpm" in caplog.text


def test_slow_load_is_held_and_slow_position_moves_evenly(table):
    signals = read_trace(table(TIME, x=every(4, N / 10), spindle_torque=every(4, N))).signals
    assert_array_equal(signals["spindle_torque"], N // 4 * 4)
    assert_allclose(signals["x"], N / 10)


def test_slow_angle_gives_steady_speed(table):
    assert_allclose(speed(table(TIME, spindle_angle=every(4, N * 12))), 1000)


@pytest.mark.parametrize("role", ["x", "spindle_torque"])
def test_lost_value_of_a_slow_signal_stays_missing(table, role):
    values = every(4, np.where(N == 40, np.nan, N))
    read = read_trace(table(TIME, **{role: values})).signals[role]
    assert np.flatnonzero(np.isnan(read)).tolist() == [40, 41, 42, 43]


@pytest.mark.parametrize("lost", [N > 100, np.random.default_rng(0).random(len(N)) < 0.6])
def test_dropout_is_not_filled(table, lost):
    read = read_trace(table(TIME, spindle_torque=np.where(lost, np.nan, 1)))
    assert_array_equal(np.isnan(read.signals["spindle_torque"]), lost)


def test_a_slow_load_sets_the_period_and_one_past_two_seconds_is_refused(table):
    rows = np.arange(1000)
    load = np.where(rows % 25 == 0, rows + 0.5, np.nan)
    trace = read_trace(table(rows * 0.008, x=rows / 10, spindle_torque=load))
    assert trace.period_s == 0.2
    assert_array_equal(trace.signals["spindle_torque"], load[::25])
    assert_allclose(trace.signals["x"], rows[::25] / 10)

    with pytest.raises(InputError, match=r"only every 2500 ms, .* every 2000 ms"):
        read_trace(table(rows * 0.1, spindle_torque=load))


def test_empty_column_gives_way_to_one_with_values(table, caplog):
    trace = read_trace(table(TIME, y=np.nan, spindle_torque=np.nan, spindle_current=3))
    assert set(trace.signals) == {"x", "spindle_speed", "spindle_current"}
    assert "no values for spindle_torque, y" in caplog.text


def test_only_load_stays_missing_when_empty(table):
    assert np.isnan(read_trace(table(TIME, spindle_torque=np.nan)).signals["spindle_torque"]).all()


def test_a_meter_written_only_on_change_is_held(table):
    load = np.repeat(np.arange(60.0) % 7, np.arange(60) % 5 + 1)
    x = np.minimum(np.arange(len(load)), 50.0)
    written = {"spindle_load": load, "x": x, "spindle_speed": np.full(len(load), 900.0)}
    changes = {k: np.where(np.diff(v, prepend=-1), v, np.nan) for k, v in written.items()}
    time = np.arange(len(load)) * 0.1
    signals = read_trace(table(time, spindle_torque=np.nan, **changes)).signals
    for role, values in written.items():
        assert_array_equal(signals[role], values)


def test_a_meter_that_repeats_itself_has_lost_its_empty_cells(table):
    load = np.where(N % 23 < 3, np.nan, N // 10)
    trace = read_trace(table(N * 0.1, spindle_torque=np.nan, spindle_load=load))
    assert_array_equal(trace.signals["spindle_load"], load)
