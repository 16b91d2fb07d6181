import numpy as np
import pytest

from cutwatch.model.signals import Change, Trace
from cutwatch.traces import read_trace
from cutwatch.traces.sampling.uneven import evened

ROWS = np.arange(400)


def trace(time, z):
    signals = {"z": z, "spindle_load": 10.0 * (ROWS >= 200)}
    return Trace(0.34, time, ROWS, signals, (Change(200, tool="2"),))


@pytest.mark.parametrize("sweeps", [np.linspace(0.2, 0.48), (0.2, 0.48)])
def test_sweeps_that_vary_give_a_constant_feed_and_only_a_silence_is_a_gap(sweeps):
    time = np.cumsum(np.random.default_rng(1).choice(sweeps, 400) + 5 * (ROWS == 300))

    even = evened(trace(time, 2 * time))

    adjacent = np.diff(even.sequence) == 1
    assert (even.period_s, np.count_nonzero(~adjacent)) == (0.35, 1)
    assert np.diff(even.signals["z"])[adjacent] == pytest.approx(0.7)
    assert even.changes[0].row == np.argmax(even.signals["spindle_load"])
    assert even.time[even.changes[0].row] == pytest.approx(time[200], abs=0.35)


def test_samples_from_a_steady_clock_stay_as_they_are_though_their_stamps_jitter():
    stamped = trace(0.34 * ROWS + np.random.default_rng(1).uniform(0, 0.1, 400), 0.7 * ROWS)

    assert evened(stamped) is stamped


def test_a_two_second_log_that_measures_a_little_over_is_taken(tmp_path):
    path = tmp_path / "log.csv"
    rows = "".join(f"{2.004 * row:.3f},{row},900,30\n" for row in range(50))
    path.write_text(f"time [s],z,spindle_speed,spindle_load\n{rows}")

    assert read_trace(path).period_s == 2
