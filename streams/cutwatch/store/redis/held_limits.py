"""A monitor's copy of the limit cache: held in memory, and kept current by a thread."""

import logging
import math
import threading
import time
from collections import ChainMap, defaultdict, deque
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from cutwatch.bus.codec import MessageError, Record, decode
from cutwatch.errors import ServerError
from cutwatch.limits.transfer.lenders import Scope, lending_traits
from cutwatch.limits.transfer.scaling import Pattern
from cutwatch.limits.transfer.sources import rests_on
from cutwatch.model.limits import Limits
from cutwatch.model.machine import Machine
from cutwatch.model.program import Program
from cutwatch.store.redis.cache import Cache, CacheHead
from cutwatch.store.redis.spare_copy import SpareCopy

log = logging.getLogger(__name__)

# New limits reach a monitor within this time.
POLL_S = 0.1
# A Redis that takes longer to answer is taken for down, and asked again.
TIMEOUT_S = 1.0
# A cut waits for limits that are not yet loaded, unless Redis has been silent for this long.
PATIENCE_S = 0.4
# A read that overlaps a write is repeated, so many times at most, and then left to the next poll.
READS = 3
# Limits and plans that no cut has needed for so long make way for new ones.
UNUSED_S = 4 * 86_400.0

INCOMPLETE = "it is empty or incomplete until `cutwatch recompute` refills it"


