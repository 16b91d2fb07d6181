"""Faust's consumer, mended to commit past messages that the broker dropped before they were read.

Faust commits only offsets that follow each other, and notes the gaps that it reads across. It
overlooks one that follows offset 0, and then never commits that partition again.
"""

from collections.abc import AsyncIterator
from typing import Any

from faust.transport.drivers.aiokafka import Consumer


class GapMindingConsumer(Consumer):
    async def getmany(self, timeout: float) -> AsyncIterator[Any]:
        async for partition, message in super().getmany(timeout):
            if self._read_offset[partition] == 0 and message.offset > 1:
                await self._add_gap(partition, 1, message.offset - 1)
            yield partition, message
