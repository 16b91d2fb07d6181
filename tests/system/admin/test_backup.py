"""With PostgreSQL configured, `site` is on it, and the other plants are on SQLite."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from archives import FAULT, contents, fill_plant, store, verdicts_of, watch_and_archive
from cutwatch.admin.backup import back_up, restore
from cutwatch.api import Plant
from cutwatch.errors import InputError
from cutwatch.model.alarm import Alarm
from cutwatch.store.sql.database import Database
from parts import good_parts, part


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    plant = Plant(tmp_path_factory.mktemp("original"))
    fill_plant(plant)
    return plant


@pytest.fixture
def saved(original, tmp_path):
    back_up(original.settings, tmp_path / "saved.db")
    return tmp_path / "saved.db"


def test_a_plant_goes_there_and_back_unchanged_and_carries_on(original, saved, site, tmp_path):
    again, third = tmp_path / "again.db", Plant(tmp_path / "third")

    [report] = site.lines("restore", saved)
    site.run("backup", again)
    restore(third.settings, again)

    expected = contents(original.settings)
    assert contents(site.settings) == contents(third.settings) == expected
    assert report["rows"] == {name: len(rows) for name, rows in expected.items()}
    assert again.stat().st_mode & 0o777 == 0o600
    # New alarms, events and versions must find their numbers free.
    watch_and_archive(site.plant, part("A1", FAULT, seed=102))
    site.plant.learn(good_parts("A1", 1, first=20))
    assert len(contents(site.settings)["alarms"]) == 2
    assert verdicts_of(site.plant) == ["ok", "alarm"]


def test_a_backup_is_of_one_moment_while_the_plant_writes(site, tmp_path):
    alarm = next(event for event in fill_plant(site.plant) if isinstance(event, Alarm))
    before, written = contents(site.settings), []

    def write_meanwhile(_):
        written.append(f"meanwhile-{len(written)}")
        with Database(site.settings) as database:
            store(database, replace(alarm, id=written[-1]))

    counts = back_up(site.settings, tmp_path / "saved.db", write_meanwhile)

    assert len(written) > 3
    assert counts == {name: len(rows) for name, rows in before.items()}


def test_nothing_is_overwritten_unasked(original, saved, site):
    watch_and_archive(site.plant, part("A2"))

    assert "--replace" in site.run("restore", saved, status=2).stderr
    assert "exists already" in site.run("backup", saved, status=2).stderr
    assert [row[0] for row in contents(site.settings)["machines"]] == ["A2"]

    restore(site.settings, saved, replace=True)
    assert contents(site.settings) == contents(original.settings)


def altered(statement):
    def alter(path):
        with closing(sqlite3.connect(path)) as connection, connection:
            connection.execute(statement)

    return alter


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.write_bytes(b""), "not a cutwatch backup"),
        (lambda path: path.write_text("time,x\n" * 100), "not a cutwatch backup"),
        (lambda path: path.write_bytes(path.read_bytes()[:-20_000]), "damaged"),
        (altered("UPDATE alembic_version SET version_num = '9999'"), "newer cutwatch"),
        (altered("UPDATE cuts SET machine = 'nobody'"), "cannot be restored"),
        (altered("UPDATE cuts SET record = '{'"), "cannot be restored"),
        (altered("UPDATE cuts SET record = x'0102'"), "a stored record is damaged"),
    ],
)
def test_a_bad_backup_is_refused_and_loses_nothing(saved, site, damage, cause):
    watch_and_archive(site.plant, part("A2"))
    before = contents(site.settings)
    damage(saved)

    with pytest.raises(InputError, match=cause):
        restore(site.settings, saved, replace=True)

    assert contents(site.settings) == before


def test_a_mistyped_home_is_not_backed_up_as_an_empty_plant(tmp_path):
    with pytest.raises(InputError, match="no plant here"):
        back_up(Plant(tmp_path / "typo").settings, tmp_path / "saved.db")


def test_nothing_is_restored_under_a_running_plant(saved, running):
    assert "already running" in running.run("restore", saved, "--replace", status=2).stderr
