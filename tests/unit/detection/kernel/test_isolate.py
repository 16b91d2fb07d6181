from dataclasses import replace

import pytest

from cutwatch.detection.kernel.isolate import friction_at, isolate
from kernels import SPINDLE, Rig


def isolated(*ticks, calibration=SPINDLE):
    rig = Rig(calibration)
    for rpm, load in ticks:
        isolate(rig.tick(rpm=rpm, load=load))
    return rig.channel.spindle


@pytest.mark.parametrize(
    ("rpm", "friction"), [(0, 2.0), (1100, 3.1), (-1100, 6.2), (4000, 6.0), (99_000, 8.4)]
)
def test_friction_is_read_off_its_directions_table_and_carried_on_only_so_far(rpm, friction):
    assert friction_at(Rig().channel.spindle, rpm) == pytest.approx(friction)


@pytest.mark.parametrize(("rotation", "polarity"), [(1, 1), (-1, 1), (1, -1)])
def test_speeding_up_by_1000_rpm_a_second_takes_10_nm_off(rotation, polarity):
    ramp = [(rotation * (1000 + 8 * n), rotation * polarity * 25.0) for n in range(5)]

    spindle = isolated(*ramp, calibration=replace(SPINDLE, polarity=polarity))

    assert (spindle.inertia, spindle.net_load) == pytest.approx((10.0, 15.0))
    assert spindle.transient == pytest.approx(0.3)


def test_the_load_goes_through_the_drives_filter_newest_first():
    lagging = replace(SPINDLE, load_taps=(0.5, 0.3, 0.2))

    spindle = isolated((1000, 1.0), (1000, 10.0), (1000, 100.0), calibration=lagging)

    assert spindle.net_load == pytest.approx(53.2)


def test_a_torque_that_takes_the_speed_along_is_a_jerk_which_halves_each_tick():
    steady = [(1000, 3.0)] * 3

    assert isolated(*steady, (1008, 13.0)).jerk == pytest.approx(10.0)
    assert isolated(*steady, (1008, 13.0), (1016, 13.0)).jerk == pytest.approx(5.0)


def test_a_torque_that_the_speed_goes_against_is_a_load_and_is_not_excused():
    assert isolated(*[(1000, 3.0)] * 3, (996, 13.0)).jerk == 0.0


def test_with_no_calibration_the_load_is_its_size():
    spindle = isolated((1000, 3.0), (1008, -13.0), calibration=None)

    assert (spindle.net_load, spindle.inertia, spindle.friction) == (13.0, 0.0, 1.0)
