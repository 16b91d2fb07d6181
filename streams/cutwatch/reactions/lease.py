"""Which worker acts: the one to which its consumer group has given one partition.

Holding that is not enough, as a worker that was frozen still believes that it does. Kafka refuses
a commit from a member that it has dropped, and drops none within a session of hearing from it. So
each commit that succeeds is a lease for less than a session, counted from before it was sent.
"""

import logging
import time
from collections.abc import Callable, Mapping

from confluent_kafka import Consumer, KafkaException, TopicPartition

from cutwatch.bus.kafka import CONNECT_S, ONLY_PARTITION, Kafka
from cutwatch.bus.reading import committed_and_end
from cutwatch.bus.sender import Sender

log = logging.getLogger(__name__)

GROUP = "react"
# The session lasts 6 s. The rest is for a request to the PLC that is already under way.
LEASE_S = 4.0
RENEW_S = 0.5


class Lease:
    """`is_held` and `advance` are for any thread, and the rest for the one that polls."""

    def __init__(self, kafka: Kafka, effects: Sender, on_revoked: Callable[[], None]) -> None:
        """`on_revoked` must end all work before it returns. `effects` carries its records."""
        self._effects, self._on_revoked = effects, on_revoked
        self._alarms = kafka.name("alarms")
        self._consumer = kafka.consumer(GROUP)
        self._offsets: dict[int, int] = {}
        # By the steady clock and by the wall's, as the first stands still while a host sleeps.
        self._until = (0.0, 0.0)
        self.has_joined = self.is_chosen = False
        self._consumer.subscribe(
            [kafka.name("handshakes")],
            on_assign=self._assign,
            on_revoke=self._revoke,
            on_lost=self._lose,
        )

    def is_held(self) -> bool:
        steady, wall = self._until
        return time.monotonic() < steady and time.time() < wall

    def check(self) -> None:
        if not self.is_held():
            raise ConnectionError("Kafka has not confirmed that this worker is the one to act")

    def advance(self, offsets: Mapping[int, int]) -> None:
        """All that follows from the alarms before these offsets has been sent."""
        self._offsets = self._offsets | dict(offsets)

    def poll(self, seconds: float) -> None:
        self._consumer.poll(seconds)

    def begin(self) -> tuple[dict[int, int], bool]:
        """Where each partition of the alarms goes on, and whether any alarm is waiting.

        A plant's first worker begins at the end: older alarms were never meant to act.
        """
        places = (TopicPartition(self._alarms, number) for number in self._partitions())
        spans = {each.partition: committed_and_end(self._consumer, each) for each in places}
        is_first = all(committed < 0 for committed, _ in spans.values())
        self._offsets = {
            number: end if is_first else min(max(committed, 0), end)
            for number, (committed, end) in spans.items()
        }
        return self._offsets, any(self._offsets[number] < end for number, (_, end) in spans.items())

    def misses_partitions(self) -> bool:
        """Whether the alarm topic has grown since `begin`."""
        try:
            return not self._offsets.keys() >= set(self._partitions(RENEW_S))
        except KafkaException:
            return False

    def renew(self) -> None:
        """Commit the alarms whose records have arrived. While Kafka takes none, the lease ends."""
        offsets = self._offsets
        if not (offsets and self._effects.delivered(RENEW_S)):
            return
        places = [TopicPartition(self._alarms, *each) for each in offsets.items()]
        until = time.monotonic() + LEASE_S, time.time() + LEASE_S
        try:
            committed = self._consumer.commit(offsets=places, asynchronous=False)
        except KafkaException as error:
            log.debug("the lease was not renewed: %s", error)
            return
        if not any(each.error for each in committed):
            self._until = until

    def close(self) -> None:
        self._consumer.close()

    def _partitions(self, timeout_s: float = CONNECT_S) -> list[int]:
        cluster = self._consumer.list_topics(self._alarms, timeout_s)
        return list(cluster.topics[self._alarms].partitions)

    def _assign(self, consumer: Consumer, assigned: list[TopicPartition]) -> None:
        consumer.incremental_assign(assigned)
        consumer.pause(assigned)
        self.has_joined = True
        self.is_chosen |= any(each.partition == ONLY_PARTITION for each in assigned)

    def _revoke(self, _: Consumer, revoked: list[TopicPartition]) -> None:
        if any(each.partition == ONLY_PARTITION for each in revoked):
            self._on_revoked()
            self.renew()
            self._drop()

    def _lose(self, _: Consumer, lost: list[TopicPartition]) -> None:
        if self.is_chosen:
            log.warning("the group has dropped this worker, so another may be acting")
        self._drop()
        self._on_revoked()
        self._offsets = {}

    def _drop(self) -> None:
        self._until, self._offsets, self.is_chosen = (0.0, 0.0), {}, False
