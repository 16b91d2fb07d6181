"""Corrections to Faust's consumer. They reach into Faust and aiokafka, so both are pinned."""

# ruff: noqa: SLF001
import asyncio
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any

import aiokafka
from faust.transport.drivers.aiokafka import Consumer
from faust.types import TP, Message

from cutwatch.processors.agents.gathering import Gathering

# Faust lets a fetch wait 1.5 s, and has no setting for it. Kafka answers as soon as a message
# comes, but the embedded broker waits the time out, which would delay every alarm.
EMBEDDED_FETCH_WAIT_MS = 50
EMBEDDED_CLIENT_ID = "cutwatch-embedded"

_gathering = Gathering()


class _Client(aiokafka.AIOKafkaConsumer):  # type: ignore[misc]
    def __init__(self, *topics: str, **options: Any) -> None:
        self._embedded = options.get("client_id") == EMBEDDED_CLIENT_ID
        if self._embedded:
            options["fetch_max_wait_ms"] = EMBEDDED_FETCH_WAIT_MS
        super().__init__(*topics, **options)

    async def start(self) -> None:
        await super().start()
        # The embedded broker keeps so little that replays pace themselves by the archive.
        if not self._embedded:
            fetcher = self._fetcher
            fetcher._proc_fetch_request = partial(_fetch_gathered, fetcher._proc_fetch_request)


async def _fetch_gathered(
    fetch: Callable[..., Awaitable[bool]], assignment: Any, broker: int, request: Any
) -> bool:
    """Leave out the topics that are gathering, and end the fetch when the first of them is due.

    Pausing them would not do: it discards what other brokers have already sent.
    """
    now, waits, asked = time.monotonic(), [], []
    for topic, places in request.topics:
        wait_s = _gathering.wait_s(broker, topic, now)
        ends = ((assignment.state_value((topic, n)).highwater, at) for n, at, _ in places)
        if wait_s and not any(end is None or end > at for end, at in ends):
            waits.append(wait_s)
        else:
            asked.append((topic, places))
    if waits and not asked:
        with suppress(asyncio.CancelledError):  # As aiokafka's own fetch ends at a rebalance.
            await asyncio.sleep(min(waits))
        return False
    if waits:
        request._topics, request._max_wait_ms = asked, math.ceil(1000 * min(waits))
    arrived = await fetch(assignment, broker, request)
    _gathering.note_fetch(broker, [topic for topic, _ in asked], time.monotonic())
    return arrived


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
            _gathering.note_message(partition.topic, message.key, time.monotonic())
            yield partition, message

    async def perform_seek(self) -> None:
        self._at_zero.clear()  # Reading goes on from the committed offsets.
        await super().perform_seek()


class _Consumer(GapSkippingConsumer):
    """Without two costs that are larger than storing what it reads."""

    async def wait_first(self, *waited: Any, timeout: Any = None) -> Any:
        """Faust makes four tasks for each message, to race its delivery against a rebalance.

        Only a rebalance can hold a delivery up, as no queue is ever full.
        """
        delivery, *others = waited
        if not (others and self.app.flow_control.is_active()):
            return await super().wait_first(*waited, timeout=timeout)
        for other in others:
            other.close()
        return await delivery

    async def verify_all_partitions_active(self) -> None:
        """It would only log a partition that is stuck, which the lag metric shows."""


def install_consumer(app: Any) -> None:
    """Call before the app starts. The short fetch wait goes by the app's `broker_client_id`."""
    app.transport.Consumer = _Consumer
    # Faust makes its client by this name, and takes no other class. Other clients are unchanged.
    aiokafka.AIOKafkaConsumer = _Client
