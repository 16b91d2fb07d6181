"""The on-change rule, with worked numbers."""

import numpy as np
import pytest

from cutwatch.traces.sampling.on_change import glided, held, polling_steps

MOMENTS = np.arange(7) * 0.1


def test_a_poll_is_the_shortest_step_that_recurs():
    stamped_twice, polls, unchanged = [0.001] * 3, [0.09, 0.1, 0.1, 0.11], [0.2, 0.3, 0.3, 0.5, 0.9]
    assert polling_steps(stamped_twice + unchanged + polls) == polls


def test_a_regular_signals_early_values_count_and_its_gaps_do_not():
    assert polling_steps([0.1, 0.14, 0.06, 0.1, 0.4], regular=True) == [0.06, 0.1, 0.1, 0.14]


def test_a_value_holds_from_the_nearest_sample_until_the_next_value():
    found = held(np.array([0.14, 0.36]), np.array([5.0, 7.0]), MOMENTS, 0.1)
    assert found == pytest.approx([np.nan, 5, 5, 5, 7, 7, 7], nan_ok=True)


def test_a_position_stands_through_a_pause_and_moves_in_the_poll_before_its_change():
    found = glided(np.array([0.0, 0.4, 0.6]), np.array([0.0, 2.0, 6.0]), MOMENTS, 0.1, 0.2)
    assert found == pytest.approx([0, 0, 0, 1, 2, 4, 6])
