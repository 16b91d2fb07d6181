"""Every step in an alarm's life, on the topic `alarm-events`."""

import asyncio

from cutwatch.alarms.life_cycle import AlarmEvent
from cutwatch.bus.kafka import Kafka
from cutwatch.bus.sender import Sender
from cutwatch.errors import ServerError
from cutwatch.mes.policy import UndeliveredError
from cutwatch.mes.transport import Transport


class KafkaTransport(Transport):
    def __init__(self, kafka: Kafka) -> None:
        self._kafka = kafka
        self._sender: Sender | None = None

    async def send(self, event: AlarmEvent) -> None:
        # The outbox does the retrying, so the producer gives up in time and keeps no second copy.
        patience = {"message.timeout.ms": int(self.timeout_s * 1000) - 2000}
        sender = self._sender = self._sender or Sender(self._kafka, **patience)
        sender.publish(event)
        try:
            while not sender.delivered(0):
                await asyncio.sleep(0.005)
        except ServerError as error:
            self._sender = None
            raise UndeliveredError(str(error)) from None
