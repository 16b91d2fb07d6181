import numpy as np
import pytest

from cutwatch.sim import MODELS, build_lathe
from cutwatch.sim.parts.machine.centres import FeedDrive
from cutwatch.sim.parts.machine.drives import run_feed_drive, run_spindle
from cutwatch.sim.single_cuts.drive import run_drive

STEP_S = 0.002
TIME_S = np.arange(1000) * STEP_S
WARM = np.ones(len(TIME_S))
SLIDE = FeedDrive(
    mass_kg=500,
    coulomb_n=400,
    viscous_n_per_mm_s=2,
    newtons_per_amp=1000,
    noise_n=0,
    weight_n=1200,
    reverse_factor=1.2,
)


def amps(position_mm, thrust_n=0.0, warmth=1.0):
    thrust, random = thrust_n * WARM, np.random.default_rng(0)
    return run_feed_drive(SLIDE, position_mm, thrust, warmth * WARM, STEP_S, random)


@pytest.mark.parametrize(
    ("mm_s", "thrust_n", "warmth", "newtons"),
    [
        (50, 0, 1, 1200 + 500),
        (-50, 0, 1, 1200 - 1.2 * 500),
        (50, 0, 1.3, 1200 + 1.3 * 500),
        (-50, -1000, 1, 1200 - 1.2 * 500 - 1060),
    ],
)
def test_a_moving_slide_carries_weight_friction_and_thrust(mm_s, thrust_n, warmth, newtons):
    assert amps(mm_s * TIME_S, thrust_n, warmth)[500] == pytest.approx(newtons / 1000, abs=0.001)


def test_acceleration_adds_the_mass():
    # 0.2 m/s² on 500 kg, at 200 mm/s.
    assert amps(100 * TIME_S**2)[500] == pytest.approx((1200 + 400 + 400 + 100) / 1000, abs=0.002)


def test_a_standing_slide_holds_the_side_it_came_from_and_hardly_feels_thrust():
    up, down = (amps(way * 5 * np.minimum(TIME_S, 0.5))[-1] for way in (1, -1))
    assert 1.2 + 0.6 * 0.4 < up < 1.2 + 0.5
    assert 1.2 - 0.6 < down < 1.2 - 0.6 * 0.48
    pushed = amps(5 * np.minimum(TIME_S, 0.5), 1000 * (TIME_S > 1))[-1]
    assert pushed - up == pytest.approx(0.15, abs=0.001)


def test_a_ramp_takes_inertia_times_acceleration_over_friction():
    _, torque = run_spindle(MODELS["A"].spindle, 1000 * TIME_S, 0 * WARM, WARM, STEP_S)
    # 0.22 kg m² at 104.7 rad/s², and 1.6 + 0.7 + 0.12 Nm at 1000 rpm.
    assert torque[470:530].mean() == pytest.approx(23.04 + 2.42, abs=0.03)


@pytest.mark.parametrize("model", MODELS)
def test_the_filter_answers_a_load_as_the_stepped_speed_loop_of_single_cuts_does(model):
    lathe, step_s = build_lathe("lathe", model, 1), 0.0005
    rpm, load = np.full(1000, 1500.0), 40.0 * (np.arange(1000) > 200)
    random = np.random.default_rng(0)
    stepped = run_drive(lathe, rpm, load, lathe.spindle.friction, step_s, random)
    speed, torque = run_spindle(lathe.spindle, rpm, load, WARM, step_s)
    assert np.std(torque - stepped.command_nm) < 1
    assert 1500 - speed.min() == pytest.approx(1500 - stepped.measured_rpm.min(), rel=0.1)
