"""A Faust agent that stores whatever has arrived, and only then acknowledges it.

Faust acknowledges an event whose body raised, and commits past one that was skipped. So no
exception may leave the loop: a server's is waited out, and any other makes a dead letter.
"""

import asyncio
import logging
import time
from collections import Counter, deque
from collections.abc import AsyncIterator, Callable, Iterable
from dataclasses import dataclass
from typing import Any

from cutwatch.bus.cloud_events import decode_with_headers
from cutwatch.bus.codec import MessageError
from cutwatch.bus.sender import Sender
from cutwatch.errors import ServerError
from cutwatch.telemetry.health import HEALTH
from cutwatch.telemetry.retry import Backoff, retrying

log = logging.getLogger(__name__)

# A locked database is free again in moments; one that is down need not be asked often.
SERVER_AWAY = Backoff(0.2, 5.0)
# A batch ends at this size, which bounds its memory and how long it holds SQLite's lock.
BATCH_BYTES = 4 << 20
# A topic is paused once so many batches, and at least so many messages, wait for its agent.
QUEUED_BATCHES = 8
QUEUED_MESSAGES = 200
# Never reached: at a full queue Faust stops reading every topic, and alarms would wait for cuts.
QUEUE_SIZE = 1_000_000

# By topic: the messages settled, and when the oldest in hand was sent.
settled: Counter[str] = Counter()
_in_hand: dict[str, float | None] = {}


def lags() -> dict[str, float]:
    now = time.time()
    return {topic: max(now - (sent or now), 0.0) for topic, sent in _in_hand.copy().items()}


@dataclass(frozen=True)
class BatchAgent:
    """`handle` takes up to `most` records, in order. It may be given any of them again."""

    topic: str
    kinds: tuple[type, ...]
    handle: Callable[..., None]
    most: int
    sender: Sender
    # Told of each record and its timestamp, just before `handle` gets them.
    note: Callable[[Iterable[tuple[object, float]]], None] = lambda batch: None

    @property
    def _label(self) -> str:
        return self.topic.rpartition(".")[2]

    def add_to(self, app: Any) -> None:
        settled[self._label], _in_hand[self._label] = 0, None

        async def agent(stream: Any) -> AsyncIterator[None]:
            queue = stream.channel.queue
            queue.pressure_high_size = max(QUEUED_BATCHES * self.most, QUEUED_MESSAGES)
            queue.pressure_drop_size = queue.pressure_high_size // 2
            async for batch in self._batches(stream):
                await self.settle([event.message for event in batch])
                for event in batch:
                    await stream.ack(event)
                yield None

        topic = app.topic(self.topic, key_serializer="raw", value_serializer="raw")
        app.agent(topic, name=self.topic)(agent)

    async def _batches(self, stream: Any) -> AsyncIterator[list[Any]]:
        """What arrived while the last batch was stored. Unlike `take`, it never waits for more."""
        batch: list[Any] = []
        size = 0
        async for event in stream.noack().events():
            # A rebalance empties the queue, and all that is unacknowledged is then read again.
            if batch and batch[0].message.generation_id != event.message.generation_id:
                batch, size = [], 0
            batch.append(event)
            size += len(event.message.value or b"")
            if stream.channel.queue.empty() or len(batch) >= self.most or size >= BATCH_BYTES:
                yield batch
                batch, size = [], 0

    async def settle(self, messages: list[Any]) -> None:
        """Return once each is stored or a dead letter, however long a server is away."""
        _in_hand[self._label] = min(message.timestamp for message in messages)
        pieces = deque([messages])
        in_thread = retrying(ServerError, SERVER_AWAY, self._report)(asyncio.to_thread)
        while pieces:
            await in_thread(self._settle_first, pieces)
        HEALTH.report(self.topic, None)
        settled[self._label] += len(messages)
        _in_hand[self._label] = None

    def _report(self, error: Exception) -> None:
        log.warning("%s; trying again", error)
        HEALTH.report(self.topic, f"it cannot store {self._label}")

    def _settle_first(self, pieces: deque[list[Any]]) -> None:
        """A piece that fails is halved, until the message at fault stands alone."""
        messages, halves = pieces[0], []
        try:
            records: list[Any] = [
                decode_with_headers(m.value, m.headers, *self.kinds) for m in messages
            ]
            self.note(zip(records, (m.timestamp for m in messages), strict=True))
            self.handle(*records)
        except ServerError:
            raise
        except Exception as error:
            if middle := len(messages) // 2:
                halves = [messages[:middle], messages[middle:]]
            else:
                self._reject(messages[0], error)
        pieces.popleft()
        pieces.extendleft(reversed(halves))

    def _reject(self, message: Any, error: Exception) -> None:
        cause = str(error) if isinstance(error, MessageError) else f"not stored: {error!r}"
        place = (message.topic, message.partition, message.offset)
        log.warning("dead letter from %s [%d] at %d: %s", *place, cause[:300])
        self.sender.reject(*place, message.key, message.value, cause)
        self.sender.flush()
