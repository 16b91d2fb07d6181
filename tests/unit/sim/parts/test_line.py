from itertools import pairwise

import numpy as np
import pytest

from cutwatch import sim

JOB = sim.random_job(4)
LINE = sim.plan_line(JOB, 1500, seed=1)


def edges(tool, line=LINE):
    return [conditions.edges[tool] for conditions in line]


@pytest.mark.parametrize("seed", range(5))
def test_the_first_nine_parts_are_plain(seed):
    first = sim.plan_line(JOB, 9, seed=seed, line=sim.LineOptions(0.5, 0.5))
    assert {(each.case, each.caught_chips) for each in first} == {("ok", 0)}
    for tool in JOB.tools:
        ages = [edge.age_lives for edge in edges(tool.name, first)]
        assert np.diff(ages) == pytest.approx(1 / tool.life_parts)
        assert ages[-1] < 1


def test_a_long_line_has_every_case_cold_starts_and_other_bars():
    assert {each.case for each in LINE} == {*sim.GOOD_PART_CASES, *sim.FAULT_CAUSES}
    assert 9 <= sum(each.coldness == 1 for each in LINE) <= 25
    assert 0.03 < np.std([each.hardness for each in LINE]) < 0.08


def test_edges_are_changed_near_the_end_of_their_life_unless_forgotten():
    line = sim.plan_line(JOB, 1500, seed=1, line=sim.LineOptions(fault_rate=0))
    ages = [edge.age_lives for edge in edges("ROUGH", line)]
    last = [age for age, following in pairwise(ages) if following == 0]
    assert {round(age / 0.45) for age in last} == {2, 3}
    assert sum(age <= 1 for age in last) > len(last) / 2


def test_a_broken_tool_is_fresh_at_the_next_part():
    broken = [(one, after) for one, after in pairwise(LINE) if one.case == "breakage"]
    assert {after.edges[one.tool].age_lives for one, after in broken} == {0}


def test_drills_are_reground_and_inserts_corrected():
    drill = next(tool.name for tool in JOB.tools if tool.name.startswith("DRILL"))
    assert 1.5 < np.ptp([edge.z_offset_mm for edge in edges(drill)]) <= 3
    assert 0.02 < np.ptp([edge.x_offset_mm for edge in edges("FINISH")]) <= 0.05


def test_sisters_take_turns_and_keep_their_own_wear():
    line = sim.LineOptions(sisters=True)
    parts = list(sim.production(sim.random_centre(0), JOB, 3, seed=1, line=line))
    assert [part.cuts[0].tool for part in parts] == ["ROUGH", "ROUGH_2", "ROUGH"]
    gained = parts[2].ages_lives["ROUGH"] - parts[0].ages_lives["ROUGH"]
    assert gained == pytest.approx(1 / JOB.tools[0].life_parts)


def test_the_same_seed_gives_the_same_parts_however_long_the_line():
    assert sim.plan_line(JOB, 40, seed=1) == LINE[:40]
    one, same, other = (
        next(sim.production(sim.random_centre(0), JOB, 1, seed=seed)).trace.signals["z_current"]
        for seed in (1, 1, 2)
    )
    assert np.array_equal(one, same)
    assert not np.array_equal(one[:100], other[:100])
