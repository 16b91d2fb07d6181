"""The accuracy that the README claims for single cuts, on two of the simulator's fleets.

tests/bench/accuracy.py measures the same on eight. Everything is seeded, so a failure here is a
change in the method or the simulator, never chance.
"""

import numpy as np
import pytest

from cutwatch import sim
from fleets import Score, simulated

# The first two of the benchmark's fleets. No constant of the method was chosen on them.
SEEDS = (101, 102)
# The least share found, in percent. Below 100, each lies a few runs under what is measured:
# 98 and 94.5 of 200 runs with borrowed limits, and 88 and 72 of 50 with a lathe's own.
LEAST_FOUND = {
    "borrowed": {"inclusion": 96, "worn": 92},
    "own": {"groove": 84, "inclusion": 66},
}
# The longest delay from onset to alarm in ms, at the median and at the 90th percentile. Most are
# within one sample, 8 ms, of what is measured.
LONGEST_DELAY_MS = {
    "borrowed": {
        "breakage": (12, 20),
        "collision": (12, 16),
        "inclusion": (16, 32),
        "groove": (30, 38),
    },
    "own": {
        "breakage": (16, 160),
        "collision": (20, 24),
        "inclusion": (16, 30),
        "groove": (62, 76),
    },
}


@pytest.fixture(scope="module")
def scores():
    """Borrowed limits are each calibrated lathe's on the four others. Own are uncalibrated."""
    borrowed, own = Score(), Score()
    for seed in SEEDS:
        fleet = simulated(seed, programs=False)
        borrowed.transfer(fleet)
        own.transfer(fleet, own=True)
    return {"borrowed": borrowed, "own": own}


@pytest.mark.parametrize(("limits", "runs"), [("borrowed", 200), ("own", 50)])
@pytest.mark.parametrize("case", sim.GOOD_CASES)
def test_every_good_run_is_ok(scores, limits, runs, case):
    assert scores[limits].right[case] == runs


@pytest.mark.parametrize("limits", LEAST_FOUND)
@pytest.mark.parametrize("case", sim.FAULT_CASES)
def test_a_fault_is_found_and_not_before_its_onset(scores, limits, case):
    assert scores[limits].percent_right(case) >= LEAST_FOUND[limits].get(case, 100)


@pytest.mark.parametrize("limits", LONGEST_DELAY_MS)
@pytest.mark.parametrize("case", ["breakage", "collision", "inclusion", "groove"])
def test_a_sudden_fault_alarms_promptly(scores, limits, case):
    median_ms, slow_ms = LONGEST_DELAY_MS[limits][case]
    assert np.median(scores[limits].delays[case]) <= median_ms
    assert np.percentile(scores[limits].delays[case], 90) <= slow_ms
