"""Every Python name that the docs of 0.1.0 showed, used as they showed it.

`LiveMachine` needs a broker, so the system tests feed one.
"""

import inspect
from pathlib import Path

import pytest

from cutwatch import sim
from cutwatch.api import LiveMachine, PaperOptions, Plant, Run, Stream, describe, read_run_list
from cutwatch.errors import InputError
from cutwatch.traces import inspect_trace, program_digest, read_trace, write_trace
from cutwatch.traces import read_run_list as read_list_of_traces


def test_a_plant_is_taught_and_checked_from_files_and_from_memory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lathe, job = sim.build_fleet(seed=1)[0], sim.facing(3)
    write_trace(sim.parameterisation_run(lathe, seed=0), Path("idle.csv"))
    for part in range(9):
        write_trace(sim.simulate(lathe, job, seed=part).trace, Path(f"{part}.csv"))
    Path("good.csv").write_text("file,machine\n" + "".join(f"{n}.csv,L\n" for n in range(9)))
    broken = sim.simulate(lathe, job, "breakage", seed=10)

    plant = Plant("my-plant")
    plant.calibrate([Run(Path("idle.csv"), "L")])
    plant.learn(read_run_list(Path("good.csv")))
    runs = [Run(Path("0.csv"), "L"), Stream("L", broken.trace, describe(broken.trace, tool=None))]
    for options in ({}, {"paper": PaperOptions()}):
        good, bad = plant.check(runs, **options)
        assert (Path(good.stream.name).name, good.verdict, bad.verdict) == ("0.csv", "ok", "alarm")
        assert bad.alarms[0].message
    assert broken.onset_s > 0
    assert read_list_of_traces(Path("good.csv")) == read_run_list(Path("good.csv"))


def test_a_trace_is_read_with_a_mapping_and_a_time_unit(tmp_path):
    export = tmp_path / "export.csv"
    export.write_text(
        "time,x,spindle_speed,Current_Main\n"
        + "".join(f"{8 * n},{n},900,{n % 7}\n" for n in range(50))
    )
    trace = read_trace(export, {"spindle_current": "Current_Main"}, time_unit="ms", chain=False)
    assert (len(trace), trace.period_s) == (50, pytest.approx(0.008))
    assert list(trace.signals["spindle_current"][:3]) == list(trace.sequence[:3]) == [0, 1, 2]
    assert inspect_trace(export).rows == 50
    (tmp_path / "A.MPF").write_text("G0 X1\n")
    assert len(program_digest(tmp_path / "A.MPF")) == 64
    with pytest.raises(InputError, match="none"):
        read_trace(tmp_path / "none.csv")


def test_the_simulator_has_its_lathes_jobs_cases_and_mill():
    lathe = sim.build_lathe("L", "B", 1, stiff=True)
    assert [each.name for each in sim.build_fleet(1)] == ["A1", "A2", "A3", "A4", "B"]
    assert len(sim.build_fleet(1, ("A", "C"))) == 2
    assert (set(sim.MODELS), len(sim.CONDITIONS)) == ({"A", "B", "C"}, 5)
    assert set(sim.GOOD_CASES) == {"ok", "slow", "fast", "hold", "cold"}
    assert set(sim.FAULT_CASES) >= {
        "groove",
        "breakage",
        "inclusion",
        "missing",
        "worn",
        "collision",
    }
    for job in (sim.facing(1), sim.turning(), sim.turning(rpm=1200)):
        assert all((job.name, job.tool, job.material, job.program))
    run = sim.simulate(lathe, sim.facing(1), seed=0, period_s=0.02)
    assert (run.trace.period_s, run.onset_s) == (0.02, None)
    assert run.trace.signals.keys() >= {"x", "y", "z", "spindle_speed", "spindle_torque"}

    for cut in (sim.MillCut(380, 110, 1.2), sim.MILL_CUTS[7], sim.random_mill_cut(0)):
        trace = sim.simulate_mill(sim.build_cutter("T7", "broken"), cut, seed=0, seconds=1)
        assert (list(trace.signals), round(1 / trace.period_s)) == (["spindle_current"], 6250)


def test_a_live_machine_takes_its_documented_arguments():
    arguments = inspect.signature(LiveMachine).parameters
    assert list(arguments)[:2] == ["name", "period_s"]
    assert arguments.keys() >= {"home", "programs", "simulated"}
