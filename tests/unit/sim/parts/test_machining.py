"""Whole parts: their traces agree with their truth."""

from functools import cache

import numpy as np
import pytest

from cutwatch import sim
from cutwatch.errors import InputError
from cutwatch.model.roles import channel_role, spindle_role

CENTRE = sim.random_centre(0)
JOB = sim.random_job(2, turrets=2, driven_tool=True)


@cache
def part(case="ok", tool=None, seed=1, **options):
    conditions = sim.PartConditions(seed, case, tool)
    return sim.make_part(CENTRE, JOB, conditions, sim.RecordingOptions(**options))


def during(made, role, start_s, end_s):
    return made.trace.signals[role][(made.trace.time >= start_s) & (made.trace.time <= end_s)]


def cuts_of(made, tool):
    return [cut for cut in made.cuts if cut.tool.startswith(tool)]


def added(made, role, start_s, end_s, over=None):
    """What a signal has over that of the good part, or of another, with the same seed."""
    return during(made, role, start_s, end_s) - during(over or part(), role, start_s, end_s)


def test_each_cut_loads_its_own_spindle_while_its_tool_is_reported():
    good, empty = part(), part("missing_part")
    for cut in (cut for cut in good.cuts if cut.spindle != 2):
        role = spindle_role(cut.spindle, "torque")
        assert added(good, role, cut.start_s, cut.end_s, over=empty).mean() > 0.05
    for cut in good.cuts:
        told = [
            change
            for change in good.trace.changes
            if change.channel == cut.channel and good.trace.time[change.row] < cut.start_s
        ]
        assert (told[-1].tool, told[-1].spindle) == (cut.tool, cut.spindle)


def test_nothing_loads_the_spindle_between_the_cuts():
    good, time = part(), part().trace.time
    load = (
        good.trace.signals["spindle_torque"] - part("missing_part").trace.signals["spindle_torque"]
    )
    near = np.any([(time > cut.start_s - 0.02) & (time < cut.end_s + 0.3) for cut in good.cuts], 0)
    assert np.abs(load[~near]).max() < 0.1


def test_the_second_turret_shares_the_main_spindle_and_then_has_its_own():
    drilling, *_, back = (cut for cut in part().cuts if cut.channel == 2)
    roughing = cuts_of(part(), "ROUGH")
    assert (drilling.spindle, back.spindle) == (1, 2)
    assert any(cut.start_s < drilling.end_s and drilling.start_s < cut.end_s for cut in roughing)
    assert during(part(), "spindle2_speed", back.start_s, back.end_s).max() < -1000


def test_a_cross_hole_is_drilled_with_the_main_spindle_standing():
    (hole,) = cuts_of(part(), "CROSS")
    assert np.abs(during(part(), "spindle_speed", hole.start_s, hole.end_s)).max() < 1
    assert during(part(), "spindle3_speed", hole.start_s, hole.end_s).min() > 1000
    unrecorded = part(tool_spindle=False).trace
    assert "spindle3_torque" not in unrecorded.signals
    assert {change.spindle for change in unrecorded.changes} == {1, 2}


@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize("case", sorted(set(sim.FAULT_CAUSES) - {"collision_slowed"}))
def test_a_fault_shows_between_its_onset_and_its_end_and_not_before(case, seed):
    faulty, good = part(case, seed=seed), part(seed=seed)
    fault = faulty.fault
    roles = [channel_role(fault.channel, f"{axis}_current") for axis in "xz"]

    def largest_change(*span):
        return max(np.abs(added(faulty, role, *span, over=good)).max() for role in roles)

    assert fault.cause == sim.FAULT_CAUSES[case]
    assert largest_change(0, fault.onset_s - 0.02) < 0.011
    assert largest_change(fault.onset_s, fault.until_s) > 0.03


def test_chipping_adds_far_more_thrust_than_torque():
    chipped = part("chipping", "PARTOFF")
    span = chipped.fault.onset_s + 0.05, chipped.fault.until_s
    torque, thrust = (
        added(chipped, role, *span).mean() / added(part(), role, *span, part("missing_part")).mean()
        for role in ("spindle_torque", "x_current")
    )
    assert 0 < torque < 0.17
    assert thrust > 0.28


def test_a_collision_on_the_centre_line_shows_in_z_alone():
    crashed = part("collision_on_centre")
    span, channel = (crashed.fault.onset_s, crashed.fault.until_s), crashed.fault.channel
    assert np.abs(added(crashed, channel_role(channel, "z_current"), *span)).max() > 2
    assert not added(crashed, "spindle_torque", *span).any()


