import numpy as np
import pytest

from cutwatch.limits.calibration import fit_calibration, friction_at
from lines_of_parts import (
    calibrated_by,
    calibrated_lathe,
    cold_part,
    ordinary_parts,
    with_loads,
)
from parts import CENTRE, TWIN_JOB, centre_parameterisation, with_signals

SPEEDS = np.array([1000.0, 1500.0, 2000.0, 2500.0])
RUN = fit_calibration([centre_parameterisation().trace])


def roles(machine):
    return {each.load_role for each in machine.every_calibration}


def assert_is_the_lathe(machine):
    spindle = machine.calibration_for("spindle_torque")
    assert spindle.inertia == pytest.approx(RUN.inertia, rel=0.02)
    assert friction_at(spindle, SPEEDS) == pytest.approx(friction_at(RUN, SPEEDS), rel=0.07)
    for axis, true in zip(machine.axes, CENTRE.feed_drives[1], strict=True):
        dry_n = true.coulomb_n * (1 + true.reverse_factor) / 2
        assert axis.dry_friction * true.newtons_per_amp == pytest.approx(dry_n, rel=0.2)
        assert 1000 * sum(axis.mass_taps) * true.newtons_per_amp == pytest.approx(
            true.mass_kg, rel=0.1
        )


@pytest.mark.parametrize("period_s", [0.002, 0.008, 0.02])
def test_ordinary_parts_show_each_drive(period_s):
    assert_is_the_lathe(calibrated_by(ordinary_parts(period_s=period_s)))


def test_loads_of_the_other_polarity_give_the_same_drives():
    machine = calibrated_by([with_loads(each, np.negative) for each in ordinary_parts()])

    assert {each.polarity for each in machine.every_calibration} == {-1.0}
    assert_is_the_lathe(machine)


def test_a_cold_start_leaves_the_spindle_its_warm_friction_and_its_noise():
    machine = calibrated_by([cold_part(7), cold_part(8), *ordinary_parts()])

    spindle, warm = machine.calibrations[0], calibrated_lathe().calibrations[0]
    assert friction_at(spindle, SPEEDS) == pytest.approx(friction_at(warm, SPEEDS), rel=0.05)
    assert spindle.noise[:2] == pytest.approx(warm.noise[:2], rel=0.1)


def test_every_drive_of_two_turrets_is_calibrated_despite_the_others_cutting():
    machine = calibrated_by(ordinary_parts(9, job=TWIN_JOB))

    axes = {f"{channel}{axis}_current" for channel in ("", "c2_") for axis in "xz"}
    assert roles(machine) == {*axes, "spindle_torque", "spindle2_torque", "spindle3_torque"}
    friction = friction_at(machine.calibrations[0], SPEEDS)
    assert friction == pytest.approx(friction_at(RUN, SPEEDS), rel=0.1)


def test_unsigned_loads_are_refused():
    assert roles(calibrated_by([with_loads(each, np.abs) for each in ordinary_parts()])) == set()


def test_a_spindle_that_keeps_its_speed_is_refused_and_its_axes_are_not():
    def steady(stream):
        return with_signals(stream, spindle_speed=np.full(len(stream.trace), 1500.0))

    assert roles(calibrated_by(map(steady, ordinary_parts()))) == {"x_current", "z_current"}


def test_a_sensor_that_clips_in_every_ramp_is_refused():
    parts = [with_loads(each, lambda load: load.clip(-50, 50)) for each in ordinary_parts()]

    assert "spindle_torque" not in roles(calibrated_by(parts))
