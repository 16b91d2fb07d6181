import json

import pytest
from click.testing import CliRunner

from cutwatch.cli import main
from cutwatch.cli.running import commissioning


@pytest.fixture
def walk(tmp_path, plcs, monkeypatch):
    monkeypatch.setattr(commissioning, "HOLD_S", 0.0)
    monkeypatch.setattr(commissioning, "PRESS_S", 0.2)

    def walk(answers, more="", machine="a"):
        section = f'[machines.a.reaction]\nprotocol = "modbus"\nurl = "{plcs.url()}"\n{more}'
        (tmp_path / "cutwatch.toml").write_text(section)
        arguments = ["react", "--test", machine, "--home", str(tmp_path), "--json"]
        return CliRunner().invoke(main, arguments, input=answers)

    return walk


def test_only_what_was_agreed_to_is_set_one_at_a_time_and_all_is_left_clear(walk, plcs):
    done = walk("n\n\ny\nn\ny\nn\ny\n")

    lines = (json.loads(line) for line in done.stdout.splitlines() if line.startswith("{"))
    tried = {each["signal"]: each["result"] for each in lines if each["result"] != "skipped"}
    assert tried == {"stop_now": "ok", "change_tool": "ok", "reset": "failed"}
    assert done.exit_code == 3
    assert [(each.name, each.value) for each in plcs.changes] == [
        (name, value) for name in ("stop_now", "change_tool") for value in (True, False)
    ]


def test_with_nobody_to_ask_nothing_is_written(walk, plcs):
    assert walk("").exit_code != 0
    assert not plcs.changes


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"more": "first_register = 0"}, "reading 3 registers from 0: it has no such address"),
        ({"machine": "b"}, "[machines.b.reaction] names no protocol and url"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(walk, plcs, options, cause):
    done = walk("y\n" * 8, **options)

    assert (done.exit_code, plcs.changes) == (2, [])
    assert cause in done.stderr
