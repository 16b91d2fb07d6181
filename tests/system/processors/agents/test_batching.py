"""`process` stores what has arrived together. None of its promises may depend on how much."""

import asyncio
import secrets
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from datetime import timedelta
from itertools import chain
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from archives import contents
from cutwatch.bus.codec import encode
from cutwatch.bus.kafka import Kafka
from cutwatch.bus.lag import Lag
from cutwatch.bus.sender import Sender
from cutwatch.detection.engine import Engine
from cutwatch.errors import ServerError
from cutwatch.host.embedded import embedded_kafka
from cutwatch.limits import references
from cutwatch.model.cut import Cut
from cutwatch.model.samples import CutSamples
from cutwatch.processors.agents import app, batching
from cutwatch.processors.agents.alarms import archive_alarm
from cutwatch.processors.agents.cuts import take_cuts
from cutwatch.store.sql import tables
from cutwatch.store.sql.archive import machines, operations
from cutwatch.store.sql.archive.catalogue import StoredCatalogue
from cutwatch.store.sql.database import Database
from cutwatch.telemetry.clock import now
from cutwatch.telemetry.retry import Backoff
from parts import part
from receivers import alarm, escalation, link
from sites import PATIENCE_S, eventually, open_site

# A tool's life that ends in a warning, and a new tool.
RISES = [0.0] * 9 + [0.015 * n for n in range(10)] + [0.0] * 4


@pytest.fixture
def other(tmp_path, configured_servers):
    with open_site(tmp_path / "other", configured_servers) as site:
        yield site


@pytest.fixture
def database(site):
    with Database(site.settings) as database:
        yield database


@pytest.fixture
def lives(database):
    """Gives the events of machines that learn and then wear: a list for each of their parts."""
    engine = Engine(StoredCatalogue(database), now)
    parts = [list(engine.watch(part("A1", seed=seed))) for seed in range(len(RISES))]

    def as_of(machine, event, rise):
        if isinstance(event, CutSamples):
            return replace(event, machine=machine, cut=machine + event.cut)
        return replace(event, machine=machine, id=machine + event.id, load=10 * (1 + rise))

    return lambda count: [
        [as_of(f"M{number}", event, rise) for number in range(count) for event in events]
        for events, rise in zip(parts, RISES, strict=True)
    ]


def archived(site):
    found = contents(site.settings)
    names = ("machines", "operations", "cuts", "wear_cuts", "wear_trends", "tool_changes")
    return {name: found[name] for name in names} | {
        "samples": [r[:3] for r in found["cut_samples"]]
    }


def one_by_one(site, events):
    """Returns the ids of the warnings."""
    raised = []
    with Database(site.settings) as database:
        for event in events:
            take_cuts(database, raised.append, event)
    return sorted(each.id for each in raised)


def test_a_batch_gives_what_single_events_do_and_nothing_more_when_repeated(
    site, other, database, lives
):
    events, raised = [*chain(*lives(3))], []
    warnings = one_by_one(other, events)
    assert len(warnings) == len(other.rows(tables.tool_changes)) == 3
    assert len(other.rows(tables.operations, state="provisional")) == 3
    for batch in (events[:40] * 2, events[25:], events):
        take_cuts(database, raised.append, *batch)
    assert archived(site) == archived(other)
    assert sorted(each.id for each in raised) == warnings


def test_a_batch_of_alarms_folds_escalates_and_clears_as_single_ones_do(site, other, database):
    sent = []
    for machine in "ABC":
        first, second = alarm(f"{machine}1", machine), alarm(f"{machine}2", machine)
        late = alarm(f"{machine}3", machine, detected=now() + timedelta(hours=ord(machine)))
        sent += [first, second, first, escalation(second), late]
        sent += [link(machine + kind, kind, machine) for kind in ("signal_lost", "signal_restored")]
    archive_alarm(database, *sent[:3], *sent[7:], *sent[3:7], *sent)
    with Database(other.settings) as apart:
        for each in sent:
            archive_alarm(apart, each)

    def standing(site):
        return {row.id: row[1:] for row in site.rows(tables.alarms)}

    assert standing(site) == standing(other)
    assert len(site.rows(tables.alarms, state="cleared")) >= 3
    assert len(site.rows(tables.alarm_events)) == len(other.rows(tables.alarm_events))


def test_an_operation_that_goes_on_scattering_is_compared_only_now_and_then(
    database, lives, monkeypatch
):
    tried = []
    monkeypatch.setattr(references, "first_agreeing", lambda *_: tried.append(len(loads)))
    cut, loads = next(event for event in lives(1)[0] if isinstance(event, Cut)), []
    for load in [9.0, 11.0] * 19 + [10.0] * 14:
        loads.append(load)
        take_cuts(database, print, replace(cut, id=str(len(loads)), load=load, time=now()))
    assert [count for count in tried if count > 18] == list(range(21, 52, 3))


class Letters(list):
    def reject(self, topic, partition, offset, *_):
        self.append(offset)

    def flush(self):
        pass


