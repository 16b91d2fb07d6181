"""Every step in an alarm's life, on the topic `alarm-events`."""

import asyncio

from cutwatch.alarms.life_cycle import AlarmEvent
from cutwatch.bus.kafka import Kafka
from cutwatch.bus.sender import Sender
from cutwatch.errors import ServerError
from cutwatch.mes.policy import UndeliveredError
from cutwatch.mes.transport import Transport

# The producer gives up this long before the courier does: the outbox retries, so the producer
# must keep no second copy.
MARGIN_S = 2.0
# A delivery is polled for, as waiting for it would block the other machines' events.
POLL_S = 0.005


class KafkaTransport(Transport):
    def __init__(self, kafka: Kafka) -> None:
        self._kafka = kafka
        self._sender: Sender | None = None

    async def send(self, event: AlarmEvent) -> None:
        patience = {"message.timeout.ms": int((self.timeout_s - MARGIN_S) * 1000)}
        sender = self._sender = self._sender or Sender(self._kafka, **patience)
        sender.publish(event)
        try:
            while not sender.delivered(0):
                await asyncio.sleep(POLL_S)
        except ServerError as error:
            self._sender = None
            raise UndeliveredError(str(error)) from None
