import json

import pytest
from click.testing import CliRunner

from cutwatch.cli import main
from parts import good_parts, parameterisation, part, save, with_signals


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def run(home):
    def run(*arguments, status=0, **environment):
        result = CliRunner().invoke(
            main, list(map(str, arguments)), env={"CUTWATCH_HOME": str(home)} | environment
        )
        assert result.exit_code == status, result.output
        return result

    return run


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_calibrate_learn_and_check_from_files(run, tmp_path):
    run("calibrate", "--list", save(tmp_path, [parameterisation("A1"), parameterisation("B")])[1])
    run("learn", "--list", save(tmp_path, good_parts("A1"))[1])
    runs, listing = save(tmp_path, [part("B"), part("B", "groove"), part("C")])

    reports = lines(run("check", "--list", listing, "--json", status=1))

    assert [report["verdict"] for report in reports] == ["ok", "alarm", "unmonitored"]
    assert [report["file"] for report in reports] == [each.file.name for each in runs]
    [cut], [alarm] = reports[1]["cuts"], reports[1]["alarms"]
    assert cut["start_s"] < alarm["time_s"] < cut["end_s"]
    assert (cut["verdict"], alarm["kind"]) == ("alarm", "load_fell")
    assert "no machine 'C'" in reports[2]["cuts"][0]["reason"]
    naming = ["--program", runs[0].program, "--tool", runs[0].tool, "--material", runs[0].material]
    run("check", runs[0].file, "--machine", "B", *naming)
    run("check", runs[2].file, "--machine", "C", *naming, status=3)
    assert [each["machine"] for each in lines(run("--json", "sources"))] == ["A1", "B"]
    assert "A1 (9)" in run("sources").stdout


def test_a_name_that_misses_the_learned_limits_is_pointed_out(run, tmp_path):
    saved, _ = save(tmp_path, [*good_parts("A1"), part("A1", "breakage")])
    *good, broken = (each.file for each in saved)
    assert "too few to alarm" in run("learn", good[0], "--machine", "A1").stdout
    assert "too few" not in run("learn", *good, "--machine", "A1").stdout

    assert "no limits" not in run("check", broken, "--machine", "A1", status=1).stdout
    assert "Al has no limits" in run("check", broken, "--machine", "Al", status=1).stdout
    other_tool = run("check", good[0], "--machine", "A1", "--tool", "DNMG", status=3).stdout
    assert (
        "no limits yet with tool 'DNMG'; to borrow some, name its tool and material" in other_tool
    )


def test_check_stores_nothing_and_draws_a_plot_for_each_trace(run, home, tmp_path):
    _, listing = save(tmp_path, [part("A1"), part("A1", "collision")])

    run("check", "--list", listing, "--plot", tmp_path / "out.svg", status=1)

    assert not home.exists()
    first, second = sorted(path.read_text() for path in tmp_path.glob("out*.svg"))
    assert ("rapid" in first) != ("rapid" in second)


def test_a_machines_columns_can_be_mapped_in_the_settings(run, home, tmp_path):
    [saved], _ = save(tmp_path, [with_signals(part("A1"), y=None)])
    saved.file.write_text(saved.file.read_text().replace("spindle_torque", "Moment S1"))
    assert "--map" in run("learn", saved.file, "--machine", "A1", status=2).stderr
    assert not home.exists()

    home.mkdir()
    (home / "cutwatch.toml").write_text('[machines.A1]\nmap = { spindle_torque = "Moment" }\n')

    assert "spell both alike" in run("learn", saved.file, "--machine", "a1", status=2).stderr
    assert lines(run("learn", saved.file, "--machine", "A1", "--json"))[0]["reference_count"] == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("[servers\n", "line 1"),
        ('[servers]\nkafka = ""\n', "servers.kafka"),
        ("[servers]\npartitions = true\n", "servers.partitions"),
        ('[machines.A1]\nmap = { X = "a", x = "b" }\n', "mapped twice"),
        ('[servers]\nkafak = "x"\n', "servers.kafak: no such setting"),
        ('[servers]\nprefix = "a b"\n', "servers.prefix"),
        ('[machines.A1]\nmap = { torque = "x" }\n', "'torque' is not a role"),
    ],
)
def test_a_bad_setting_gets_one_message_that_names_its_place(run, home, settings, message):
    home.mkdir()
    (home / "cutwatch.toml").write_text(settings)

    [line] = run("alarms", status=2).stderr.splitlines()

    assert "cutwatch.toml" in line
    assert message in line


def test_a_bad_variable_is_named_and_its_password_is_not_shown(run):
    result = run("alarms", status=2, CUTWATCH_DATABASE="mysql://user:hunter2@127.0.0.1/db")

    assert "CUTWATCH_DATABASE" in result.stderr
    assert "hunter2" not in result.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ["check"],
        ["check", "missing.csv", "--machine", "A1"],
        ["check", "a.csv", "--list", "b.csv"],
        ["learn", "a.csv", "--machine", "A1", "--map", "x"],
        ["replay", "a.csv", "--machine", "A1", "--speed", "nan"],
        ["sensitivity", "2", "--machine", "nobody"],
        ["sensitivity", "40", "--machine", "nobody"],
        ["monitor"],
    ],
)
def test_bad_usage_exits_with_2_and_stores_nothing(run, home, arguments):
    assert "Traceback" not in run(*arguments, status=2).stderr
    assert not home.exists()


def test_names_stay_text(run, tmp_path):
    name = "[red]'; DROP TABLE cuts; --$x$"
    [saved], _ = save(tmp_path, [part("A1")])
    run("learn", saved.file, "--machine", name, "--tool", name)

    assert run("operations").stdout.count(name) == 3
    run("check", saved.file, "--machine", name, "--plot", tmp_path / "out.png", status=3)
