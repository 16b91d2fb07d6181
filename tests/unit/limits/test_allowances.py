from dataclasses import replace

import pytest

from cutwatch.limits.allowances import SPINDLE_ALONE, WITH_THRUST, allowance_for


def test_the_spindle_is_allowed_more_only_where_an_axis_watches_too():
    assert allowance_for({0}) == SPINDLE_ALONE
    assert allowance_for(set()).sliding(1.0).level_fall == 0.0
    assert allowance_for({3}) == allowance_for({0, 1}) == WITH_THRUST


@pytest.mark.parametrize(("recent", "highest"), [(0.6, 1.26), (1.0, 1.26), (1.5, 1.89), (9.0, 2.2)])
def test_the_level_may_pass_the_recent_one_by_26_percent_up_to_a_bound(recent, highest):
    assert 1 + SPINDLE_ALONE.sliding(recent).level_rise == pytest.approx(highest)


def test_sliding_never_narrows_an_allowance_or_moves_its_windows():
    assert WITH_THRUST.sliding(1.0) == WITH_THRUST
    assert replace(SPINDLE_ALONE.sliding(2.0), level_rise=0.0, level_fall=0.0) == SPINDLE_ALONE


def test_nothing_slides_until_the_tool_has_a_recent_level():
    assert SPINDLE_ALONE.sliding(None) == SPINDLE_ALONE
