"""`check --method paper`, from archived references to exit status."""

import csv
import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from cutwatch import sim
from cutwatch.api import PaperOptions, Plant, Stream, Trace, describe
from cutwatch.cli import main
from cutwatch.traces import read_trace, write_trace

A1, A2, _, A4, B = sim.build_fleet(1)
JOB = sim.facing(4)
WIDE = PaperOptions(safety=12, tolerance_ms=60)
NAMES = {"tool": JOB.tool, "material": JOB.material}


def stream_of(lathe, trace):
    return Stream(lathe.name, trace, describe(trace, **NAMES))


def part(lathe, case="ok", seed=20):
    return sim.simulate(lathe, JOB, case, seed=seed).trace


def rows_of(trace, rows):
    signals = {role: values[rows] for role, values in trace.signals.items()}
    return Trace(trace.period_s, trace.time[rows], trace.sequence[rows], signals)


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    """A1 has references; A2 and B can borrow them, and A4 is not calibrated."""
    plant = Plant(tmp_path_factory.mktemp("plant"))
    plant.calibrate(stream_of(each, sim.parameterisation_run(each, seed=0)) for each in (A1, A2, B))
    plant.learn(stream_of(A1, part(A1, seed=seed)) for seed in range(9))
    return plant


def judged(plant, lathe, trace, options=WIDE):
    [report] = plant.check([stream_of(lathe, trace)], paper=options)
    return report


def test_limits_transfer_to_the_same_model_and_not_to_a_noisier_one(plant):
    report = judged(plant, A2, part(A2))
    assert (report.verdict, report.cuts[0].source_machines) == ("ok", ("A1",))
    assert judged(plant, B, part(B), PaperOptions()).verdict == "alarm"


def test_an_alarm_needs_the_sample_at_its_time_and_no_later_one(plant):
    run = sim.simulate(A2, JOB, "groove", seed=20)
    [alarm] = judged(plant, A2, run.trace).alarms
    assert alarm.kind == "load_fell"
    assert 0 <= alarm.time_s - run.onset_s < 0.1
    [again] = judged(plant, A2, rows_of(run.trace, run.trace.time <= alarm.time_s)).alarms
    assert (again.time_s, again.value) == (alarm.time_s, alarm.value)
    assert not judged(plant, A2, rows_of(run.trace, run.trace.time < alarm.time_s)).alarms


def test_without_isolation_the_alarm_is_on_the_load_as_recorded(plant):
    trace = part(A1, "missing")
    [alarm] = judged(plant, A1, trace, replace(WIDE, isolation=False)).alarms
    assert alarm.value == trace.signals["spindle_torque"][alarm.sequence]


def test_a_collision_in_the_approach_is_outside_every_segment(plant):
    trace = part(A1, "collision")
    assert next(plant.check([stream_of(A1, trace)])).verdict == "alarm"
    assert "collision" not in [alarm.kind for alarm in judged(plant, A1, trace).alarms]


def test_an_uncalibrated_machine_borrows_nothing_and_is_judged_by_its_own(plant, tmp_path):
    assert judged(plant, A4, part(A4)).verdict == "unmonitored"
    own = Plant(tmp_path)
    own.learn(stream_of(A4, part(A4, seed=seed)) for seed in range(2))
    assert "too few" in judged(own, A4, part(A4)).cuts[0].reason
    own.learn(stream_of(A4, part(A4, seed=seed)) for seed in range(2, 9))
    verdicts = [judged(own, A4, part(A4, case)).verdict for case in ("ok", "missing")]
    assert verdicts == ["ok", "alarm"]


@pytest.mark.parametrize(
    ("keep", "reason"),
    [
        (lambda time: time < 2.0, "ended after"),
        (lambda time: (time < 2.0) | (time > 2.1), "lost"),
        (lambda time: time > 2.0, "mid-cut"),
    ],
)
def test_a_cut_that_was_not_seen_whole_is_unmonitored(plant, keep, reason):
    trace = part(A1)
    report = judged(plant, A1, rows_of(trace, keep(trace.time)))
    assert report.verdict == "unmonitored"
    assert reason in report.cuts[0].reason


