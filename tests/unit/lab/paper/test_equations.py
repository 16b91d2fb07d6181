"""A worked example for each of the paper's equations."""

import numpy as np
import pytest

from cutwatch.lab.paper import equations


def test_equation_1_is_the_length_of_the_velocity():
    x, y, z = [300, 0, -200], [400, 0, 300], [0, 0, 600]
    assert equations.feed_speed(np.array([x, y, z], float)).tolist() == [500, 0, 700]


def test_equation_2_excludes_both_bounds():
    feeds = np.array([0, 50, 51, 999, 1000, 24000.0])
    assert equations.is_cutting_feed(feeds).tolist() == [False, False, True, True, False, False]


def test_equation_3_reaches_q_samples_either_way():
    signal = np.array([1, 5, 2, 0, 3, 3, 4.0])
    low, high = equations.envelopes(signal, 1)
    assert low.tolist() == [1, 1, 0, 0, 0, 3, 3]
    assert high.tolist() == [5, 5, 5, 3, 3, 4, 4]
    assert [each.tolist() for each in equations.envelopes(signal, 0)] == [signal.tolist()] * 2


def test_equation_4_gives_each_side_its_own_deviation():
    # Three references of two samples. At the first, s is 1 below and 2 above; at the second, 0.
    lows = np.array([[7, 5], [8, 5], [9, 5.0]])
    highs = np.array([[10, 6], [12, 6], [14, 6.0]])
    low, high = equations.monitoring_limits(lows, highs, safety=6)
    assert low.tolist() == [8 - 6 * 1, 5]
    assert high.tolist() == [12 + 6 * 2, 6]


def test_equation_5_is_the_sample_standard_deviation():
    # The squares about the mean of 5 sum to 32. As printed, it would be sqrt(32) / 7 = 0.81.
    references = np.array([[2, 4, 4, 4, 5, 5, 7, 9.0]]).T
    assert equations.standard_deviation(references) == pytest.approx([(32 / 7) ** 0.5])
