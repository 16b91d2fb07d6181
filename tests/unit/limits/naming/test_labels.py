"""References follow the cut, not the program's name."""

import json
import re
import threading
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from click.testing import CliRunner

from cutwatch import sim
from cutwatch.api import Plant
from cutwatch.cli import main
from cutwatch.detection.engine import Engine
from cutwatch.detection.fast_cuts import fast_cuts
from cutwatch.jobs.planning.program_folders import follow_folders
from cutwatch.limits.transfer import scaling
from cutwatch.model.alarm import Alarm
from cutwatch.model.cut import Cut
from cutwatch.model.machine import Machine
from cutwatch.model.program import Program
from cutwatch.model.signals import Change
from cutwatch.sim import Condition
from cutwatch.sim.job import Blank, ConstantRpm, Job, Move
from cutwatch.store.sql.archive import operations, programs
from cutwatch.store.sql.database import Database
from cutwatch.telemetry.clock import now
from cutwatch.traces import program_digest
from feeds import feed
from parts import FLEET, parameterisation, part, planned, run_of, with_rows, with_signals

FIXED_RPM = sim.turning(rpm=1200)
OLD_SHAFT = sim.shaft(29.5, sim.CONDITIONS[1], [Condition(0.3, 2.0, 180.0)] * 2, 16.0)
NEW_SHAFT = sim.shaft(22.0, sim.CONDITIONS[5], [Condition(0.25, 1.5, 200.0)] * 3, 24.0)


def made(lathe, job, case="ok", seed=100, text=None):
    return planned(part(lathe, case, seed, job), text or job.program)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    plant = Plant(tmp_path_factory.mktemp("shop"))
    plant.calibrate(parameterisation(name) for name in FLEET)
    jobs = [*(sim.facing(condition) for condition in range(1, 5)), FIXED_RPM, OLD_SHAFT]
    plant.learn(made("A1", job, seed=seed) for job in jobs for seed in range(9))
    return plant


def judge(plant, stream):
    [report] = plant.check([stream])
    return report


def lines_and_verdicts(report):
    return [(cut.feature and cut.feature.line, cut.verdict) for cut in report.cuts]


def shifted(stream, **offsets):
    signals = stream.trace.signals
    return with_signals(stream, **{axis: signals[axis] + mm for axis, mm in offsets.items()})


def threading_job():
    speed = ConstantRpm(1800)
    moves = (Move(24.8, 10, speed), Move(24.8, -60, speed, 3.0), Move(32, -60, speed))
    return Job("thread", "16ER", "42CrMo4", Blank(25, 0.01, 0.1), (40, 30), moves)


def test_a_thread_as_fast_as_a_rapid_move_is_a_cut_if_the_program_plans_it(shop):
    job = threading_job()
    shop.learn(made("A1", job, seed=seed) for seed in range(9))

    good, broken = (judge(shop, made("A1", job, case)) for case in ("ok", "breakage"))

    assert good.verdict == "ok"
    assert [cut.verdict for cut in broken.cuts] == ["alarm"]


@pytest.mark.parametrize("restored", [False, True])
def test_a_thread_is_no_collision_if_its_plan_arrives_after_its_stream_has_opened(restored):
    stream, plans = made("A1", threading_job()), {}
    catalogue = SimpleNamespace(
        machine=lambda name: Machine(name=name), limits=lambda _: {}, program=plans.get
    )
    engine = Engine(catalogue, now)
    engine.apply("A1", stream.context)
    snapshot = engine.snapshot("A1")
    plans[stream.program.digest] = stream.program
    if restored:
        engine = Engine(catalogue, now)
        engine.restore("A1", snapshot)
    else:
        engine.refresh()

    events = list(feed(engine, stream))

    assert [type(each) for each in events if isinstance(each, Alarm | Cut)] == [Cut]


@pytest.mark.parametrize("rpm", [2000, 3000])
def test_a_fast_thread_leaves_the_programs_other_rapid_moves_their_collision_check(shop, rpm):
    thread = f"G97 S{rpm}\nG0 X10 Z10\nG1 X10 Z-10 F4\nG0 X40\nM30"
    text = OLD_SHAFT.program.replace("M30", thread)

    reports = shop.check(made("C", OLD_SHAFT, "collision", seed, text) for seed in range(200, 208))

    assert all("collision" in [alarm.kind for alarm in report.alarms] for report in reports)


