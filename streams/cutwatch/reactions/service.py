"""The `react` role. One worker acts for all machines, and any other stands by."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from cutwatch.bus.cloud_events import AlarmDetails
from cutwatch.bus.codec import adapter, prepare
from cutwatch.bus.kafka import Kafka
from cutwatch.bus.sender import Sender
from cutwatch.model.alarm import Alarm
from cutwatch.model.handshakes import Handshake, Pulses
from cutwatch.model.reactions import Directives, ReactionStep
from cutwatch.reactions.lease import RENEW_S, Lease
from cutwatch.reactions.plc import connector_of
from cutwatch.reactions.reactor import Reactor
from cutwatch.reactions.turn import Turn
from cutwatch.settings import Settings
from cutwatch.settings.reactions import PlcSettings
from cutwatch.telemetry import metrics
from cutwatch.telemetry.health import HEALTH
from cutwatch.telemetry.promptness import favour_promptness

# How soon a stop, or a change in the group, is noticed.
POLL_S = 0.05
# How often the alarm topic is looked at for new partitions.
PARTITIONS_S = 5.0


class Worker:
    def __init__(self, kafka: Kafka, settings: Settings) -> None:
        self._kafka, self._settings = kafka, settings
        prepare(Alarm, Directives, Handshake, Pulses, ReactionStep)
        adapter(AlarmDetails)
        for section in settings.reactions.values():
            if isinstance(section, PlcSettings) and section.armed:
                connector_of(section)
        self._sender = Sender(kafka)
        self._sender.connect("reactions", "handshakes")
        self._lease = Lease(kafka, self._sender, self._end_turn)
        self._thread = ThreadPoolExecutor(1, "turn")
        self._turn: tuple[Turn, Future[None]] | None = None
        self._renewal_due = self._partitions_due = 0.0

    def run(self, stop: threading.Event, on_ready: Callable[[], None]) -> None:
        """Until stopped. `on_ready` is called once it acts, or knows that another does."""
        favour_promptness()
        ready = False
        try:
            with metrics.reading(self._readings()):
                while not stop.is_set():
                    self._step()
                    HEALTH.beat()
                    HEALTH.report("group", None if self._is_ready() else "it is not in its group")
                    if not ready and (ready := self._is_ready()):
                        on_ready()
        finally:
            try:
                self._end_turn()
            finally:
                self._lease.close()

    def _step(self) -> None:
        lease = self._lease
        lease.poll(POLL_S)
        if self._turn and self._turn[1].done():
            self._end_turn()
        if self._turn and time.monotonic() >= self._partitions_due:
            self._partitions_due = time.monotonic() + PARTITIONS_S
            if lease.misses_partitions():
                self._end_turn()
                lease.renew()
        if lease.is_chosen and not self._turn:
            offsets, behind = lease.begin()
            lease.renew()
            turn = Turn(self._kafka, self._settings, lease, self._sender)
            self._turn = turn, self._thread.submit(turn.run, offsets, behind=behind)
        elif lease.is_chosen and time.monotonic() >= self._renewal_due:
            self._renewal_due = time.monotonic() + RENEW_S
            lease.renew()

    def _end_turn(self) -> None:
        """Raises whatever the turn did."""
        if self._turn:
            (turn, running), self._turn = self._turn, None
            turn.over.set()
            running.result()

    def _is_ready(self) -> bool:
        if turn := self._turn:
            return turn[0].has_begun.is_set() and self._lease.is_held()
        return self._lease.has_joined and not self._lease.is_chosen

    def _readings(self) -> dict[metrics.Reading, Callable[[], metrics.Values]]:
        def of_armed(value: Callable[[Reactor], float]) -> Callable[[], dict[str, float]]:
            def read() -> dict[str, float]:
                reactors = turn[0].reactors if (turn := self._turn) else {}
                return {name: value(x) for name, x in reactors.items() if x.settings.armed}

            return read

        return {
            metrics.REACT_ACTING: lambda: float(self._lease.is_held()),
            metrics.PLC_UP: of_armed(lambda each: each.error is None),
            metrics.PLC_HEARTBEAT: of_armed(
                lambda each: each.error is None and each.vitals.is_alive(time.time())
            ),
            metrics.REACTIONS_HELD: of_armed(lambda each: len(each.state.latches)),
        }
