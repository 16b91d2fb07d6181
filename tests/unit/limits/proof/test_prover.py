"""A cut is ok only against limits that were shown to find its faults."""

import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

import whole_parts
from cutwatch.api import Plant, Trace
from cutwatch.cli import main
from cutwatch.detection.replay import Replay
from cutwatch.limits.proof.cutting_load import cutting_load, inertia_of
from cutwatch.limits.proof.prover import Prover
from cutwatch.model.machine import Machine
from cutwatch.store.sql.archive import cuts, operations
from cutwatch.store.sql.archive.catalogue import StoredCatalogue
from cutwatch.store.sql.database import Database
from parts import TURNING, parameterisation, part, with_signals
from whole_parts import CUTS, DRILL, PART_OFF, ROUGH, SMALL_DRILL, make, on_a_meter, without

TAUGHT = range(9)
SOURCES = {"torque": lambda stream: stream, "meter": on_a_meter}


@pytest.fixture(scope="module", params=SOURCES)
def line(request, tmp_path_factory):
    plant, source = Plant(tmp_path_factory.mktemp("line")), SOURCES[request.param]
    assert plant.learn(source(make(seed)) for seed in TAUGHT).alarms == []
    return plant, source


@pytest.fixture(scope="module")
def lathe(tmp_path_factory):
    plant = Plant(tmp_path_factory.mktemp("lathe"))
    plant.learn(map(make, TAUGHT))
    return plant


def verdicts(plant, stream):
    return {cut.context.tool: cut.verdict for cut in next(plant.check([stream])).cuts}


def alarms(plant, streams):
    return [alarm.message for report in plant.check(streams) for alarm in report.alarms]


def test_neither_taught_parts_nor_others_like_them_alarm(line):
    plant, source = line

    assert alarms(plant, (source(make(seed)) for seed in range(20))) == []


@pytest.mark.parametrize("cut", CUTS, ids=lambda cut: cut.tool)
def test_a_tool_that_is_missing_or_breaks_is_never_ok(line, cut):
    plant, source = line

    for seed, at in enumerate((-1.0, 0.15, 0.4, 0.6, 0.72, 0.8, 0.85), 100):
        assert verdicts(plant, source(make(seed, cut, at)))[cut.tool] != "ok", at


def test_what_the_limits_can_see_is_still_watched(lathe):
    good = verdicts(lathe, make(100))

    assert [good[cut.tool] for cut in CUTS] == ["ok", "ok", "unmonitored", "ok"]
    for cut in (ROUGH, DRILL, PART_OFF):
        assert verdicts(lathe, make(101, cut, 0.5))[cut.tool] == "alarm"


def test_operations_say_what_each_can_see(lathe):
    def run(*options):
        return CliRunner().invoke(main, ["operations", "--home", lathe.settings.home, *options])

    found = {each["tool"]: each for each in map(json.loads, run("--json").stdout.splitlines())}

    assert found[ROUGH.tool]["sees"].startswith("sees a break within")
    assert found[ROUGH.tool]["proof"]["loss_s"][2] < 0.06
    assert found[SMALL_DRILL.tool]["sees"].startswith("unmonitored: the cut is too light")
    assert "a missing tool within" in " ".join(run().stdout.split())


def test_a_raw_load_is_parted_into_cutting_friction_and_inertia(lathe):
    with Database(lathe.settings) as database, database.read() as connection:
        recordings = {each.cut.context.tool: each for each in cuts.recordings(connection, 36)}
        limits = operations.current_limits(connection)[0]
    prover = Prover(Machine(name="lathe"), limits, Replay)

    def peak(cut):
        recording = recordings[cut.tool]
        return cutting_load(recording, prover.read(recording), calibrated=False).max()

    assert peak(ROUGH) == pytest.approx(ROUGH.torque_nm, rel=0.06)
    assert peak(PART_OFF) == pytest.approx(PART_OFF.torque_nm * 18 / 21, rel=0.1)
    assert peak(SMALL_DRILL) < 0.4
    part_off = recordings[PART_OFF.tool]
    assert inertia_of(part_off, prover.read(part_off)) == pytest.approx(
        whole_parts.INERTIA_NM, rel=0.15
    )


def test_lost_stretches_of_good_parts_raise_no_alarm_and_leave_no_part_ok(line):
    plant, source = line
    rng = np.random.default_rng(0)
    stream = source(make(100, cuts=CUTS * 2))
    rows, period_s = len(stream.trace), stream.trace.period_s
    counts = (np.exp(rng.uniform(np.log(0.4), np.log(30), 80)) / period_s).astype(int)

    torn = [without(stream, rng.integers(1, rows - count - 1), count) for count in counts]

    assert alarms(plant, torn) == []
    assert all(any("lost" in str(x.reason) for x in each.cuts) for each in plant.check(torn))


def test_a_cut_signal_that_comes_on_late_shifts_no_limits(plant):
    def signalled(seed, **fault):
        stream = make(seed, cuts=[ROUGH], **fault)
        z, torque = (stream.trace.signals[role] for role in ("z", "spindle_torque"))
        shoulder = 1.0 + 0.6 * (z < -25)
        on = (z < -12) & (stream.trace.signals["x"] == 18)
        return with_signals(stream, cut_signal=1.0 * on, spindle_torque=torque * shoulder)

    plant.learn(map(signalled, TAUGHT))

    assert {report.verdict for report in plant.check(map(signalled, range(12)))} == {"ok"}
    assert alarms(plant, [signalled(100, broken=ROUGH, at=0.7)])


