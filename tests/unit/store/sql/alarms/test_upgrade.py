"""What version 0.1.0 stored of calls, escalations and shelves."""

from datetime import timedelta

import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from cutwatch.store.sql.alarms import alarm_events, alarm_history, alarm_list, alarms, feedback
from cutwatch.store.sql.database import FILE_NAME, Database, to_json
from cutwatch.telemetry.clock import now
from receivers import alarm, escalation


def first_tables(connection):
    config = Config()
    config.set_main_option("script_location", "cutwatch.store.sql:migrations")
    config.attributes["connection"] = connection
    command.upgrade(config, "0001")
    tables = sa.MetaData()
    tables.reflect(connection)
    return tables.tables


def row(record, **status):
    names = ("id", "machine", "category", "kind", "severity", "time")
    usual = {"unsent": False, "state": "raised", "acknowledged": False, "count": 1}
    own = {name: getattr(record, name) for name in names}
    return own | {"record": to_json(record)} | usual | status


def test_an_upgrade_keeps_the_calls_and_shows_what_a_shelf_had_hidden(plant):
    plant.settings.home.mkdir(exist_ok=True)
    url = plant.settings.servers.database or f"sqlite:///{plant.settings.home / FILE_NAME}"
    engine = sa.create_engine(url, poolclass=sa.NullPool)
    warning = alarm("escalated", "B2")
    shelved = {"state": "shelved", "shelved_until": now() + timedelta(hours=1)}
    with engine.begin() as connection:
        tables = first_tables(connection)
        for each in (
            row(alarm("lead", severity="critical"), **shelved, count=3),
            row(alarm("repeat"), **shelved, folded_into="lead"),
            row(alarm("breakage", severity="critical"), **shelved, folded_into="lead"),
            row(escalation(warning), state="cleared"),
        ):
            connection.execute(tables["alarms"].insert(), each)
        call = {"subject": "escalated", "good": True, "who": "Ada", "time": now()}
        connection.execute(tables["verdicts"].insert(), call)

    with Database(plant.settings) as database, database.write() as connection:
        alarms.add(connection, warning)
        assert alarm_events.head(connection) == 0
        later = feedback.Feedback(good=False, who="Bo", comment=None, time=now())
        feedback.record(connection, "escalated", later)
        history = alarm_history.history(connection, "escalated")
        found = alarm_list.open_alarms(connection)

    assert [(event.change, event.who) for event in history] == [
        *[("called_false", "Ada"), ("called_true", "Bo"), ("acknowledged", "Bo")]
    ]
    assert {each.alarm.id: (each.status.state, each.status.count) for each in found} == {
        "lead": ("shelved", 2),
        "breakage": ("raised", 1),
        "escalated": ("acknowledged", 1),
    }
