"""A monitor's metrics and health. Fetches and events are counted; a scrape works out the rest."""

import time
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager

from confluent_kafka import Message

from cutwatch.detection.engine import Engine
from cutwatch.detection.track import Event
from cutwatch.model.alarm import Alarm
from cutwatch.model.cut import Cut
from cutwatch.processors.monitor.silence import Silence
from cutwatch.store.redis.held_limits import HeldLimits
from cutwatch.telemetry import metrics
from cutwatch.telemetry.health import HEALTH

STATES = ("watched", "learning", "unmonitored", "no_cut_yet", "silent", "signed_off")


class Readings:
    def __init__(self, engine: Engine, publish: Callable[[Event], None]) -> None:
        self._engine = engine
        self._publish = publish
        self._messages = 0
        self._first: Message | None = None
        # For each machine, what its last cut says of it.
        self._last_cut: dict[str, str] = {}

    def fetched(self, messages: Sequence[Message]) -> None:
        self._messages += len(messages)
        self._first = messages[0] if messages else None

    def publish(self, event: Event) -> None:
        """Send an event on, then count it. The engine must still be at the event's sample."""
        self._publish(event)
        if isinstance(event, Cut):
            metrics.CUTS.labels(event.verdict).inc()
            self._last_cut[event.machine] = event.coverage
        elif isinstance(event, Alarm) and event.category == "cut":
            sent = self._engine.progress(event.machine).sent
            if sent > 0:
                metrics.ALARM_LATENCY.observe(max(time.time() - sent, 0.0))

    def review(self, limits: HeldLimits, *, in_group: bool) -> None:
        """Call at least every few seconds. With Redis down, the limits in memory are enough."""
        HEALTH.beat()
        HEALTH.servers["redis"] = limits.is_current
        HEALTH.report("limits", None if limits.is_loaded else "it has no limits from Redis yet")
        HEALTH.report("group", None if in_group else "it is not in its consumer group")

    def offered(
        self, silence: Silence, partitions: Collection[int]
    ) -> AbstractContextManager[None]:
        def machines_that_are(wanted: str) -> dict[str, float]:
            return {name: 1 for name, state in self._states(silence).items() if state == wanted}

        def counts() -> dict[str, float]:
            states = list(self._states(silence).values())
            return {state: states.count(state) for state in STATES}

        for verdict in ("ok", "alarm", "unmonitored"):
            metrics.CUTS.labels(verdict)
        return metrics.reading(
            {
                metrics.LAG: lambda: {"samples": self.lag_s()},
                metrics.MESSAGES: lambda: {"samples": self._messages},
                metrics.PARTITIONS: lambda: len(partitions),
                metrics.MACHINES: counts,
                metrics.MACHINE_SILENT: lambda: machines_that_are("silent"),
                metrics.MACHINE_UNMONITORED: lambda: machines_that_are("unmonitored"),
            }
        )

    def lag_s(self) -> float:
        stamp_ms = -1 if (first := self._first) is None else first.timestamp()[1]
        return max(time.time() - stamp_ms / 1000, 0.0) if stamp_ms > 0 else 0.0

    def _states(self, silence: Silence) -> dict[str, str]:
        def state_of(machine: str) -> str:
            if machine in silence.silent:
                return "silent"
            if not self._engine.contexts(machine):
                return "signed_off"
            return self._last_cut.get(machine, "no_cut_yet")

        # A copy, as the monitor's thread goes on meanwhile.
        return {name: state_of(name) for name in list(self._engine.machines)}
