"""Faust's consumer with a short fetch wait.

Faust fixes it at 1.5 s. Kafka answers a waiting fetch as soon as a message comes, but the embedded
broker sits the wait out, and every alarm with it. Neither Faust nor aiokafka has a setting for
this, which is one reason that both are pinned.
"""

from typing import Any

from faust.transport.drivers.aiokafka import AIOKafkaConsumerThread

from cutwatch.processors.agents.offset_gaps import GapMindingConsumer

FETCH_WAIT_MS = 50


class _Thread(AIOKafkaConsumerThread):
    def _create_worker_consumer(self, transport: Any) -> Any:
        consumer = super()._create_worker_consumer(transport)
        consumer._fetch_max_wait_ms = FETCH_WAIT_MS
        return consumer


class QuickConsumer(GapMindingConsumer):
    def _new_consumer_thread(self) -> AIOKafkaConsumerThread:
        return _Thread(self, loop=self.loop, beacon=self.beacon)
