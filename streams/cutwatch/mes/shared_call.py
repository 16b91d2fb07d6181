"""Merge the calls made while one is under way into the next. A lone call is made at once."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class SharedCall(Generic[Item, Result]):
    def __init__(self, call: Callable[[list[Item]], Awaitable[Result]]) -> None:
        self._call = call
        self._turn = asyncio.Lock()
        self._items: list[Item] = []
        self._next: asyncio.Task[Result] | None = None

    async def __call__(self, *items: Item) -> Result:
        """The result, or the exception, of a call that begins after this and has these items."""
        self._items += items
        self._next = self._next or asyncio.create_task(self._run())
        return await asyncio.shield(self._next)

    async def _run(self) -> Result:
        async with self._turn:
            items, self._items, self._next = self._items, [], None
            return await self._call(items)
