"""Models, fleets and the idle run."""

import re
from pathlib import Path

import numpy as np
import pytest

from cutwatch.errors import InputError
from cutwatch.sim import MODELS, build_fleet, build_lathe, parameterisation_run
from cutwatch.sim.plateaus import PLATEAUS, TOP_RPM

PROGRAM = Path(__file__).parents[3] / "docs" / "parameterisation.mpf"


def plateau_torque(trace, rpm):
    """The torque at one speed, without the ramps that pass it and the settling."""
    at_speed = np.abs(trace.signals["spindle_speed"] - rpm) < 3
    settled = np.convolve(at_speed, np.ones(41), "same") == 41
    return trace.signals["spindle_torque"][settled]


def test_the_default_fleet_is_the_papers_and_its_third_lathe_runs_stiff():
    fleet = build_fleet(3)
    assert [lathe.name for lathe in fleet] == ["A1", "A2", "A3", "A4", "B"]
    eased = build_lathe("A3", "A", 3)
    assert fleet[2].spindle.friction.torque_nm(1000) == pytest.approx(
        2 * eased.spindle.friction.torque_nm(1000)
    )
    assert fleet[0] == build_lathe("A1", "A", 3)


def test_machines_of_one_model_differ_within_their_spread():
    fleet = build_fleet(0, ["A"] * 30)
    gains = [lathe.spindle.torque_gain for lathe in fleet]
    assert 0.95 <= min(gains) < 0.97
    assert 1.03 < max(gains) <= 1.05
    assert 0.3 < max(abs(lathe.z_offset_mm) for lathe in fleet) <= 0.5


def test_model_b_is_about_four_times_as_noisy_as_a():
    a, b = (parameterisation_run(build_lathe(m, m, 1), seed=1) for m in "AB")
    assert 3 < plateau_torque(b, 1500).std() / plateau_torque(a, 1500).std() < 5


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("rpm", [300, 2400, -300, -2400])
def test_a_plateau_shows_the_friction_through_the_gain_error(model, rpm):
    lathe = build_lathe("L", model, 2)
    measured = plateau_torque(parameterisation_run(lathe, seed=1), rpm).mean()
    expected = lathe.spindle.friction.torque_nm(rpm) / lathe.spindle.torque_gain
    assert measured == pytest.approx(expected, abs=0.25)


@pytest.mark.parametrize("model", MODELS)
def test_the_ramps_show_the_inertia(model):
    lathe = build_lathe("L", model, 2)
    trace = parameterisation_run(lathe, seed=1)
    rpm, torque = trace.signals["spindle_speed"], trace.signals["spindle_torque"]
    acceleration = np.gradient(rpm * np.pi / 30, trace.period_s)
    inertia = np.polyfit(acceleration, torque * lathe.spindle.torque_gain, 1)[0]
    assert inertia == pytest.approx(lathe.spindle.inertia_kg_m2, rel=0.03)
    assert 27 < trace.time[-1] < 33
    assert rpm.max() == pytest.approx(TOP_RPM, rel=0.03)


def test_the_documented_program_has_the_simulated_plateaus():
    blocks = re.findall(r"^M([345])(?: S=TOP_RPM\*(\S+))?$", PROGRAM.read_text(), re.MULTILINE)
    shares = [float(share or 0) * (-1 if code == "4" else 1) for code, share in blocks]
    assert shares == list(PLATEAUS)


def test_an_unknown_model_is_refused_with_the_choices():
    with pytest.raises(InputError, match="A, B, C"):
        build_lathe("L", "D", 0)
