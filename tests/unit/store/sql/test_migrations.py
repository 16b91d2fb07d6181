"""What any released version stored must stay readable. tests/stored/generate.py made the files."""

import gzip
from datetime import timedelta
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from archives import verdicts_of
from cutwatch.admin.backup import restore
from cutwatch.api import Plant
from cutwatch.detection.replay import Replay
from cutwatch.store.sql import tables
from cutwatch.store.sql.alarms import alarm_events, alarm_list
from cutwatch.store.sql.archive import cut_list, cuts, operations
from cutwatch.store.sql.archive.catalogue import StoredCatalogue
from cutwatch.store.sql.database import FILE_NAME, REVISION, Database
from cutwatch.store.sql.reports import cut_totals

ROOT = Path(__file__).parents[4]
DATABASES = sorted(ROOT.glob("tests/stored/*/cutwatch.db.gz"))


def differences(settings):
    with Database(settings) as database, database.read() as connection:
        return compare_metadata(MigrationContext.configure(connection), tables.metadata)


def test_the_migrations_make_the_tables_that_the_code_expects(plant):
    migrations = ScriptDirectory(str(ROOT / "streams/cutwatch/store/sql/migrations"))

    assert migrations.get_current_head() == REVISION
    assert differences(plant.settings) == []


@pytest.fixture(params=DATABASES, ids=lambda path: path.parent.name)
def stored(request, tmp_path):
    (tmp_path / FILE_NAME).write_bytes(gzip.decompress(request.param.read_bytes()))
    return Plant(tmp_path)


def test_a_stored_database_is_migrated_to_those_tables(stored):
    assert differences(stored.settings) == [], "a table has changed with no migration"


def test_a_stored_database_gives_up_its_history(stored):
    with Database(stored.settings) as database, database.read() as connection:
        recordings = cuts.recordings(connection, 100)
        [standing] = alarm_list.select(connection)
        *_, (_, event) = alarm_events.since(connection, 0, 10)
        limits = operations.current_limits(connection)

    assert standing.alarm == event.alarm
    assert standing.alarm.cut in [each.cut.id for each in recordings]
    assert [each.curve.references for each in limits] == [9]


def test_stored_limits_still_judge_and_stored_references_still_make_them(stored):
    assert verdicts_of(stored) == ["ok", "alarm"]

    with Database(stored.settings) as database, database.write() as connection:
        connection.execute(sa.update(tables.operations).values(stale=True))

    assert stored.recompute().operations
    assert verdicts_of(stored) == ["ok", "alarm"]


def test_stored_cuts_keep_their_words_and_their_samples_give_the_same_verdicts(stored):
    assert verdicts_of(stored) == ["ok", "alarm"]

    with Database(stored.settings) as database, database.read() as connection:
        made = cuts.recordings(connection, 100, ~tables.cuts.c.taught)
        again = [Replay(StoredCatalogue(database)).run(each).cut for each in made]

    assert [each.cut.verdict for each in made] == [cut.verdict for cut in again] == ["ok", "alarm"]
    assert "load fell to" in made[1].cut.reason


def test_a_stored_backup_can_be_restored(stored, plant):
    restore(plant.settings, stored.settings.home / FILE_NAME)

    assert verdicts_of(plant) == ["ok", "alarm"]


def test_stored_limits_are_proved_before_they_judge_and_taught_cuts_are_marked(stored):
    assert verdicts_of(stored) == ["ok", "alarm"]

    with Database(stored.settings) as database, database.read() as connection:
        [operation] = operations.select(connection)
        made, taught = (
            cut_list.page(connection, cut_list.CutFilter(taught=each)).cuts for each in (None, True)
        )
    assert operation.sees.startswith("sees a break")
    assert sorted(each.cut.verdict for each in made) == ["alarm", "ok"]
    assert [each.cut.verdict for each in taught] == ["unmonitored"] * 9


def test_reports_count_the_cuts_that_were_stored(stored):
    with Database(stored.settings) as database, database.read() as connection:
        made = cuts.newest(connection, 100, ~tables.cuts.c.taught)
        [total] = cut_totals.between(connection, cut_list.EPOCH, made[-1].time + timedelta(1))

    assert (total.outcome, total.cuts) == ("watched", 2)
    assert total.ms == pytest.approx(1000 * sum(cut.end_s - cut.start_s for cut in made), abs=1)
