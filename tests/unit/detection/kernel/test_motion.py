import pytest

from cutwatch.detection.kernel.motion import speed_change
from kernels import Rig


def moved(*stretches):
    rig = Rig()
    for ticks, *step in stretches:
        for _ in range(ticks):
            rig.tick(*step)
    return rig.channel.motion


def test_a_step_of_50_microns_a_tick_is_375_mm_a_minute_along_it():
    motion = moved((10, -0.04, 0.03))

    assert motion.feed == pytest.approx(0.05 / 0.008 * 60)
    assert list(motion.direction) == pytest.approx([0.6, 0.0, -0.8])
    assert (motion.length, motion.steady_ticks) == (pytest.approx(0.45), 7)


def test_a_micron_a_tick_is_measured_over_a_longer_look():
    assert moved((40, 0.001)).feed == pytest.approx(7.5)


def test_an_encoders_jitter_is_no_feed():
    assert moved(*[(1, 0.002), (1, -0.002)] * 20).feed == 0.0


def test_a_stop_shows_as_soon_as_the_short_look_has_passed():
    assert moved((20, 0.04), (2, 0.0)).feed == 0.0


@pytest.mark.parametrize(("step", "begins_anew"), [((0.04, 0.02), False), ((0.0, 0.04), True)])
def test_a_turn_of_27_degrees_goes_on_with_a_move_and_one_of_90_begins_another(step, begins_anew):
    assert (moved((20, 0.04), (10, *step)).start_tick >= 20) == begins_anew


def test_a_move_is_joined_only_if_the_stream_began_in_it():
    assert (moved((10, 0.04)).joined, moved((5, 0.0), (10, 0.04)).joined) == (True, False)


def test_a_change_of_speed_is_a_share_of_the_speed_plus_200_rpm():
    rig = Rig()
    for rpm in (-700, -760, -780, -800):
        channel = rig.tick(rpm=rpm)

    assert [speed_change(channel, seconds) for seconds in (0.0, 0.016, 9.0)] == [0.02, 0.04, 0.1]