def test_a_slowed_collision_comes_at_half_the_rapid_rate_or_less():
    crashed = part("collision_slowed", "ROUGH")
    x, z = (during(crashed, axis, 0, crashed.fault.until_s) for axis in "xz")
    assert np.hypot(np.diff(x), np.diff(z)).max() / 0.008 < 201
    assert during(crashed, "x_current", crashed.fault.onset_s, crashed.fault.until_s).min() < -1


def test_a_missing_rougher_leaves_its_stock_to_the_finisher():
    (cut,) = cuts_of(part(), "FINISH")
    span, empty = ("spindle_torque", cut.start_s, cut.end_s), part("missing_part")
    usual = added(part(), *span, empty).mean()
    assert added(part("missing_tool", "ROUGH"), *span, empty).mean() > 2 * usual


def test_a_restart_cuts_air_and_then_goes_on():
    def torque(cut):
        within = (again.trace.time > cut.start_s) & (again.trace.time < cut.end_s)
        return again.trace.signals["spindle_torque"][within].mean()

    again = part("restart", "ROUGH")
    roughing, (part_off,) = cuts_of(again, "ROUGH"), cuts_of(again, "PARTOFF")
    made, recut = roughing[: len(roughing) // 2], roughing[len(roughing) // 2 :]

    assert {cut.state for cut in (*made, part_off)} == {"sound"}
    assert ({cut.state for cut in recut}, again.fault) == ({"recut"}, None)
    assert torque(made[-1]) > torque(recut[-1]) + 5


@pytest.mark.parametrize("case", ["hold", "override_turned", "override"])
def test_the_operator_changes_how_long_a_cut_takes(case):
    (usual,), (changed,) = cuts_of(part(), "FINISH"), cuts_of(part(case, "FINISH"), "FINISH")
    assert (changed.start_s == usual.start_s) == (case != "override")
    assert abs((changed.end_s - changed.start_s) - (usual.end_s - usual.start_s)) > 0.1


@pytest.mark.parametrize("case", ["single_block", "optional_stop"])
def test_a_wait_makes_the_part_longer_and_adds_no_cut(case):
    assert part(case).trace.time[-1] > part().trace.time[-1] + 0.5
    assert len(part(case).cuts) == len(part().cuts)


@pytest.mark.parametrize("period_s", [0.002, 0.007, 0.02])
def test_every_period_samples_the_same_part(period_s):
    other = part(period_s=period_s)
    assert np.diff(other.trace.time) == pytest.approx(period_s)
    starts_s = [cut.start_s for cut in other.cuts]
    assert starts_s == pytest.approx([cut.start_s for cut in part().cuts], abs=0.012)


def test_another_lathe_makes_the_same_path_at_its_own_work_offset():
    other = sim.random_centre(1)
    z, other_z = part().trace.signals["z"], sim.make_part(other, JOB).trace.signals["z"]
    shift = other.work_offset_mm - CENTRE.work_offset_mm
    assert other_z.min() - z.min() == pytest.approx(shift, abs=0.02)


def test_reported_blocks_are_those_of_the_program():
    changes = [change for change in part(blocks=True).trace.changes if change.block]
    for channel in JOB.channels:
        numbers = [line.split()[0] for line in JOB.program(channel).splitlines() if line[0] == "N"]
        assert [f"N{change.block}" for change in changes if change.channel == channel] == numbers


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"case": "fire"}, "choose from ok, override"),
        ({"case": "collision_on_centre", "tool": "FINISH"}, "no tool 'FINISH'"),
        ({"period_s": 2.5}, "sample period"),
        ({"seed": -1}, "seed"),
    ],
)
def test_a_bad_argument_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        part(**arguments)


def test_a_part_that_the_plc_holds_is_the_same_until_then_and_ends_with_the_slides_still():
    whole = part("breakage", "ROUGH")
    held_s = whole.fault.onset_s + 0.05
    held = sim.make_part(CENTRE, JOB, sim.PartConditions(1, "breakage", "ROUGH", held_s=held_s))

    assert held.fault.onset_s == whole.fault.onset_s
    assert held.trace.time[-1] < whole.trace.time[-1] / 2
    for role in ("x", "z", "c2_x", "c2_z"):
        assert np.abs(added(held, role, 0, held_s, over=whole)).max() < 0.01
        assert np.ptp(during(held, role, held_s + 0.4, np.inf)) < 0.01
    assert max(np.ptp(during(whole, role, held_s + 0.4, held_s + 3)) for role in "xz") > 1
