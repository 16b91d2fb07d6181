"""The layout of the limit cache in Redis, and writing to it.

    PREFIX:machines        hash: name -> Avro Machine
    PREFIX:programs        hash: digest -> Avro Program
    PREFIX:limits:SCOPE    hash: operation -> Avro Limits
    PREFIX:changes         sorted set: "KEY FIELD", scored by the change that last wrote it
    PREFIX:head            "FILL CHANGE", written last; until then, FILL alone

FILL is new each time that the cache is filled from nothing, and CHANGE counts the writes since.
With no whole head, the cache is incomplete and nothing is read from it.
"""

import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from cutwatch.bus.codec import encode
from cutwatch.errors import InputError, ServerError
from cutwatch.method.records import Limits, Machine, Program

Cached = Machine | Limits | Program

BATCH = 500


@dataclass(frozen=True)
class Head:
    fill: str
    change: int

    def __str__(self) -> str:
        return f"{self.fill} {self.change}"


class Cache:
    def __init__(self, url: str, prefix: str, timeout_s: float = 10.0) -> None:
        try:
            self.client: Any = redis.Redis.from_url(
                url,
                socket_timeout=timeout_s,
                socket_connect_timeout=timeout_s,
                retry=Retry(NoBackoff(), 1),
            )
        except ValueError:
            raise InputError("the Redis setting is not a valid URL") from None
        self._prefix = prefix

    def key(self, name: str) -> str:
        return f"{self._prefix}:{name}"

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except redis.RedisError as error:
            raise ServerError(f"Redis: {error}") from None

    def head(self) -> Head | None:
        with self.explained():
            return parse_head(self.client.get(self.key("head")))

    def fill(self, records: Iterable[Cached]) -> Head:
        """Replace all that the cache holds."""
        head = Head(secrets.token_hex(8), 0)
        with self.explained():
            # A flush, or another fill, takes this mark away, and the head is then not written.
            self.client.set(self.key("head"), head.fill)
            for key in self.client.scan_iter(self.key("limits:*"), BATCH):
                self.client.delete(key)
            self.client.delete(*map(self.key, ("machines", "programs", "changes")))
            remaining = iter(records)
            while batch := list(islice(remaining, BATCH)):
                pipeline = self.client.pipeline(transaction=False)
                for record in batch:
                    name, field = _place(record)
                    pipeline.hset(self.key(name), field, encode(record))
                pipeline.execute()
        with self._moving_head(head.fill, head):
            pass
        return head

    def update(self, head: Head, records: Iterable[Cached]) -> Head:
        """Write changes as one transaction. It fails if the cache is no longer at `head`."""
        after = Head(head.fill, head.change + 1)
        with self._moving_head(str(head), after) as pipeline:
            for record in records:
                name, field = _place(record)
                pipeline.hset(self.key(name), field, encode(record))
                pipeline.zadd(self.key("changes"), {f"{name} {field}": after.change})
        return after

    @contextmanager
    def _moving_head(self, before: str, after: Head) -> Iterator[Any]:
        """A transaction that ends by writing the head, and fails unless that is as `before`."""
        with self.explained(), self.client.pipeline() as pipeline:
            pipeline.watch(self.key("head"))
            if pipeline.get(self.key("head")) != before.encode():
                raise redis.WatchError("the limit cache changed while it was being written")
            pipeline.multi()
            yield pipeline
            pipeline.set(self.key("head"), str(after))
            pipeline.execute()


def parse_head(stored: bytes | None) -> Head | None:
    found = re.fullmatch(rb"(\w+) (\d+)", stored or b"")
    return Head(found[1].decode(), int(found[2])) if found else None


def _place(record: Cached) -> tuple[str, str]:
    if isinstance(record, Machine):
        return "machines", record.name
    if isinstance(record, Program):
        return "programs", record.digest
    return f"limits:{record.scope}", record.operation
