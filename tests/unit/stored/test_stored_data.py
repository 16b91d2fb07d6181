"""What any released version stored must stay readable. tests/stored/generate.py made the files."""

import gzip
import io
import json
from pathlib import Path

import fastavro
import numpy as np
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from cutwatch.bus.sample_reader import earlier_sample, read_samples
from cutwatch.model.layout import SAMPLE

from archives import verdicts_of
from cutwatch.admin.backup import restore
from cutwatch.alarms import life_cycle
from cutwatch.api import Plant
from cutwatch.bus import codec
from cutwatch.cutter import waveform
from cutwatch.detection import track
from cutwatch.ledger import stretches
from cutwatch.model import alarm, context, cut, limits, machine, program
from cutwatch.store.sql import tables
from cutwatch.store.sql.alarms import alarm_events, alarm_list
from cutwatch.store.sql.archive import cut_list, cuts, operations
from cutwatch.store.sql.database import FILE_NAME, REVISION, Database

ROOT = Path(__file__).parents[3]
MESSAGES = sorted(ROOT.glob("tests/stored/*/*.bin"))
DATABASES = sorted(ROOT.glob("tests/stored/*/cutwatch.db.gz"))
MODULES = (codec, waveform, life_cycle, stretches, track)
MODULES += (alarm, context, cut, limits, machine, program)
CLASSES = {name: value for module in MODULES for name, value in vars(module).items()}


def name_of(path):
    return f"{path.parent.name}/{path.name}"


def as_written(path):
    written_as = json.loads(path.with_suffix(".avsc").read_text())
    return fastavro.schemaless_reader(io.BytesIO(path.read_bytes()[10:]), written_as)


def assert_holds(now, then):
    """Every field that both have has the value that was written."""
    if isinstance(then, dict):
        for key in then.keys() & now.keys():
            assert_holds(now[key], then[key])
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_holds(*pair)
    else:
        np.testing.assert_equal(now, then)


def assert_sample_holds(message, written):
    [row], others = read_samples([message])
    assert not others
    for name in written.keys() & set(SAMPLE.names):
        value = written[name]
        assert_holds(row[name], int.from_bytes(value, "little") if type(value) is bytes else value)


def test_every_schema_has_a_stored_message():
    names = {json.loads(path.read_text())["name"] for path in ROOT.glob("schemas/*.avsc")}
    stored = {path.read_bytes()[:10] for path in MESSAGES}

    lacking = {name for name in names if codec.header(name) not in stored}

    assert not lacking, "raise the version if it is released, and run `make stored`"


@pytest.mark.parametrize("path", MESSAGES, ids=name_of)
def test_a_stored_message_reads_as_it_was_written(path):
    name, message = path.name.partition("-")[0], path.read_bytes()
    name = {"Profile": "ReferenceCurve"}.get(name, name)
    known = [codec.header(name), *codec.earlier(name)]
    assert message[:10] in known, f"copy {path.with_suffix('.avsc')} to schemas/earlier/"

    if name == "Sample":
        assert_sample_holds(earlier_sample(message) or message, as_written(path))
    else:
        record = codec.decode(message, CLASSES[name])
        assert_holds(codec.adapter(type(record)).dump_python(record), as_written(path))


def differences(settings):
    with Database(settings) as database, database.read() as connection:
        return compare_metadata(MigrationContext.configure(connection), tables.metadata)


def test_the_migrations_make_the_tables_that_the_code_expects(plant):
    migrations = ScriptDirectory(str(ROOT / "streams/cutwatch/store/sql/migrations"))

    assert migrations.get_current_head() == REVISION
    assert differences(plant.settings) == []


@pytest.fixture(params=DATABASES, ids=name_of)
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
