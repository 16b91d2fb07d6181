"""The stock model, on a bar of 20 mm radius with 1 mm on its face."""

import math

import numpy as np
import pytest

from cutwatch.sim import BlankErrors
from cutwatch.sim.parts.jobs.tooling import ToolKind, TurretTool
from cutwatch.sim.parts.workpiece import Workpiece

ROUGHER = TurretTool("rough", ToolKind.ROUGHER, 6.0)
FINISHER = TurretTool("finish", ToolKind.FINISHER, 1.5)
DRILL = TurretTool("drill", ToolKind.DRILL, 10.0)
BLADE = TurretTool("blade", ToolKind.BLADE, 3.0)


@pytest.fixture
def bar():
    return Workpiece(20.0, 1.0, BlankErrors())


def section_mm2(engagement, length_mm):
    return engagement.width_mm.mean() * length_mm


def test_facing_takes_the_face_stock_from_the_rim_to_the_centre(bar):
    assert section_mm2(bar.cut(ROUGHER, (22, 0), (-1, 0)), 23) == pytest.approx(20 * 1, rel=0.01)


def test_a_pass_takes_only_what_the_last_one_left(bar):
    first, second = (bar.cut(ROUGHER, (x, 3), (x, -9)) for x in (18, 17.5))
    assert section_mm2(first, 12) == pytest.approx(2 * 10)
    assert (second.width_mm[-1], second.lever_mm[-1]) == pytest.approx((0.5, 17.75))


def test_a_lift_off_meets_nothing(bar):
    bar.cut(ROUGHER, (18, 3), (18, -9))
    assert not bar.cut(ROUGHER, (18, -9), (18.4, -8.6)).width_mm.any()


def test_a_shoulder_is_left_for_the_move_that_climbs_it(bar):
    bar.cut(ROUGHER, (16.3, 3), (16.3, -9.8))
    bar.cut(FINISHER, (16, 3), (16, -10))
    assert section_mm2(bar.cut(FINISHER, (16, -10), (21, -10)), 5) == pytest.approx(0.2 * 4)


def test_a_drills_point_enters_over_3_mm_and_meets_the_next_peck_at_once(bar):
    first, second = bar.cut(DRILL, (0, 2), (0, -8)), bar.cut(DRILL, (0, -7), (0, -17))
    depths = np.linspace(0, 10, len(first.width_mm))
    assert np.interp([0.9, 2.5, 4.1], depths, first.width_mm) == pytest.approx([0, 5, 10])
    assert np.interp([0.9, 1.1], depths, second.width_mm) == pytest.approx([0, 10])
    assert second.lever_mm[-1] == pytest.approx(2.5)


def test_boring_and_parting_see_the_drilled_hole(bar):
    bar.cut(DRILL, (0, 2), (0, -30))
    bored = bar.cut(TurretTool("bore", ToolKind.BORING_BAR, 1.5), (5.8, 2), (5.8, -10))
    assert bored.width_mm[-1] == pytest.approx(0.8)
    assert section_mm2(bar.cut(BLADE, (22, -20), (0, -20)), 22) == pytest.approx(3 * 15)


def test_a_thread_pass_takes_the_difference_of_two_triangles(bar):
    threader = TurretTool("thread", ToolKind.THREADER, 1.5)
    bar.cut(threader, (19.7, 5), (19.7, -10))
    second = bar.cut(threader, (19.5, 5), (19.5, -10))
    area = (0.5**2 - 0.3**2) * math.tan(math.radians(30))
    assert second.width_mm[-1] * second.chip_mm == pytest.approx(area)


def test_only_the_pass_through_the_skin_feels_the_run_out():
    forging = Workpiece(20.0, 1.0, BlankErrors(run_out_mm=0.3))
    assert [forging.cut(ROUGHER, (x, 3), (x, -20)).run_out_mm for x in (18, 16)] == [0.3, 0]
