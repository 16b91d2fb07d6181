import json

import pytest
from click.testing import CliRunner

from cutwatch.cli import main
from parts import good_parts, part, save


@pytest.fixture
def run(tmp_path):
    def run(streams, *options):
        _, listing = save(tmp_path, streams)
        arguments = ["backtest", "--home", str(tmp_path / "home"), "--list", str(listing)]
        return CliRunner().invoke(main, [*arguments, *options])

    return run


def test_json_has_a_line_for_each_file_as_check_gives_it_with_events(run):
    done = run([*good_parts("A1", 10), part("A1", "breakage")], "--json")
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.exit_code == 1
    assert [line["verdict"] for line in lines[-3:]] == ["unmonitored", "ok", "alarm"]
    assert [line["events"] for line in lines] == [[]] * 11
    assert not lines[-1]["alarms"][0]["late"]
    [stop] = (each for line in lines for each in line["reactions"] if each["stop"])
    assert (stop["cause"], stop["actions"][0]) == ("breakage", "stop_now")


def test_people_get_a_summary(run):
    text = run([*good_parts("A1", 10), part("A1", "breakage")]).stdout
    assert "Operations that alarm most" in text
    assert "1 ok, 1 alarm, 9 unmonitored" in text
    assert "11 cut(s): 9 learning (81.8%), 2 watched (18.2%)" in text
    assert "stop now, change the tool, reject the part" in text
    assert "would have stopped 1 time(s): breakage (1)" in text


def test_a_trace_that_could_not_be_watched_is_not_fine(run):
    assert run(good_parts("A1", 1)).exit_code == 3
