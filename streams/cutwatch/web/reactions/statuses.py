"""What `react` last reported of each machine's PLC."""

from collections.abc import Callable
from contextlib import closing

from confluent_kafka import OFFSET_BEGINNING, TopicPartition

from cutwatch.bus.addresses import Addresses
from cutwatch.bus.kafka import ONLY_PARTITION
from cutwatch.jobs.reactions.states import read_statuses
from cutwatch.model.handshakes import PlcStatus
from cutwatch.reactions.status import TOPIC

BATCH, POLL_S = 5000, 0.25


class PlcStatuses:
    def __init__(self) -> None:
        # Replaced and never changed, as requests read it meanwhile. Each has its time.
        self.latest: dict[str, PlcStatus] = {}

    def read(self, addresses: Addresses, go_on: Callable[[], bool]) -> None:
        kafka = addresses.need_kafka()
        # The partition is assigned by hand, so it joins no group.
        with closing(kafka.consumer("console", **{"fetch.wait.max.ms": 200})) as consumer:
            consumer.assign([TopicPartition(kafka.name(TOPIC), ONLY_PARTITION, OFFSET_BEGINNING)])
            while go_on():
                messages = (each for each in consumer.consume(BATCH, POLL_S) if not each.error())
                newest = {message.key(): message.value() for message in messages}
                self.latest = self.latest | read_statuses(newest.values())