def test_a_fast_thread_is_expected_only_of_its_own_tool():
    thread = threading_job()
    [planned_thread] = fast_cuts(made("A1", thread).program, None)
    roughing = replace(planned_thread, tool="CNMG", feed_mm_rev=0.3)
    program = Program(digest="both", features=(roughing, planned_thread))

    assert fast_cuts(program, "cnmg") == ()
    assert fast_cuts(program, planned_thread.tool) == (planned_thread,)
    assert fast_cuts(program, "a name of the MES") == (planned_thread,)


def test_the_same_cut_in_another_program_has_limits_at_once(shop):
    job = sim.facing(2)
    text = re.sub(r"N(\d+)", r"N7\1", job.program).replace("M3\n", "M3\nG0 X60 Z80\nG0 X32 Z15\n")

    good, faulty = (judge(shop, made("B", job, case, text=text)) for case in ("ok", "worn"))

    assert (good.verdict, good.cuts[0].watch) == ("ok", "borrowed")
    assert (
        faulty.alarms[0].line
        == text.splitlines().index(next(x for x in text.splitlines() if "G1 " in x)) + 1
    )


@pytest.mark.parametrize("offsets", [{}, {"z": -312.4}, {"x": 140.2, "z": 77.0}])
def test_passes_at_several_depths_match_whatever_the_work_offset(shop, offsets):
    report = judge(shop, shifted(made("A2", FIXED_RPM), **offsets))

    assert lines_and_verdicts(report) == [(7, "ok"), (11, "ok"), (15, "ok"), (19, "ok")]


@pytest.mark.parametrize(("start", "factor"), [(0.0, 0.0), (0.5, 0.1), (0.5, 2.0)])
def test_a_first_pass_that_could_be_any_of_them_still_shows_its_faults(shop, start, factor):
    stream = shifted(made("A2", FIXED_RPM), x=140.2, z=77.0)
    first, time = judge(shop, stream).cuts[0], stream.trace.time
    torque = stream.trace.signals["spindle_torque"]
    idle = made("A2", FIXED_RPM, "missing").trace.signals["spindle_torque"]
    after = time > first.start_s + start * (first.end_s - first.start_s)
    faulty = np.where(after, idle + factor * (torque - idle), torque)

    assert judge(shop, with_signals(stream, spindle_torque=faulty)).cuts[0].verdict == "alarm"


def test_a_restart_in_mid_program_and_a_skipped_pass_match_rightly(shop):
    stream = shifted(made("A2", FIXED_RPM), z=50.0)
    cuts = judge(shop, stream).cuts
    restarted = with_rows(stream, slice(cuts[2].start_sequence - 30, None))
    rows = np.r_[: cuts[1].start_sequence - 10, cuts[2].start_sequence - 10 : len(stream.trace)]
    skipping = with_rows(stream, rows)
    skipping = replace(skipping, trace=replace(skipping.trace, sequence=np.arange(len(rows))))

    assert lines_and_verdicts(judge(shop, restarted)) == [(15, "ok"), (19, "ok")]
    assert lines_and_verdicts(judge(shop, skipping)) == [(7, "ok"), (15, "ok"), (19, "ok")]


def test_a_restart_that_geometry_cannot_place_widens_the_limits_unless_the_block_says(shop):
    stream = shifted(made("A2", FIXED_RPM), x=140.0)
    third = judge(shop, stream).cuts[2]
    restarted = with_rows(stream, slice(third.start_sequence - 30, third.end_sequence + 30))
    told = replace(restarted, trace=replace(restarted.trace, changes=(Change(0, block=140),)))

    assert judge(shop, restarted).alarms == []
    assert lines_and_verdicts(judge(shop, told)) == [(15, "ok")]


def test_an_edited_program_keeps_the_references_of_the_cuts_that_did_not_change(shop):
    moves = list(FIXED_RPM.moves)
    moves[5] = replace(moves[5], feed_mm_rev=0.22)

    report = judge(shop, made("A1", replace(FIXED_RPM, moves=tuple(moves))))

    assert [cut.watch for cut in report.cuts] == ["own", "scaled", "own", "own"]
    assert report.verdict == "ok"


