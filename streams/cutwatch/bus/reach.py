"""Ask Kafka what a consumer cannot see: unread messages, and its group's other members."""

from collections.abc import Iterable, Mapping
from concurrent.futures import Future
from typing import Any

from confluent_kafka import TopicPartition
from confluent_kafka.admin import AdminClient, OffsetSpec  # type: ignore[attr-defined]

from cutwatch.bus.kafka import Kafka

# A partition whose broker takes longer than this to answer counts as out of reach.
ANSWER_S = 2.0
_END = OffsetSpec.latest()  # type: ignore[no-untyped-call]


class Reach:
    def __init__(self, kafka: Kafka, topic: str) -> None:
        self._kafka = kafka
        self._topic = kafka.name(topic)
        self._admin = AdminClient(kafka.client_settings() | {"log_level": 0})
        self._asked: dict[int, Future[Any]] = {}

    def has_members(self, group: str) -> bool:
        """Whether the group has members; False if Kafka does not answer. Blocks up to ANSWER_S."""
        if self._kafka.embedded:
            return False
        names = [self._kafka.name(group)]
        [answer] = self._admin.describe_consumer_groups(names, request_timeout=ANSWER_S).values()
        return not answer.exception() and bool(answer.result().members)

    def unheard(self, partitions: Iterable[int], offsets: Mapping[int, int]) -> set[int]:
        """Ask where these partitions end. Never waits.

        Returns those of the last call that have not answered, or end past what has been read.
        """
        self._admin.poll(0)
        before, self._asked = self._asked, {}
        for partition in partitions:
            if (question := before.get(partition)) is None or question.done():
                wanted = {TopicPartition(self._topic, partition): _END}
                [question] = self._admin.list_offsets(wanted, request_timeout=ANSWER_S).values()
            self._asked[partition] = question
        return {
            number
            for number, each in before.items()
            if not each.done() or each.exception() or each.result().offset > offsets.get(number, 0)
        }
