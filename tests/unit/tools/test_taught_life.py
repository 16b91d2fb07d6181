from itertools import accumulate

import numpy as np
import pytest

from bare_loads import air, cut, load_stream
from cutwatch.limits.whole_life import life_of, lives_of
from cutwatch.tools import taught_life, wear

LIFE = (10.0, 12.5, 15.0, 18.0)


def passes(loads, seed):
    return [load_stream([air(1), cut(3.0, x), air(1)], seed + n) for n, x in enumerate(loads)]


def warnings(plant, loads):
    reports = list(plant.backtest(passes(loads, 100)))
    assert not any(report.alarms for report in reports)
    return [n for n, x in enumerate(reports) if "wear_warning" in [e.kind for e in x.events]]


def test_each_edge_of_four_cuts_is_warned_of_once_and_its_wear_raises_no_alarm(plant):
    [operation] = plant.learn(passes(LIFE, 0), whole_life=True).operations
    plant.set_sensitivity(1.0, machine="old")

    assert operation.proof.flaw is None
    assert warnings(plant, [9.5, 13, 16, 17, 19, 10, 14, 17]) == [3, 7]
    assert [x.verdict for x in plant.check(passes((9.5, 18, 30), 50))] == ["ok", "ok", "alarm"]


def test_references_that_replace_a_life_end_it(plant):
    plant.learn(passes(LIFE, 0), whole_life=True)

    [operation] = plant.learn(passes([18] * 3, 20), replace=True).operations

    assert operation.signature.life is None


def test_loads_that_do_not_rise_teach_no_life(plant):
    learned = plant.learn(passes(LIFE[::-1], 0), whole_life=True)

    assert learned.unworn == learned.operations
    assert learned.operations[0].signature.life is None


def test_a_rise_in_one_of_a_tools_three_operations_is_no_life():
    loads = {"face": LIFE, "first": [10.0] * 4, "second": [9.0] * 4, "drill": LIFE}
    tools = dict.fromkeys(loads, ("lathe", "ROUGH")) | {"drill": ("lathe", "DRILL")}

    assert [name for name, life in lives_of(loads, tools).items() if life] == ["drill"]


def test_a_long_life_is_not_warned_of_for_one_hard_blank():
    loads = np.linspace(10, 13, 120) * np.random.default_rng(0).normal(1, 0.02, 120)
    life, twin = life_of(list(loads)), np.linspace(10, 13, 120)
    twin[30] = 14

    *_, last = accumulate(twin, lambda t, x: taught_life.follow(t, x, life), initial=wear.Trend())

    assert last.warned_at == pytest.approx(0.8 * 120, abs=12)


@pytest.mark.parametrize(
    ("loads", "warned_at"), [((10, 11, 12, 13, 14), 5), ((10, 13, 9, 12, 14), None)]
)
def test_with_no_life_taught_a_steady_climb_warns_before_there_is_a_baseline(loads, warned_at):
    *_, last = accumulate(loads, wear.follow, initial=wear.Trend())

    assert last.warned_at == warned_at
