"""The method on recorded data: a real mill, a real lathe, and a fleet from another simulator."""

import csv
from collections import Counter

import numpy as np
import pytest

from cutwatch.api import Plant, Run, read_run_list
from parts import MILL_MAP, mill_files, with_signals


@pytest.fixture(scope="module")
def mill(tmp_path_factory, shared_data):
    plant = Plant(tmp_path_factory.mktemp("mill"), mapping=MILL_MAP)
    files = mill_files(shared_data)
    streams = {
        label: list(plant.streams(Run(f, "mill") for f in each)) for label, each in files.items()
    }
    assert plant.learn(streams["reference"]).alarms == []
    return plant, streams


def test_good_milling_cuts_pass_and_air_and_shallow_ones_alarm(mill):
    plant, streams = mill

    assert [
        r.stream.name.split("/")[-1] for r in plant.check(streams["ok"]) if r.verdict != "ok"
    ] == ["starts-mid-cut.csv"]
    for report in plant.check(streams["air"] + streams["shallow"]):
        assert [alarm.kind for alarm in report.alarms] == ["load_fell"]


@pytest.mark.parametrize(("seconds", "factor"), [(0.06, 0.0), (0.2, 0.7), (20.0, 1.3)])
def test_a_loss_dip_or_rise_of_load_spliced_into_good_cuts_is_found(mill, seconds, factor):
    plant, streams = mill
    air = streams["air"][0].trace.signals["spindle_current"]
    rng = np.random.default_rng(0)
    for stream in streams["ok"][:-2]:
        current = stream.trace.signals["spindle_current"].copy()
        start = 0 if factor > 1 else int(rng.uniform(1.5, 6.0) / 0.002)
        rows = slice(start, start + int(seconds / 0.002))
        current[rows] = air[rows] + factor * (current[rows] - air[rows])

        assert next(plant.check([with_signals(stream, spindle_current=current)])).verdict == "alarm"


def test_limits_from_the_noisy_lathe_judge_the_other_four(plant, shared_data):
    folder = shared_data / "five-lathes"
    plant.calibrate(Run(file, file.stem) for file in (folder / "parameterisation").iterdir())
    plant.learn(run for run in read_run_list(folder / "references.csv") if run.machine == "B")
    with (folder / "truth.csv").open() as file:
        faulty = {
            row["file"]: bool(row["onset_s"])
            for row in csv.DictReader(file)
            if row["case"] != "worn"
        }
    runs = [
        run
        for run in read_run_list(folder / "runs.csv")
        if run.machine != "B" and run.name in faulty
    ]

    outcomes = Counter((faulty[report.stream.name], report.verdict) for report in plant.check(runs))

    assert outcomes == {(False, "ok"): 100, (True, "alarm"): 100}


def test_two_parts_of_a_production_lathe_raise_no_alarm_on_a_third(tmp_path, shared_data):
    mapping = {"time": "sample", "spindle_current": "current_main", "spindle_speed": "speed_main"}
    plant = Plant(tmp_path, mapping=mapping, time_unit="ms")
    files = sorted((shared_data / "production-lathe" / "cuts").iterdir())
    runs = [Run(file, "lathe", tool=file.stem.split("_")[1]) for file in files]
    third = files[-1].stem.split("_")[0]
    plant.learn(run for run in runs if not run.file.stem.startswith(third))

    verdicts = Counter(
        r.verdict for r in plant.check(run for run in runs if run.file.stem.startswith(third))
    )

    assert verdicts["alarm"] == 0
    assert verdicts.total() == 61
