"""Ordinary things on a shop floor that must neither raise an alarm nor hide one."""

from dataclasses import replace

import numpy as np
import pytest

from cutwatch import sim
from cutwatch.api import Plant, Trace
from cutwatch.jobs.recompute import limits
from cutwatch.model.signals import Change
from cutwatch.sim.job import Blank, ConstantRpm, Job, Move
from parts import FLEET, good_parts, parameterisation, part, planned, save, stream_of, with_signals

NO_PROGRAM = {"program": None, "program_digest": None}
FIXED_RPM = sim.turning(rpm=1200)


def judge(plant, stream):
    [report] = plant.check([stream])
    return report


def lathe_run(seed, legs, rpm=lambda t: 1200 + 0 * t, feed_of_cut=5.0):
    """Each leg is seconds, mm/s along Z, and whether it cuts. The spindle has 0.02 Nm per rpm/s."""
    speeds, cutting = (
        np.concatenate([np.full(int(leg[0] / 0.008), float(leg[k])) for leg in legs])
        for k in (1, 2)
    )
    time = np.arange(len(speeds)) * 0.008
    rng = np.random.default_rng(seed)
    speed = rpm(time)
    force = np.convolve(cutting * 30 * (np.abs(speeds) / feed_of_cut) ** 0.8, np.ones(4) / 4)[
        : len(time)
    ]
    torque = 3 + force + 0.02 * np.gradient(speed, 0.008) + rng.normal(0, 0.3, len(time))
    signals = {"z": np.cumsum(speeds) * 0.008, "spindle_speed": speed, "spindle_torque": torque}
    return stream_of("M", Trace(0.008, time, np.arange(len(time)), signals), **NO_PROGRAM)


REST, APPROACH, RETRACT = (0.6, 0, 0), (0.6, -5, 0), (0.2, 200, 0)
PASS = [REST, APPROACH, (4, -5, 1), (0.1, 0, 0), RETRACT, REST]


@pytest.fixture(scope="module")
def turner(tmp_path_factory):
    plant = Plant(tmp_path_factory.mktemp("turner"))
    plant.learn(lathe_run(seed, PASS) for seed in range(9))
    return plant


def test_with_no_program_passes_at_other_diameters_have_their_own_limits(plant):
    learned = plant.learn(good_parts("A1", job=FIXED_RPM, **NO_PROGRAM))

    assert ([each.reference_count for each in learned.operations], learned.alarms) == ([9] * 4, [])
    assert judge(plant, part("A1", job=FIXED_RPM, **NO_PROGRAM)).verdict == "ok"


def test_with_no_program_layers_that_prove_unlike_are_told_apart(plant):
    speed = ConstantRpm(1500)
    moves = [
        move
        for z in (-1.5, -3.0, -3.6)
        for move in (
            Move(22, z, speed),
            Move(0, z, speed, 0.3),
            Move(0, z + 5, speed),
            Move(22, z + 5, speed),
        )
    ]
    job = Job("layers", "CNMG120408", "S355JR", Blank(19.5, 0.1, 0.01), (22, 15), tuple(moves))

    learned = plant.learn(good_parts("A1", job=job, **NO_PROGRAM))

    assert ([each.reference_count for each in learned.operations], learned.alarms) == ([9] * 3, [])
    assert judge(plant, part("A1", job=job, **NO_PROGRAM)).verdict == "ok"


def test_another_job_may_be_in_another_material_unless_that_is_named(plant):
    def softer(condition, **context):
        stream = part("A1", job=sim.facing(condition), **context)
        idle = part("A1", "missing", job=sim.facing(condition)).trace.signals["spindle_torque"]
        size = min(len(idle), len(stream.trace))
        torque = stream.trace.signals["spindle_torque"].copy()
        torque[:size] -= 0.3 * (torque[:size] - idle[:size])
        renamed = planned(
            with_signals(stream, spindle_torque=torque), sim.facing(condition).program
        )
        return replace(renamed, context=replace(renamed.context, program="other.mpf"))

    plant.calibrate([parameterisation("A1")])
    for material in (None, "S355JR"):
        plant.learn(
            planned(each, sim.facing(4).program) for each in good_parts("A1", material=material)
        )

    unnamed = judge(plant, softer(5, material=None))
    assert (unnamed.verdict, "so wide" in unnamed.cuts[0].reason) == ("unmonitored", True)
    assert judge(plant, softer(5)).verdict == "alarm"


@pytest.mark.parametrize(
    ("role", "value", "cause"), [("spindle_torque", np.nan, "lost"), ("z", 0.0, "no cut was seen")]
)
def test_a_signal_that_dies_after_a_good_cut_leaves_the_file_unmonitored(
    turner, role, value, cause
):
    stream = lathe_run(50, [*PASS, (0.08, -212.5, 0), *PASS])
    signal = stream.trace.signals[role].copy()
    signal[730:] = signal[730] + value

    report = judge(turner, with_signals(stream, **{role: signal}))

    assert [cut.verdict for cut in report.cuts] == ["ok", "unmonitored"]
    assert cause in report.cuts[1].reason


