import numpy as np
import pytest

from cutwatch.traces.sampling.working_spindle import WorkingSpindles

SPEEDS = ("spindle_speed", "spindle2_speed", "spindle3_speed")


def followed(rows, *roles, block=100):
    """Each change as (row, channel, spindle)."""
    working, found = WorkingSpindles([*SPEEDS, "z", *roles]), []
    for first in range(0, len(rows), block):
        signals = dict(zip(SPEEDS, np.array(rows[first : first + block], float).T, strict=True))
        found += [(first + c.row, c.channel, c.spindle) for c in working.changes(signals)]
    return sorted(found)


@pytest.mark.parametrize("block", [1, 100])
def test_a_channel_keeps_its_spindle_until_that_stops_or_only_feeds(block):
    turning, taking_over, parted = (900, 0, 0), (900, -1200, 0), (0, -1200, 0)
    standing, milling, unknown = (2, 0, 1), (30, 0, 1500), (900, 0, np.nan)

    rows = [turning, taking_over, parted, standing, turning, milling, unknown]

    assert followed(rows, block=block) == [(2, 1, 2), (4, 1, 1), (5, 1, 3)]


def test_each_of_two_channels_has_its_own_spindle_while_that_turns():
    rows = [(900, 0, 0), (200, 2500, 0), (0, 2500, 0), (900, 0, 0)]

    assert followed(rows, "c2_z") == [(1, 2, 2), (2, 1, 2), (3, 1, 1), (3, 2, 1)]


def test_a_channel_that_is_told_its_spindle_is_left_alone():
    assert followed([(0, 900, 0)], "spindle") == []
