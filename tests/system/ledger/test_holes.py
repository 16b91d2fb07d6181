"""Failures that can tell nobody of themselves, under `up`. The rules are in unit/ledger."""

import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import datetime

import pytest
from confluent_kafka import TopicPartition

import feeds
from cutwatch.adapters.publishing.publisher import Publisher
from cutwatch.bus.kafka import Kafka
from cutwatch.bus.lag import Lag
from cutwatch.bus.sender import Sender
from cutwatch.host.embedded import embedded_kafka
from cutwatch.processors.monitor.read_progress import ReadProgress
from cutwatch.store.sql import tables
from cutwatch.store.sql.archive import parts
from cutwatch.store.sql.database import Database
from cutwatch.telemetry.clock import now
from parts import good_parts, part
from sites import PATIENCE_S, eventually, open_site, role_of

EMBEDDED = dict.fromkeys(("kafka", "redis"))
# The embedded broker keeps this much of a partition.
KEPT_BYTES = 5 << 20


@pytest.fixture
def site(tmp_path, configured_servers):
    with open_site(tmp_path / "home", configured_servers | EMBEDDED) as site:
        site.plant.learn(good_parts("A1"))
        yield site


def send(site, stream, rows=slice(None), *, close=True):
    """Returns a moment at which it was being sent."""
    sender = Sender(site.kafka)
    publisher = Publisher(sender, stream.machine, stream.context)
    feeds.send(publisher, stream, rows)
    moment = now()
    if close:
        publisher.close()
    sender.flush()
    return moment


def settle(site):
    for group in ("monitor", "process"):
        with Lag(site.kafka, group) as lag:
            lag.wait(patience_s=PATIENCE_S)


def flood(site, topic, machine):
    """Push all that the machine's partition holds out of the broker."""
    sender = Sender(site.kafka)
    for _ in range(KEPT_BYTES // 500_000 + 2):
        sender.send(topic, machine, [bytes(500_000)])
        sender.flush()


@contextmanager
def stalled(up, role):
    os.kill(pid := role_of(up, role), signal.SIGSTOP)
    # A fetch that is under way would still bring the first messages.
    time.sleep(0.3)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def holes(site, machine="A1"):
    return site.answers("ledger", "--holes", "--machine", machine)


def events(site, machine="A1"):
    found = site.answers("alarms", "--all", "--machine", machine)
    return [each["kind"] for each in found if each["category"] == "link"]


def verdict(site, name):
    with Database(site.settings) as database, database.read() as connection:
        return parts.record_of(connection, name).verdict


def holds(hole, moment):
    return datetime.fromisoformat(hole["start"]) <= moment <= datetime.fromisoformat(hole["end"])


def test_what_the_broker_drops_lies_in_a_hole_and_a_backlog_does_not(site):
    with site.started("up", status=2) as up:
        with stalled(up, "monitor"):
            send(site, part("A1", part="late"))
        settle(site)
        assert (holes(site), verdict(site, "late")) == ([], "ok")

        with stalled(up, "monitor"):
            unread = send(site, part("A1", "breakage", part="unread"))
            flood(site, "samples", "A1")
        [hole] = eventually(lambda: holes(site), "the overrun")
        assert hole["reason"] == "overrun"
        eventually(lambda: holes(site)[0]["end"])
        assert holds(holes(site)[0], unread)

        # With only this event on it, the topic is overrun right after offset 0, which trips Faust.
        assert len(eventually(lambda: site.messages("alarms"))) == 1
        for topic, case in (("alarms", "missing"), ("cuts", "ok")):
            settle(site)
            with stalled(up, "process"):
                send(site, part("A1", case, seed=101, part=topic))
                with Lag(site.kafka, "monitor") as lag:
                    lag.wait(patience_s=PATIENCE_S)
                flood(site, topic, "A1")
            eventually(lambda name=topic: name in holes(site)[-1]["parts"], f"the lost {topic}")
            assert holes(site)[-1]["reason"] == "not_archived"

        send(site, part("A1", seed=102, part="after"))
        settle(site)
    verdicts = {name: verdict(site, name) for name in ("late", "cuts", "alarms", "after")}
    assert verdicts == {"late": "ok", "cuts": "unmonitored", "alarms": "alarm", "after": "ok"}
    assert events(site).count("not_watched") == 2


def test_an_overrun_reader_gets_back_onto_a_broker_that_keeps_dropping_its_oldest():
    def produce():
        while not done.wait(0.002):
            sender.send("samples", "A1", [bytes(2000)], 0)

    def reads():
        progress.review([0], {0: 1}, reachable=True)
        assert not progress.read_to
        return consumer.poll(0) is not None

    def catches_up():
        consumer.consume(10_000, 0)
        progress.review([0], {}, reachable=True)
        return progress.read_to

    done = threading.Event()
    with embedded_kafka() as bootstrap, ThreadPoolExecutor(1) as pool:
        kafka = Kafka(bootstrap, "plant", embedded=True)
        sender, topic = Sender(kafka), kafka.name("samples")
        for _ in range(KEPT_BYTES // 2000 + 100):
            sender.send("samples", "A1", [bytes(2000)], 0)
            sender.flush()
        with closing(kafka.consumer("monitor")) as consumer:
            pool.submit(produce)
            consumer.assign([TopicPartition(topic, 0, 1)])
            progress = ReadProgress(consumer, topic)
            try:
                eventually(reads, "a message")
            finally:
                done.set()
            eventually(catches_up, "the partition's end")


def test_a_killed_plant_leaves_a_hole_and_a_lost_signal_outlives_restarts(site):
    def live(machine, seed):
        stream = part("A1", seed=seed, machine=machine, part=f"{machine}-{seed}")
        return replace(stream, context=replace(stream.context, recorded=False))

    with site.started("up") as up:
        for machine in ("back", "mute"):
            send(site, live(machine, 1), slice(50), close=False)
        eventually(lambda: events(site, "back") and events(site, "mute"), "the lost signals")
        send(site, part("A1", part="torn"), slice(170), close=False)
        settle(site)
        up.kill()
        up.wait()
    dark = now()

    with site.started("up"):
        send(site, live("mute", 2), slice(0), close=False)
        send(site, live("witness", 2), slice(0), close=False)
        send(site, live("back", 2))
        eventually(lambda: events(site, "witness"), "as long as a lost signal takes")
        settle(site)

    [hole] = holes(site)
    assert (hole["reason"], hole["parts"], holds(hole, dark)) == ("plant_down", ["torn"], True)
    assert (events(site), verdict(site, "torn")) == (["not_watched"], "unmonitored")
    assert events(site, "back") == ["signal_lost", "signal_restored"]
    assert events(site, "mute") == ["signal_lost"]
    assert {
        row.machine for row in site.rows(tables.alarms, kind="signal_lost", state="raised")
    } == {
        "mute",
        "witness",
    }
