"""What the commands show of a lathe with two turrets and three spindles."""

import json

import pytest
from click.testing import CliRunner

from cutwatch.cli import main
from cutwatch.traces import write_trace
from parts import SUB_SPINDLE_TOOL, centre_parameterisation, made_whole, whole_part, with_signals


def run(home, *arguments, status=0):
    result = CliRunner().invoke(main, ["--home", *map(str, (home, *arguments))])
    assert result.exit_code == status, result.output
    as_json = "--json" in arguments
    return list(map(json.loads, result.stdout.splitlines())) if as_json else result.stdout


@pytest.fixture(scope="module")
def broken(tmp_path_factory):
    path = tmp_path_factory.mktemp("twin") / "broken.csv"
    write_trace(made_whole("breakage", 100, SUB_SPINDLE_TOOL).trace, path)
    return path, "--machine", "twin", "--material", "C45"


def test_check_names_each_cuts_place_and_each_alarms_cause(twin_plant, broken):
    [report] = run(twin_plant.settings.home, "check", *broken, "--json", status=1)

    [alarm] = [each for each in report["alarms"] if each["tool"] == SUB_SPINDLE_TOOL]
    assert (alarm["channel"], alarm["signal"], alarm["cause"]) == (2, "spindle2_torque", "breakage")
    true = made_whole("breakage", 100, SUB_SPINDLE_TOOL).cuts
    places = {(cut["channel"], cut["spindle"], cut["tool"]) for cut in report["cuts"]}
    assert places == {(cut.channel, cut.spindle, cut.tool) for cut in true}
    assert all((cut["reason"] is None) == (cut["reason_code"] is None) for cut in report["cuts"])


def test_check_gives_the_code_of_why_a_cut_is_unmonitored(twin_plant, tmp_path):
    blind = with_signals(whole_part(), c2_x_current=None, c2_z_current=None)
    write_trace(blind.trace, path := tmp_path / "blind.csv")
    options = ("--machine", "twin", "--material", "C45", "--json")

    [report] = run(twin_plant.settings.home, "check", path, *options, status=3)

    assert "spindle_shared" in {cut["reason_code"] for cut in report["cuts"]}


def test_check_tells_and_draws_each_channel(twin_plant, broken, tmp_path):
    plot = tmp_path / "out.svg"

    told = run(twin_plant.settings.home, "check", *broken, "--plot", plot, status=1)

    assert f"[channel 2, spindle 2; {SUB_SPINDLE_TOOL}] {SUB_SPINDLE_TOOL} probably broke" in told
    for label in (
        "channel 1, spindle torque",
        "channel 2, spindle2 torque",
        "spindle2 torque (Nm)",
    ):
        assert label in plot.read_text()


def test_calibrate_gives_a_line_for_the_machine_with_every_drive(tmp_path):
    write_trace(centre_parameterisation().trace, path := tmp_path / "idle.csv")

    [line] = run(tmp_path / "home", "calibrate", path, "--machine", "twin", "--json")

    assert line["load_role"] == "spindle_torque"
    assert [each["load_role"][:8] for each in line["drives"]] == [
        "spindle_",
        "spindle2",
        "spindle3",
    ]


def test_tables_name_channels_only_where_there_are_several(twin_plant, taught):
    twin, single = twin_plant.settings.home, taught.settings.home

    assert "channel 2, spindle 2" in run(twin, "operations")
    [machine] = run(twin, "machines", "--json")
    assert [SUB_SPINDLE_TOOL in each["tools"] for each in machine["channels"]] == [False, True]
    for command in ("machines", "sources"):
        assert "Channel" in run(twin, command)
    for command in ("machines", "sources", "operations"):
        assert "channel" not in run(single, command).lower()
