import json

import numpy as np
import pytest
from click.testing import CliRunner

import mills
from cutwatch.cli import main
from cutwatch.cutter.recording import Cutting
from cutwatch.errors import InputError
from cutwatch.traces.runs.cutter_files import read_cutter_list, read_take


def listed(tmp_path, text):
    (tmp_path / "a.csv").touch()
    (tmp_path / "runs.csv").write_text(text)
    return read_cutter_list(tmp_path / "runs.csv", labelled=True)


def test_a_list_as_a_spreadsheet_saves_it(tmp_path):
    (row,) = listed(
        tmp_path, "File;State;Spindle speed (rpm);Feed;Depth\na.csv;Very worn;300;;1,5\n"
    )
    assert (row.state, row.cutting) == ("very_worn", Cutting(spindle_speed=300, depth=1.5))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file\na.csv\n", "needs a column 'state'"),
        ("file,state\na.csv,blunt\n", "'a.csv': the state 'blunt' is not one of"),
        ("file,state,feed\na.csv,good,fast\n", "the feed 'fast' is not a number"),
        ("file,state,depth\na.csv,good,nan\n", "the depth must be above 0"),
        ("file;state;spindle_speed\na.csv;good;2.000\n", "ambiguous"),
        ("file,state,depth (in)\na.csv,good,0.1\n", "must be in mm"),
    ],
)
def test_a_bad_list_names_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"runs.csv: .*{cause}"):
        listed(tmp_path, text)


def test_a_recording_with_gaps_its_own_speed_and_its_own_tools(tmp_path):
    rows = [n for n in range(1000) if n != 100 and not 500 <= n < 600]
    lines = (f"{n / 6250:.5f},{n},-400,{'A' if n < 800 else 'B'}" for n in rows)
    (tmp_path / "a.csv").write_text("time,spindle_current,spindle_speed,tool\n" + "\n".join(lines))
    take = read_take(tmp_path / "a.csv", Cutting())
    current = take.recording.signals["spindle_current"]
    assert take.recording.rate_hz == pytest.approx(6250)
    assert take.recording.cutting.spindle_speed == 400
    assert current[100] == 100
    assert np.flatnonzero(np.isnan(current)).tolist() == [500, 501, 502]
    assert [(current[rows.start], tool) for rows, tool in take.windows(999)] == [
        (0, "A"),
        (800, "B"),
    ]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cutter")
    runs = [mills.run(state, f"c{n}", seconds=1) for n in range(3) for state in ("good", "broken")]
    mills.save_runs(folder, runs)
    (folder / "bare.csv").write_text("\n".join(["file", *(run.name for run in runs[:2])]))
    return folder


def cutter(folder, *arguments, listing="runs.csv", status=0):
    words = ["cutter", *arguments, "--home", str(folder / "home")]
    done = CliRunner().invoke(main, words + ["--list", str(folder / listing)] * bool(listing))
    assert done.exit_code == status, done.output
    return [json.loads(line) for line in done.stdout.splitlines()] if "--json" in words else done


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
