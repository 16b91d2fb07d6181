"""The period and the sequence that a time column gives."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from cutwatch.errors import InputError
from cutwatch.traces import read_trace
from cutwatch.traces.sampling.clock import read_clock

N = np.arange(600)


@pytest.mark.parametrize("period", [0.001, 0.002, 0.0025, 0.008, 0.1])
@pytest.mark.parametrize("start", [0, 1.7e9])
def test_period_is_exact(table, period, start):
    trace = read_trace(table(start + N * period))
    assert (trace.period_s, trace.time[0]) == (period, start)
    assert_array_equal(trace.sequence, N)


@pytest.mark.parametrize(("period", "decimals"), [(0.0025, 3), (1 / 300, 3), (0.008, 2)])
def test_rounded_time_has_no_gaps(table, period, decimals):
    trace = read_trace(table((N * period).round(decimals), x=N))
    assert trace.period_s == pytest.approx(period, rel=2e-3)
    assert_array_equal(trace.sequence, N)


@given(seed=st.integers(0, 1000), jitter=st.floats(0, 0.2), lost=st.integers(2, 300))
def test_gap_is_found_through_jitter(seed, jitter, lost):
    sequence = N + lost * (N >= 200)
    time = (sequence + np.random.default_rng(seed).uniform(-jitter, jitter, len(N))) * 0.008
    clock = read_clock(time, [])
    assert clock.period == 0.008
    assert np.flatnonzero(np.diff(clock.sequence) > 1).tolist() == [199]
    assert abs(clock.sequence[-1] - sequence[-1]) <= 1


@given(lost=st.sets(st.integers(1, 598), max_size=100))
def test_every_lost_row_is_a_gap(lost):
    sequence = np.delete(N, list(lost))
    assert_array_equal(read_clock(sequence * 0.008, []).sequence, sequence)


def test_late_row_is_no_gap(table):
    assert_array_equal(read_trace(table((N + 0.8 * (N == 50)) * 0.008)).sequence, N)


def test_row_without_time_is_a_gap(table):
    trace = read_trace(table(np.where(N == 5, np.nan, N * 0.008)))
    assert_array_equal(trace.sequence, np.delete(N, 5))


@pytest.mark.parametrize("rows", [np.r_[:50, 49:600], np.r_[:50, 30:600], np.repeat(N, 2)])
def test_repeated_rows_are_dropped(table, rows):
    trace = read_trace(table(rows * 0.008, x=rows))
    assert_array_equal(trace.sequence, N)
    assert_array_equal(trace.signals["x"], N)


@pytest.mark.parametrize("back", [1, 20, 450_000])
def test_clock_that_steps_back_continues(table, back):
    time = (N - back * (N >= 300)) * 0.008
    trace = read_trace(table(time, x=N))
    assert trace.period_s == 0.008
    assert_array_equal(trace.sequence, N)
    assert_array_equal(trace.time, time)


def test_time_of_day_passes_midnight(save):
    rows = [f"{time},1,2,3" for time in ("23:59:59.98", "23:59:59.99", "00:00:00.00")]
    trace = read_trace(save("\n".join(["time,x,spindle_speed,spindle_load", *rows])))
    assert trace.time.tolist() == [0, 0.01, 0.02]


def test_milliseconds_without_a_unit_warn_once(table, caplog):
    trace = read_trace(table(N * 8))
    assert (trace.period_s, trace.time[9]) == (0.008, 0.072)
    assert ["milliseconds" in record.message for record in caplog.records] == [True]


def test_time_unit_overrides(table, caplog):
    assert read_trace(table(N * 2000), time_unit="us").period_s == 0.002
    assert not caplog.records
    with pytest.raises(InputError, match="period of 8000 ms"):
        read_trace(table(N * 8), time_unit="s")
    with pytest.raises(InputError, match="not a time unit"):
        read_trace(table(N * 8), time_unit="ticks")


@pytest.mark.parametrize(
    ("time", "message"),
    [
        (N * 0.0005, r"period of 0\.5 ms.*from 1 to 2000 ms"),
        (N * 5000.0, "period of 5.* ms"),
        (N * -0.008, "backwards"),
        (N // 125, "more decimals"),
        (N * 0, "more decimals"),
    ],
)
def test_unusable_clock(table, time, message):
    with pytest.raises(InputError, match=message):
        read_trace(table(time, x=N))
