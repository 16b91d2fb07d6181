import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from controls import EPOCH
from cutwatch.adapters.resampling.grid import Grid
from cutwatch.adapters.resampling.jitter import StampedValues

P = 0.01
ROLES = ("x", "spindle_speed", "spindle_load")


class Source:
    """Sends on change, and collects the samples that are whole."""

    def __init__(self, period_s=P):
        self.grid, self.blocks, self._last = Grid(ROLES, period_s, 0.5), [], {}

    def put(self, at, x, load, speed=1000.0):
        for role, value in zip(ROLES, (x, speed, load), strict=True):
            if self._last.get(role) != value:
                self.grid.observe(role, EPOCH + at, value)
                self._last[role] = value

    def take(self, now):
        self.blocks.append(self.grid.take(now))

    def play(self, times, x=lambda t: 10 * t, clock=0.0):
        for at in times:
            self.put(at + clock, x(at), math.sin(1000 * at))
            self.take(at)

    def __getitem__(self, name):
        def column(name):
            parts = [b.signals[name] if name in ROLES else getattr(b, name) for b in self.blocks]
            return np.concatenate(parts)

        whole = np.isfinite(sum(map(column, ROLES)))
        return column(name)[whole] - (EPOCH if name == "time" else 0)

    @property
    def runs(self):
        return len({id(block.run) for block in self.blocks if len(block.time)})


@given(st.lists(st.integers(1, 30), min_size=1))
def test_regular_values_pass_unchanged_however_they_are_split_into_messages(sizes):
    source, count = Source(), 0
    for size in [*sizes, 2]:
        for row in range(count, count + size):
            source.put(row * P, 0.1 * row, row % 7)
        count += size
        source.take(count * P)

    rows = np.arange(len(source["x"]))
    assert len(rows) >= count - 1 or count < 60
    assert (source["sequence"] == rows).all()
    assert source["x"] == pytest.approx(0.1 * rows)
    assert (source["spindle_load"] == rows % 7).all()


def test_jitter_leaves_a_constant_feed_constant_and_the_loads_noise_as_it_is():
    source = Source()
    times = np.arange(2000) * P + np.random.default_rng(1).uniform(-0.3, 0.3, 2000) * P

    source.play(times)

    assert (np.diff(source["sequence"]) == 1).all()
    assert np.diff(source["x"]) / P == pytest.approx(10, rel=0.02)
    assert np.isin(source["spindle_load"], [math.sin(1000 * at) for at in times]).all()
    assert source.grid.paces()["x"] == pytest.approx(P, rel=0.1)


@pytest.mark.parametrize("pace_s", [P, 1.03 * P, 2.5 * P])
def test_jitter_that_is_only_in_the_timestamps_is_taken_out(pace_s):
    source = Source()
    late = np.random.default_rng(1).uniform(0, 0.5 * pace_s, 2000)

    for row in range(2000):
        source.put(row * pace_s + late[row], 10 * row * pace_s, row % 7)
        source.take(row * pace_s)

    assert (np.diff(source["sequence"][-1000:]) == 1).all()
    assert np.diff(source["x"][-1000:]) / P == pytest.approx(10, rel=0.03)


def test_blocks_of_a_series_join_without_a_seam_but_a_missing_one_stays_missing():
    series, late = StampedValues(), np.random.default_rng(1).uniform(0, 0.01, 50)

    times = [series.times(n / 10 + late[n], 100, 1000) for n in range(50) if n != 40]

    steps = np.diff(np.concatenate(times))
    assert np.delete(steps, 3999) == pytest.approx(0.001, rel=0.01)
    assert steps[3999] == pytest.approx(0.1, abs=0.011)


def test_an_axis_that_stood_starts_to_move_only_when_it_was_seen_to():
    source = Source()

    source.play(np.arange(300) * P, lambda t: round(10 * (min(t, 1) + max(t - 1.3, 0)), 6))

    assert source["x"][100:131] == pytest.approx(10)
    assert source["x"][131] == pytest.approx(10.1)


