import numpy as np
import pytest

from cutwatch import sim


def test_the_run_has_the_jobs_signals_and_takes_every_drive_both_ways():
    centre, job = sim.random_centre(0, "A"), sim.random_job(0, turrets=2, driven_tool=True)
    signals = sim.centre_parameterisation_run(centre, job, seed=0).signals
    assert signals.keys() == sim.make_part(centre, job).trace.signals.keys()
    for role in ("spindle_speed", "spindle2_speed", "spindle3_speed"):
        assert np.percentile(signals[role], (2, 98)) == pytest.approx((-3000, 3000), abs=5)
    for role in ("x", "z", "c2_x", "c2_z"):
        mm_s = np.diff(signals[role]) / 0.008
        assert (mm_s.min(), mm_s.max()) == pytest.approx((-400, 400), rel=0.05)
