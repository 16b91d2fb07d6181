import os
import signal
import threading
from contextlib import ExitStack, contextmanager

import pytest

from cutwatch.adapters.publishing.publisher import Publisher
from cutwatch.bus.addresses import find_addresses
from cutwatch.bus.kafka import Kafka
from cutwatch.bus.lag import Lag
from cutwatch.bus.sender import Sender
from cutwatch.errors import ServerError
from cutwatch.host.embedded import embedded_kafka
from cutwatch.processors.agents.app import run_app
from cutwatch.store.sql import tables
from cutwatch.store.sql.database import Database
from cutwatch.web.reports import Reports
from feeds import send
from parts import good_parts, part
from sites import PATIENCE_S, eventually, role_of

MID_CUT = 170
# Its turns are short, so that they come before a test's pauses count as a lost signal.
AS_IN_A_LARGE_PLANT = """
from cutwatch.processors.monitor import service, turns
service.CHECKPOINT_S = 0.5
turns.STATES_A_TURN, turns.MOST_TURNS = 0.01, 100
"""


@contextmanager
def halfway(kafka, streams, saved_at=MID_CUT):
    """Send each stream up to the middle of its cut, and the rest after the block."""
    sender = Sender(kafka)
    publishers = [Publisher(sender, stream.machine, stream.context) for stream in streams]

    def send_all(rows):
        for publisher, stream in zip(publishers, streams, strict=True):
            send(publisher, stream, rows)
        sender.flush()

    send_all(slice(saved_at))
    with Lag(kafka, "monitor") as lag:
        lag.wait(patience_s=PATIENCE_S)
    send_all(slice(saved_at, MID_CUT))
    yield
    send_all(slice(MID_CUT, None))
    for publisher in publishers:
        publisher.close()
    sender.flush()


@contextmanager
def followed_reports(site):
    reports, stop = Reports(), threading.Event()
    arguments = (find_addresses(site.settings), lambda: not stop.is_set())
    thread = threading.Thread(target=reports.read, args=arguments)
    thread.start()
    try:
        yield reports
    finally:
        stop.set()
        thread.join()


def assert_archived_as_checked(site, streams):
    reports = list(site.plant.check(streams))
    cuts = {cut.id: cut.verdict for report in reports for cut in report.cuts}
    alarms = {alarm.id: alarm.sequence for report in reports for alarm in report.alarms}
    assert set(cuts.values()) == {"ok", "alarm"}
    assert min(alarms.values()) > MID_CUT

    def live_cuts():
        return {row.id: row.verdict for row in site.rows(tables.cuts) if row.role != "reference"}

    eventually(lambda: len(live_cuts()) >= len(cuts), "the cuts")
    eventually(lambda: len(site.rows(tables.alarms, category="cut")) >= len(alarms), "the alarms")
    assert live_cuts() == cuts
    assert {
        row.id: row.record["sequence"] for row in site.rows(tables.alarms, category="cut")
    } == alarms
    with Lag(site.kafka, "monitor") as monitor, Lag(site.kafka, "process") as process:
        monitor.wait(patience_s=PATIENCE_S)
        process.wait(patience_s=PATIENCE_S)
    found = {(line["machine"], line["state"]) for line in site.answers("ledger")}
    assert found - {(each.machine, "idle") for each in streams} == {
        (each.machine, "judged") for each in streams
    }


def taught_machines(site, count):
    names = [f"lathe-{number}" for number in range(count)]
    site.plant.learn(stream for name in names for stream in good_parts("A1", machine=name))
    return [part("A1", ("breakage", "ok")[n % 2], machine=name) for n, name in enumerate(names)]


def test_a_monitor_killed_mid_cut_is_replaced_and_nothing_is_lost(site):
    streams = taught_machines(site, 2)
    with site.started("up") as up:
        with halfway(site.kafka, streams):
            os.kill(role_of(up, "monitor"), signal.SIGKILL)
        assert_archived_as_checked(site, streams)