def test_each_poison_event_is_one_dead_letter_while_the_database_comes_and_goes(
    site, other, database, lives, monkeypatch
):
    monkeypatch.setattr(batching, "SERVER_AWAY", Backoff(0.0, 0.0))
    events, calls, letters = [*chain(*lives(2)[:4])], [], Letters()
    cut = next(event for event in events if isinstance(event, Cut))
    poison = {2: b"junk", 7: encode(replace(cut, machine="\0"))}
    if database.engine.dialect.name == "postgresql":
        poison[11] = encode(replace(cut, id="\0"))
        poison[12] = encode(replace(cut, id=secrets.token_hex(5000)))
    values = [*map(encode, events)]
    for offset, value in poison.items():
        values.insert(offset, value)

    def handle(*batch):
        calls.append(batch)
        assert len(calls) < 200
        if len(calls) % 2:
            raise ServerError("the database is down")
        take_cuts(database, print, *batch)

    common = {"topic": "cuts", "partition": 0, "key": None, "headers": (), "timestamp": 0.0}
    messages = [SimpleNamespace(offset=n, value=value, **common) for n, value in enumerate(values)]
    asyncio.run(
        batching.BatchAgent("cuts", (Cut, CutSamples), handle, 99, letters).settle(messages)
    )
    one_by_one(other, events)
    assert letters == list(poison)
    assert archived(site) == archived(other)


def test_a_cut_finds_its_own_among_operations_that_start_close_together(database, lives):
    cut = next(event for event in lives(1)[0] if isinstance(event, Cut))

    def at(x, y=0.0, z=0.0):
        signature = replace(cut.signature, start=(x, y, z), direction=(1.0, 0.0, 0.0))
        moved = replace(cut, id=f"{x}{y}{z}", signature=signature)
        return operations.operation_of(connection, moved, create=True)

    with database.write() as connection:
        machines.claim(connection, cut.machine)
        names = [at(0.0), at(-5.0), at(0.0, y=0.5)]
        assert len(set(names)) == 3
        assert [at(1.9), at(-6.9, y=0.2), at(0.0, y=0.6, z=0.2)] == names


def test_a_worker_that_waits_for_a_machine_holds_no_other(site, database, lives):
    if database.engine.dialect.name != "postgresql":
        pytest.skip("SQLite has one lock for all; set CUTWATCH_DATABASE")
    first, second = lives(3)[:2]
    take_cuts(database, print, *first)
    with ThreadPoolExecutor(2) as pool:
        with database.write() as job:
            machines.claim(job, "M1")
            workers = [pool.submit(take_cuts, database, print, *second) for _ in range(2)]
            eventually(lambda: len(site.rows(tables.cuts)) == 5, "the free machines' cuts")
            job.execute(sa.text("SET LOCAL lock_timeout = '20s'"))
            machines.claim(job, "M2")
            machines.claim(job, "M0")
            assert not any(worker.done() and worker.exception() for worker in workers)
        for worker in workers:
            worker.result()
    assert len(site.rows(tables.cuts)) == len(site.rows(tables.wear_cuts)) == 6


def test_an_alarm_does_not_wait_for_a_backlog_of_cuts(site, monkeypatch):
    stuck, freed, stop, taken = threading.Event(), threading.Event(), threading.Event(), set()

    def take_slowly(_database, _raise_alarm, *events):
        stuck.set()
        assert freed.wait(2 * PATIENCE_S)
        taken.update(event.cut for event in events)

    monkeypatch.setattr(app, "take_cuts", take_slowly)
    names = {f"cut-{number}" for number in range(6000)}
    with ExitStack() as stack:
        kafka = site.kafka if site.settings.servers.kafka else None
        kafka = kafka or Kafka(stack.enter_context(embedded_kafka()), "backlog", embedded=True)
        kafka.create_topics()
        sender = Sender(kafka)
        for name in names:
            sender.publish(
                CutSamples(cut=name, machine=name[-2:], first_sequence=0, signals=(), rows=b"")
            )
        sender.flush()
        database = stack.enter_context(Database(site.settings))
        stack.enter_context(ThreadPoolExecutor(1)).submit(app.run_app, kafka, database, stop, print)
        stack.callback(stop.set)
        stack.callback(freed.set)
        assert stuck.wait(PATIENCE_S)

        sender.publish(alarm("prompt"))
        eventually(lambda: site.rows(tables.alarms), "the alarm, while no cut is stored")
        freed.set()
        eventually(lambda: taken == names, "every cut")


def test_archive_and_wear_are_the_same_when_a_worker_joins_and_the_first_leaves(site, other, lives):
    if not site.settings.servers.kafka:
        pytest.skip("a group of workers needs CUTWATCH_KAFKA")
    parts, moved = lives(8), threading.Event()
    with site.started("process") as first, ThreadPoolExecutor(1) as pool:
        sender = Sender(site.kafka)

        def send():
            """Cuts keep coming while the partitions move, and the last few come after that."""
            for number, events in enumerate(parts):
                for event in events:
                    sender.publish(event)
                    moved.wait(0.02)
                if number == len(parts) - 3:
                    assert moved.wait(PATIENCE_S)
            sender.flush()

        sending = pool.submit(send)
        eventually(lambda: site.rows(tables.cuts), "the first worker's cuts")
        with site.started("process"), Lag(site.kafka, "process") as lag:
            first.terminate()
            assert first.wait(PATIENCE_S) == 0
            moved.set()
            sending.result()
            warnings = one_by_one(other, chain(*parts))
            lag.wait(patience_s=PATIENCE_S)
            eventually(lambda: len(site.rows(tables.alarms)) >= len(warnings), "the warnings")
    assert archived(site) == archived(other)
    assert sorted(row.id for row in site.rows(tables.alarms)) == warnings
    assert len(warnings) == 8
