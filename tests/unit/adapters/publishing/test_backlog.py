import numpy as np
import pytest

from cutwatch.adapters.publishing.backlog import Backlog

# The source's clock is this far behind.
SKEW = 500.0


def sent(backlog, first, last, now):
    """When each of the samples from `first` to `last`, by this host's clock, counts as sent."""
    times = np.linspace(first, last, 101) - SKEW
    found = np.zeros(len(times))
    for rows, when in backlog.pieces(times, now):
        found[rows] = when
    return found


@pytest.fixture
def backlog():
    backlog = Backlog()
    sent(backlog, 999.9, 1000.0, 1000.0)
    return backlog


def test_what_waited_for_a_frozen_adapter_is_dated_by_its_own_times(backlog):
    assert sent(backlog, 1000.0, 1006.0, 1012.0)[[0, 50, -1]] == pytest.approx(
        [1000.25, 1003.25, 1006.0], abs=0.25
    )
    assert sent(backlog, 1006.0, 1012.1, 1012.1)[0] < 1007
    assert set(sent(backlog, 1012.1, 1012.2, 1012.3)) == {1012.3}


def test_so_is_what_a_broker_kept_through_a_lost_connection(backlog):
    for second in range(1001, 1013):
        backlog.tend(second)
    backlog.cut_off()

    assert sent(backlog, 1000.0, 1012.0, 1012.0)[0] < 1001


def test_a_source_that_merely_paused_is_on_time(backlog):
    for second in range(1001, 1013):
        backlog.tend(second)

    assert set(sent(backlog, 1000.0, 1000.1, 1012.0)) == {1012.0}


def test_a_counter_that_stood_still_during_an_outage_is_soon_on_time_again(backlog):
    dates = [sent(backlog, 1000 + n, 1001 + n, 1061 + n)[-1] for n in range(5)]

    assert (dates[0], dates[-1]) == (1001, 1065)
