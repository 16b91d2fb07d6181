"""The control, on one pass of 30 mm at 0.2 mm/rev and 1500 rpm, which takes 6 s."""

import math

import pytest

from cutwatch.sim import PartConditions, PartJob, random_centre
from cutwatch.sim.job import ConstantCuttingSpeed, ConstantRpm
from cutwatch.sim.parts.jobs.cycles import as_moves
from cutwatch.sim.parts.jobs.program import TOOL_CHANGE_POINT, ToolUse
from cutwatch.sim.parts.jobs.tooling import ToolKind, TurretTool
from cutwatch.sim.parts.machine.interpolator import Interpolator, Panel

PASS = [(18, 2), (18, -28, 0.2)]
HALF_FEED = Panel(((0.0, 0.5),))


def use(path=PASS, kind=ToolKind.ROUGHER, speed=None, **options):
    moves = as_moves([*path, TOOL_CHANGE_POINT], speed or ConstantRpm(1500))
    return ToolUse(TurretTool("T", kind, 6), moves, **options)


def feed_time_s(*uses, panel=None):
    job = PartJob("job", "S355JR", 20, 0, False, (uses,))
    control = Interpolator(random_centre(0), job, PartConditions(), panel or Panel())
    move = control.turrets[uses[-1].channel].moves[1]
    return move.end_s - move.start_s


def test_override_and_hold_stretch_a_pass():
    assert feed_time_s(use()) == pytest.approx(6)
    assert feed_time_s(use(), panel=HALF_FEED) == pytest.approx(12)
    assert feed_time_s(use(), panel=Panel(((0, 1), (3, 0), (4.5, 1)))) == pytest.approx(7.5)


def test_a_thread_ignores_the_override():
    assert feed_time_s(use(kind=ToolKind.THREADER), panel=HALF_FEED) == pytest.approx(6)


def test_facing_at_constant_cutting_speed_takes_the_area_over_feed_times_speed():
    facing = use([(30, 0), (15, 0, 0.2)], speed=ConstantCuttingSpeed(180, 4000))
    assert feed_time_s(facing) == pytest.approx(math.pi * (30**2 - 15**2) / (0.2 * 3000), rel=0.005)


def test_the_second_turret_feeds_by_the_speed_that_the_first_has_set():
    drill = use([(0, 2), (0, -8, 0.1)], speed=ConstantRpm(9999), channel=2, follows=True)
    assert feed_time_s(use(), drill) == pytest.approx(4, abs=0.1)
