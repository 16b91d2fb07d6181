"""The one producer that a process's machines share, and its bound for when Kafka is away."""

from collections.abc import Iterable

from cutwatch.bus.kafka import Kafka
from cutwatch.bus.sender import Sender

# Past the bound, there is still room for sign-offs and events.
RESERVE = 100_000


class Outbox(Sender):
    """Ask `has_room` before sending, and sending never blocks."""

    def __init__(self, kafka: Kafka, bound: int) -> None:
        limits = {
            # Sent in batches, 200 machines' samples cost the producer a fraction of the CPU.
            "linger.ms": 2,
            "queue.buffering.max.messages": bound + RESERVE,
            "queue.buffering.max.kbytes": 2**31 - 1,
        }
        super().__init__(kafka, **limits)
        self.bound = bound
        self._full = False

    def fullness(self) -> float:
        return len(self._producer) / self.bound

    def has_room(self, count: int) -> bool:
        """Once full, it has none until it is half empty: one long gap, not many short ones."""
        if self._full or len(self._producer) + count > self.bound:
            # What has been delivered counts as waiting until it is polled for.
            self._producer.poll(0)
        waiting = len(self._producer)
        # What is larger than the bound by itself must not be refused for ever.
        wanted = waiting + min(count, self.bound // 2)
        self._full = waiting > self.bound // 2 if self._full else wanted > self.bound
        return not self._full


class Nowhere(Outbox):
    """For trying a source with no Kafka."""

    def __init__(self) -> None:
        self.bound = 0

    def has_room(self, count: int) -> bool:
        return True

    def send(self, topic: str, machine: str, values: Iterable[bytes], partition: int = -1) -> None:
        pass

    def delivered(self, timeout_s: float) -> bool:
        return True
