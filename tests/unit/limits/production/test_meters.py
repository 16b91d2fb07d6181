"""Load meters are calibrated from ordinary parts, or from a parameterisation run."""

import numpy as np
import pytest

from cutwatch import sim
from cutwatch.api import Plant, Stream, describe
from cutwatch.errors import InputError
from cutwatch.limits.production.meters import fit_spindle_meter
from cutwatch.store.sql.archive.catalogue import StoredCatalogue
from cutwatch.store.sql.database import Database
from metered import CENTRE, JOB, MACHINE, METERS, good_parts


def machine_of(plant):
    with Database(plant.settings) as database:
        return StoredCatalogue(database).machine(MACHINE)


def idle_run(period_s):
    options = sim.RecordingOptions(period_s, meters=METERS)
    trace = sim.centre_parameterisation_run(CENTRE, JOB, seed=0, options=options)
    return Stream(MACHINE, trace, describe(trace))


def test_nine_parts_show_the_meters_lag_and_rating_and_the_weight_of_the_cross_slide(tmp_path):
    plant = Plant(tmp_path)

    plant.learn(good_parts(0.1))

    machine = machine_of(plant)
    meter, (x, z) = machine.calibrations[0].meter, machine.axes
    assert meter.lag_s == pytest.approx(METERS.lag_s, rel=0.2)
    assert meter.base_rpm == pytest.approx(METERS.base_rpm, rel=0.15)
    slide = CENTRE.feed_drives[1][0]
    weight = 100 * slide.weight_n / (METERS.rated_frictions * slide.coulomb_n)
    assert x.weight == pytest.approx(weight, rel=0.1)
    assert abs(z.weight) < z.dry_friction / 3


def test_a_parameterisation_run_calibrates_a_spindles_meter(tmp_path):
    plant = Plant(tmp_path)

    plant.calibrate([idle_run(0.1)])

    assert machine_of(plant).calibrations[0].meter.lag_s == pytest.approx(METERS.lag_s, rel=0.3)


def test_a_slow_source_is_told_that_it_needs_no_calibration(tmp_path):
    with pytest.raises(InputError, match="needs none"):
        Plant(tmp_path).calibrate([idle_run(1.0)])


def test_a_reading_that_does_not_follow_the_speed_is_refused():
    speed = np.repeat(np.tile([500.0, 1000, 1500, 2000, 2000, 2000, 2000, 2000, 1000], 20), 2)
    speed = np.convolve(speed, [0.5, 0.5], "same")
    reading = np.random.default_rng(0).integers(5, 60, len(speed)).astype(float)

    with pytest.raises(InputError, match="explain only"):
        fit_spindle_meter("spindle_load", 0.1, speed, reading, np.ones(len(speed), bool))
