"""A producer that follows `cutwatch up` through a restart, which brings another embedded broker."""

import logging
import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

from confluent_kafka import KafkaError, KafkaException, Message, Producer

from cutwatch.bus.kafka import PURGED, Kafka
from cutwatch.bus.lag import Lag
from cutwatch.errors import ServerError
from cutwatch.telemetry.retry import Backoff, retrying

log = logging.getLogger(__name__)

# How often a producer with messages waiting checks whether `up` has another broker.
LOOK_S = 0.5
# The broker keeps 5 MB a partition, so a backlog goes in parts. One is sent when its readers have
# committed all but the last.
PART_BYTES = 500_000
# The bulky topics, each with the group that reads it.
READERS = {"samples": "monitor", "cuts": "process", "waveforms": "process"}
# How often the thread that sends a backlog checks whether its part has arrived.
SENDING_POLL_S = 0.01


class _Waiting(NamedTuple):
    topic: str
    value: bytes | None
    key: bytes | None
    partition: int = -1
    headers: Any = None


def _keep_if_purged(
    purged: list[_Waiting],
    on_failure: Callable[[KafkaError, Message], None],
    headers: Any,
    error: KafkaError,
    message: Message,
) -> None:
    if error.code() not in PURGED:
        on_failure(error, message)
        return
    partition = -1 if (given := message.partition()) is None else given
    topic, value = message.topic() or "", message.value() or b""
    purged.append(_Waiting(topic, value, message.key(), partition, headers))


class FollowingProducer:
    """The part of Producer that `Sender` uses. What the old broker never took goes to the new."""

    def __init__(self, kafka: Kafka, settings: dict[str, Any]) -> None:
        self._kafka = kafka
        self._settings = settings
        # The backlog for a new broker. While there is one, new messages queue behind it.
        self._backlog: deque[_Waiting] = deque()
        # By topic, how many messages the backlog's last part had.
        self._last_part: Counter[str] = Counter()
        self._purged: list[_Waiting] = []
        self._failed = partial(_keep_if_purged, self._purged, settings["on_delivery"])
        self._producer = self._connect()
        self._lock = threading.RLock()
        self._next_look = time.monotonic() + LOOK_S

    def __len__(self) -> int:
        with self._lock:
            return len(self._producer) + len(self._backlog)

    def produce(
        self, topic: str, value: bytes | None, key: bytes, partition: int = -1, headers: Any = None
    ) -> None:
        self._look()
        message = _Waiting(topic, value, key, partition, headers)
        with self._lock:
            if self._backlog:
                self._backlog.append(message)
            else:
                self._send(message)

    def poll(self, timeout: float) -> int:
        self._look()
        with self._lock:
            return self._producer.poll(timeout)

    def flush(self, timeout: float) -> int:
        self._look()
        if self._backlog:
            time.sleep(timeout)
        self._producer.flush(0 if self._backlog else timeout)
        return len(self)

    def purge(self, *, blocking: bool) -> None:
        self._producer.purge(blocking=blocking)

    def list_topics(self, topic: str, timeout: float) -> object:
        return self._producer.list_topics(topic, timeout=timeout)

    def _connect(self) -> Producer:
        return Producer(self._kafka.client_settings() | self._settings)

    def _send(self, message: _Waiting) -> None:
        topic, value, key, partition, headers = message
        # A delivery report leaves out the headers, so its callback keeps them.
        failed = partial(self._failed, headers)
        self._producer.produce(topic, value, key, partition, headers=headers, on_delivery=failed)

    def _look(self) -> None:
        if time.monotonic() < self._next_look:
            return
        with self._lock:
            self._next_look = time.monotonic() + LOOK_S
            if len(self) and (kafka := self._kafka.current()) and kafka != self._kafka:
                self._move(kafka)

    def _move(self, kafka: Kafka) -> None:
        log.warning("`cutwatch up` has started again, and gets the %d waiting messages", len(self))
        self._producer.purge()
        self._producer.flush(LOOK_S)
        feeding = bool(self._backlog)
        self._backlog.extendleft(reversed(self._purged))
        self._purged.clear()
        self._kafka = kafka
        self._producer = self._connect()
        if self._backlog and not feeding:
            threading.Thread(target=self._feed, name="backlog", daemon=True).start()

    @retrying((ServerError, KafkaException), Backoff(LOOK_S, LOOK_S))
    def _feed(self) -> None:
        """Until the backlog is empty, however often `up` stalls or restarts meanwhile."""
        with ExitStack() as stack:
            lags = {
                self._kafka.name(topic): stack.enter_context(Lag(self._kafka, group, (topic,)))
                for topic, group in READERS.items()
            }
            while True:
                for topic in lags.keys() & self._last_part.keys():
                    lags[topic].wait(leaving=self._last_part[topic])
                if not self._send_part():
                    return
                while self._is_sending():
                    time.sleep(SENDING_POLL_S)

    def _is_sending(self) -> bool:
        with self._lock:
            self._producer.poll(0)
            return len(self._producer) > 0

    def _send_part(self) -> bool:
        """Send the backlog's next part. False if that was the last."""
        size = 0
        self._last_part.clear()
        with self._lock:
            while self._backlog and size < PART_BYTES:
                self._send(message := self._backlog.popleft())
                size += len(message.value or b"")
                self._last_part[message.topic] += 1
            return bool(self._backlog)
