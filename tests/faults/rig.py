"""A running plant to break, and the ways of seeing what it does."""

from contextlib import ExitStack, contextmanager, suppress
from dataclasses import fields

from books import Books, Difference, published
from confluent_kafka import murmur2
from lathes import Lathes, teach
from roles import SCHEDULED, Roles

from cutwatch.bus.lag import GROUPS, Lag
from cutwatch.errors import ServerError
from cutwatch.model.alarm import Alarm
from cutwatch.model.cut import Cut
from cutwatch.processors.monitor.service import CHECKPOINT_S, LATE_S
from cutwatch.store.sql import tables
from cutwatch.store.sql.database import Database
from cutwatch.store.sql.ledger.ledger_heads import OVERDUE
from sites import PATIENCE_S, Site, eventually, open_site

PARTITIONS = 6
# An alarm is stamped a moment before it is marked.
LATE_TOLERANCE_S = 0.2


def partition_of(machine):
    return murmur2(machine.encode(), PARTITIONS)


class Rig:
    def __init__(self, site: Site, database, roles, local, brokers):
        self.site, self.database, self.roles = site, database, roles
        self.local, self.brokers = local, brokers
        self.kafka = site.kafka
        self.books = Books(site, database)
        self.lathes = Lathes(self.kafka)
        self.problems = []
        self.difference = Difference(set(), set(), set(), set())

    def require(self, holds, problem):
        if not holds:
            self.problems.append(problem)

    def settle(self):
        """Wait until all that was made is archived. Returns what differs since the last time."""
        self.problems += self.roles.revive()
        made, self.lathes.made = self.lathes.made, []
        self.books.expect(made)
        for group in GROUPS:
            try:
                self.drain(group)
            except ServerError as error:
                self.problems.append(str(error))
        self.problems += self.roles.revive()
        before, self.difference = self.difference, self.books.compare()
        names = (field.name for field in fields(Difference))
        return {name: getattr(self.difference, name) - getattr(before, name) for name in names}

    def drain(self, group):
        with Lag(self.kafka, group) as lag:
            lag.wait(patience_s=PATIENCE_S / 2)

    def await_brokers(self):
        _await_brokers(self.kafka, self.brokers)

    def group(self):
        with self.kafka.admin() as admin:
            [answer] = admin.describe_consumer_groups([self.kafka.name("monitor")]).values()
            return answer.result()

    def owners(self, members):
        """Each partition's member, once the group has this many and has come to rest."""

        def at_rest():
            group = self.group()
            held = {
                each.partition: member.member_id
                for member in group.members
                for each in member.assignment.topic_partitions
            }
            whole = len(held) == PARTITIONS and len(set(held.values())) == members
            return group.state.name == "STABLE" and whole and held

        return eventually(at_rest, f"a group of {members}")

    def verdicts(self, since):
        """For the cuts that ended since then: machine, last sample's sending, first verdict."""
        first = {}
        for cut, when in published(self.site, "cuts", Cut):
            if (sent := cut.time.timestamp()) > since:
                first.setdefault(cut.id, (cut.machine, sent, when))
        return list(first.values())

    def check_absences(self, since, longest_wait_s):
        """A monitor may be reported as lost only if machines have waited, and until it is back."""
        rows = self.site.rows(tables.alarms, kind="monitor_lost")
        reported = [row for row in rows if row.latest.timestamp() > since]
        # Its silence counts from its last report, which came up to a round before it failed.
        long = longest_wait_s > OVERDUE.total_seconds() - CHECKPOINT_S
        self.require(long or not reported, f"`monitor_lost` after {longest_wait_s:.0f} s")
        self.require(all(row.state == "cleared" for row in rows), "a `monitor_lost` is still open")

    def late_alarms(self, since):
        """How many there were. Exactly those that waited must be marked."""
        alarms = [
            (alarm, when - alarm.time.timestamp())
            for alarm, when in published(self.site, "alarms", Alarm)
            if when > since and alarm.category == "cut" and not alarm.escalated
        ]
        for alarm, waited_s in alarms:
            self.require(
                alarm.late == (waited_s > LATE_S) or abs(waited_s - LATE_S) < LATE_TOLERANCE_S,
                f"alarm {alarm.id} waited {waited_s:.1f} s, and has late={alarm.late}",
            )
        return len({alarm.id for alarm, _ in alarms if alarm.late})


@contextmanager
def open_rig(home, local, bootstrap=None, brokers=None):
    """Two monitors, the Faust app and a scheduled `recompute`, for lathes that have limits."""
    addresses = local.addresses | ({"kafka": bootstrap} if bootstrap else {})
    with ExitStack() as stack:
        site = stack.enter_context(open_site(home, addresses, PARTITIONS))
        teach(site.plant)
        _await_brokers(site.kafka, brokers)
        site.kafka.create_topics()
        roles = Roles(site)
        stack.callback(roles.close)
        started = [
            roles.start(*each) for each in (["monitor"], ["monitor"], ["process"], SCHEDULED)
        ]
        rig = Rig(site, stack.enter_context(Database(site.settings)), roles, local, brokers)
        roles.ready(*started)
        rig.owners(2)
        yield rig


def _await_brokers(kafka, brokers):
    """Until each is up, and holds all that it is meant to."""

    def whole():
        with suppress(ServerError), kafka.admin() as admin:
            cluster = admin.list_topics(timeout=1)
            partitions = [p for topic in cluster.topics.values() for p in topic.partitions.values()]
            in_step = all(p.leader >= 0 and len(p.isrs) == len(p.replicas) for p in partitions)
            return in_step and len(cluster.brokers) == (len(brokers) if brokers else 1)

    eventually(whole, "Kafka")
