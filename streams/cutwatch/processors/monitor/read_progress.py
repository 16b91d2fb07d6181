"""How far a monitor has read each partition, by the broker's offsets and its own clock."""

import logging
import time
from collections.abc import Collection, Mapping
from datetime import datetime, timedelta

from confluent_kafka import Consumer, KafkaException, TopicPartition

from cutwatch.telemetry.clock import now

log = logging.getLogger(__name__)

# What the last fetch said of a partition's end is no older than this, in a monitor that runs.
STALE_S = 3.0
# After a longer pause between reviews, the monitor has stalled and its cached offsets are stale.
STALL_S = 1.5
# A position that Kafka has dropped is left for this long to the client's own reset.
STRANDED_S = 1.5
# Then the monitor skips this share of what the broker keeps, so as not to be overtaken again.
CLEARANCE = 0.05


class ReadProgress:
    def __init__(self, consumer: Consumer, topic: str) -> None:
        self._consumer, self._topic = consumer, topic
        # For each partition: all that had reached it by this time has been taken in. It is kept
        # when the partition is lost, as a monitor that stalled may get it back.
        self.read_to: dict[int, datetime] = {}
        # A partition's end offset at some time. Reaching it moves `read_to` to that time.
        self._goals: dict[int, tuple[int, datetime]] = {}
        # A position that lies before the partition's oldest message, and since when.
        self._stranded: dict[int, tuple[int, float]] = {}
        self._reviewed = self._listening_since = time.monotonic()

    def review(
        self, partitions: Collection[int], offsets: Mapping[int, int], *, reachable: bool
    ) -> None:
        """Call at least once a second. It asks nothing of the broker."""
        seconds = time.monotonic()
        if seconds - self._reviewed > STALL_S or not reachable:
            self._listening_since, self._stranded = seconds, {}
        self._reviewed = seconds
        for where in self._consumer.position([TopicPartition(self._topic, n) for n in partitions]):
            number = where.partition
            first, end = self._consumer.get_watermark_offsets(where, cached=True)
            position = max(where.offset, offsets.get(number, 0))
            if position < first < end:
                self._get_clear(number, position, first + round(CLEARANCE * (end - first)))
            else:
                self._stranded.pop(number, None)
            if (goal := self._goals.get(number)) and position >= goal[0]:
                self.read_to[number] = self._goals.pop(number)[1]
            if end >= 0 and seconds - self._listening_since >= STALE_S:
                # Once retention has emptied a partition, there is no message left to reach.
                unread = end if first < end else 0
                self._goals.setdefault(number, (unread, now() - timedelta(seconds=STALE_S)))

    def _get_clear(self, partition: int, position: int, clear: int) -> None:
        """A full embedded broker drops its oldest message before a fetch for it has arrived."""
        stood, since = self._stranded.get(partition, (None, 0.0))
        if stood != position:
            self._stranded[partition] = (position, self._reviewed)
        elif self._reviewed - since >= STRANDED_S:
            del self._stranded[partition]
            try:
                self._consumer.seek(TopicPartition(self._topic, partition, clear))
            except KafkaException as error:
                log.warning("cannot skip ahead in partition %d: %s", partition, error)
