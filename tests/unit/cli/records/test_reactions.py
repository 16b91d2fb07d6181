import json

import pytest
from click.testing import CliRunner

from cutwatch.cli import main
from reacting import alarm
from reaction_records import NOT_ARMED, record


@pytest.fixture
def run(database, tmp_path):
    (tmp_path / "cutwatch.toml").write_text("[machines.lathe-1.reaction]\n")

    def run(*arguments, status=0):
        done = CliRunner().invoke(main, ["reactions", *arguments, "--home", str(tmp_path)])
        assert done.exit_code == status, done.output
        if "--json" in arguments:
            return [json.loads(line) for line in done.stdout.splitlines()]
        return done.output

    return run


def test_the_report_and_the_steps_are_for_people_and_for_programs(run, database):
    with database.write() as connection:
        record(connection, alarm(age_s=60), NOT_ARMED)

    [trial] = run("report", "--json")
    assert (trial["machine"], trial["stops"]["not_called"]) == ("lathe-1", 1)
    assert "1 (0 true, 0 false, 1 not called)" in run("report")
    assert "3.0 ms   not armed, or it would have been told: stop now" in run("steps", "a")
    assert run("steps", "--json") == run("steps", "a", "--json")
    assert "no machine 'lathe1'" in run("report", "--machine", "lathe1", status=2)


def test_the_status_of_a_plant_that_is_not_running_says_so(run):
    [state] = run("status", "--json")
    assert (state["armed"], state["heartbeat"]) == (False, None)
    assert "is not reporting" in run("status")


def test_an_override_is_set_listed_and_removed(run):
    scope = ("--tool", "T3", "--cause", "chipping")
    run("override", "lathe-1", "stop-after-part, change_tool", *scope, "--who", "Ada")

    [stored] = run("overrides", "--json")
    assert (stored["actions"], stored["who"]) == (["stop_after_part", "change_tool"], "Ada")
    assert "chipping of T3" in run("overrides")
    assert "no stored override" in run("remove-override", "lathe-1", "--tool", "T3", status=2)
    run("remove-override", "lathe-1", *scope, "--who", "Ada")
    assert run("overrides", "--json") == []
    assert "'halt' is no action" in run("override", "lathe-1", "halt", status=2)