def test_a_heavy_workpiece_is_no_collision(plant):
    lathe = FLEET["A1"]
    heavy = replace(
        lathe, spindle=replace(lathe.spindle, inertia_kg_m2=2 * lathe.spindle.inertia_kg_m2)
    )
    plant.calibrate([parameterisation("A1")])

    good, struck = (
        judge(plant, stream_of("A1", sim.simulate(heavy, sim.turning(), case, seed=1).trace))
        for case in ("ok", "collision")
    )

    assert good.alarms == []
    assert [alarm.kind for alarm in struck.alarms] == ["collision"]


@pytest.mark.parametrize("rpm", [1320, 1080])
def test_a_spindle_override_on_an_uncalibrated_machine_is_unmonitored(turner, rpm):
    report = judge(turner, lathe_run(50, PASS, lambda t: np.interp(t, [3, 3.06], [1200, rpm])))

    assert (report.verdict, "changed speed" in report.cuts[0].reason) == ("unmonitored", True)


def test_a_reference_that_was_slowed_in_mid_cut_does_not_widen_the_limits(plant):
    slowed = [REST, APPROACH, (1, -5, 1), (6, -2.5, 1), (0.1, 0, 0), RETRACT, REST]
    plant.learn([*(lathe_run(seed, PASS) for seed in range(8)), lathe_run(8, slowed)])

    assert judge(plant, lathe_run(50, PASS, feed_of_cut=5 / 1.3**1.25)).verdict == "alarm"


def test_two_references_do_not_switch_the_breakage_check_off(plant):
    plant.calibrate([parameterisation("A2")])
    plant.learn(good_parts("A2", 2))

    assert [alarm.watch for alarm in judge(plant, part("A2", "breakage")).alarms] == ["breakage"]


def test_a_rapid_at_reduced_override_is_not_part_of_the_cut(turner):
    stream = lathe_run(50, [REST, (1, -40, 0), *PASS[1:]])

    report = judge(turner, with_signals(stream, z=stream.trace.signals["z"] + 40))

    assert [cut.verdict for cut in report.cuts] == ["ok"]


def test_feeding_back_out_of_a_groove_is_no_cut(plant):
    groove = [REST, APPROACH, (2, -5, 1), (0.1, 0, 0), (1.3, 10, 0), REST]
    plant.learn(lathe_run(seed, groove) for seed in range(9))

    assert [cut.verdict for cut in judge(plant, lathe_run(50, groove)).cuts] == ["ok"]


def test_two_cuts_within_one_move_have_their_own_ids(turner):
    stream = lathe_run(50, PASS)

    cuts = judge(
        turner, with_signals(stream, cut_signal=1.0 * (np.abs(stream.trace.time - 3) > 0.2))
    ).cuts

    assert len({cut.id for cut in cuts}) == len(cuts) == 2


def test_a_tool_that_is_called_up_in_mid_cut_waits_for_the_next_cut(plant):
    def told(seed, *changes):
        stream = lathe_run(seed, PASS)
        return replace(
            stream,
            trace=replace(stream.trace, changes=changes),
            context=replace(stream.context, tool=None),
        )

    plant.learn(told(seed, Change(0, tool="1")) for seed in range(9))

    assert [
        cut.verdict
        for cut in judge(plant, told(50, Change(0, tool="1"), Change(300, tool="2"))).cuts
    ] == ["ok"]


def test_x_as_a_diameter_is_pointed_out_and_can_be_set(plant, tmp_path):
    stream = part("A1")
    plant.learn(save(tmp_path, good_parts("A1"))[0])
    runs, _ = save(tmp_path, [with_signals(stream, x=2 * stream.trace.signals["x"])])
    assert "x_is_diameter" in next(plant.check(runs)).cuts[0].reason

    (plant.settings.home / "cutwatch.toml").write_text("[machines.A1]\nx_is_diameter = true\n")

    assert next(Plant(plant.settings.home).check(runs)).verdict == "ok"


def test_one_operation_that_cannot_be_built_does_not_stop_the_others(plant, monkeypatch):
    build = limits.references.build

    def failing(trial, *rest):
        if trial.machine.name == "A1":
            raise ValueError("damaged")
        return build(trial, *rest)

    monkeypatch.setattr(limits.references, "build", failing)
    plant.learn(good_parts("A1", 3) + good_parts("A2", 3))

    assert [judge(plant, part(name)).verdict for name in ("A1", "A2")] == ["unmonitored", "ok"]


@pytest.mark.parametrize("factor", [0.9, 1.1])
def test_a_lighter_or_heavier_bar_raises_no_alarm_on_an_uncalibrated_machine(plant, factor):
    lathe, job = FLEET["A2"], sim.facing(2)
    inertia = factor * lathe.spindle.inertia_kg_m2
    other = replace(lathe, spindle=replace(lathe.spindle, inertia_kg_m2=inertia))
    plant.learn(good_parts("A2", job=job))

    runs = (sim.simulate(other, job, "ok", seed=seed).trace for seed in range(100, 105))

    assert {judge(plant, stream_of("A2", trace, job)).verdict for trace in runs} == {"ok"}
