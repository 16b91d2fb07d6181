"""A simulated lathe with two turrets, a sub-spindle and a driven tool."""

from dataclasses import replace

import numpy as np
import pytest

from archives import watch_and_archive
from cutwatch.detection.engine import Engine
from cutwatch.model.signals import Change
from cutwatch.store.sql.archive.catalogue import StoredCatalogue
from cutwatch.store.sql.database import Database
from feeds import NoLimits, alarms_in, cuts_in, stopped_clock
from parts import (
    SUB_SPINDLE_TOOL,
    centre_parameterisation,
    made_whole,
    part,
    whole_part,
    with_rows,
    with_signals,
)

TRUTH = made_whole().cuts
[DRIVEN] = [cut for cut in TRUTH if cut.spindle == 3]
AXIS_LOADS = ("x_current", "z_current", "c2_x_current", "c2_z_current")


def check(plant, stream):
    [report] = plant.check([stream])
    return report


def seen_as(cuts, true):
    """The one cut of its channel that was under way in the middle of a true one."""
    middle_s = (true.start_s + true.end_s) / 2
    own = [cut for cut in cuts if cut.context.channel == true.channel]
    [cut] = [cut for cut in own if cut.start_s < middle_s < cut.end_s]
    return cut


def shares_its_spindle(true):
    rivals = (each for each in TRUTH if each.spindle == true.spindle and each is not true)
    return any(each.start_s < true.end_s and true.start_s < each.end_s for each in rivals)


@pytest.fixture(scope="module")
def good(twin_plant):
    return check(twin_plant, whole_part())


def test_each_turrets_cuts_are_under_its_own_channel_tool_and_spindle(good):
    seen = [seen_as(good.cuts, true).context for true in TRUTH]

    assert [(each.tool, each.spindle) for each in seen] == [(t.tool, t.spindle) for t in TRUTH]
    assert {(each.channel, each.load_role) for each in seen} == {
        (1, "spindle_torque"),
        (1, "spindle3_torque"),
        (2, "spindle_torque"),
        (2, "spindle2_torque"),
    }
    assert len({cut.id for cut in good.cuts}) == len(good.cuts)


def test_a_turret_is_judged_on_each_spindle_that_it_changes_to(good):
    on_others = [true for true in TRUTH if true.spindle > 1]

    assert {seen_as(good.cuts, true).verdict for true in (*on_others, TRUTH[-1])} == {"ok"}
    assert TRUTH[-1].spindle == 1


@pytest.mark.parametrize("taught", [True, False])
def test_two_turrets_on_one_spindle_are_unmonitored_with_no_axis_loads(twin_catalogue, taught):
    stream = with_signals(whole_part(), **dict.fromkeys(AXIS_LOADS))

    events = Engine(twin_catalogue if taught else NoLimits(), stopped_clock).watch(stream)

    shared = [seen_as(cuts_in(events), true) for true in TRUTH if shares_its_spindle(true)]
    assert {cut.context.channel for cut in shared} == {1, 2}
    assert {(cut.verdict, cut.why_not_ok.code, cut.why_no_reference.code) for cut in shared} == {
        ("unmonitored", "spindle_shared", "spindle_shared")
    }
    assert alarms_in(events) == []


def test_two_turrets_on_one_spindle_are_each_watched_by_their_own_axis(good):
    shared = [seen_as(good.cuts, true) for true in TRUTH if shares_its_spindle(true)]

    assert {(cut.verdict, cut.shared_spindle) for cut in shared} == {("ok", True)}
    assert {(cut.context.channel, each.signal) for cut in shared for each in cut.levels} == {
        (1, "z_current"),
        (2, "c2_z_current"),
    }
    assert good.alarms == []


def test_a_break_on_a_shared_spindle_is_laid_to_its_own_turret(twin_plant):
    tool = next(true.tool for true in TRUTH if true.channel == 2 and shares_its_spindle(true))

    report = check(twin_plant, whole_part("breakage", tool=tool))

    # The next drill then meets the hole that this one left unfinished.
    until_s = max(true.end_s for true in TRUTH if shares_its_spindle(true))
    shared = [alarm for alarm in report.alarms if alarm.time_s < until_s]
    assert {(a.channel, a.signal, a.tool) for a in shared} == {(2, "c2_z_current", tool)}


