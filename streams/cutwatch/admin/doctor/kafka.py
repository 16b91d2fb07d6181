"""Check a plant's topics, and that the roles which read them run and keep up."""

import time
from collections.abc import Iterator

from confluent_kafka import Consumer, KafkaException, TopicPartition
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    AdminClient,
    ClusterMetadata,
    ConfigResource,
)

from cutwatch.admin.doctor.diagnosis import Diagnosis
from cutwatch.bus.codec import DeadLetter, MessageError, decode
from cutwatch.bus.kafka import TOPIC_SETTINGS, Kafka
from cutwatch.bus.lag import GROUPS

# For each question to the broker, while a person waits for the report.
TIMEOUT_S = 5.0
# Well above the 20 s that may lie between the commits of a monitor that keeps up.
MOST_LAG_S = 40.0
# Past this, the loss of a broker also costs the monitors their place in their group.
MOST_BROKER_SESSION_MS = 3000
WITHOUT = {"monitor": "no machine is watched", "process": "nothing is archived or delivered"}


def check_topics(kafka: Kafka, admin: AdminClient, cluster: ClusterMetadata) -> Iterator[Diagnosis]:
    topics = [cluster.topics[kafka.name(topic)] for topic in TOPIC_SETTINGS]
    found = []
    for topic in topics:
        subject, partitions = f"topic {topic.topic}", topic.partitions.values()
        if any(each.leader < 0 for each in partitions):
            advice = "Start the broker that holds it."
            found.append(Diagnosis("problem", subject, "a partition has no leader", advice))
        elif any(len(each.isrs) < len(each.replicas) for each in partitions):
            advice = "A broker is down or behind: see its log before another one fails."
            found.append(Diagnosis("warning", subject, "a replica is out of sync", advice))
    state = kafka.name("state")
    samples, states = (len(cluster.topics[n].partitions) for n in (kafka.name("samples"), state))
    if states < samples:
        message = f"it has {states} partitions, and the samples have {samples}"
        advice = f"Run kafka-topics.sh --alter --topic {state} --partitions {samples}"
        found.append(Diagnosis("problem", f"topic {state}", message, advice))
    if not kafka.embedded and _setting(admin, "topic", state, "cleanup.policy") != "compact":
        message = "it is not compacted, so a takeover is slow and idle machines' states expire"
        advice = f"Run kafka-configs.sh --alter --topic {state} --add-config cleanup.policy=compact"
        found.append(Diagnosis("warning", f"topic {state}", message, advice))
    summary = f"all {len(topics)} are there; the samples have {samples} partitions"
    yield from found or [Diagnosis("ok", "topics", summary)]


def check_failover(admin: AdminClient, cluster: ClusterMetadata) -> Iterator[Diagnosis]:
    if len(cluster.brokers) > 1:
        setting = "broker.session.timeout.ms"
        try:
            session_ms = int(_setting(admin, "broker", str(min(cluster.brokers)), setting))
        except (KafkaException, KeyError):
            # A managed cluster keeps its brokers' settings to itself, as do a topic's ACLs.
            return
        if session_ms > MOST_BROKER_SESSION_MS:
            message = f"{setting} is {session_ms}, so a broker's loss holds alarms up for over 10 s"
            advice = "Set the brokers' and controllers' timeouts as docs/deploy.md gives them."
            yield Diagnosis("warning", "kafka", message, advice)


def check_group(kafka: Kafka, admin: AdminClient, cluster: ClusterMetadata, role: str) -> Diagnosis:
    # The embedded broker cannot describe a group, and lives only as long as the `up` that runs it.
    members = 1 if kafka.embedded else count_members(admin, kafka.name(role))
    if not members:
        message = f"none runs, so {WITHOUT[role]}"
        return Diagnosis("problem", role, message, f"Start `cutwatch {role}`, or see why it ended.")
    reader = kafka.consumer(role)
    try:
        places = [each for topic in GROUPS[role] for each in _partitions(kafka, cluster, topic)]
        committed = reader.committed(places, TIMEOUT_S)
        cutoff_ms = int((time.time() - MOST_LAG_S) * 1000)
        overdue = 0 if kafka.embedded else _older_than(reader, committed, cutoff_ms)
    finally:
        reader.close()
    if overdue:
        message = f"{overdue} message(s) have waited for over {MOST_LAG_S:.0f} s"
        advice = f"See its log. If it is only busy, start another `cutwatch {role}`."
        return Diagnosis("problem", role, message, advice)
    return Diagnosis(
        "ok", role, "run by `up`" if kafka.embedded else f"{members} running, not behind"
    )


def check_dead_letters(kafka: Kafka, cluster: ClusterMetadata) -> Diagnosis:
    reader = kafka.consumer("doctor")
    try:
        count, lasts = 0, []
        for place in _partitions(kafka, cluster, "dead-letters"):
            start, end = reader.get_watermark_offsets(place, TIMEOUT_S)
            count += end - start
            lasts += [TopicPartition(place.topic, place.partition, end - 1)] if end > start else []
        if not count:
            return Diagnosis("ok", "dead letters", "none")
        reader.assign(lasts)
        letters = [each for each in reader.consume(len(lasts), TIMEOUT_S) if not each.error()]
    finally:
        reader.close()
    try:
        newest = max(letters, key=lambda each: each.timestamp()[1], default=None)
        letter = decode(None if newest is None else newest.value(), DeadLetter)
        sender = (letter.key or b"")[:200].decode(errors="replace")
        last = f"{letter.time:%Y-%m-%d %H:%M} UTC from {sender!r} on {letter.topic}: {letter.cause}"
    except MessageError:
        last = "unreadable"
    advice = f"Mend what sent them. They stay on {kafka.name('dead-letters')} for a week."
    return Diagnosis("warning", "dead letters", f"{count}; the latest: {last}", advice)


def _partitions(kafka: Kafka, cluster: ClusterMetadata, topic: str) -> list[TopicPartition]:
    name = kafka.name(topic)
    return [TopicPartition(name, number) for number in cluster.topics[name].partitions]


def _older_than(reader: Consumer, committed: list[TopicPartition], cutoff_ms: int) -> int:
    """How many messages from before then are yet to be committed."""
    asked = [TopicPartition(each.topic, each.partition, cutoff_ms) for each in committed]
    newer = {(e.topic, e.partition): e.offset for e in reader.offsets_for_times(asked, TIMEOUT_S)}
    count = 0
    for each in committed:
        start, end = reader.get_watermark_offsets(each, TIMEOUT_S)
        first_newer = newer[each.topic, each.partition]
        count += max((end if first_newer < 0 else first_newer) - max(each.offset, start), 0)
    return count


def count_members(admin: AdminClient, group: str) -> int:
    described = admin.describe_consumer_groups([group], request_timeout=TIMEOUT_S)
    return len(described[group].result().members)


def _setting(admin: AdminClient, kind: str, name: str, setting: str) -> str:
    resource = ConfigResource(kind, name)
    settings = admin.describe_configs([resource], request_timeout=TIMEOUT_S)[resource].result()
    return str(settings[setting].value)
