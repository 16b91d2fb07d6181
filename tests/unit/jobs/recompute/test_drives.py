from dataclasses import replace

import numpy as np
import pytest

from archives import watch_and_archive
from cutwatch.admin.drives import drives_of
from cutwatch.jobs import calibrate
from cutwatch.limits.transfer.sources import rests_on
from cutwatch.store.sql.archive import machines, operations
from cutwatch.store.sql.database import Database
from lines_of_parts import cold_part, ordinary_parts, turned, with_loads
from parts import centre_parameterisation, with_signals


def stored(plant):
    with Database(plant.settings) as database, database.read() as connection:
        return machines.find(connection, "lathe")


def sources(plant):
    return {each.drive: each.calibrated_from for each in drives_of(stored(plant), ())}


def make(plant, *streams):
    watch_and_archive(plant, *streams)
    return plant.recompute().alarms


def test_a_live_machine_calibrates_early_improves_that_once_and_then_keeps_it(plant):
    parts = ordinary_parts(8)

    make(plant, *parts[:2])
    assert sources(plant) == dict.fromkeys(("spindle", "x", "z"), "early_production")
    make(plant, *parts[2:6])
    assert set(sources(plant).values()) == {"production"}
    settled = stored(plant).every_calibration
    make(plant, *parts[6:])
    assert stored(plant).every_calibration == settled


def test_a_refusal_is_tried_again_only_after_many_more_cuts(plant, monkeypatch):
    tries, fit_drives = [], calibrate.fit_drives
    monkeypatch.setattr(calibrate, "fit_drives", lambda *x: tries.append(x) or fit_drives(*x))
    parts = [with_loads(each, np.zeros_like) for each in ordinary_parts()]

    counts = [(make(plant, *new), len(tries))[1] for new in (parts[:2], [], parts[2:3], parts[3:])]

    assert (counts, sources(plant)) == ([1, 1, 1, 2], {})


def test_production_fits_only_what_a_parameterisation_run_has_not(plant):
    run = centre_parameterisation("lathe")
    fitted = plant.calibrate([with_signals(run, z=np.zeros(len(run.trace)))])["lathe"]

    plant.learn(ordinary_parts(2))

    assert stored(plant).calibration_for("spindle_torque") == fitted
    assert (sources(plant)["x"], sources(plant)["z"]) == ("parameterisation", "early_production")


def test_limits_rest_on_their_axes_calibration_too(plant):
    assert plant.learn(ordinary_parts(3)).alarms == []
    machine = stored(plant)
    with Database(plant.settings) as database, database.read() as connection:
        limits = operations.current_limits(connection)[0]

    other = machine.with_calibrations([replace(machine.axes[0], weight=0.0)])

    assert [rests_on(limits, each, "spindle_torque") for each in (machine, other)] == [True, False]


def stiff(stream):
    speed, torque = (stream.trace.signals[x] for x in ("spindle_speed", "spindle_torque"))
    return with_signals(stream, spindle_torque=torque + 4.5 * (speed > 10))


def noisy(stream):
    noise = np.random.default_rng(0).normal(0, 2.5, len(stream.trace))
    return with_signals(stream, spindle_torque=stream.trace.signals["spindle_torque"] + noise)


@pytest.mark.parametrize(
    ("change", "kind"), [(stiff, "friction_changed"), (noisy, "noise_changed")]
)
def test_a_cold_start_is_healthy_and_a_real_change_is_not(plant, change, kind):
    make(plant, *ordinary_parts(2))

    assert make(plant, cold_part(7)) == []
    assert [each.kind for each in make(plant, change(turned(seed=9)))] == [kind]
