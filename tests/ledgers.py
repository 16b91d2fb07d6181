"""A monitor and `process` with no Kafka between them, on a clock that a test moves."""

from dataclasses import replace
from datetime import timedelta

import numpy as np

from archives import store
from cutwatch.detection.engine import Engine
from cutwatch.ledger.rules import line_of
from cutwatch.ledger.stretches import Round
from cutwatch.model.alarm import Alarm
from cutwatch.processors.monitor.bookkeeper import Bookkeeper
from cutwatch.store.sql import tables
from cutwatch.store.sql.alarms import alarm_list
from cutwatch.store.sql.archive import parts
from cutwatch.store.sql.archive.catalogue import StoredCatalogue
from cutwatch.store.sql.ledger import ledger, ledger_entries
from cutwatch.telemetry.clock import now
from feeds import feed, rows_of

BURST = 25


def enter(database, *rounds, at=None):
    ids = [name for r in rounds for each in r.stretches for name in ledger_entries.ids_of(each)]
    with database.write() as connection:
        missing = ledger_entries.unarchived(connection, ids)
        ledger_entries.add_rounds(connection, rounds, missing, at or now())


def monitor_reports(database, ago_s=0.0):
    time = now() - timedelta(seconds=ago_s)
    enter(database, Round(broker="first", partition=0, time=time, read_to=time), at=time)


class Bench:
    """Its clock starts an hour ago, so that all it enters is past."""

    def __init__(self, database, adapted=()):
        self.database, self._adapted = database, adapted
        self.start = self.time = now() - timedelta(hours=1)
        self.broker, self.rounds, self.archiving = "first", [], True
        self.new_monitor()

    def new_monitor(self, saved=None):
        self.engine = Engine(StoredCatalogue(self.database), lambda: self.time)
        self.books = Bookkeeper(self.engine, lambda: self.time, self._adapted)
        for machine, (snapshot, mark) in (saved or {}).items():
            self.engine.restore(machine, snapshot)
            self.books.restore(machine, mark)

    def checkpoint(self):
        self.report()
        names = self.engine.machines
        return {name: (self.engine.snapshot(name), self.books.mark(name)) for name in names}

    def wait(self, seconds):
        self.time += timedelta(seconds=seconds)

    def tell(self, stream, event, **options):
        self.engine.slot(stream.machine)
        context = replace(stream.context, event=event)
        for each in self.books.apply(stream.machine, context, self.time, **options):
            self._publish(each)

    def feed(self, stream, rows=slice(None), *, sent_from=None):
        """In real time or, with `sent_from`, as a backlog that was sent from then on."""
        rows, time = np.arange(len(stream.trace))[rows], sent_from or self.time
        for at in range(0, len(rows), BURST):
            burst = rows_of(stream.trace, rows[at : at + BURST])
            time += timedelta(seconds=len(burst) * stream.context.period_s)
            self.time = max(self.time, time)
            if not stream.context.recorded:
                burst = replace(burst, time=np.full(len(burst), time.timestamp()))
            for event in feed(self.engine, replace(stream, trace=burst), sent=time):
                self.books.note(event)
                self._publish(event)

    def play(self, stream):
        self.tell(stream, "open")
        self.feed(stream)
        self.tell(stream, "end")
        self.report()

    def report(self, *, arrives=True, **fields):
        stretches = tuple(self.books.take(self.engine.machines))
        previous = self.rounds[-1].time if self.rounds else None
        fields = {"read_to": self.time, "previous": previous, "stretches": stretches} | fields
        self.rounds.append(Round(broker=self.broker, partition=0, time=self.time, **fields))
        if arrives:
            enter(self.database, self.rounds[-1], at=self.time)

    def restart(self, after_s):
        """With a new embedded broker."""
        self.wait(after_s)
        self.broker += " again"
        self.new_monitor()
        self.report(previous=None, read_to=None)

    def lines(self, **options):
        with self.database.read() as connection:
            found = ledger.entries(connection, self.time, since=self.start, **options)
        return [line_of(entry) for entry in found]

    def holes(self, machine="A1"):
        return self.lines(machines=[machine], holes_only=True)

    def events(self, machine="A1"):
        own = (tables.alarms.c.category == "link", tables.alarms.c.machine == machine)
        with self.database.read() as connection:
            return [each.alarm for each in alarm_list.select(connection, *own)]

    def verdict(self, part):
        """As it stands while monitors go on reporting."""
        enter(self.database, Round(broker=self.broker, partition=0, time=self.time))
        with self.database.read() as connection:
            return parts.record_of(connection, part).verdict

    def _publish(self, event):
        if self.archiving or isinstance(event, Alarm):
            store(self.database, event)
