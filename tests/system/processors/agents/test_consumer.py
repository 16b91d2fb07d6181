"""The corrections to Faust's consumer, which a new Faust or aiokafka could silently undo."""

import dataclasses
import os
import signal
import threading
import time

import aiokafka
import pytest

from cutwatch.bus.lag import Lag
from cutwatch.bus.sender import Sender
from cutwatch.processors.agents import consumer
from cutwatch.processors.agents.app import run_app
from cutwatch.store.sql.database import Database
from sites import eventually, open_site, role_of


def test_commits_go_on_past_messages_dropped_after_the_first(tmp_path, configured_servers):
    with open_site(tmp_path, dict.fromkeys(configured_servers)) as site, site.started("up") as up:
        sender, process = Sender(site.kafka), role_of(up, "process")

        def send(count, size):
            for _ in range(count):
                sender.send("waveforms", "mill", [os.urandom(size)], partition=0)
                sender.flush()

        with Lag(site.kafka, "process", ("waveforms",)) as lag:
            send(1, 10)
            lag.wait()
            os.kill(process, signal.SIGSTOP)
            time.sleep(4 * consumer.EMBEDDED_FETCH_WAIT_MS / 1e3)  # Its last fetch ends empty.
            send(12, 900_000)  # The embedded broker keeps 5 MB of a partition.
            os.kill(process, signal.SIGCONT)
            assert max(first for first, _ in lag.spans()) > 1
            eventually(lambda: lag.behind(lag.spans()) == 0, "the commit")


@pytest.mark.embedded
def test_faust_asks_the_embedded_broker_for_a_short_wait(running, monkeypatch):
    waits, stop = [], threading.Event()

    def note(_, *topics, **options):
        waits.append(options["fetch_max_wait_ms"])
        stop.set()
        original(_, *topics, **options)

    client = aiokafka.consumer.AIOKafkaConsumer
    original = client.__init__
    monkeypatch.setattr(client, "__init__", note)
    kafka = dataclasses.replace(running.kafka, prefix="short-wait", locate=None)
    kafka.create_topics()
    with Database(running.settings) as database:
        run_app(kafka, database, stop, lambda: None)
    assert waits == [consumer.EMBEDDED_FETCH_WAIT_MS]
