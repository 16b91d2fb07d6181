"""A producer that loses nothing quietly: it waits when full, and raises what was refused."""

import time
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from itertools import repeat
from typing import Any

from confluent_kafka import KafkaError, Message, Producer

from cutwatch.alarms.life_cycle import AlarmEvent
from cutwatch.bus.cloud_events import kafka_headers
from cutwatch.bus.codec import DeadLetter, encode
from cutwatch.bus.following import LOOK_S, FollowingProducer
from cutwatch.bus.kafka import Kafka
from cutwatch.detection.track import Event
from cutwatch.errors import ServerError
from cutwatch.model.alarm import Alarm
from cutwatch.model.samples import CutSamples, PackedSamples
from cutwatch.telemetry import metrics

FLUSH_S = 30.0
# How long cuts gather. The embedded broker has no cost by the request, and replays wait for it.
CUT_LINGER_MS, EMBEDDED_CUT_LINGER_MS = 500, 100
POLL_MESSAGES = 1000
DEAD_LETTER_BYTES, DEAD_LETTER_CAUSE = 65_536, 1000
# Waits are this short, so that Python can handle a signal in between.
WAIT_S = 0.2


class Sender:
    def __init__(self, kafka: Kafka, **overrides: Any) -> None:
        self._kafka = kafka
        self._failure: KafkaError | None = None
        settings = {
            "enable.idempotence": True,
            "linger.ms": 0,
            # Java's partitioner, so that any client puts a machine in the same partition.
            "partitioner": "murmur2_random",
            "message.timeout.ms": 0,
            "delivery.report.only.error": True,
            "on_delivery": self._delivered,
        }
        settings |= overrides
        self._producer: Producer | FollowingProducer = (
            FollowingProducer(kafka, settings)
            if kafka.locate
            else Producer(kafka.client_settings() | settings)
        )

    def send(self, topic: str, machine: str, values: Iterable[bytes], partition: int = -1) -> None:
        """Queue messages in order. Blocks only while the queue is full."""
        self.send_keyed(topic, zip(repeat(machine), values), partition)

    def send_keyed(
        self, topic: str, messages: Iterable[tuple[str, bytes]], partition: int = -1
    ) -> None:
        """As `send`, with each message's machine."""
        name, produce = self._kafka.name(topic), self._producer.produce
        for machine, value in messages:
            key = machine.encode()
            try:
                produce(name, value, key, partition)
            except BufferError:
                self.flush()
                produce(name, value, key, partition)
        # Delivered messages stay queued until polled for, and polling a full queue takes 20 ms.
        if len(self._producer) > POLL_MESSAGES:
            self._producer.poll(0)

    def delete(self, topic: str, key: str, partition: int) -> None:
        """Take a key out of a compacted topic."""
        self._producer.produce(self._kafka.name(topic), None, key.encode(), partition)

    def publish(self, event: Event | PackedSamples | AlarmEvent) -> None:
        if not isinstance(event, Alarm | AlarmEvent):
            self.send("cuts", event.machine, [encode(event)])
            return
        topic, alarm = (
            ("alarms", event) if isinstance(event, Alarm) else ("alarm-events", event.alarm)
        )
        message = (self._kafka.name(topic), encode(event), alarm.machine.encode())
        headers = kafka_headers(self._kafka.prefix, event)
        try:
            self._producer.produce(*message, headers=headers)
        except BufferError:
            self.flush()
            self._producer.produce(*message, headers=headers)
        if isinstance(event, Alarm):
            metrics.ALARMS.labels(event.category, event.kind, event.severity).inc()

    def reject(
        self,
        topic: str,
        partition: int,
        offset: int,
        key: bytes | None,
        value: bytes | None,
        cause: str,
    ) -> None:
        """Put a message that cannot be used on the dead-letter topic."""
        letter = DeadLetter(
            topic=topic,
            partition=partition,
            offset=offset,
            key=key and key[:DEAD_LETTER_BYTES],
            value=value and value[:DEAD_LETTER_BYTES],
            cause=cause[:DEAD_LETTER_CAUSE],
            time=datetime.now(UTC),
        )
        self.send("dead-letters", f"{topic}/{partition}", [encode(letter)])
        metrics.DEAD_LETTERS.inc()

    def connect(self, *topics: str) -> None:
        """Learn where these topics are now, so that the first message need not wait for it."""
        for topic in topics:
            self._producer.list_topics(self._kafka.name(topic), timeout=FLUSH_S)

    def delivered(self, timeout_s: float) -> bool:
        """Whether all that was sent has arrived by then. Raises ServerError if any was refused."""
        deadline = time.monotonic() + timeout_s
        while (
            waiting := self._producer.flush(min(timeout_s, WAIT_S))
        ) and time.monotonic() < deadline:
            pass
        if self._failure:
            raise ServerError(f"Kafka refused a message: {self._failure.str()}")
        return not waiting

    def flush(self) -> None:
        if not self.delivered(FLUSH_S):
            raise self._took_nothing()

    def flush_unless_forgotten(self) -> None:
        """As `flush`, but raise at once if `cutwatch up` has stopped, and its broker with it."""
        deadline = time.monotonic() + FLUSH_S
        while not self.delivered(LOOK_S):
            self._kafka.need_running()
            if time.monotonic() > deadline:
                raise self._took_nothing()

    def _took_nothing(self) -> ServerError:
        if (kafka := self._kafka.current()) is None:
            return ServerError("`cutwatch up` is not running, so what waits for it is lost")
        return ServerError(f"Kafka at {kafka.bootstrap} took nothing for {FLUSH_S:.0f} s")

    def discard(self) -> None:
        """Give up on all that has not arrived. This sender is of no use afterwards."""
        self._producer.purge(blocking=False)

    def _delivered(self, error: KafkaError | None, _: Message) -> None:
        self._failure = self._failure or error


class MonitorSender(Sender):
    """Cuts go in batches on a connection of their own, so that no alarm queues behind them."""

    def __init__(self, kafka: Kafka, pack: Callable[[CutSamples], PackedSamples]) -> None:
        super().__init__(kafka)
        self._pack = pack
        linger_ms = EMBEDDED_CUT_LINGER_MS if kafka.embedded else CUT_LINGER_MS
        self._cuts = Sender(kafka, **{"linger.ms": linger_ms})

    def publish(self, event: Event | PackedSamples | AlarmEvent) -> None:
        if isinstance(event, Alarm):
            super().publish(event)
        else:
            self._cuts.publish(self._pack(event) if isinstance(event, CutSamples) else event)

    def delivered(self, timeout_s: float) -> bool:
        return super().delivered(timeout_s) and self._cuts.delivered(timeout_s)
