"""The plant that 0.1.0 stored, on PostgreSQL. tests/unit/store/sql has it on SQLite."""

import gzip
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from archives import contents, verdicts_of
from cutwatch.settings import Settings
from cutwatch.store.sql.database import FILE_NAME

RELEASED = Path(__file__).parents[3] / "stored" / "0.1.0" / "cutwatch.db.gz"


def copy_unmigrated(file, url):
    """Into tables as that release made them."""
    source = sa.create_engine(f"sqlite:///{file}", poolclass=sa.NullPool)
    url = sa.make_url(url).set(drivername="postgresql+psycopg")
    target = sa.create_engine(url, poolclass=sa.NullPool)
    config, old, new = Config(), sa.MetaData(), sa.MetaData()
    config.set_main_option("script_location", "cutwatch.store.sql:migrations")
    with source.connect() as reading, target.begin() as writing:
        config.attributes["connection"] = writing
        writing.exec_driver_sql("SET LOCAL TIME ZONE 'UTC'")
        command.upgrade(config, reading.scalar(sa.text("SELECT version_num FROM alembic_version")))
        old.reflect(reading)
        new.reflect(writing)
        for table in new.sorted_tables:
            writing.execute(table.delete())
            if rows := reading.execute(old.tables[table.name].select()).mappings().all():
                writing.execute(table.insert(), rows)
            if (counter := table.autoincrement_column) is not None:
                sequence = sa.func.pg_get_serial_sequence(table.name, counter.name)
                writing.execute(sa.select(sa.func.setval(sequence, sa.func.max(counter))))


def test_postgresql_is_migrated_to_the_same_rows_and_verdicts_as_sqlite(site, tmp_path):
    if not site.settings.servers.database:
        pytest.skip("it needs CUTWATCH_DATABASE")
    (tmp_path / FILE_NAME).write_bytes(gzip.decompress(RELEASED.read_bytes()))
    copy_unmigrated(tmp_path / FILE_NAME, site.settings.servers.database)

    migrated = contents(site.settings)

    assert len(migrated["cuts"]) == 11
    assert migrated == contents(Settings(home=tmp_path))
    assert verdicts_of(site.plant) == ["ok", "alarm"]
