"""Whole parts of simulated lines, taught nine parts with no program and no calibration run.

tests/bench/lines.py measures the same on longer lines. Everything is seeded, so a failure here is a
change in the method or the simulator, never chance.
"""

import pytest

from cutwatch import sim
from line_scores import LineScore, score_line
from production_lines import simulated_line

LINES = (("bar", 101), ("forged", 102), ("twin", 103))
# Far more faults than a real line has, so that a short one holds every kind.
PARTS, FAULT_RATE = 55, 0.4
# The least that must be found of each case. Below all, that is at most one under what is measured.
LEAST_FOUND = {
    "breakage": (5, 5),
    "missing_part": (2, 2),
    "missing_tool": (4, 5),
    "collision": (8, 8),
    "collision_on_centre": (12, 12),
    "collision_slowed": (9, 9),
    "chipping": (3, 5),
    "overload": (3, 6),
    "long_blank": (6, 9),
}


@pytest.fixture(scope="module")
def score():
    lines = (simulated_line(kind, seed, PARTS, fault_rate=FAULT_RATE) for kind, seed in LINES)
    return sum(map(score_line, lines), LineScore())


def notes(score, *kinds):
    return [text for kind, text in score.notes if kind in kinds]


def test_nothing_alarms_on_a_good_part_or_before_a_fault(score):
    assert score.counts["good"] > 70
    assert notes(score, "false", "early", "event") == []


def test_nearly_every_cut_of_a_good_part_is_watched(score):
    # 95.6% are.
    assert score.share("watched", "cuts") > 0.94


def test_no_cut_of_a_broken_or_missing_tool_is_ok(score):
    assert notes(score, "called ok") == []


@pytest.mark.parametrize("case", sim.FAULT_CAUSES)
def test_a_fault_is_found_while_it_lasts(score, case):
    (found, faults), (least, of) = score.found_by_case()[case], LEAST_FOUND[case]

    assert faults == of
    assert found >= least, notes(score, "missed")


def test_an_alarm_mostly_names_the_true_cause(score):
    # One of 54 does not.
    assert len(notes(score, "cause")) <= 3