def test_air_cuts_with_speed_steps_neither_alarm_nor_are_ok(plant):
    def stepped(seed):
        rng = np.random.default_rng(seed)
        stream = make(seed, cuts=[replace(ROUGH, torque_nm=0.0)])
        signals = stream.trace.signals
        step = np.interp(-signals["z"] + rng.normal(0, 0.1), [10, 10.3, 25, 25.3], [0, 150, 150, 0])
        step *= signals["x"] == 18
        torque = signals["spindle_torque"] + 0.03 * np.gradient(step, 0.008)
        return with_signals(
            stream, spindle_speed=signals["spindle_speed"] + step, spindle_torque=torque
        )

    plant.learn(map(stepped, TAUGHT))

    assert {report.verdict for report in plant.check(map(stepped, TAUGHT))} == {"unmonitored"}


def by_signal(seed, level, top=np.inf):
    """A milling pass with no positions, as a sensor with this range would record it."""
    time = np.arange(1500) * 0.004
    load = 1.3 + level * np.clip(time - 1.5, 0, 1) * (1 + 0.05 * np.sin(86 * time))
    signals = {
        "spindle_current": np.minimum(
            load + np.random.default_rng(seed).normal(0, 0.03, 1500), top
        ),
        "spindle_speed": np.full(1500, 826.0),
        "cut_signal": 1.0 * ((time > 1) & (time < 5.8)),
    }
    return whole_parts.stream_of(Trace(0.004, time, np.arange(1500), signals))


def test_references_that_scatter_widely_pass_no_overload(plant):
    [operation] = plant.learn(by_signal(*each) for each in enumerate((2.0, 2.4, 3.1))).operations

    assert operation.proof.flaw is not None
    assert operation.proof.overload_s is None
    assert next(plant.check([by_signal(9, 5.2)])).verdict != "ok"


def test_a_load_that_is_clipped_is_not_ok(plant):
    plant.learn(by_signal(seed, 7.8, top=10) for seed in TAUGHT)

    good, heavy = plant.check(by_signal(100, level, top=10) for level in (7.8, 20))

    assert good.verdict == "ok"
    assert heavy.verdict != "ok"
    assert "clipped" in next(plant.check([by_signal(100, 8.9, top=10)])).cuts[0].reason


def test_references_that_are_clipped_prove_nothing(plant):
    [operation] = plant.learn(by_signal(seed, 12, top=10) for seed in TAUGHT).operations

    assert "clipped" in operation.sees
    assert next(plant.check([by_signal(100, 13, top=10)])).verdict == "unmonitored"


def test_a_sensitivity_that_blinds_the_limits_leaves_no_cut_ok(plant):
    # With no ramp of the spindle there is no calibration, and only the envelope can see.
    plant.learn(without(make(seed, cuts=[ROUGH]), 0, 80) for seed in TAUGHT)

    for sensitivity, verdict in ((0.25, "unmonitored"), (1.0, "ok")):
        plant.set_sensitivity(sensitivity, machine="lathe")
        assert verdicts(plant, make(100, cuts=[ROUGH])) == {ROUGH.tool: verdict}


def test_a_pass_that_an_offset_moves_towards_its_neighbour_does_not_alarm(plant):
    def passes(seed, offset=0.0):
        first = replace(ROUGH, start=(18 + offset, 3), end=(18 + offset, -40))
        x = 17.72 + offset
        second = replace(ROUGH, start=(x, 3), end=(x, -40), torque_nm=18.0)
        return make(seed, cuts=[first, second])

    plant.learn(map(passes, TAUGHT))

    assert alarms(plant, [passes(100, 0.15)]) == []
    assert next(plant.check([passes(100)])).verdict == "ok"


def test_a_meter_whose_references_all_rest_at_its_top_proves_nothing(plant):
    def pinned(seed):
        stream = on_a_meter(make(seed, cuts=[ROUGH]))
        return with_signals(stream, spindle_load=stream.trace.signals["spindle_load"].clip(0, 22))

    [operation] = plant.learn(map(pinned, TAUGHT)).operations

    assert operation.proof.flaw == "clipped"


@pytest.mark.parametrize("limit_rpm", [1500, 4000, 12000])
def test_a_blade_that_breaks_late_is_not_ok_wherever_the_spindle_stops_speeding_up(
    plant, limit_rpm
):
    blade = replace(PART_OFF, limit_rpm=limit_rpm)
    plant.learn(make(seed, cuts=[blade]) for seed in TAUGHT)

    broken = (make(100, blade, at, cuts=[blade]) for at in (0.5, 0.6, 0.7, 0.75, 0.8))

    assert "ok" not in {report.verdict for report in plant.check(broken)}


def test_a_replay_has_the_monitors_tare_though_its_air_spanned_many_speeds(plant):
    plant.calibrate([parameterisation("A1")])
    plant.learn([part("A1", job=TURNING)])
    with Database(plant.settings) as database, database.read() as connection:
        replay = Replay(StoredCatalogue(database))
        recordings = cuts.recordings(connection, 4)

        again = [replay.run(each).cut.air.friction_ratio for each in recordings]

    assert again == pytest.approx([each.cut.air.friction_ratio for each in recordings], rel=1e-4)