def test_monitors_that_join_and_leave_mid_cut_hand_their_machines_over(site):
    if not (site.settings.servers.kafka and site.settings.servers.redis):
        pytest.skip("a group of monitors needs CUTWATCH_KAFKA and CUTWATCH_REDIS")
    streams = taught_machines(site, 8)
    with ExitStack() as roles:
        roles.enter_context(site.started("process"))
        first = roles.enter_context(site.started("monitor"))
        with halfway(site.kafka, streams):
            roles.enter_context(site.started("monitor"))
            first.terminate()
            assert first.wait(PATIENCE_S) == 0
        assert_archived_as_checked(site, streams)


def test_a_successor_redoes_the_samples_of_which_only_outlines_were_saved(site, tmp_path):
    if not (site.settings.servers.kafka and site.settings.servers.redis):
        pytest.skip("a group of monitors needs CUTWATCH_KAFKA and CUTWATCH_REDIS")
    streams = taught_machines(site, 8)
    (tmp_path / "sitecustomize.py").write_text(AS_IN_A_LARGE_PLANT)
    site.environment["PYTHONPATH"] = str(tmp_path)
    with ExitStack() as roles:
        roles.enter_context(site.started("process"))
        first = roles.enter_context(site.started("monitor"))
        del site.environment["PYTHONPATH"]
        reports = roles.enter_context(followed_reports(site))
        with halfway(site.kafka, streams, saved_at=MID_CUT - 40):
            for name in (stream.machine for stream in streams):
                eventually(lambda x=name: reports.news(x) is not reports.latest.get(x), "outlines")
            with Lag(site.kafka, "monitor") as lag:
                assert lag.behind(lag.spans())
            first.kill()
        roles.enter_context(site.started("monitor"))
        assert_archived_as_checked(site, streams)


@pytest.mark.embedded
def test_up_archives_what_it_was_sent_before_it_exits(site):
    [stream] = taught_machines(site, 1)
    with site.started("up") as up:
        kafka = site.kafka
        sender = Sender(kafka)
        send(Publisher(sender, stream.machine, stream.context), stream, slice(-60))
        sender.flush()
        del sender
        up.send_signal(signal.SIGINT)
        assert up.wait(PATIENCE_S) == 0

    assert len(site.lines("alarms")) == 1
    assert len(site.rows(tables.cuts, verdict="alarm")) == 1
    assert find_addresses(site.settings).kafka is None


class FlakyDatabase(Database):
    """Refuses the second write for as long as it is broken."""

    broken = True
    writes = refusals = 0

    def write(self):
        if self.broken and self.writes == 1:
            self.refusals += 1
            raise ServerError("the database is down")
        self.writes += 1
        return super().write()


@contextmanager
def faust_app(kafka, database):
    stop, ready = threading.Event(), threading.Event()
    thread = threading.Thread(target=run_app, args=(kafka, database, stop, ready.set))
    thread.start()
    try:
        assert ready.wait(PATIENCE_S)
        yield
    finally:
        stop.set()
        thread.join()


def test_an_agent_that_cannot_store_loses_nothing_even_across_a_restart(site):
    streams = [part("A1", "missing", seed) for seed in range(100, 104)]
    site.plant.learn(good_parts("A1"))
    alarms = [report.alarms[0] for report in site.plant.check(streams)]
    with ExitStack() as stack:
        servers = site.settings.servers
        bootstrap = servers.kafka or stack.enter_context(embedded_kafka())
        kafka = Kafka(bootstrap, servers.prefix, servers.partitions, embedded=not servers.kafka)
        kafka.create_topics()
        sender = Sender(kafka)
        for alarm in alarms:
            sender.publish(alarm)
        sender.flush()
        database = stack.enter_context(FlakyDatabase(site.settings))

        with faust_app(kafka, database):
            eventually(lambda: database.refusals >= 4, "retries")
        assert len(site.rows(tables.alarms)) == 1
        database.broken = False
        with faust_app(kafka, database):
            eventually(lambda: len(site.rows(tables.alarms)) == len(alarms), "the other alarms")
        del sender

    assert [row.id for row in sorted(site.rows(tables.alarms))] == [alarm.id for alarm in alarms]