class HeldLimits:
    """While Redis is down, empty or being refilled, all that is held stays in use.

    Once it is started, only its threads talk to Redis.
    """

    def __init__(self, cache: Cache, spare: SpareCopy | None = None) -> None:
        """What is not held, and Redis does not give in time, is taken from `spare`."""
        self._cache, self._spare = cache, spare
        self._head: CacheHead | None = None
        self._reachable = True
        self._machines: dict[str, Machine] = {}
        self._scopes: dict[str, Scope] = {}
        self._wanted: set[str] = set()
        # Limits that have arrived, until they are made ready for a cut to be scaled from them.
        self._unready: deque[Pattern] = deque()
        # None for a program that Redis does not have.
        self._programs: dict[str, Program | None] = {}
        self._wanted_programs: set[str] = set()
        # When each scope and program was last asked for.
        self._used: dict[str, float] = {}
        # Held while talking to Redis, so that a first load and an update cannot cross.
        self._loading = threading.Lock()
        self._stop = threading.Event()
        self._following = False
        self._needed = threading.Event()
        self._refreshed = threading.Condition()
        # When the request that Redis has not yet answered was sent.
        self._asked = math.inf
        self._unused_before = -math.inf
        # Counts the machine records and the plans that have arrived.
        self.machine_changes = 0

    @property
    def is_loaded(self) -> bool:
        return self._head is not None

    @property
    def is_current(self) -> bool:
        return self._reachable

    def start(self) -> None:
        self.refresh()
        self._following = True
        threading.Thread(target=self._follow, name="limits", daemon=True).start()
        if self._spare:
            follow = self._spare.follow
            threading.Thread(target=follow, args=[self._stop], name="spare", daemon=True).start()

    def stop(self) -> None:
        self._stop.set()

    def machine(self, name: str) -> Machine:
        return self._machines.get(name) or Machine(name=name)

    def limits(self, scope: str) -> Mapping[str, Sequence[Limits]] | None:
        self._need(scope, self._scopes, self._wanted)
        if scope not in self._scopes and self._spare and (values := self._spare.limits(scope)):
            # It is still wanted, so Redis's own replaces it.
            spare = self._merged(Scope(), _readable(values, Limits), self._machines)
            self._scopes.setdefault(scope, spare)
        return self._scopes.get(scope)

    def program(self, digest: str) -> Program | None:
        self._need(digest, self._programs, self._wanted_programs)
        if digest not in self._programs and self._spare and (value := self._spare.program(digest)):
            self._programs.setdefault(digest, next(_readable([value], Program), None))
        return self._programs.get(digest)

    def _need(self, name: str, held: Container[str], wanted: set[str]) -> None:
        self._used[name] = seconds = time.monotonic()
        if name not in held:
            wanted.add(name)
            self._unused_before = seconds - UNUSED_S
            if self._following:
                self._wait_for(name, held)
            elif self._reachable:
                self.refresh()

    def _wait_for(self, name: str, held: Container[str]) -> None:
        self._needed.set()
        with self._refreshed:
            while name not in held and self._reachable and self._following:
                if (left_s := self._asked + PATIENCE_S - time.monotonic()) <= 0:
                    return
                self._refreshed.wait(min(left_s, POLL_S))

    def _drop_unused(self) -> None:
        before, self._unused_before = self._unused_before, -math.inf
        for name, used in self._used.copy().items() if before > -math.inf else ():
            if used < before:
                for held in (self._used, self._scopes, self._programs):
                    held.pop(name, None)

    def refresh(self) -> None:
        """Fetch what changed, and any scope that was asked for. Never raises."""
        with self._loading:
            self._drop_unused()
            try:
                with self._cache.explained():
                    problem = None if self._fetch() else INCOMPLETE
            except ServerError as error:
                problem = str(error)
            self._asked = math.inf
            if problem and self._reachable:
                log.warning("the limit cache is unusable, so the limits in hand stay: %s", problem)
            elif not problem and not self._reachable:
                log.warning("the limit cache is usable again")
            self._reachable = not problem
        with self._refreshed:
            self._refreshed.notify_all()

    def _follow(self) -> None:
        try:
            while not self._stop.is_set():
                self._needed.wait(POLL_S)
                self._needed.clear()
                self.refresh()
                self._make_ready()
        finally:
            self._following = False

    def _make_ready(self) -> None:
        """Work out what a cut's start would else have to, for a while, unless a cut is waiting."""
        until = time.monotonic() + POLL_S / 2
        while self._unready and not self._needed.is_set() and time.monotonic() < until:
            pattern = self._unready.popleft()
            machine = self.machine(pattern.limits.machine)
            # What damaged limits raise, they raise again for the cut that needs them.
            with suppress(Exception):
                _ = pattern.engagement, rests_on(pattern.limits, machine, machine.main_load)

    def _fetch(self, reads: int = READS) -> bool:
        """False if the cache is incomplete."""
        self._asked = time.monotonic()
        cache, old, head = self._cache, self._head, self._cache.claimed_head()
        if head is None:
            return False
        if head == old and not (self._wanted or self._wanted_programs):
            return True
        refilled = old is None or old.fill != head.fill
        whole = sorted(self._wanted | set(self._scopes) if refilled else self._wanted.copy())
        changed = [] if refilled or old is None else self._changes(old)
        digests = self._wanted_programs | (set(self._programs) if refilled else set())
        changed += [("programs", digest) for digest in digests]

        # One transaction, so that a machine and the limits built on its calibration come together.
        pipeline = cache.client.pipeline(transaction=True)
        hashes = [*(f"limits:{scope}" for scope in whole), *(["machines"] if refilled else [])]
        for name in hashes:
            pipeline.hvals(cache.key(name))
        for name, field in changed:
            pipeline.hget(cache.key(name), field)
        replies = pipeline.execute()
        # An evicted key reads as an empty one. It stays missing until the next fill, so what is
        # still there now was there for the reads.
        if cache.has_lost({"changes", *hashes, *(name for name, _ in changed)}):
            return False
        now = cache.head() if refilled else cache.claimed_head()
        self._asked = math.inf
        if now is None or now.fill != head.fill:
            return False
        if now != head:
            # The replies hold a part of a change that was not listed.
            return reads == 1 or self._fetch(reads - 1)

        rest, machines = replies[len(whole) :], self._machines
        if refilled:
            values = rest.pop(0)
            machines = {machine.name: machine for machine in _readable(values, Machine)}
            machines = (self._machines if len(machines) < len(values) else {}) | machines
        for scope, values in zip(whole, replies, strict=False):
            limits = list(_readable(values, Limits))
            if len(limits) < len(values):
                limits[:0] = (x for own in self._scopes.get(scope, {}).values() for x in own)
            self._scopes[scope] = self._merged(Scope(), limits, machines)
        self._machines = machines
        self.machine_changes += refilled
        self._take(zip(changed, rest, strict=True))
        self._wanted_programs -= digests
        self._wanted.difference_update(whole)
        self._head = head
        return True

    def _changes(self, old: CacheHead) -> list[tuple[str, str]]:
        """The changed entries among those that are held."""
        return [
            (name, field)
            for name, field in self._cache.changes(old)
            if name == "machines"
            or field in self._programs
            or name.removeprefix("limits:") in self._scopes
        ]

    def _take(self, entries: Iterable[tuple[tuple[str, str], bytes | None]]) -> None:
        """Decode all of a change before any of it is shown to the monitor's thread."""
        programs: dict[str, Program | None] = {}
        machines: dict[str, Machine] = {}
        newer: dict[str, list[Limits]] = defaultdict(list)
        for (name, field), value in entries:
            if name == "programs":
                programs[field] = next(_readable([value], Program), None) if value else None
            elif name == "machines":
                machines |= {each.name: each for each in _readable([value], Machine)}
            else:
                newer[name.removeprefix("limits:")] += _readable([value], Limits)
        # Most changes of a machine are of its work, which no index holds.
        moved = {
            n for n, x in machines.items() if lending_traits(x) != lending_traits(self.machine(n))
        }
        latest = ChainMap(machines, self._machines)
        scopes = {
            name: self._merged(scope, newer[name], latest, moved)
            for name, scope in self._scopes.copy().items()
            if name in newer or not scope.keys().isdisjoint(moved)
        }
        self._programs |= programs
        self._scopes |= scopes
        self._machines |= machines
        self.machine_changes += len(machines) + sum(map(bool, programs.values()))

    def _merged(
        self,
        scope: Scope,
        newer: Iterable[Limits],
        machines: Mapping[str, Machine],
        moved: Iterable[str] = (),
    ) -> Scope:
        """A new mapping, so that the monitor's thread never sees one change under it."""
        changed: dict[str, dict[str, Limits]] = {}
        for limits in newer:
            if (name := limits.machine) not in changed:
                changed[name] = {each.operation: each for each in scope.get(name, ())}
            changed[name][limits.operation] = limits
        operations = {name: [own[key] for key in sorted(own)] for name, own in changed.items()}
        names = {*changed, *filter(scope.__contains__, moved)}
        merged = scope.updated(operations, (machines.get(x) or Machine(name=x) for x in names))
        if self._following and (lenders := merged.lenders):
            self._unready.extend(each for name in changed for each in lenders.patterns(name))
        return merged


def _readable(values: Iterable[bytes | None], kind: type[Record]) -> Iterator[Record]:
    """A damaged record is left out, and its last version stays, so that it holds no other up."""
    for value in values:
        try:
            yield decode(value, kind)
        except MessageError as error:
            log.warning("a record in the limit cache is left out: %s", error)
