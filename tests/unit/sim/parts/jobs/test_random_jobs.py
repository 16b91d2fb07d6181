import numpy as np
import pytest

from cutwatch import sim
from cutwatch.errors import InputError


@pytest.mark.parametrize("seed", range(12))
def test_every_tool_of_any_job_cuts_and_no_drive_is_at_its_limit_in_a_cut(seed):
    job = sim.random_job(seed, turrets=1 + seed % 2, driven_tool=seed > 5, forged=seed % 4 > 1)
    centre = sim.random_centre(seed)
    part = next(sim.production(centre, job, 1, seed=seed))
    assert {cut.tool for cut in part.cuts} == {tool.name for tool in job.tools}
    assert all(np.isfinite(values).all() for values in part.trace.signals.values())
    for cut in part.cuts:
        rows = (part.trace.time > cut.start_s) & (part.trace.time < cut.end_s)
        torque = part.trace.signals["spindle_torque"][rows]
        assert np.median(torque) < 0.9 * centre.spindles[1].torque_limit_nm


def test_a_third_turret_is_refused():
    with pytest.raises(InputError, match="1 or 2 turrets"):
        sim.random_job(0, turrets=3)
