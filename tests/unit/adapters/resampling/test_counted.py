import numpy as np
import pytest

from controls import EPOCH
from cutwatch.adapters.resampling.counted import Counted
from cutwatch.errors import InputError

P = 0.002


def take(counted, first, count, now, **signals):
    counters = np.arange(first, first + count)
    signals = signals or {"spindle_speed": counters * 1.0}
    return counted.take(counters.tolist(), signals, now, EPOCH + now)


def test_repeats_are_dropped_and_a_skip_is_a_gap_in_the_same_stream():
    counted = Counted(P)
    blocks = [take(counted, first, 10, 0.0) for first in (500, 505, 500, 530)]

    assert [b.sequence.tolist() for b in blocks] == [
        list(range(10)),
        list(range(10, 15)),
        [],
        list(range(30, 40)),
    ]
    assert blocks[1].signals["spindle_speed"][0] == 510
    assert blocks[0].run is blocks[3].run


def test_a_counter_that_starts_again_starts_a_new_stream():
    counted = Counted(P)
    before = take(counted, 90_000, 100, 0.0)
    after = [take(counted, 500 * second, 500, 10.0 + second) for second in range(3)]

    assert after[-1].run is not before.run
    assert after[-1].sequence[0] == 0


def test_a_sender_that_is_stuck_on_one_message_never_counts_as_alive():
    counted = Counted(P)
    take(counted, 0, 200, 0.0)

    assert not any(len(take(counted, 0, 100, second).time) for second in range(1, 20))


def test_times_follow_the_wall_clock_although_the_control_drifts():
    counted = Counted(P)
    for second in range(5000):
        block = take(counted, 500 * second, 500, second * 1.0002)

    assert block.time[-1] == pytest.approx(EPOCH + 4999 * 1.0002, abs=0.01)


@pytest.mark.parametrize(("pause_s", "step_s"), [(3600, 0), (0, 3600), (0, -3600)])
def test_times_come_right_after_the_counter_paused_or_the_hosts_clock_was_set(pause_s, step_s):
    counted = Counted(P)
    take(counted, 0, 500, 0.0)

    for second in range(1, 15):
        now, counters = pause_s + second, 500 * second + np.arange(500)
        block = counted.take(
            counters.tolist(), {"spindle_speed": counters * 1.0}, now, EPOCH + now + step_s
        )

    assert block.time[-1] == pytest.approx(EPOCH + now + step_s, abs=0.1)


def test_a_backlog_keeps_the_times_at_which_it_was_sampled():
    counted = Counted(P)
    take(counted, 0, 500, 0.0)

    for second in range(1, 200):
        block = take(counted, 500 * second, 500, max(second, 120 + second / 4))
        assert block.time[-1] == pytest.approx(EPOCH + second, abs=0.2)


@pytest.mark.parametrize(("modulo", "rpm"), [(360, 3000), (360, -3000), (36_000, 20_000)])
def test_speed_comes_from_an_angle_across_messages_and_wraps(modulo, rpm):
    counted, angle = Counted(P), (np.arange(1000) * rpm * 6 * P) % modulo

    speeds = [
        take(counted, row, 50, 0.0, spindle_angle=angle[row : row + 50]).signals["spindle_speed"]
        for row in range(0, 1000, 50)
    ]

    assert np.concatenate(speeds)[1:] == pytest.approx(rpm)


def test_a_wrapping_angle_at_a_long_period_is_refused():
    with pytest.raises(InputError, match="ambiguous"):
        take(Counted(0.05), 0, 50, 0.0, spindle_angle=(np.arange(50) * 300.0) % 360)
