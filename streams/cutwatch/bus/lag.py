"""How far a consumer group is behind, seen from outside it."""

import math
import time
from contextlib import AbstractContextManager
from typing import Any

from confluent_kafka import KafkaException, TopicPartition

from cutwatch.bus.kafka import CONNECT_S, Kafka
from cutwatch.errors import ServerError

# The topics that each group reads.
GROUPS = {
    "monitor": ("samples",),
    "process": ("cuts", "waveforms", "alarms", "ledger", "reactions"),
}
# A group that commits nothing for this long is stuck. A takeover takes about 10 s, and a monitor of
# many machines commits 20 s after that.
STALLED_S = 45.0
# Short, as a replay and a stop both wait on it.
POLL_S = 0.02


class Lag(AbstractContextManager["Lag"]):
    def __init__(self, kafka: Kafka, group: str, topics: tuple[str, ...] = ()) -> None:
        """With no topics, all of the group's."""
        self._kafka, self._group = kafka, group
        self._consumer = kafka.consumer(group)
        self._partitions = [
            TopicPartition(name, number)
            for name in map(kafka.name, topics or GROUPS[group])
            for number in self._consumer.list_topics(name, CONNECT_S).topics[name].partitions
        ]

    def wait(self, leaving: int = 0, patience_s: float = STALLED_S) -> None:
        """Block until the group has committed all but `leaving` of the messages that are there now.

        Raises ServerError if it gets no further for `patience_s`, or its `cutwatch up` stops.
        """
        deadline, least = 0.0, math.inf
        try:
            self._kafka.need_running()
            spans = self.spans()
            while (behind := self.behind(spans)) > leaving:
                if behind < least:
                    deadline, least = time.monotonic() + patience_s, behind
                elif time.monotonic() > deadline:
                    raise ServerError(f"`cutwatch {self._group}` is still {behind} messages behind")
                time.sleep(POLL_S)
                self._kafka.need_running()
        except KafkaException as error:
            self._kafka.need_running()
            raise ServerError(f"Kafka: {error.args[0].str()}") from None

    def spans(self) -> list[tuple[int, int]]:
        """Each partition's first offset and its end, now."""
        return [self._consumer.get_watermark_offsets(each, CONNECT_S) for each in self._partitions]

    def behind(self, spans: list[tuple[int, int]]) -> int:
        """How many messages within these the group has yet to commit."""
        pairs = zip(spans, self._consumer.committed(self._partitions, CONNECT_S), strict=True)
        return sum(max(end - max(each.offset, start), 0) for (start, end), each in pairs)

    def __exit__(self, *_: Any) -> None:
        self._consumer.close()
