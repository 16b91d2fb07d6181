import pytest

from cutwatch.processors.agents.alarms import archive_alarm
from cutwatch.settings import Settings
from cutwatch.store.sql.database import Database


@pytest.fixture
def database(tmp_path):
    with Database(Settings(home=tmp_path)) as database:
        yield database


@pytest.fixture
def sql(database):
    with database.write() as connection:
        yield connection


@pytest.fixture
def store(database):
    def store(*alarms):
        for alarm in alarms:
            archive_alarm(database, alarm)

    return store
