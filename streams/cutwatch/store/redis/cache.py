"""The layout of the limit cache in Redis, and writing to it.

    PREFIX:machines        hash: name -> Avro Machine
    PREFIX:programs        hash: digest -> Avro Program
    PREFIX:limits:SCOPE    hash: operation -> Avro Limits
    PREFIX:changes         sorted set: "KEY FIELD", scored by the change that last wrote it
    PREFIX:index           set: the names of the keys above that must exist, and its own
    PREFIX:head            "FILL CHANGE", written last; until then, FILL alone

FILL is new each time that the cache is filled from nothing, and CHANGE counts the writes since.
Redis may evict any key. With no whole head, or with a key of the index missing, the cache is
incomplete: nothing more is written to it until it is filled again, so a key is whole or absent.

On a cluster each name follows PREFIX:{PREFIX}:, as a transaction's keys must share a slot.
"""

import re
import secrets
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.exceptions import ClusterCrossSlotError, MovedError, RedisClusterException
from redis.retry import Retry

from cutwatch.bus.codec import encode
from cutwatch.errors import InputError, ServerError
from cutwatch.model.limits import Limits
from cutwatch.model.machine import Machine
from cutwatch.model.program import Program

Cached = Machine | Limits | Program

# Records or keys in one request, so that none blocks Redis for long.
BATCH = 500
EVICTED = "it evicts keys of the limit cache: give it more memory"


@dataclass(frozen=True)
class CacheHead:
    fill: str
    change: int

    def __str__(self) -> str:
        return f"{self.fill} {self.change}"


class Cache:
    """It first talks to Redis when `client` or `key` is used. Those then raise ServerError."""

    def __init__(self, url: str, prefix: str, timeout_s: float = 10.0) -> None:
        self._url, self._prefix = url, prefix
        self._options: dict[str, Any] = {
            "socket_timeout": timeout_s,
            "socket_connect_timeout": timeout_s,
            "retry": Retry(NoBackoff(), 1),
        }
        try:
            self._node = redis.Redis.from_url(url, **self._options)
        except ValueError:
            raise InputError("the Redis setting is not a valid URL") from None

    @cached_property
    def client(self) -> Any:
        """A cluster's node has a URL like any server's, but refuses keys of two slots at once."""
        with self.explained():
            try:
                self._node.exists(f"{self._prefix}:head", f"{self._prefix}:index")
            except (ClusterCrossSlotError, MovedError):
                return redis.RedisCluster.from_url(self._url, **self._options)
        return self._node

    def key(self, name: str) -> str:
        tag = "" if self.client is self._node else f"{{{self._prefix}}}:"
        return f"{self._prefix}:{tag}{name}"

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except (redis.RedisError, RedisClusterException) as error:
            raise ServerError(f"Redis: {error}") from None

    def head(self) -> CacheHead | None:
        """None unless the cache is complete. The check takes longer the more scopes there are."""
        with self.explained():
            head = self.claimed_head()
            keys = [self.key(name.decode()) for name in self.client.smembers(self.key("index"))]
            return head if keys and self.client.exists(*keys) == len(keys) else None

    def claimed_head(self) -> CacheHead | None:
        """As it was last written, whatever has been evicted since."""
        with self.explained():
            return parse_head(self.client.get(self.key("head")))

    def changes(self, since: CacheHead) -> list[tuple[str, str]]:
        """The key's name and the field of each entry that was written after that head."""
        with self.explained():
            members = self.client.zrangebyscore(self.key("changes"), since.change + 1, "+inf")
        places = (member.decode().partition(" ") for member in members)
        return [(name, field) for name, _, field in places]

    def has_lost(self, names: Collection[str]) -> bool:
        """Whether the index is gone, or any of these keys that it lists."""
        pipeline = self.client.pipeline(transaction=True)
        pipeline.exists(self.key("index"))
        for name in names:
            pipeline.sismember(self.key("index"), name).exists(self.key(name))
        with self.explained():
            indexed, *replies = pipeline.execute()
        pairs = zip(replies[::2], replies[1::2], strict=True)
        return not indexed or any(listed and not exists for listed, exists in pairs)

    def fill(self, records: Iterable[Cached]) -> CacheHead:
        """Replace all that the cache holds."""
        head = CacheHead(secrets.token_hex(8), 0)
        written: dict[str, set[str]] = defaultdict(set)
        with self.explained():
            # A flush, or another fill, takes this mark away, and the head is then not written.
            self.client.set(self.key("head"), head.fill)
            for key in self.client.scan_iter(self.key("limits:*"), BATCH):
                self.client.delete(key)
            self.client.delete(*map(self.key, ("machines", "programs", "changes", "index")))
            remaining = iter(records)
            pipeline = self.client.pipeline(transaction=False)
            while batch := list(islice(remaining, BATCH)):
                for record in batch:
                    name, field = _place(record)
                    pipeline.hset(self.key(name), field, encode(record))
                    written[name].add(field)
                pipeline.execute()
            # A hash that was evicted midway has begun again with the next field.
            for name in written:
                pipeline.hlen(self.key(name))
            sizes = pipeline.execute()
        with self._moving_head(head.fill, head) as transaction:
            if sizes != [len(fields) for fields in written.values()]:
                raise redis.WatchError(EVICTED)
            transaction.sadd(self.key("index"), "index", *written)
        return head

    def update(self, head: CacheHead, records: Iterable[Cached]) -> CacheHead:
        """Write changes as one transaction. It fails if the cache is no longer at `head`."""
        after = CacheHead(head.fill, head.change + 1)
        values = {_place(record): encode(record) for record in records}
        names = {name for name, _ in values} | ({"changes"} if values else set())
        with self._moving_head(str(head), after, kept={"index", *names}) as transaction:
            for (name, field), value in values.items():
                transaction.hset(self.key(name), field, value)
                transaction.zadd(self.key("changes"), {f"{name} {field}": after.change})
            transaction.sadd(self.key("index"), "index", *names)
        return after

    @contextmanager
    def _moving_head(
        self, before: str, after: CacheHead, kept: Collection[str] = ()
    ) -> Iterator[Any]:
        """A transaction that ends by writing the head.

        It fails unless that is as `before`, or if any of the keys `kept` has been evicted.
        """
        with self.explained(), self.client.pipeline(transaction=True) as pipeline:
            pipeline.watch(*map(self.key, ("head", *kept)))
            if pipeline.get(self.key("head")) != before.encode():
                raise redis.WatchError("the limit cache changed while it was being written")
            if kept and self.has_lost(kept):
                raise redis.WatchError(EVICTED)
            pipeline.multi()
            yield pipeline
            pipeline.set(self.key("head"), str(after))
            pipeline.execute()


def parse_head(stored: bytes | None) -> CacheHead | None:
    found = re.fullmatch(rb"(\w+) (\d+)", stored or b"")
    return CacheHead(found[1].decode(), int(found[2])) if found else None


def _place(record: Cached) -> tuple[str, str]:
    if isinstance(record, Machine):
        return "machines", record.name
    if isinstance(record, Program):
        return "programs", record.digest
    return f"limits:{record.scope}", record.operation
