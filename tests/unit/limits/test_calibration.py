from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from cutwatch import sim
from cutwatch.errors import InputError
from cutwatch.limits.calibration import fit_calibration, friction_at
from cutwatch.limits.drive_health import Idle, diagnose
from cutwatch.model.signals import Trace
from parts import (
    FACING,
    FLEET,
    good_parts,
    parameterisation,
    part,
    stream_of,
    with_rows,
    with_signals,
)


def ideal_run(sign=1.0):
    """Friction of 2 + n/1000 forward and 3 + n/1000 in reverse; 0.02 for each rpm/s."""
    levels = [0, 500, 1000, 2000, 3000, 0, -1000, -3000, 0]
    time = np.arange(0, 2 * len(levels), 0.008)
    corners = np.add.outer(2 * np.arange(len(levels)), [0.5, 2.0]).ravel()
    speed = np.interp(time, corners, np.repeat(levels, 2))
    friction = np.sign(speed) * (np.where(speed > 0, 2, 3) + np.abs(speed) / 1000)
    noise = np.random.default_rng(0).normal(0, 0.1, len(time))
    torque = sign * (friction + 0.02 * np.diff(speed, prepend=0) / 0.008 + noise)
    return Trace(
        0.008, time, np.arange(len(time)), {"spindle_speed": speed, "spindle_torque": torque}
    )


@pytest.mark.parametrize("sign", [1.0, -1.0])
def test_the_fit_recovers_friction_inertia_and_noise(sign):
    fit = fit_calibration([ideal_run(sign)])

    assert fit.inertia == pytest.approx(0.02, rel=0.01)
    assert friction_at(fit, np.array([1000, 2500, -1000])) == pytest.approx([3, 4.5, 4], abs=0.05)
    assert fit.noise[0] == pytest.approx(0.1 * np.linalg.norm(fit.load_taps), rel=0.1)
    assert fit.explained > 0.999


def test_gaps_and_missing_values_do_not_bend_the_fit():
    whole = parameterisation("B")
    torque = whole.trace.signals["spindle_torque"].copy()
    torque[700:760] = np.nan
    damaged = with_rows(
        with_signals(whole, spindle_torque=torque), np.r_[:2000, 2100 : len(torque)]
    )

    assert fit_calibration([damaged.trace]).inertia == pytest.approx(
        fit_calibration([whole.trace]).inertia, rel=0.02
    )


def spoiled(change):
    run = ideal_run()
    return replace(
        run,
        signals={**run.signals, "spindle_torque": change(run.signals["spindle_torque"], run.time)},
    )


@pytest.mark.parametrize(
    ("trace", "cause"),
    [
        (part("A1").trace, "steady speed"),
        (with_rows(parameterisation("A1"), slice(5)).trace, "steady speed"),
        (spoiled(lambda torque, _: np.abs(torque)), "must change sign|does not rise"),
        (spoiled(lambda torque, _: 0 * torque), "does not rise"),
        (spoiled(lambda torque, time: torque + 6 * (time % 2 > 1.4)), "in the air"),
    ],
    ids=["a cut", "a moment", "unsigned", "dead", "cutting"],
)
def test_a_run_that_cannot_identify_the_model_is_refused(trace, cause):
    with pytest.raises(InputError, match=cause):
        fit_calibration([trace])


def test_a_spindle_that_has_stiffened_raises_one_event_and_stops_lending(plant):
    plant.calibrate(parameterisation(name) for name in ("A1", "A2"))
    stiff = sim.build_lathe("A1", "A", FLEET["A1"].seed, stiff=True)
    parts = [stream_of("A1", sim.simulate(stiff, FACING, seed=seed).trace) for seed in range(10)]

    [event] = plant.learn(parts[:9]).alarms

    assert (event.category, event.kind) == ("health", "friction_changed")
    assert "A1 has left its calibration" in next(plant.check([part("A2")])).cuts[0].reason
    assert plant.learn(parts[9:]).alarms == []

    plant.calibrate([stream_of("A1", sim.parameterisation_run(stiff, seed=0))])
    assert next(plant.check([part("A2")])).verdict == "ok"


def test_a_spindle_that_has_become_noisy_raises_an_event_and_no_false_alarms(plant):
    def noisy(stream):
        torque = stream.trace.signals["spindle_torque"]
        return with_signals(
            stream,
            spindle_torque=torque + np.random.default_rng(len(torque)).normal(0, 1, len(torque)),
        )

    plant.calibrate([parameterisation("A1")])
    plant.learn(good_parts("A1"))
    parts = [noisy(stream) for stream in good_parts("A1", 5, first=50, job=sim.facing(4))]

    assert {report.verdict for report in plant.check(parts)} == {"ok"}
    assert "noise_changed" in [event.kind for event in plant.learn(parts).alarms]


def test_a_cold_spindle_raises_no_event(plant):
    plant.calibrate([parameterisation("A1")])

    assert plant.learn(part("A1", "cold", seed) for seed in range(9)).alarms == []


def test_a_modest_rise_of_friction_counts_once_it_outlasts_a_warm_up():
    def history(minutes, pause=0):
        start = datetime(2030, 1, 1, tzinfo=UTC)
        return [
            Idle(start - timedelta(minutes=m + pause * (m > 30)), 1.45, 1.0) for m in range(minutes)
        ]

    assert diagnose(history(50)) is None
    assert diagnose(history(70)).kind == "friction_changed"
    assert diagnose(history(70, pause=600)) is None
