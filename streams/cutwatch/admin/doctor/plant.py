"""Check a plant from end to end. A server that is down hides only the checks that need it."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress

import sqlalchemy as sa

from cutwatch.admin.disk import disk_findings
from cutwatch.admin.doctor import kafka as doctor_kafka
from cutwatch.admin.doctor import signals
from cutwatch.admin.doctor.diagnosis import Diagnosis, clock_finding
from cutwatch.admin.doctor.ledger import check_ledger
from cutwatch.admin.doctor.reactions import check_reactions
from cutwatch.bus.addresses import find_addresses
from cutwatch.bus.kafka import TOPIC_SETTINGS
from cutwatch.errors import CutwatchError
from cutwatch.model.limits import FEWEST_TO_ALARM
from cutwatch.settings import Settings
from cutwatch.store.redis.cache import Cache
from cutwatch.store.sql import tables
from cutwatch.store.sql.alarms import deliveries
from cutwatch.store.sql.database import Database
from cutwatch.store.sql.readings import stale_operations

# What to do about a server's failure, by a word in its message. The first that fits counts.
ADVICE = (
    ("security.", "Mend that setting, or the file that it names."),
    ("to talk to", "Start `cutwatch up` with this home, or name the server in cutwatch.toml."),
    ("newer cutwatch", "Upgrade cutwatch on this host."),
    ("disk", "Free some room on the disk that holds the database."),
    ("certificate", "Give ca_file under [security.{0}], and use the name in the certificate."),
    ("auth", "Check username and password (for Kafka, also mechanism) under [security.{0}]."),
    ("password", "Check username and password under [security.{0}]."),
    ("", "Check that it runs at that address, and whether it needs TLS: see [security.{0}]."),
)
START_RECOMPUTE = "Start `cutwatch recompute --every 2`, or see its log."


class Doctor:
    """Changes nothing, except that it migrates an older database, as every command does."""

    def __init__(self, settings: Settings, listen_s: float) -> None:
        self._settings = settings
        self._listen_s = listen_s
        # The machines that should be heard. The database adds those that it knows.
        self._machines = {name for name, own in settings.machines.items() if own.adapter}
        self._database: Database | None = None

    def findings(self) -> Iterator[Diagnosis]:
        checks: dict[str, Callable[[], Iterator[Diagnosis]]] = {
            "database": self._check_database,
            "redis": self._check_redis,
            "kafka": self._check_kafka,
        }
        for server, check in checks.items():
            try:
                yield from check()
            except CutwatchError as error:
                advice = next(text for word, text in ADVICE if word in str(error).lower())
                yield Diagnosis("problem", server, str(error), advice.format(server))
        if self._database:
            self._database.engine.dispose()

    def _check_database(self) -> Iterator[Diagnosis]:
        database = self._database = Database(self._settings, create=False)
        with database.read() as connection:
            if connection.dialect.name == "postgresql":
                ahead = connection.scalars(sa.select(sa.func.clock_timestamp())).one()
                ahead_s = ahead.timestamp() - time.time()
                yield from clock_finding("database", "its", ahead_s, "this host's")
            known = set(connection.scalars(sa.select(tables.machines.c.name)))
            failing = deliveries.undelivered(connection, failed_only=True)
            waiting = deliveries.backlog(connection)
            blind = _with_no_limits(connection)
        self._machines |= known
        yield Diagnosis("ok", "database", f"{database.engine.name}, with {len(known)} machine(s)")
        yield from disk_findings(database)
        for name, delivery in {each.subscriber: each for each in failing}.items():
            message = f"{waiting.get(name, 1)} event(s) have not reached it: {delivery.error}"
            advice = "Mend the subscriber. `cutwatch deliveries` lists them, and resends."
            yield Diagnosis("problem", f"subscriber {name}", message, advice)
        for machine in blind:
            advice = (
                "`cutwatch calibrate` lets it borrow limits; `cutwatch learn` gives it its own."
            )
            message = "it has neither a calibration nor limits of its own yet"
            yield Diagnosis("warning", f"machine {machine}", message, advice)
        yield from check_ledger(database)

    def _check_redis(self) -> Iterator[Diagnosis]:
        url = find_addresses(self._settings).need_redis()
        cache = Cache(url, self._settings.servers.prefix, doctor_kafka.TIMEOUT_S)
        head = cache.head()
        # A managed Redis may forbid the question.
        with suppress(CutwatchError), cache.explained():
            seconds, micro = cache.client.time()
            yield from clock_finding(
                "redis", "its", seconds + micro / 1e6 - time.time(), "this host's"
            )
        if head is None:
            message = (
                "the limit cache is empty or incomplete, so a monitor that starts has no limits"
            )
            yield Diagnosis("problem", "redis", message, START_RECOMPUTE)
            return
        if self._database:
            with self._database.read() as connection:
                expected = connection.scalars(sa.select(tables.limit_cache.c.head)).one()
            if not expected.startswith(head.fill):
                message = "the limit cache was not filled from this database"
                advice = f"{START_RECOMPUTE} Two plants on one Redis each need their own prefix."
                yield Diagnosis("problem", "redis", message, advice)
                return
            if stale := stale_operations(self._database):
                message = f"{stale} operation(s) wait for new limits"
                yield Diagnosis("warning", "recompute", message, START_RECOMPUTE)
        yield Diagnosis("ok", "redis", "it answers, and holds the limit cache")

    def _check_kafka(self) -> Iterator[Diagnosis]:
        kafka = find_addresses(self._settings).need_kafka()
        with kafka.admin() as admin:
            cluster = admin.list_topics(timeout=doctor_kafka.TIMEOUT_S)
            protocol = kafka.client_settings()["security.protocol"]
            yield Diagnosis("ok", "kafka", f"{len(cluster.brokers)} broker(s), over {protocol}")
            if missing := sorted(set(map(kafka.name, TOPIC_SETTINGS)) - set(cluster.topics)):
                advice = "Start any role, which creates them. Or is the prefix or an ACL wrong?"
                yield Diagnosis("problem", "topics", f"missing: {', '.join(missing)}", advice)
                return
            yield from doctor_kafka.check_topics(kafka, admin, cluster)
            yield from doctor_kafka.check_failover(admin, cluster)
            for role in doctor_kafka.WITHOUT:
                yield doctor_kafka.check_group(kafka, admin, cluster, role)
            yield from check_reactions(kafka, admin, self._settings.reactions)
            yield doctor_kafka.check_dead_letters(kafka, cluster)
            heard, timely = signals.listen(kafka, self._listen_s)
        for machine in sorted(self._machines | heard.keys()):
            if machine in heard:
                yield from signals.examine(machine, heard[machine], timely=timely)
            else:
                yield self._unheard(machine)

    def _unheard(self, machine: str) -> Diagnosis:
        subject, message = f"machine {machine}", f"nothing came in {self._listen_s:g} s"
        source = (own := self._settings.machines.get(machine)) and own.adapter
        if source and source.is_live:
            return Diagnosis(
                "problem", subject, message, "Start `cutwatch adapter`, or see its log."
            )
        advice = "That is right if it is off or delivers files. If not, start its adapter."
        return Diagnosis("warning", subject, message, advice)


def _with_no_limits(connection: sa.Connection) -> list[str]:
    machine, operation = tables.machines.c, tables.operations.c
    taught = sa.select(operation.machine).where(operation.reference_count >= FEWEST_TO_ALARM)
    query = sa.select(machine.name).where(machine.calibrated.is_(None), machine.name.not_in(taught))
    return list(connection.scalars(query.order_by(machine.name)))
