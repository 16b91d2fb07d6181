"""A monitor's undecoded copy of all limits and plans, for when Redis cannot give them.

A monitor decodes only what its machines use. With Redis down it may yet take over another's
machines, or see a new job begin.
"""

import logging
import threading
from contextlib import suppress

from cutwatch.errors import ServerError
from cutwatch.store.redis.cache import Cache, CacheHead

log = logging.getLogger(__name__)

# The copy is this much behind Redis at most, once it has been read.
POLL_S = 1.0
# A larger cache is copied in part, so that it cannot take a monitor's memory.
MOST_BYTES = 256 * 2**20
# Records in one request. Each may have tens of kB, and no other monitor must wait for them.
AT_ONCE = 20


class _Hashes:
    """Each of the cache's hashes is here whole or not at all."""

    def __init__(self) -> None:
        self.by_name: dict[str, dict[bytes, bytes]] = {}
        self.is_full = False
        self._bytes = 0

    def put(self, name: str, field: bytes, value: bytes) -> None:
        if self.is_full and name not in self.by_name:
            return
        fields = self.by_name.setdefault(name, {})
        self._bytes += len(value) - len(fields.get(field, b""))
        fields[field] = value
        if self._bytes > MOST_BYTES:
            if not self.is_full:
                log.warning("the limit cache is too large for a whole spare copy of it to be kept")
            self.is_full = True
            self._bytes -= sum(map(len, self.by_name.pop(name).values()))


class SpareCopy:
    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._head: CacheHead | None = None
        self._hashes = _Hashes()
        # Never held while talking to Redis.
        self._lock = threading.Lock()

    def limits(self, scope: str) -> list[bytes]:
        """Empty if the copy does not have the scope."""
        with self._lock:
            return list(self._hashes.by_name.get(f"limits:{scope}", {}).values())

    def program(self, digest: str) -> bytes | None:
        with self._lock:
            return self._hashes.by_name.get("programs", {}).get(digest.encode())

    def follow(self, stop: threading.Event) -> None:
        self.refresh()
        while not stop.wait(POLL_S):
            self.refresh()

    def refresh(self) -> None:
        """Never raises. While Redis is down or incomplete, the copy stays as it is."""
        with suppress(ServerError), self._cache.explained():
            old, head = self._head, self._cache.claimed_head()
            if head is None or head == old:
                return
            if old and old.fill == head.fill:
                self._copy_changes(old)
            elif not self._copy_all(head):
                return
            self._head = head

    def _copy_all(self, head: CacheHead) -> bool:
        cache, hashes = self._cache, _Hashes()
        listed = (name.decode() for name in cache.client.smembers(cache.key("index")))
        # Plans first, as no limits of a planned cut are found without its plan.
        names = sorted(filter(_is_copied, listed), key=lambda name: name != "programs")
        records = (
            (name, field, value)
            for name in names
            for field, value in cache.client.hscan_iter(cache.key(name), count=AT_ONCE)
        )
        for record in records:
            hashes.put(*record)
            if hashes.is_full:
                break
        now = cache.head()
        if now is None or now.fill != head.fill:
            return False
        self._hashes = hashes
        return True

    def _copy_changes(self, since: CacheHead) -> None:
        cache = self._cache
        changes = [(name, field) for name, field in cache.changes(since) if _is_copied(name)]
        values = [cache.client.hget(cache.key(name), field) for name, field in changes]
        with self._lock:
            for (name, field), value in zip(changes, values, strict=True):
                if value:
                    self._hashes.put(name, field.encode(), value)


def _is_copied(name: str) -> bool:
    return name == "programs" or name.startswith("limits:")
