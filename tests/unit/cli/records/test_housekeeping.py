import gzip
import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from unicodedata import normalize

import pytest

from archives import FAULT, contents, store, verdicts_of, watch_and_archive
from cutwatch.bus.codec import adapter
from cutwatch.settings import Servers
from cutwatch.store.sql import tables
from cutwatch.store.sql.database import Database, from_json
from parts import good_parts, parameterisation, part, save
from sites import Site

RELEASED = Path(__file__).parents[3] / "stored/0.1.0/cutwatch.db.gz"


@pytest.fixture
def site(taught, tmp_path):
    """A1 has made a good part and a faulty one."""
    site = Site(shutil.copytree(taught.settings.home, tmp_path / "home"), Servers())
    watch_and_archive(site.plant, part("A1"), part("A1", FAULT))
    return site


@pytest.fixture
def other(tmp_path):
    return Site(tmp_path / "other", Servers())


def naming(site, machine):
    """The tables that still name the machine anywhere."""
    found = contents(site.settings).items()
    return {name for name, rows in found if f"'{machine}'" in repr(rows) and name != "changes"}


def sizes(site):
    return {name: len(rows) for name, rows in contents(site.settings).items() if name != "changes"}


def judged(site, machine, **work):
    streams = (part("A1", case, seed=101) for case in ("ok", FAULT))
    named = (replace(x, machine=machine, context=replace(x.context, **work)) for x in streams)
    reports = list(site.plant.check(named))
    return [(each.verdict, each.cuts[0].watch) for each in reports]


OWN = [("ok", "own"), ("alarm", "own")]


def test_a_renamed_machine_keeps_everything_and_leaves_nothing(site):
    before = sizes(site)

    site.ask("machines", "rename", "A1 ", "Dreh/ü ..", "--who", "ana", "--why", "moved")

    assert (sizes(site), naming(site, "A1")) == (before, set())
    assert judged(site, "Dreh/ü ..") == OWN
    assert [each["machine"] for each in site.answers("alarms")] == ["Dreh/ü .."]
    assert [(x.who, x.why, x.details) for x in site.rows(tables.changes)] == [
        ("ana", "moved", {"old": "A1"})
    ]


def test_limits_that_only_their_machine_may_use_follow_it(other):
    unnamed = {"tool": None, "material": None}
    other.plant.learn(replace(x, context=replace(x.context, **unnamed)) for x in good_parts("A1"))

    other.ask("machines", "rename", "A1", "Z")

    assert judged(other, "Z", **unnamed) == OWN


def test_the_same_files_can_be_taught_again_under_either_name(site):
    site.ask("machines", "rename", "A1", "Z")

    again = site.plant.learn(replace(each, machine="Z") for each in good_parts("A1"))
    anew = site.plant.learn(good_parts("A1"))

    taught = [*again.operations, *anew.operations]
    assert [(each.machine, each.reference_count) for each in taught] == [("Z", 9), ("A1", 9)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("rename", "A1", "B"), "has a machine 'B' already"),
        (("rename", "A1", " A1"), "has that name already"),
        (("rename", "A9", "Z"), "has no machine 'A9'"),
        (("rename", "A1", " "), "printable"),
        (("remove", "A1"), "--yes"),
        (("remove", "A9", "--yes"), "has no machine 'A9'"),
    ],
)
def test_a_mistake_changes_nothing(site, arguments, cause):
    before = contents(site.settings)

    assert cause in site.ask("machines", *arguments, status=2).stderr
    assert contents(site.settings) == before


def test_a_removed_machine_leaves_only_its_record_and_its_numbers_stay_used(site):
    used = max(row.number for row in site.rows(tables.alarm_events))

    site.ask("machines", "remove", "A1", "--yes")

    left = {name for name, size in sizes(site).items() if size}
    assert (left, naming(site, "A1")) == ({"machines", "limit_cache"}, set())
    assert [row.kind for row in site.rows(tables.changes)] == ["removed"]
    watch_and_archive(site.plant, part("B", "collision"))
    assert min(row.number for row in site.rows(tables.alarm_events)) > used


def test_limits_move_to_a_plant_that_keeps_what_it_has(site, other, tmp_path):
    other.plant.learn(good_parts("B"))
    [own] = other.answers("operations")
    for _ in range(2):
        site.ask("limits", "export", tmp_path / "a1.limits", "--machine", "A1")

    assert (
        "Created the new machine 'A1'"
        in other.ask("limits", "import", tmp_path / "a1.limits").stdout
    )

    assert verdicts_of(other.plant) == ["ok", "alarm"]
    assert other.answers("operations", "--machine", "B") == [own]
    moved, stayed = (x.answers("operations", "--machine", "A1") for x in (other, site))
    assert [each["proof"] for each in moved] == [each["proof"] for each in stayed]
    before = contents(other.settings)
    [again] = other.answers("limits", "import", tmp_path / "a1.limits")
    assert (len(again["kept"]), contents(other.settings)) == (len(stayed), before)