def test_a_machine_with_no_positions_is_unmonitored(plant):
    trace = part(A1)
    signals = {role: trace.signals[role] for role in ("spindle_speed", "spindle_torque")}
    signals["cut_signal"] = 1.0 * (trace.time > 1)
    [cut] = judged(plant, A1, replace(trace, signals=signals)).cuts
    assert cut.verdict == "unmonitored"
    assert "no axis" in cut.reason


def check_file(plant, folder, lathe, case, *options):
    path = folder / "part.csv"
    write_trace(part(lathe, case), path)
    names = ["--machine", lathe.name, "--tool", JOB.tool, "--material", JOB.material]
    home = ["--home", str(plant.settings.home)]
    return CliRunner().invoke(main, ["check", str(path), "--json", *names, *home, *options])


@pytest.mark.parametrize(
    ("lathe", "case", "status"), [(A1, "ok", 0), (A1, "groove", 1), (A4, "ok", 3)]
)
def test_both_methods_share_their_fields_exit_status_and_plot(plant, tmp_path, lathe, case, status):
    fields = []
    for method in ("default", "paper"):
        plot = tmp_path / f"{method}.svg"
        result = check_file(plant, tmp_path, lathe, case, "--method", method, "--plot", str(plot))
        assert result.exit_code == status
        assert ("<!-- envelope -->" in plot.read_text()) == (lathe is A1)
        line = json.loads(result.stdout)
        fields.append([list(each) for each in (line, *line["cuts"], *line["alarms"])])
    assert fields[0] == fields[1]


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        (["--safety", "0"], PaperOptions(safety=0)),
        (["--tolerance-ms", "200"], PaperOptions(tolerance_ms=200)),
        (["--no-isolation"], PaperOptions(isolation=False)),
        (["--running-mean", "9"], PaperOptions(running_mean=9)),
    ],
)
def test_each_option_reaches_the_papers_method_and_no_other(plant, tmp_path, arguments, options):
    result = check_file(plant, tmp_path, A1, "missing", "--method", "paper", *arguments)
    [alarm] = json.loads(result.stdout)["alarms"]
    [expected], [usual] = (
        judged(plant, A1, part(A1, "missing"), each).alarms for each in (options, PaperOptions())
    )
    assert alarm["message"] == expected.message != usual.message
    refused = check_file(plant, tmp_path, A1, "ok", *arguments)
    assert refused.exit_code == 2
    assert "need --method paper" in refused.stderr


def test_on_the_mill_at_8_ms_only_wide_limits_spare_the_good_cuts(shared_data, tmp_path):
    folder = shared_data / "sinumerik-mill"
    columns = {
        "y": "ActPos1stEnc32 [u1; 2]",
        "z": "ActPos1stEnc32 [u1; 3]",
        "spindle_angle": "ActPos1stEnc32 [u1; 4]",
        "spindle_current": "ActCurr32 [u1; 4]",
    }
    runs = {}
    for row in csv.DictReader((folder / "labels.csv").read_text().splitlines()):
        if row["file"].startswith("layer"):
            trace = rows_of(read_trace(folder / row["file"], columns), slice(None, None, 4))
            trace = replace(trace, period_s=4 * trace.period_s, sequence=np.arange(len(trace)))
            runs.setdefault(row["label"], []).append(Stream("mill", trace, describe(trace)))
    plant = Plant(tmp_path)
    plant.learn(runs["reference"])

    def verdicts(label, options):
        return Counter(report.verdict for report in plant.check(runs[label], paper=options))

    usual = verdicts("ok", PaperOptions())
    print(f"good cuts at C = 6, Q = 30 ms: {dict(usual)}")
    assert set(usual) == {"ok", "alarm"}
    assert set(verdicts("ok", WIDE)) == {"ok"}
    assert set(verdicts("air", WIDE)) == {"alarm"}
