"""The `cutter` commands."""

import json

import pytest
from click.testing import CliRunner

import mills
from cutwatch.cli import main


def cutter(folder, *arguments, listing="runs.csv", status=0):
    words = ["cutter", *arguments, "--home", str(folder / "home")]
    done = CliRunner().invoke(main, words + ["--list", str(folder / listing)] * bool(listing))
    assert done.exit_code == status, done.output
    return [json.loads(line) for line in done.stdout.splitlines()] if "--json" in words else done


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cutter")
    runs = [mills.run(state, f"c{n}", seconds=1) for n in range(3) for state in ("good", "broken")]
    mills.save_runs(folder, runs)
    (folder / "bare.csv").write_text("\n".join(["file", *(run.name for run in runs[:2])]))
    return folder


def test_train_keeps_versions_and_classify_needs_only_the_files(folder):
    assert "no model 'm'" in cutter(folder, "classify", "--name", "m", status=2).stderr
    cutter(folder, "train", "--name", "m")
    cutter(folder, "train", "--name", "m", "--network", "som-4x4")
    lines = cutter(
        folder, "classify", "--name", "m", "--version", "1", "--json", listing="bare.csv"
    )
    assert [(line["file"], line["state"]) for line in lines] == [
        ("c0-good-0.csv", "good"),
        ("c0-broken-0.csv", "broken"),
    ]
    assert all(0.5 < line["confidence"] < 1 for line in lines)
    cutter(folder, "use", "--machine", "M", "--name", "m", "--version", "1", listing="")
    assert [
        (line["version"], line["summary"]["method"], line["machines"])
        for line in cutter(folder, "models", "--json", listing="")
    ] == [(1, "orders", ["M"]), (2, "paper", [])]


def test_evaluate_puts_the_methods_side_by_side(folder):
    ours, papers = cutter(folder, "evaluate", "--folds", "3", "--network", "som-4x4", "--json")
    assert ours["confusion"]["broken"] == {"good": 0, "broken": 3, "unknown": 0}
    assert (papers["method"], papers["runs"]) == ("paper", 6)
    table = cutter(folder, "evaluate", "--folds", "3", "--method", "orders").stdout
    assert "6 of 6" in table


def test_one_state_is_too_few(folder):
    (folder / "one.csv").write_text("file,state\nc0-good-0.csv,good\n")
    assert (
        "two states" in cutter(folder, "train", "--name", "x", listing="one.csv", status=2).stderr
    )
