"""Forces as the drives report them, on one pass: 2 mm deep at 0.2 mm/rev and 200 m/min."""

import numpy as np
import pytest

from cutwatch.sim import BlankErrors, EdgeState, PartConditions, PartJob, make_part, random_centre
from cutwatch.sim.job import ConstantRpm
from cutwatch.sim.parts.jobs.cycles import as_moves
from cutwatch.sim.parts.jobs.program import TOOL_CHANGE_POINT, ToolUse
from cutwatch.sim.parts.jobs.tooling import ToolKind, TurretTool

CENTRE = random_centre(0, "A")
RPM = 1675
TOOL = TurretTool("T", ToolKind.ROUGHER, 6, cutting_gain=0.15, thrust_gain=0.6)
MOVES = as_moves([(18, 3), (18, -60, 0.2), TOOL_CHANGE_POINT], ConstantRpm(RPM))
JOB = PartJob("job", "S355JR", 20, 0, False, ((ToolUse(TOOL, MOVES),),))
# Kienzle: 1750 N x 2 mm x 0.2^0.83.
FORCE_N = 920.3


def loads(**conditions):
    """The torque in Nm and the push along -Z in N, over those of the same pass in air."""
    cut, air = (
        make_part(CENTRE, JOB, PartConditions(case=case, **conditions))
        for case in ("ok", "missing_part")
    )
    rows = (cut.trace.time > cut.cuts[0].start_s + 0.3) & (cut.trace.time < cut.cuts[0].end_s - 0.1)
    torque, current = (
        (cut.trace.signals[role] - air.trace.signals[role])[rows]
        for role in ("spindle_torque", "z_current")
    )
    newtons_per_amp = CENTRE.feed_drives[1][1].newtons_per_amp
    return torque * CENTRE.spindles[1].torque_gain, -current * newtons_per_amp


def test_torque_is_kienzles_force_at_mid_depth_and_thrust_a_share_of_it():
    torque, thrust = loads()
    assert torque.mean() == pytest.approx(FORCE_N * 0.019, rel=0.015)
    assert thrust.mean() == pytest.approx(FORCE_N * 0.45 * 1.06, rel=0.015)


@pytest.mark.parametrize(
    ("conditions", "factors"),
    [
        ({"hardness": 1.1}, (1.1, 1.1)),
        ({"edges": {"T": EdgeState(age_lives=1.0)}}, (1.15, 1.6)),
        # Flank wear is 0.15 + 0.6 x 1.4 + 0.25 x 1.4⁴ = 1.95 times that of a life.
        ({"edges": {"T": EdgeState(age_lives=1.4)}}, (1.293, 2.17)),
        ({"blank": BlankErrors(radius_mm=0.2)}, (1.105, 1.1)),
    ],
)
def test_hardness_wear_and_stock_scale_the_loads(conditions, factors):
    ratios = np.mean(loads(**conditions), axis=1) / np.mean(loads(), axis=1)
    assert ratios == pytest.approx(factors, abs=0.005)


def test_run_out_swings_the_load_once_a_revolution():
    torque, _ = loads(blank=BlankErrors(run_out_mm=0.3))
    strongest = np.argmax(np.abs(np.fft.rfft(torque - torque.mean())))
    assert np.fft.rfftfreq(len(torque), 0.008)[strongest] == pytest.approx(RPM / 60, abs=0.2)
