from dataclasses import replace
from itertools import accumulate, count

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutwatch.model.context import Context
from cutwatch.model.cut import Cut, Signature
from cutwatch.model.reasons import Reason, Why
from cutwatch.processors.agents.archive import archive
from cutwatch.processors.agents.wear import follow_wear
from cutwatch.settings import Settings
from cutwatch.store.sql.database import Database
from cutwatch.store.sql.tools.tool_changes import record_tool_change
from cutwatch.store.sql.tools.tool_health import load_history, tool_health
from cutwatch.telemetry import clock
from cutwatch.tools import wear


def trends(rises, scatter=0.02, seed=0):
    noise = np.random.default_rng(seed).normal(1, scatter, len(rises))
    return list(accumulate(40 * (1 + np.array(rises)) * noise, wear.follow, initial=wear.Trend()))[
        1:
    ]


@given(st.integers(20, 400), st.integers(0, 1000))
def test_it_warns_before_the_limits_would_and_not_while_the_tool_is_fresh(cuts, seed):
    rises = np.linspace(0, wear.LIMIT_RISE, cuts)
    final = trends([0] * 5 + [*rises], seed=seed)[-1]
    assert 0.03 < rises[final.warned_at - 6] < wear.LIMIT_RISE


@given(st.integers(0, 1000))
def test_a_steady_tool_with_odd_cuts_neither_warns_nor_starts_again(seed):
    rises = np.zeros(200)
    rises[[3, 50, 51, 120]] = 0.5, 0.3, 0.3, -0.6
    final = trends(rises, seed=seed)[-1]
    assert (final.cuts, final.warned_at) == (200, None)


def test_the_interval_holds_the_cuts_that_remain():
    left = wear.remaining(trends(np.arange(120) * 0.001)[-1])
    assert left.fewest < 64 < left.most
    assert left.cuts == pytest.approx(64, rel=0.35)
    assert wear.remaining(trends(np.zeros(120), scatter=0)[-1]) is None


def test_a_step_down_is_a_new_tool_only_if_it_gives_back_the_rise():
    worn = [*np.linspace(0, 0.16, 80)]
    assert trends(worn + [0] * 10, 0.01)[-1].cuts == 10
    assert trends(worn + [0.095] * 10, 0.001)[-1].cuts == 90
    assert trends([0] * 40 + [-0.07] * 10, 0.005)[-1].cuts == 50


def test_a_load_that_drifts_back_can_warn_again():
    there_and_back = [0] * 9 + [0.14] * 9 + [*np.linspace(0.14, 0, 60)] + [0] * 20
    assert trends(there_and_back, 0.005)[-1].warned_at is None
    assert trends(there_and_back + [0.14] * 9, 0.005)[-1].warned_at


@pytest.mark.parametrize("before", [6, 20, 100])
def test_a_jump_to_a_harder_blank_is_no_wear_but_a_rise_on_top_of_it_is(before):
    blanks = [0] * before + [0.1] * 30
    assert trends(blanks, 0.003)[-1].warned_at is None
    assert trends([*blanks, *np.linspace(0.1, 0.15, 30)], 0.003)[-1].warned_at
    assert trends([0] * before + [*np.linspace(0, 0.1, 30)] + [0.1] * 15, 0.003)[-1].warned_at


WORN = [10.0] * 9 + [10.3, 10.5, 10.7] + [11.0] * 6
CONTEXT = Context(stream="0" * 16, period_s=0.008, signals=("x", "spindle_speed", "spindle_torque"))


class Lathe:
    def __init__(self, database):
        self.database, self.raised, self.numbers = database, [], count()

    def cut(self, load, place=0.0, **changes):
        signature = Signature(
            start=(place, 0, 0), direction=(1, 0, 0), speed_rpm=900, feed_mm_rev=1
        )
        times = dict.fromkeys(("start_s", "end_s", "start_sequence", "end_sequence"), 0)
        cut = Cut(
            id=str(next(self.numbers)),
            machine="L",
            context=replace(CONTEXT, tool="T"),
            time=clock.now(),
            length=10,
            verdict="unmonitored",
            signature=signature,
            load=load,
            loaded=True,
            learning=True,
            **times,
        )
        # Twice, as after a rebalance.
        for each in [replace(cut, **changes)] * 2:
            archive(self.database, replace(each, loaded=False))
            follow_wear(self.database, self.raised.append, each)

    def wear(self):
        with self.database.read() as connection:
            return tool_health(connection, clock.now())[0].wear


@pytest.fixture
def lathe(tmp_path):
    with Database(Settings(home=tmp_path)) as database:
        yield Lathe(database)


def test_a_tool_warns_once_over_all_its_operations_and_again_in_its_next_life(lathe):
    for life in (1, 2):
        for load in [10.0] * 3 + WORN:
            lathe.cut(load)
            lathe.cut(3 * load, place=50)
        assert [(alarm.category, alarm.tool) for alarm in lathe.raised] == [("wear", "T")] * life
        assert [each.rise for each in lathe.wear()] == pytest.approx([0.1, 0.1])


def test_a_told_change_starts_the_trend_again(lathe):
    for load in WORN:
        lathe.cut(load)
    with lathe.database.write() as connection:
        record_tool_change(connection, "L", None, clock.now())
    assert [(each.cuts, each.warned) for each in lathe.wear()] == [(0, False)]
    lathe.cut(11.0)
    (only,) = lathe.wear()
    assert only.cuts == 1
    with lathe.database.read() as connection:
        assert load_history(connection, only.operation) == [*WORN, 11.0]


def test_disturbed_unloaded_and_alarmed_cuts_are_skipped(lathe):
    lathe.cut(10.0)
    lathe.cut(10.0, why_no_reference=Reason(Why.FEED_HELD))
    lathe.cut(10.0, loaded=False)
    lathe.cut(2.0, verdict="alarm")
    lathe.cut(None)
    assert [each.cuts for each in lathe.wear()] == [1]
