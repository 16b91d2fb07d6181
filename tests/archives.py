"""A small plant with a history, for the tests of retention, backups and stored data."""

import sqlalchemy as sa

from cutwatch.detection.engine import Engine
from cutwatch.detection.packing import pack
from cutwatch.model.alarm import Alarm
from cutwatch.model.samples import CutSamples
from cutwatch.processors.agents.alarms import archive_alarm
from cutwatch.processors.agents.archive import archive
from cutwatch.store.sql import tables
from cutwatch.store.sql.alarms.alarm_events import stored_time
from cutwatch.store.sql.archive.catalogue import StoredCatalogue
from cutwatch.store.sql.database import Database
from cutwatch.telemetry.clock import now
from parts import good_parts, parameterisation, part

FAULT = "groove"


def store(database, event):
    """As `process` would, whichever topic the event comes on."""
    event = pack(event) if isinstance(event, CutSamples) else event
    (archive_alarm if isinstance(event, Alarm) else archive)(database, event)


def watch_and_archive(plant, *streams):
    """As a monitor and `process` would. Returns the events."""
    with Database(plant.settings) as database:
        engine = Engine(StoredCatalogue(database), now)
        events = [event for stream in streams for event in engine.watch(stream)]
        for event in events:
            store(database, event)
    return events


def fill_plant(plant):
    """A1 is calibrated and taught, and has then made a good part and a faulty one."""
    plant.calibrate([parameterisation("A1")])
    plant.learn(good_parts("A1"))
    return watch_and_archive(plant, part("A1"), part("A1", FAULT))


def verdicts_of(plant):
    """On a good part and a faulty one that it has never seen."""
    reports = plant.check([part("A1", seed=101), part("A1", FAULT, seed=101)])
    return [report.verdict for report in reports]


def contents(settings):
    """Every row of every table, in a form that is the same from either kind of database."""

    def plain(row):
        return [stored_time(value) if hasattr(value, "tzinfo") else value for value in row]

    with Database(settings) as database, database.read() as connection:
        return {
            table.name: sorted(map(plain, connection.execute(sa.select(table))), key=repr)
            for table in tables.metadata.sorted_tables
        }
