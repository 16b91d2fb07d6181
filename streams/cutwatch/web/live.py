"""One reader of the samples, for the machines that someone is looking at and no others."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing

from confluent_kafka import Consumer, Message, TopicPartition

from cutwatch.bus.addresses import Addresses
from cutwatch.errors import ServerError
from cutwatch.processors.monitor.intake import warm_up
from cutwatch.store.redis.cache import Cache
from cutwatch.store.redis.held_limits import TIMEOUT_S, HeldLimits
from cutwatch.web.activity import OVERDUE_S
from cutwatch.web.reports import Reports
from cutwatch.web.shadow import LiveCut, Shadow

MOST_MACHINES = 100
# A machine is followed for this long after the last look.
LINGER_S = 15.0
BATCH = 20_000
POLL_S = 0.1


class Live:
    def __init__(self, reports: Reports) -> None:
        self._reports = reports
        self._lock = threading.Lock()
        self._looked: dict[str, float] = {}
        self._shadows: dict[str, Shadow] = {}
        self._heard: dict[str, float] = {}
        self._views: dict[str, list[LiveCut]] = {}

    def look(self, machine: str) -> tuple[list[LiveCut], float | None]:
        """Each channel's cut, and the seconds since it sent anything. The first look starts it."""
        with self._lock:
            self._expire()
            if machine not in self._looked and len(self._looked) >= MOST_MACHINES:
                raise ServerError(f"one server draws at most {MOST_MACHINES} machines at once")
            self._looked[machine] = time.monotonic()
            if machine not in self._views and (shadow := self._shadows.get(machine)):
                self._views[machine] = shadow.views()
            heard = self._heard.get(machine)
            return self._views.get(machine, []), heard and time.monotonic() - heard

    def read(self, addresses: Addresses, go_on: Callable[[], bool]) -> None:
        while go_on():
            if self._looked:
                self._follow(addresses, go_on)
            time.sleep(POLL_S)

    def _follow(self, addresses: Addresses, go_on: Callable[[], bool]) -> None:
        """Until nobody is looking."""
        kafka = addresses.need_kafka()
        warm_up()
        limits = HeldLimits(Cache(addresses.need_redis(), kafka.prefix, TIMEOUT_S))
        limits.start()
        try:
            # Partitions are assigned by hand, so it joins no group and no monitor rebalances.
            with closing(kafka.consumer("console", **{"fetch.wait.max.ms": 50})) as consumer:
                while go_on() and self._looked:
                    self._attach(consumer, kafka.name("samples"), limits)
                    self._take(consumer.consume(BATCH, POLL_S))
        finally:
            limits.stop()
            with self._lock:
                self._shadows, self._views, self._heard = {}, {}, {}

    def _attach(self, consumer: Consumer, topic: str, limits: HeldLimits) -> None:
        with self._lock:
            self._expire()
            before = dict(self._shadows)
            for name in self._looked:
                report, shadow = self._reports.latest.get(name), before.get(name)
                if not report or (shadow and shadow.partition == report.partition):
                    continue
                # After an old checkpoint, the partition may hold hours of other machines' samples.
                news = self._reports.news(name) or report
                if time.time() - news.written < OVERDUE_S and report.checkpoint:
                    self._shadows[name] = Shadow(report.checkpoint, report.partition, limits)
            for name in before.keys() - self._looked.keys():
                for held in (self._shadows, self._views, self._heard):
                    held.pop(name, None)
            if self._shadows == before:
                return
            starts: dict[int, int] = {}
            for shadow in self._shadows.values():
                starts[shadow.partition] = min(
                    shadow.offset, starts.get(shadow.partition, shadow.offset)
                )
        consumer.assign([TopicPartition(topic, *each) for each in starts.items()])

    def _take(self, messages: list[Message]) -> None:
        wanted = {name.encode(): name for name in self._shadows}
        own, ends = defaultdict(list), {}
        for message in messages:
            if not message.error():
                ends[message.partition()] = message
                if name := wanted.get(message.key() or b""):
                    own[name].append(message)
        with self._lock:
            for name, theirs in own.items():
                self._shadows[name].take(theirs)
                self._heard[name] = time.monotonic()
                self._views.pop(name, None)
            # A quiet machine must not hold its partition's place back.
            for shadow in self._shadows.values():
                if (end := ends.get(shadow.partition)) is not None:
                    shadow.offset = max(shadow.offset, (end.offset() or 0) + 1)

    def _expire(self) -> None:
        since = time.monotonic() - LINGER_S
        self._looked = {name: when for name, when in self._looked.items() if when > since}