def test_no_sample_is_made_across_a_silence_while_the_spindle_turns():
    source = Source()
    source.play(np.arange(100) * P)
    for second in (2, 3, 4):
        source.take(second)
    source.play(5 + np.arange(100) * P)

    time = source["time"]
    assert not ((time > 0.995) & (time < 4.995)).any()
    assert source["sequence"][-1] == 599
    assert source.runs == 1


def test_a_standing_machine_whose_server_answers_is_still_watched():
    source = Source()
    source.put(0, 5.0, 0.0, speed=0.0)
    for second in range(30):
        source.take(second)
    source.play(30 + np.arange(100) * P, lambda t: 5.0)

    assert (source["sequence"] == np.arange(3100)).all()
    assert (source["spindle_speed"][:3000] == 0).all()


def test_a_standing_machine_is_not_watched_while_its_server_is_away():
    source = Source()
    source.put(0, 5.0, 0.0, speed=0.0)
    for second in (*range(10), *range(30, 40)):
        source.take(second)

    assert not ((source["time"] > 10) & (source["time"] < 28)).any()
    assert source["time"][-1] > 37


@pytest.mark.parametrize("step", [-3600.0, 3600.0])
def test_a_clock_that_is_set_starts_a_new_stream(step):
    source = Source()
    source.play(np.arange(100) * P)
    source.play(1 + np.arange(500) * P, clock=step)

    assert source.runs == 2
    assert source["x"][-1] == pytest.approx(59.9)
    assert source["spindle_speed"][-1] == 1000


@pytest.mark.parametrize("step", [-0.05, -0.5, -1.5])
def test_a_clock_that_is_set_back_a_little_leaves_a_gap_and_not_a_jump(step):
    source = Source()
    source.play(np.arange(100) * P)
    source.play(1 + np.arange(500) * P, clock=step)

    adjacent = np.diff(source["sequence"]) == 1
    assert np.diff(source["x"])[adjacent] == pytest.approx(0.1, abs=1e-3)
    assert (np.count_nonzero(~adjacent), source.runs) == (1, 1)


def test_an_unavailable_value_is_a_gap():
    source = Source()
    for row in range(300):
        source.put(row * P, 0.1 * row, math.nan if 100 <= row < 200 else row)
        source.take(row * P)

    assert source["sequence"].tolist() == [*range(100), *range(200, 300)]


def test_a_faster_series_is_averaged_and_a_missing_part_of_it_is_not_filled_in():
    source = Source()
    for tenth in range(30):
        for row in range(10 * tenth, 10 * tenth + 10):
            source.grid.observe("x", EPOCH + row * P, 0.1 * row)
        source.grid.observe("spindle_speed", EPOCH + tenth / 10, 1000.0)
        if tenth != 15:
            times = EPOCH + tenth / 10 + np.arange(100) / 1000
            source.grid.extend("spindle_load", times.tolist(), [4.0, 6.0] * 50)
        source.take(tenth / 10)

    assert source["spindle_load"][1:149] == pytest.approx(5)
    assert set(range(290)) - set(source["sequence"]) == set(range(150, 160))


def test_the_pace_is_measured_and_a_load_that_seldom_changes_is_not_taken_for_a_slow_one():
    source, random = Source(0.1), np.random.default_rng(2)
    load = np.cumsum(random.random(3000) < 0.1) % 2
    for row in range(3000):
        source.put(row * 0.1, 0.5 * row, load[row])
        source.take(row * 0.1)
        assert max(source.grid.paces().values(), default=0) < 0.115

    source.play(300 + np.arange(100) * 0.25)
    assert source.grid.paces()["x"] == pytest.approx(0.25)


def test_a_change_of_work_takes_effect_at_its_own_sample():
    source = Source()
    for row in range(50):
        source.put(row * P, 0.1 * row, row)
    source.grid.change(EPOCH + 0.2, {"tool": "7"})

    assert source.grid.take(0).changes == [(20, {"tool": "7"})]
