"""The monitors' checkpoints, which they write anyway, as news of each machine.

They are far fewer than the samples, and they prove more: that a monitor has seen those samples.
"""

import math
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property

from confluent_kafka import OFFSET_BEGINNING, Message, TopicPartition

from cutwatch.bus.addresses import Addresses
from cutwatch.bus.codec import Checkpoint, MessageError, decode
from cutwatch.bus.lag import Lag
from cutwatch.errors import ServerError
from cutwatch.model.names import tidy_name

BATCH = 200
# librdkafka's offset for the last 1,000 messages of a partition. It counts back from -2,000.
LAST_OUTLINES = -2000 - 1000
POLL_S = 0.1
METADATA_S = 2.0
# A backlog that `process` has not worked off in this time is more than a burst.
ARCHIVE_S = 20.0
# Between two looks at that backlog.
PAUSE_S = 3.0


@dataclass(frozen=True)
class MonitorReport:
    partition: int
    # Unix time.
    written: float
    message: bytes

    @cached_property
    def checkpoint(self) -> Checkpoint | None:
        """Decoded only if someone looks."""
        try:
            return decode(self.message, Checkpoint)
        except MessageError:
            return None


class Reports:
    def __init__(self) -> None:
        # Each machine's last whole state, and its last outline.
        self.latest: dict[str, MonitorReport] = {}
        self._outlines: dict[str, MonitorReport] = {}
        # When the backlog that `cutwatch process` still has was noted, on the monotonic clock.
        self._behind_since = math.inf

    def news(self, machine: str) -> MonitorReport | None:
        """The machine's state, or its outline if that is newer."""
        state, outline = self.latest.get(machine), self._outlines.get(machine)
        return outline if state and outline and outline.written > state.written else state

    @property
    def archive_is_behind(self) -> bool:
        """If so, an alarm may have been raised that no page can show."""
        return time.monotonic() - self._behind_since > ARCHIVE_S

    def follow_archive(self, addresses: Addresses, go_on: Callable[[], bool]) -> None:
        with Lag(addresses.need_kafka(), "process") as lag:
            while go_on():
                spans, asked = lag.spans(), time.monotonic()
                while go_on() and lag.behind(spans):
                    self._behind_since = asked
                    _pause(go_on)
                self._behind_since = math.inf
                _pause(go_on)

    def read(self, addresses: Addresses, go_on: Callable[[], bool]) -> None:
        kafka = addresses.need_kafka()
        starts = {kafka.name("state"): OFFSET_BEGINNING, kafka.name("outlines"): LAST_OUTLINES}
        # Partitions are assigned by hand, so it joins no group.
        with closing(kafka.consumer("console", **{"fetch.wait.max.ms": 50})) as consumer:
            places = []
            for topic, start in starts.items():
                if not (
                    partitions := consumer.list_topics(topic, METADATA_S).topics[topic].partitions
                ):
                    raise ServerError(f"Kafka has no topic {topic} yet: no monitor has run")
                places += [TopicPartition(topic, each, start) for each in partitions]
            consumer.assign(places)
            try:
                while go_on():
                    for message in consumer.consume(BATCH, POLL_S):
                        if not message.error():
                            self._take(message)
            finally:
                self.latest, self._outlines = {}, {}

    def _take(self, message: Message) -> None:
        machine = tidy_name((message.key() or b"").decode(errors="replace"))
        held = self.latest if str(message.topic()).endswith(".state") else self._outlines
        if machine and (value := message.value()):
            # A monitor's clock that runs ahead must not keep its news fresh.
            written = min(message.timestamp()[1] / 1000, time.time())
            held[machine] = MonitorReport(message.partition() or 0, written, value)
        else:
            held.pop(machine, None)


def _pause(go_on: Callable[[], bool]) -> None:
    end = time.monotonic() + PAUSE_S
    while go_on() and time.monotonic() < end:
        time.sleep(POLL_S)