def test_an_import_keeps_what_was_chosen_for_an_operation_with_no_references(site, tmp_path):
    operation = next(site.plant.check([part("A1")])).cuts[0].operation
    site.ask("operations", "name", operation, "Theirs")
    site.ask("limits", "export", tmp_path / "a1.limits", "--machine", "A1")
    site.ask("operations", "name", operation, "Ours")
    site.ask("operations", "teach-again", operation)

    site.ask("limits", "import", tmp_path / "a1.limits")

    assert {row.id: row.name for row in site.rows(tables.operations)}[operation] == "Ours"
    assert judged(site, "A1") == OWN


def test_a_file_can_come_back_under_another_name(site, tmp_path):
    site.ask("limits", "export", tmp_path / "a1.limits", "--machine", "A1")

    site.ask("limits", "import", tmp_path / "a1.limits", "--machine", "Z")

    assert judged(site, "Z") == judged(site, "A1") == OWN


def test_another_file_is_neither_overwritten_nor_imported(site, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("mine")
    site.ask("limits", "export", cut := tmp_path / "cut.limits", "--machine", "A1")
    cut.write_bytes(cut.read_bytes()[:-9000])

    site.ask("limits", "export", notes, "--machine", "A1", status=2)
    for path in (notes, cut, tmp_path / "absent"):
        assert path.name in site.ask("limits", "import", path, status=2).stderr
    assert notes.read_text() == "mine"


def test_a_command_says_when_it_creates_a_machine_and_trims_its_name(site, tmp_path):
    [run], _ = save(tmp_path, [parameterisation("A1")])

    assert "Created" not in site.ask("calibrate", run.file, "--machine", "A1\xa0").stderr
    told = site.ask("calibrate", run.file, "--machine", "a1").stderr
    assert "Created the new machine 'a1'. It is another than 'A1'" in told


def test_messages_that_wait_in_kafka_under_an_untrimmed_name_are_the_machines(site, other):
    for event in watch_and_archive(site.plant, part("A1", FAULT, seed=102)):
        plain = adapter(type(event)).dump_python(event, exclude_computed_fields=True)
        with Database(other.settings) as database:
            store(database, from_json(type(event), plain | {"machine": "A1 "}))

    for table in (tables.cuts, tables.alarms):
        assert [row.machine for row in other.rows(table)] == ["A1"]


def test_tools_and_materials_match_in_any_case_and_form_and_a_taught_one_can_be_changed(other):
    work = {"tool": "Schrupper Größe 1", "material": "Stähl"}
    other.plant.learn(replace(x, context=replace(x.context, **work)) for x in good_parts("A1"))
    typed = {name: normalize("NFD", f" {text.upper()}") for name, text in work.items()}

    assert judged(other, " A1", **typed) == OWN
    other.ask("tool-change", "--machine", "A1", "--tool", typed["tool"])
    assert [row.tool for row in other.rows(tables.tool_changes)] == [work["tool"]]


def test_what_the_first_release_stored_under_an_untrimmed_name_opens(other):
    (file := other.home / "cutwatch.db").write_bytes(gzip.decompress(RELEASED.read_bytes()))
    with closing(sqlite3.connect(file)) as stored, stored:
        stored.execute("CREATE TEMP TABLE twin AS SELECT * FROM machines")
        stored.execute("UPDATE machines SET name = 'A1 '")
        stored.execute("INSERT INTO machines SELECT * FROM twin")
        for table in ("operations", "cuts", "alarms"):
            stored.execute(f"UPDATE {table} SET machine = 'A1 '")
        for table in ("cuts", "alarms"):
            names = map(json.dumps, ("A1", "A1 "))
            stored.execute(f"UPDATE {table} SET record = replace(record, ?, ?)", [*names])

    assert [each["machine"] for each in other.answers("machines")] == ["A1", "A1 (2)"]
    assert [each["machine"] for each in other.answers("alarms")] == ["A1 (2)"]
    assert judged(other, "A1 (2)") == OWN


def test_a_part_that_the_first_release_stored_untrimmed_can_be_searched_for(other):
    (file := other.home / "cutwatch.db").write_bytes(gzip.decompress(RELEASED.read_bytes()))
    with closing(sqlite3.connect(file)) as stored, stored:
        stored.execute("UPDATE cuts SET part = 'P1 '")
        stored.execute("UPDATE cuts SET part = 'P1' WHERE rowid = 1")
        stored.execute("UPDATE cuts SET part = ' P2' WHERE rowid = 2")

    assert sorted(row.part for row in other.rows(tables.part_names)) == ["P1", "P2"]
