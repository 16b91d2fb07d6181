"""A plant on real servers, and the measurements that faults take of it."""

from contextlib import ExitStack, contextmanager, suppress
from dataclasses import fields

from base_rig import BaseRig
from baseline import Baseline, Difference, published
from confluent_kafka import murmur2
from lathes import Lathes
from machines import teach
from roles import SCHEDULED, Roles

from cutwatch.bus.lag import GROUPS
from cutwatch.errors import ServerError
from cutwatch.model.alarm import Alarm
from cutwatch.model.cut import Cut
from cutwatch.processors.monitor.service import CHECKPOINT_S, LATE_S
from cutwatch.store.sql import tables
from cutwatch.store.sql.database import Database
from cutwatch.store.sql.ledger.ledger_heads import OVERDUE
from sites import Site, eventually, open_site

PARTITIONS = 6
# The monitor decides on `late` a moment before Kafka stamps the message.
LATE_TOLERANCE_S = 0.2


def partition_of(machine):
    return murmur2(machine.encode(), PARTITIONS)


class Rig(BaseRig):
    def __init__(self, site: Site, database, roles, local, brokers):
        super().__init__(site)
        self.database, self.roles = database, roles
        self.local, self.brokers = local, brokers
        self.kafka = site.kafka
        self.baseline = Baseline(site, database)
        self.lathes = Lathes(self.kafka)
        # Those that were taught. No fault may add one or lose one.
        self.operations = {row.id for row in site.rows(tables.operations)}
        self.difference = Difference(set(), set(), set(), set())

    def settle(self):
        """Wait until all that was made is archived. Returns what differs since the last time."""
        self.problems += self.roles.revive()
        made, self.lathes.made = self.lathes.made, []
        self.baseline.expect(made)
        for group in GROUPS:
            try:
                self.drain(group)
            except ServerError as error:
                self.problems.append(str(error))
        self.problems += self.roles.revive()
        before, self.difference = self.difference, self.baseline.compare()
        names = (field.name for field in fields(Difference))
        return {name: getattr(self.difference, name) - getattr(before, name) for name in names}

    def await_brokers(self):
        _await_brokers(self.kafka, self.brokers)

    def verdicts(self, since):
        """For each cut that ended since then: its machine, when its last sample was sent, and when
        it was first published.
        """
        first = {}
        for cut, when in published(self.site, "cuts", Cut):
            if (sent := cut.time.timestamp()) > since:
                first.setdefault(cut.id, (cut.machine, sent, when))
        return list(first.values())

    def check_absences(self, since, longest_wait_s):
        """A monitor may be reported as lost only if machines have waited, and until it is back."""
        rows = self.site.rows(tables.alarms, kind="monitor_lost")
        reported = [row for row in rows if row.latest.timestamp() > since]
        # A monitor's absence counts from its last checkpoint, which is older than its failure.
        long = longest_wait_s > OVERDUE.total_seconds() - CHECKPOINT_S
        self.require(long or not reported, f"`monitor_lost` after {longest_wait_s:.0f} s")
        self.require(all(row.state == "cleared" for row in rows), "a `monitor_lost` is still open")

    def late_alarms(self, since):
        """How many alarms are marked `late`. Exactly those that waited must be."""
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
    """Until every broker is up, and every partition has a leader and all replicas in sync."""

    def whole():
        with suppress(ServerError), kafka.admin() as admin:
            cluster = admin.list_topics(timeout=1)
            partitions = [p for topic in cluster.topics.values() for p in topic.partitions.values()]
            in_step = all(p.leader >= 0 and len(p.isrs) == len(p.replicas) for p in partitions)
            return in_step and len(cluster.brokers) == (len(brokers) if brokers else 1)

    eventually(whole, "Kafka")
