"""A plant's topics and consumer groups, and clients that are set up for them."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

from cutwatch.errors import ServerError
from cutwatch.settings.security import KafkaAccess
from cutwatch.telemetry.repeats import Repeats

log = logging.getLogger(__name__)
_client_log = logging.getLogger("cutwatch.librdkafka")
_client_log.addFilter(Repeats())

# How long a broker has to answer a request, including the time to connect to it.
CONNECT_S = 15.0
# These codes are public: librdkafka puts an underscore before those that no broker sent.
END_OF_PARTITION = KafkaError._PARTITION_EOF
PURGED = (KafkaError._PURGE_QUEUE, KafkaError._PURGE_INFLIGHT)
# Why a connection failed, the most specific first.
_CAUSES = (KafkaError._AUTHENTICATION, KafkaError._SSL, KafkaError._RESOLVE, KafkaError._TRANSPORT)
DAY_MS = 86_400_000
# Small segments get compacted soon, which keeps a takeover quick.
_COMPACTED = {
    "cleanup.policy": "compact",
    "segment.ms": 60_000,
    # The least that Confluent Cloud takes.
    "segment.bytes": 50 << 20,
    "min.cleanable.dirty.ratio": 0.1,
}
TOPIC_SETTINGS: dict[str, dict[str, Any]] = {
    "samples": {"retention.ms": DAY_MS, "segment.ms": DAY_MS // 24},
    "state": _COMPACTED,
    "outlines": {"retention.ms": DAY_MS // 24, "segment.ms": DAY_MS // 24},
    "waveforms": {"retention.ms": DAY_MS // 4, "segment.ms": DAY_MS // 24},
    "cuts": {"retention.ms": 7 * DAY_MS},
    "alarms": {"retention.ms": 30 * DAY_MS},
    "ledger": {"retention.ms": 30 * DAY_MS},
    "alarm-events": {"retention.ms": 30 * DAY_MS},
    "reactions": {"retention.ms": 30 * DAY_MS},
    "handshakes": _COMPACTED,
    "directives": _COMPACTED,
    "plc-status": _COMPACTED,
    "pulses": {"retention.ms": DAY_MS // 24, "segment.ms": DAY_MS // 24},
    "dead-letters": {"retention.ms": 7 * DAY_MS},
}
# One worker reads all of these, so they are made with one partition, and only it is used.
UNDIVIDED, ONLY_PARTITION = ("handshakes", "directives", "pulses", "plc-status"), 0
# The others only tune a topic, and a managed cluster's policy may forbid them.
NEEDED_SETTINGS = ("cleanup.policy", "retention.ms")
_BAD_SETTINGS = (KafkaError.POLICY_VIOLATION, KafkaError.INVALID_CONFIG)


@dataclass(frozen=True)
class Kafka:
    bootstrap: str
    prefix: str
    partitions: int = 4
    # librdkafka's built-in cluster keeps little, forgets it on exit, and creates topics itself.
    embedded: bool = False
    access: KafkaAccess = field(default_factory=KafkaAccess)
    # Finds the embedded broker that the plant has now: each `cutwatch up` has its own.
    locate: "Callable[[], Kafka | None] | None" = field(default=None, compare=False, repr=False)

    def current(self) -> "Kafka | None":
        """Itself, or its successor if `cutwatch up` has restarted; None while that is down."""
        return self.locate() if self.locate else self

    def need_running(self) -> None:
        if self.current() != self:
            raise ServerError("`cutwatch up` has stopped, and its broker has gone with it")

    def name(self, topic_or_group: str) -> str:
        return f"{self.prefix}.{topic_or_group}"

    def client_settings(self) -> dict[str, Any]:
        return {
            "bootstrap.servers": self.bootstrap,
            "client.id": self.prefix,
            "socket.nagle.disable": True,
            # A new leader, or a broker that is back, is found soon.
            "reconnect.backoff.max.ms": 1000,
            "retry.backoff.max.ms": 300,
            "logger": _client_log,
            **self.access.librdkafka(),
        }

    def consumer(self, group: str, **overrides: Any) -> Consumer:
        """Offsets are committed only on request, and a new group starts at the oldest message."""
        settings = {
            "group.id": self.name(group),
            "enable.auto.commit": False,
            "enable.auto.offset.store": False,
            "auto.offset.reset": "earliest",
            "partition.assignment.strategy": "cooperative-sticky",
            # The brokers' usual minimum. The default leaves a dead member's machines for 45 s.
            "session.timeout.ms": 6000,
            "heartbeat.interval.ms": 500,
            # The embedded broker never wakes a waiting fetch.
            "fetch.wait.max.ms": 4 if self.embedded else 200,
            "fetch.queue.backoff.ms": 5,
            # Fetches keep their default size: with smaller ones, a backlog starves most partitions.
            "queued.min.messages": 20_000,
            "queued.max.messages.kbytes": 16_384,
        }
        return Consumer(self.client_settings() | settings | overrides)

    def broker_name(self) -> str:
        """It changes if the broker has been replaced by one that holds nothing."""
        with self.admin() as admin:
            cluster = admin.list_topics(self.name("samples"), timeout=CONNECT_S).cluster_id
        return f"{cluster} at {self.bootstrap}" if self.embedded else str(cluster)

    def create_topics(self) -> None:
        """Create what is missing. Safe to run from many processes at once."""
        with self.admin() as admin:
            if self.embedded:
                for topic in TOPIC_SETTINGS:
                    admin.list_topics(self.name(topic), timeout=CONNECT_S)
                return
            self._create(admin)

    @contextmanager
    def admin(self) -> Iterator[AdminClient]:
        """A failure in the block raises ServerError, which says why the broker was not reached."""
        causes: dict[int, str] = {}
        settings = self.client_settings()
        settings |= {"log_level": 0, "allow.auto.create.topics": self.embedded}
        settings["error_cb"] = lambda error: causes.setdefault(error.code(), error.str())
        admin = AdminClient(settings)
        try:
            yield admin
        except KafkaException as error:
            # The request itself only says that it got no answer.
            admin.poll(0)
            cause = next((causes[code] for code in _CAUSES if code in causes), error.args[0].str())
            raise ServerError(f"Kafka at {self.bootstrap}: {cause}") from None

    def _create(self, admin: AdminClient) -> None:
        cluster = admin.list_topics(timeout=CONNECT_S)
        counts = {name: len(topic.partitions) for name, topic in cluster.topics.items()}
        # A machine's state lies in the partition that has the number of its samples'.
        partitions = counts.get(self.name("samples"), self.partitions)
        if counts.get(self.name("state"), partitions) < partitions:
            raise ServerError(
                f"{self.name('state')} needs {partitions} partitions, as the samples have"
            )
        missing = {
            self.name(topic): {key: str(value) for key, value in settings.items()}
            for topic, settings in TOPIC_SETTINGS.items()
            if self.name(topic) not in counts
        }
        needed = {
            name: {key: value for key, value in settings.items() if key in NEEDED_SETTINGS}
            for name, settings in missing.items()
        }
        replicas = min(3, len(cluster.brokers))
        refused = _refusals(admin, missing, partitions, replicas)
        if plain := {
            name: needed[name] for name, e in refused.items() if e.code() in _BAD_SETTINGS
        }:
            log.warning("Kafka refuses to tune %s, which get its defaults", ", ".join(plain))
            refused = {name: error for name, error in refused.items() if name not in plain}
            refused |= _refusals(admin, plain, partitions, replicas)
        if refused:
            wanted = (
                f"{name} ({', '.join(map('='.join, needed[name].items()))})" for name in refused
            )
            raise ServerError(
                f"Kafka at {self.bootstrap} does not let cutwatch create its topics: "
                f"{next(iter(refused.values())).str()} Have these made, with {partitions} "
                f"partitions each and the ACLs in docs/deploy.md: {', '.join(wanted)}"
            )


def _refusals(
    admin: AdminClient, topics: dict[str, dict[str, str]], partitions: int, replicas: int
) -> dict[str, KafkaError]:
    """Create these topics. Gives the broker's answer for each that it refuses."""
    counts = {name: 1 if name.rpartition(".")[2] in UNDIVIDED else partitions for name in topics}
    new = [NewTopic(name, counts[name], replicas, config=each) for name, each in topics.items()]
    refused = {}
    for name, future in admin.create_topics(new).items() if new else ():
        if error := future.exception(CONNECT_S * 5):
            # librdkafka's own codes are negative: the broker was not reached, and refused nothing.
            if error.args[0].code() < 0:
                raise error
            if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                refused[name] = error.args[0]
    return refused
