"""Two corrections to Faust's consumer. Faust and aiokafka are pinned, and tests check both."""

from collections.abc import AsyncIterator
from typing import Any

import aiokafka
from faust.transport.drivers.aiokafka import Consumer
from faust.types import TP, Message

# Faust lets a fetch wait 1.5 s, and has no setting for it. Kafka answers as soon as a message
# comes, but the embedded broker waits the time out, which would delay every alarm.
EMBEDDED_FETCH_WAIT_MS = 50
EMBEDDED_CLIENT_ID = "cutwatch-embedded"


class _Client(aiokafka.AIOKafkaConsumer):  # type: ignore[misc]
    def __init__(self, *topics: str, **options: Any) -> None:
        if options.get("client_id") == EMBEDDED_CLIENT_ID:
            options["fetch_max_wait_ms"] = EMBEDDED_FETCH_WAIT_MS
        super().__init__(*topics, **options)


class GapSkippingConsumer(Consumer):
    """Commits past messages that the broker dropped before they were read.

    Faust commits only offsets that follow each other, and notes the gaps that it reads across. It
    overlooks one that follows offset 0, and would then never commit that partition again.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._at_zero: set[TP] = set()

    async def getmany(self, timeout: float) -> AsyncIterator[Any]:
        async for partition, message in super().getmany(timeout):
            if partition in self._at_zero:
                self._at_zero.remove(partition)
                for dropped in range(1, message.offset):
                    self.ack(Message(*partition, dropped, 0.0, 0, None, None, None, None))
            if message.offset == 0:
                self._at_zero.add(partition)
            yield partition, message

    async def perform_seek(self) -> None:
        self._at_zero.clear()  # Reading goes on from the committed offsets.
        await super().perform_seek()


def install_consumer(app: Any) -> None:
    """Call before the app starts. The short fetch wait goes by the app's `broker_client_id`."""
    app.transport.Consumer = GapSkippingConsumer
    # Faust makes its client by this name, and takes no other class. Other clients are unchanged.
    aiokafka.AIOKafkaConsumer = _Client
