"""The rate at which a source really reads its signals."""

import numpy as np
import pytest

from cutwatch.adapters.discovery.heard import MOST_WORDS, Heard, Recorder
from cutwatch.adapters.discovery.source import period_ms
from cutwatch.traces.mapping.described import Signal

RANDOM = np.random.default_rng(1)
EVERY_20_MS = np.arange(3000) * 0.02


def pace_of(z, load, period_s=None):
    heard = Heard([Signal("z"), Signal("load")], {0: z, 1: load}, period_s=period_s)
    return heard.pace_s({"z": 0, "spindle_load": 1})


def test_a_gateway_that_repeats_the_controls_readings_is_as_slow_as_the_control():
    readings = np.repeat(RANDOM.normal(size=600), 5)
    stale = (EVERY_20_MS, np.repeat(np.arange(600.0), 5))
    assert pace_of(stale, (EVERY_20_MS, readings), 0.02) == pytest.approx(0.1)


def test_a_slower_load_sets_the_pace_but_a_steady_one_does_not():
    z = (EVERY_20_MS, EVERY_20_MS)
    assert pace_of(z, (EVERY_20_MS[::10], RANDOM.normal(size=300))) == pytest.approx(0.2)
    assert pace_of(z, (EVERY_20_MS[::100], 20.0 + np.arange(30) % 2)) == pytest.approx(0.02)


def test_sweeps_that_vary_count_with_their_mean():
    times = np.cumsum(RANDOM.uniform(0.2, 0.48, 200))
    assert period_ms(pace_of((times, times), (times, RANDOM.normal(size=200)))) == 350


def test_a_first_value_from_last_week_does_not_stretch_the_grid():
    times = np.append(-6e5, EVERY_20_MS)
    assert len(Heard([Signal("z")], {0: (times, times)}).observed().values[0]) < 3300


def test_texts_are_bounded_and_may_follow_numbers():
    recorder = Recorder()
    for time, value in enumerate(["7", None, [1], *map("N{}".format, range(2 * MOST_WORDS))]):
        recorder.add(0, time, value)
    assert recorder.words()[0][:2] == ["7", "N0"]
    assert len(recorder.words()[0]) == MOST_WORDS
