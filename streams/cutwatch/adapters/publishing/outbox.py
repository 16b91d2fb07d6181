"""The one producer that a process's machines share, and its bound for when Kafka is away."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import repeat

from cutwatch.adapters.replay import replay
from cutwatch.bus.kafka import Kafka
from cutwatch.bus.sender import Sender
from cutwatch.model.recording import Stream

# Past the bound, there is still room for sign-offs and events.
RESERVE_MESSAGES = 100_000


class Outbox(Sender):
    """Holds up to `bound` samples. Ask `has_room` before sending, and sending never blocks.

    The producer counts only messages, so `count_samples` must follow each sending of frames.
    """

    is_trial = False

    def __init__(self, kafka: Kafka, bound: int, stop: threading.Event) -> None:
        limits = {
            # Long enough for what is sent `together` to share its requests.
            "linger.ms": 0.5,
            "queue.buffering.max.messages": bound + RESERVE_MESSAGES,
            "queue.buffering.max.kbytes": 2**31 - 1,
        }
        super().__init__(kafka, **limits)
        self.bound, self._stop = bound, stop
        self._full = False
        self._messages_sent = self._samples_waiting = 0
        # For each sending of frames that may still wait: its last message's number, its samples.
        self._sendings: deque[tuple[int, int]] = deque()
        self._held: list[tuple[str, bytes]] | None = None

    def send(self, topic: str, machine: str, values: Iterable[bytes], partition: int = -1) -> None:
        messages = list(values)
        if self._held is not None and topic == "samples":
            self._held += zip(repeat(machine), messages)
        else:
            super().send(topic, machine, messages, partition)
        self._messages_sent += len(messages)

    @contextmanager
    def together(self) -> Iterator[None]:
        """Hold samples until the `with` statement ends, which must await nothing.

        They then go in one request a partition. Brokers and monitors pay by the request.
        """
        held = self._held = []
        try:
            yield
        finally:
            self._held = None
            self.send_keyed("samples", held)

    def replay(self, stream: Stream) -> bool:
        """Block until Kafka has a whole recording, past the buffer. False if stopped first."""
        replay(self._kafka.current() or self._kafka, {stream.machine: [stream]}, 0, self._stop)
        return not self._stop.is_set()

    def count_samples(self, count: int) -> None:
        """Say how many samples the frames held that were just sent."""
        self._sendings.append((self._messages_sent, count))
        self._samples_waiting += count

    def fullness(self) -> float:
        """As of the last `has_room`. Any thread may ask."""
        return self._samples_waiting / self.bound

    def has_room(self, count: int) -> bool:
        """Once full, it has none until it is half empty: one long gap, not many short ones."""
        if not self._full and self._waiting() + count <= self.bound:
            return True
        # What has been delivered counts as waiting until it is polled for.
        self._producer.poll(0)
        waiting = self._waiting()
        # What is larger than the bound by itself must not be refused for ever.
        wanted = waiting + min(count, self.bound // 2)
        self._full = waiting > self.bound // 2 if self._full else wanted > self.bound
        return not self._full

    def _waiting(self) -> int:
        """In samples, taking the oldest messages to be the delivered ones."""
        messages = len(self._producer) + len(self._held or ())
        while self._sendings and self._sendings[0][0] <= self._messages_sent - messages:
            self._samples_waiting -= self._sendings.popleft()[1]
        # Heartbeats hold no samples, and must not fill the producer's queue either.
        return max(self._samples_waiting, messages)


class Nowhere(Outbox):
    """For trying a source with no Kafka."""

    is_trial = True

    def __init__(self) -> None:
        self.bound = 0

    def has_room(self, count: int) -> bool:
        return True

    def replay(self, stream: Stream) -> bool:
        return False

    def count_samples(self, count: int) -> None:
        pass

    def send(self, topic: str, machine: str, values: Iterable[bytes], partition: int = -1) -> None:
        pass

    def send_keyed(
        self, topic: str, messages: Iterable[tuple[str, bytes]], partition: int = -1
    ) -> None:
        pass

    def delivered(self, timeout_s: float) -> bool:
        return True
