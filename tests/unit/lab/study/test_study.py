import json
import re

import pytest
from click.testing import CliRunner

from cutwatch import sim
from cutwatch.cli import main
from cutwatch.lab.study.experiment import run_study, source_sets
from cutwatch.lab.study.methods import DEFAULT, DTW, PAPER, SETTINGS
from cutwatch.lab.study.report import render
from cutwatch.lab.study.runs import simulated_runs
from cutwatch.lab.study.scores import RunOutcome, matrix, score, summary
from cutwatch.traces import write_trace


@pytest.fixture(scope="module")
def study():
    return run_study(simulated_runs(1, conditions=[4]))


def run_command(folder, *arguments, **environment):
    out = ["--out", str(folder / "study.html"), "--home", str(folder / "home")]
    return CliRunner().invoke(main, ["study", *out, *arguments], env=environment)


def test_every_setting_judges_every_transfer(study):
    for row in summary(study.outcomes).values():
        counts = {scenario: (each.good, each.faulty) for scenario, each in row.items()}
        assert counts == {"one_source": (20, 20), "three_sources": (20, 20), "own": (5, 5)}


def test_the_papers_findings_come_back(study):
    for setting in (PAPER, DTW):
        assert matrix(study.outcomes, setting)[("A1",)]["B"].false_alarms == 1
    false_alarms = [row["one_source"].false_alarms for row in summary(study.outcomes).values()]
    default, paper, wide, not_isolated = false_alarms[:4]
    assert default < wide <= paper < not_isolated


def test_the_report_stands_alone_and_says_that_it_is_simulated(study):
    page = render(study)
    assert page.count('<table class="matrix">') == 2 * len(SETTINGS)
    addresses = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert sum(address.startswith("data:image/png") for address in addresses) == 4
    assert all(address.startswith("data:") for address in addresses)
    assert all("simulated" in heading for heading in re.findall("<h[12]>.*", page))


def test_a_large_fleet_gets_ten_pools():
    assert source_sets(["a", "b"]) == [("a",), ("b",)]
    sets = source_sets([f"m{number}" for number in range(20)])
    assert [len(each) for each in sets] == [1] * 20 + [3] * 10
    assert len(set(sets)) == len(sets)


def test_an_unmonitored_run_is_shown_and_never_counts_as_right():
    pairs = [("ok", "ok"), ("ok", "unmonitored"), ("worn", "alarm")]
    result = score(RunOutcome(DEFAULT, ("a",), "b", *pair) for pair in pairs)
    assert (result.found_text, result.false_alarms_text) == ("100%", "0% (1 unmonitored)")
    assert result.worst_share == 0.5


def test_a_list_of_one_uncalibrated_machine_makes_a_study_and_touches_no_plant(tmp_path):
    lathe, lines = sim.build_fleet(1)[0], ["file,machine,Label"]
    for part, label in enumerate([*["Reference"] * 9, "ok", "missing"]):
        case = "missing" if label == "missing" else "ok"
        trace = sim.simulate(lathe, sim.facing(4), case, seed=part).trace
        write_trace(trace, tmp_path / f"{part}.csv")
        lines.append(f"{part}.csv,<b>$lathe^$,{label}")
    (tmp_path / "runs.csv").write_text("\n".join(lines))
    database = tmp_path / "plant.db"

    arguments = ("--list", str(tmp_path / "runs.csv"), "--json")
    result = run_command(tmp_path, *arguments, CUTWATCH_DATABASE=f"sqlite:///{database}")

    assert result.exit_code == 0, result.stderr
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    assert [row["method"] for row in rows] == ["default", *["paper"] * 4, *["dtw"] * 2]
    assert {(row["own"]["found"], row["one_source"]["faulty"]) for row in rows} == {(1, 0)}
    page = (tmp_path / "study.html").read_text("utf-8")
    assert "&lt;b&gt;$lathe^$" in page
    assert "<b>" not in page
    assert not database.exists()
    assert not (tmp_path / "home").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,machine\na.csv,m", "needs a column 'label'"),
        ("file,machine,label\na.csv,m,", "a.csv has no label"),
        ("file,machine,label\na.csv,m,ok", "no run is labelled reference"),
        ("file,machine,label\na.csv,m,reference", "no run to judge"),
    ],
)
def test_a_list_that_makes_no_study_is_refused(tmp_path, text, message):
    (tmp_path / "a.csv").touch()
    (tmp_path / "runs.csv").write_text(text)
    result = run_command(tmp_path, "--list", str(tmp_path / "runs.csv"))
    assert result.exit_code == 2
    assert message in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--list", "runs.csv", "--seed", "2"], "cannot go with --list"),
        (["--map", "x=X1"], "need --list"),
        (["--out", "no/such/folder/study.html"], "there is no folder"),
    ],
)
def test_bad_usage_is_refused_before_any_work(tmp_path, arguments, message):
    result = run_command(tmp_path, *arguments)
    assert result.exit_code == 2
    assert message in result.stderr
