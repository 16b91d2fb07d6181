import pytest

from cutwatch.detection.kernel.rapids import TAIL_TICKS, has_settled, is_fast
from kernels import RAPID_MM, Rig, after_air


def feeding(mm_min, rpm=1000.0, steady_ticks=0):
    channel = Rig().channel
    channel.motion.feed, channel.motion.steady_ticks, channel.tick.speed = mm_min, steady_ticks, rpm
    channel.motion.direction[2] = -1.0
    return channel


@pytest.mark.parametrize(
    ("mm_min", "rpm", "fast"), [(2999, 100, False), (3001, 5000, True), (3500, -6000, False)]
)
def test_a_rapid_move_is_above_both_3_m_a_minute_and_0_6_mm_a_revolution(mm_min, rpm, fast):
    assert is_fast(feeding(mm_min, rpm)) == fast


@pytest.mark.parametrize(
    ("mm_min", "rpm", "way", "fast"),
    [(5400, 1800, 5, False), (5400, 1800, 4, True), (5400, 2500, 5, True), (7000, 1800, 5, True)],
)
def test_a_planned_thread_excuses_only_its_own_direction_speed_and_feed(mm_min, rpm, way, fast):
    channel = feeding(mm_min, rpm)
    planned = channel.fast_cuts[way]
    planned.highest_feed, planned.lowest_rpm, planned.highest_rpm = 6750, 1400, 2300

    assert is_fast(channel) == fast


@pytest.mark.parametrize(("mm_min", "ticks"), [(300, 3), (2000, 6), (4000, 10), (5000, None)])
def test_a_faster_feed_must_be_steady_for_longer_to_have_settled(mm_min, ticks):
    settled = (n for n in range(100) if has_settled(feeding(mm_min, steady_ticks=n)))

    assert next(settled, None) == ticks


def test_a_rapid_move_lasts_for_a_tail_after_the_axes_have_stopped():
    rig, left = after_air(), []
    rig.run(10, RAPID_MM)
    for _ in range(5):
        rig.run(1)
        left.append(rig.channel.motion.rapid_ticks)

    assert left == [TAIL_TICKS, 2, 1, 0, 0]
    assert rig.channel.motion.rapid_start_tick == 129