@pytest.mark.parametrize("job", [sim.facing(5), NEW_SHAFT], ids=lambda job: job.name)
@pytest.mark.parametrize("lathe", ["A2", "A3", "B", "C"])
def test_a_part_that_no_machine_has_made_is_watched_by_scaled_limits(shop, lathe, job):
    for case in sim.GOOD_CASES:
        report = judge(shop, made(lathe, job, case))
        # How deep the first turning pass is depends on a blank that the program does not give.
        expected = ["ok" if cut.feature.depth_mm else "unmonitored" for cut in report.cuts]
        assert [cut.verdict for cut in report.cuts] == expected, case
        assert ({cut.watch for cut in report.cuts}, expected[0]) == ({"scaled"}, "ok")
    for case in ("breakage", "missing"):
        assert (
            judge(shop, made(lathe, job, case)).alarms[0].time_s
            >= run_of(lathe, case, 100, job).onset_s
        )


def test_the_force_law_is_fitted_to_the_archive(shop):
    with Database(shop.settings) as database, database.read() as connection:
        facing = tuple(
            x for x in operations.current_limits(connection) if x.feature.kind == "facing"
        )

    law = scaling.fit_law(tuple(map(scaling.Pattern, facing)))

    assert law.exponents[:2] == pytest.approx([0.79, 1.0], abs=0.05)
    assert law.covariance[0][0] < 0.8 * scaling.fit_law(()).covariance[0][0]


def test_a_station_number_is_not_taken_for_the_same_tool_on_another_machine(plant):
    def by_station(lathe, seed):
        stream = part(lathe, "ok", seed, sim.facing(4), tool=None)
        return planned(stream, sim.facing(4).program.replace('T="CNMG120408"', "T1"))

    plant.calibrate(parameterisation(name) for name in ("A1", "A2"))
    plant.learn(by_station("A1", seed) for seed in range(9))

    assert [judge(plant, by_station(name, 100)).verdict for name in ("A1", "A2")] == [
        "ok",
        "unmonitored",
    ]


@pytest.mark.parametrize("lathe", ["A2", "B", "C"])
def test_with_no_references_a_breakage_and_a_collision_are_still_caught(plant, lathe):
    plant.calibrate([parameterisation(lathe)])

    reports = {
        case: judge(plant, part(lathe, case)) for case in (*sim.GOOD_CASES, "breakage", "collision")
    }

    assert {case for case, report in reports.items() if report.alarms} == {"breakage", "collision"}
    assert (reports["ok"].verdict, reports["ok"].cuts[0].watch) == ("unmonitored", "breakage")


def test_plan_says_where_each_cuts_limits_will_come_from(shop, tmp_path):
    program = tmp_path / "job.mpf"
    program.write_text(
        OLD_SHAFT.program.replace("M30", "G97 S800\nG0 X30 Z-12\nG1 X20 F=R7\nG0 X35\nM30")
    )
    plan = ["plan", str(program), "--home", str(shop.settings.home)]
    run = CliRunner().invoke

    bare = [json.loads(line) for line in run(main, [*plan, "--json"]).stdout.splitlines()]
    plan += ["--machine", "B", "--material", "S355JR"]
    covered = [json.loads(line) for line in run(main, [*plan, "--json"]).stdout.splitlines()]
    table = run(main, [*plan, "--plot", str(tmp_path / "path.svg")])

    assert [(cut["feature"], cut["feed_mm_rev"]) for cut in bare[:3]] == [
        ("facing", 0.2),
        ("turning", 0.3),
        ("turning", 0.3),
    ]
    assert bare[3]["feed_mm_rev"] is None
    assert [cut["watch"] for cut in covered] == ["borrowed"] * 3 + ["breakage"]
    assert "R7" in covered[3]["reason"]
    assert "Limits cover 3 of 4 cut(s)" in table.stdout
    assert "borrowed limits" in (tmp_path / "path.svg").read_text()


def test_the_programs_in_an_adapters_folder_are_planned_before_they_run(plant, tmp_path):
    (tmp_path / "programs").mkdir()
    (tmp_path / "programs" / "shaft.mpf").write_text(OLD_SHAFT.program)
    (tmp_path / "programs" / "notes.txt").write_text("")
    once = threading.Event()
    once.set()

    follow_folders(plant.settings, None, [tmp_path / "programs", tmp_path / "gone"], once)

    with Database(plant.settings) as database, database.read() as connection:
        program = programs.find(connection, program_digest(tmp_path / "programs" / "shaft.mpf"))
    assert [feature.kind for feature in program.features] == ["facing", "turning", "turning"]
