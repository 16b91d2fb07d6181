"""Report each machine's signals, for the console."""

import math
import time
from collections import deque
from collections.abc import Collection
from dataclasses import replace

from cutwatch.bus.codec import encode
from cutwatch.bus.kafka import ONLY_PARTITION
from cutwatch.bus.sender import Sender
from cutwatch.model.handshakes import PlcStatus
from cutwatch.model.reactions import Action
from cutwatch.reactions import handshake
from cutwatch.reactions.reactor import Reactor
from cutwatch.settings.reactions import PlcSettings
from cutwatch.telemetry.clock import now

TOPIC = "plc-status"
# A status that has not changed is repeated this often, which shows that `react` lives.
REPEAT_S = 5.0
# Each call takes this share of the machines, so that no stop waits for a burst of reports.
SHARE = 0.1


class StatusReporter:
    def __init__(self, reactors: Collection[Reactor], sender: Sender) -> None:
        self._queue, self._sender = deque(reactors), sender
        self._last: dict[str, PlcStatus] = {}

    def report_some(self) -> None:
        for _ in range(math.ceil(SHARE * len(self._queue))):
            self._queue.rotate(-1)
            status = _status_of(self._queue[-1])
            last = self._last.get(status.machine)
            same = last and replace(last, time=status.time) == status
            if not (last and same and 0 <= (status.time - last.time).total_seconds() < REPEAT_S):
                self._last[status.machine] = status
                self._sender.send(TOPIC, status.machine, [encode(status)], ONLY_PARTITION)


def _status_of(reactor: Reactor) -> PlcStatus:
    settings, seconds = reactor.settings, time.time()
    writes, wanted = settings.armed and not reactor.error, handshake.wanted(reactor.state)
    return PlcStatus(
        machine=reactor.state.machine,
        time=now(),
        armed=settings.armed,
        trial=settings.trial,
        plc=settings.url if isinstance(settings, PlcSettings) else None,
        heartbeat=writes and reactor.vitals.is_alive(seconds),
        watching=writes and reactor.vitals.is_watching(seconds),
        actions=tuple(action for action in Action if action in wanted),
        error=reactor.error if settings.armed else None,
    )
