"""The one list of kinds is complete, and a filter that could never match is refused."""

import ast
import json
import re
from pathlib import Path
from typing import get_args

import pytest

import cutwatch
from cutwatch.alarms.life_cycle import BLIND, ENDS
from cutwatch.bus.kafka import Kafka
from cutwatch.cutter.recording import STATES
from cutwatch.errors import InputError
from cutwatch.mes.notifier import configured
from cutwatch.model.alarm import Category
from cutwatch.model.kinds import CATEGORY_OF, KINDS
from cutwatch.settings import load_settings
from cutwatch.store.sql.archive import machines

SOURCE = Path(cutwatch.__file__).parent
BROKER = '[mqtt.andon]\nurl = "mqtt://127.0.0.1"\n'


def kinds_in_source():
    """Those that are spelled out where an alarm is made or an adapter gives notice."""
    trees = (ast.parse(path.read_text("utf-8")) for path in SOURCE.rglob("*.py"))
    for call in (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Call)):
        name = ast.unparse(call.func)
        given = [each.value for each in call.keywords if each.arg == "kind" and name == "Alarm"]
        given += call.args[:1] if re.search(r"notices\.(alert|report|publish)$", name) else []
        yield from (each.value for each in given if isinstance(each, ast.Constant))


def test_the_list_has_every_kind_and_the_schema_names_each():
    raised = {*kinds_in_source(), *BLIND, *ENDS, *(f"cutter_{state}" for state in STATES)}
    fields = json.loads((Path(__file__).parents[3] / "schemas/alarm.avsc").read_text())["fields"]
    [described] = [field["doc"] for field in fields if field["name"] == "kind"]

    assert {"wear_warning", "bad_file"} < raised <= CATEGORY_OF.keys()
    assert set(re.findall(r"\w+", described)) == {*KINDS, *CATEGORY_OF}
    assert tuple(KINDS) == get_args(Category)


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        ('kinds = ["load_fel"]', r"andon\.kinds: .*'load_fel' is not one of load_rose, load_fell"),
        ('categories = ["cuts"]', r"andon\.categories: .*'cuts' is not one of cut"),
        ('categories = ["link"]\nkinds = ["load_fell"]', "category cut, which is left out"),
        ('changes = ["clear"]', r"andon\.changes"),
        ('min_severity = "high"', r"andon\.min_severity"),
    ],
)
def test_a_filter_with_a_slip_is_refused_with_the_settings(tmp_path, lines, said):
    (tmp_path / "cutwatch.toml").write_text(BROKER + lines)
    with pytest.raises(InputError, match=said):
        load_settings(tmp_path)


def test_a_filter_on_a_machine_that_was_never_heard_of_is_logged(tmp_path, database, caplog):
    (tmp_path / "cutwatch.toml").write_text(BROKER + 'machines = ["A1", "a2"]')
    with database.write() as connection:
        machines.claim(connection, "A1")

    configured(load_settings(tmp_path), Kafka("unused", "plant"), database)

    assert caplog.messages == ["mqtt.andon.machines: the plant has no machine 'a2' yet"]