def test_one_turrets_rapid_moves_are_no_collision_with_the_others_load(twin_catalogue):
    stream = with_rows(whole_part(), whole_part().trace.time < TRUTH[1].end_s + 0.5)
    time = stream.trace.time
    to_and_fro = 300.0 * np.abs(np.clip(time - TRUTH[1].start_s, 0.0, None) % 0.6 - 0.3)
    stream = replace(stream, trace=replace(stream.trace, changes=()))
    both = with_signals(stream, c2_x=to_and_fro, c2_z=np.zeros(len(time)), c2_x_current=None)
    first_unseen = with_signals(both, x=None, z=None)

    def kinds(stream):
        return {
            each.kind for each in alarms_in(Engine(twin_catalogue, stopped_clock).watch(stream))
        }

    assert (kinds(both), kinds(first_unseen)) == (set(), {"collision"})


@pytest.mark.parametrize(
    ("tool", "channel", "signal"),
    [(SUB_SPINDLE_TOOL, 2, "spindle2_torque"), (DRIVEN.tool, 1, "spindle3_torque")],
)
def test_a_break_names_its_channel_and_signal(twin_plant, tool, channel, signal):
    fault = made_whole("breakage", tool=tool).fault

    report = check(twin_plant, whole_part("breakage", tool=tool))

    first = report.alarms[0]
    assert {(a.channel, a.signal, a.tool) for a in report.alarms} == {(channel, signal, tool)}
    assert 0 <= report.raised_s(first) - fault.onset_s < 0.3
    assert {finding.signal for finding in first.findings} == {signal}


@pytest.mark.parametrize(
    ("stream", "why"),
    [
        (lambda: whole_part(tool_spindle=False), "spindle_stands"),
        (lambda: with_signals(whole_part(), spindle3_torque=None), "spindle_unrecorded"),
    ],
)
def test_a_driven_tool_whose_spindle_is_not_named_or_not_recorded_is_unmonitored(
    twin_plant, stream, why
):
    report = check(twin_plant, stream())

    cut = seen_as(report.cuts, DRIVEN)
    assert (cut.context.tool, cut.verdict, cut.why_not_ok.code) == (DRIVEN.tool, "unmonitored", why)
    assert (cut.learning, report.alarms) == (False, [])


def test_a_feed_move_with_a_standing_spindle_is_unmonitored(taught):
    stream = part("A1")

    report = check(taught, with_signals(stream, spindle_speed=np.zeros(len(stream.trace))))

    assert [(c.verdict, c.why_not_ok.code) for c in report.cuts] == [
        ("unmonitored", "spindle_stands")
    ]


def test_a_change_of_spindle_in_mid_cut_ends_that_cut_and_neither_half_is_ok(twin_plant):
    stream, true = whole_part(), next(each for each in TRUTH if each.tool == SUB_SPINDLE_TOOL)
    row = int(np.searchsorted(stream.trace.time, (true.start_s + true.end_s) / 2))
    changes = sorted(
        [*stream.trace.changes, Change(row, spindle=3, channel=2)], key=lambda c: c.row
    )

    report = check(twin_plant, replace(stream, trace=replace(stream.trace, changes=tuple(changes))))

    halves = [cut for cut in report.cuts if cut.context.tool == SUB_SPINDLE_TOOL][:2]
    assert [(cut.context.spindle, cut.verdict) for cut in halves] == [
        (2, "unmonitored"),
        (3, "unmonitored"),
    ]
    assert halves[0].end_sequence < row <= halves[1].start_sequence
    assert report.alarms == []


def test_each_spindle_has_its_own_calibration_and_keeps_it_when_another_gets_a_new_one(plant):
    run = centre_parameterisation()
    main, sub, driven = plant.calibrate_drives([run])["twin"]
    twice = 2 * run.trace.signals["spindle2_torque"]

    plant.calibrate(
        [with_signals(run, spindle_torque=None, spindle3_torque=None, spindle2_torque=twice)]
    )

    assert [each.load_role for each in (main, sub, driven)] == [
        f"spindle{n}_torque" for n in ("", 2, 3)
    ]
    assert main.inertia > sub.inertia > driven.inertia
    with Database(plant.settings) as database:
        now = StoredCatalogue(database).machine("twin").calibrations
    assert (now[0], now[2]) == (main, driven)
    assert now[1].inertia == pytest.approx(2 * sub.inertia)


def test_a_stiff_sub_spindle_is_reported_as_that_drive(plant):
    plant.calibrate([centre_parameterisation()])
    watch_and_archive(plant, whole_part())
    assert plant.recompute().alarms == []

    streams = [whole_part(seed=seed) for seed in (1, 2)]
    stiff = [
        with_signals(s, spindle2_torque=2.2 * s.trace.signals["spindle2_torque"]) for s in streams
    ]
    watch_and_archive(plant, *stiff)

    [event] = plant.recompute().alarms
    assert (event.kind, event.signal) == ("friction_changed", "spindle2_torque")
