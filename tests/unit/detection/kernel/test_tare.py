import pytest

from cutwatch.detection.kernel.state import GAP
from kernels import FEED_MM, RAPID_MM, Rig, after_air, in_cut


def test_a_cold_spindles_friction_is_scaled_at_every_speed():
    rig = Rig()
    rig.run(200, load=4.5)
    tare, spindle = rig.channel.spindle.tare, rig.channel.spindle
    assert (tare.ticks, tare.factor, spindle.load) == pytest.approx((128, 1.5, 0.0))

    rig.run(30, rpm=2000.0, load=16.0)

    assert spindle.load == pytest.approx(16.0 - 1.5 * 4.0)


def test_a_tare_is_right_to_three_standard_errors():
    tare = after_air().channel.spindle.tare

    assert tare.uncertainty * 3.0 == pytest.approx(3 * 0.1 / 124**0.5)


def test_before_any_air_the_calibrations_friction_is_taken_off_and_doubted():
    rig = Rig()
    rig.run(1, load=10.0)

    assert (rig.channel.spindle.load, rig.channel.spindle.uncertainty) == pytest.approx((7.0, 2.1))


@pytest.mark.parametrize(("surplus", "refused"), [(1.39, 0), (1.41, 1)])
def test_air_lies_within_five_times_the_noise_and_three_tenths_of_the_tare(surplus, refused):
    rig = after_air(calibration=None)
    rig.channel.spindle.idle_noise = 0.1

    rig.run(1, load=3.0 + surplus)

    assert rig.channel.spindle.tare.refused == refused


def test_load_with_no_cut_is_reported_once_and_is_the_new_tare_after_30_s():
    rig = after_air(calibration=None)

    assert rig.run(3700, load=9.0) == {76: GAP}
    assert rig.channel.spindle.tare.load == 3.0
    rig.run(100, load=9.0)
    assert rig.channel.spindle.tare.load == 9.0


def test_a_lower_load_replaces_the_tare_within_eight_ticks():
    rig = after_air(calibration=None)

    rig.run(8, load=1.0)

    assert rig.channel.spindle.tare.load == 1.0


def test_with_no_calibration_a_tare_holds_only_near_its_own_speed():
    rig = after_air(calibration=None)

    rig.run(1, rpm=1500.0, load=5.0)
    assert rig.channel.spindle.uncertainty == pytest.approx(0.25 * 3.0 * 0.5)
    rig.run(20, rpm=1500.0, load=5.0)
    assert rig.channel.spindle.tare.load == 5.0


def test_the_end_of_a_cut_too_light_to_show_is_not_taken_for_air():
    rig = in_cut()
    rig.run(100, FEED_MM, load=3.3)
    before = rig.channel.spindle.tare.factor

    rig.run(12, dx=RAPID_MM, load=3.3)

    assert (rig.channel.cut.open, rig.channel.spindle.tare.factor) == (False, before)


def test_a_load_that_creeps_in_where_the_references_had_air_is_not_tared_away():
    rig = in_cut()
    rig.channel.cut.air_path = 20.0

    for tick in range(400):
        rig.run(1, FEED_MM, load=3.0 + tick / 200)

    assert rig.channel.spindle.load == pytest.approx(2.0, abs=0.15)


def test_a_tare_grows_less_sure_with_time_and_at_another_speed():
    rig = in_cut()
    fresh = rig.channel.spindle.uncertainty
    rig.run(1250, FEED_MM)
    old = rig.channel.spindle.uncertainty
    rig.run(50, FEED_MM, rpm=2000.0)

    assert old - fresh == pytest.approx(0.04 * 3.0, rel=0.01)
    assert rig.channel.spindle.uncertainty > old * 4 / 3 + 0.07
