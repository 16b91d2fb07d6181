"""What an adapter has to say about a machine: lines for the log, and link events for people."""

import logging
import math
import time

from cutwatch.adapters.publishing.outbox import Outbox
from cutwatch.model.alarm import Alarm
from cutwatch.model.findings import Severity
from cutwatch.model.names import derive_id
from cutwatch.telemetry.clock import now

log = logging.getLogger("cutwatch.adapters")

REPEAT_LINE_S = 60.0
REPEAT_EVENT_S = 3600.0
LONGEST_MESSAGE = 2000


class Notices:
    """Repeats on one topic are rate-limited, as a source may be wrong in every message."""

    def __init__(self, outbox: Outbox, machine: str, simulated: bool) -> None:
        self._outbox, self._machine, self._simulated = outbox, machine, simulated
        self._said: dict[str, float] = {}
        # The latest message on each topic that is still a problem.
        self.problems: dict[str, str] = {}

    def tell(self, message: str) -> None:
        """Log what is no problem."""
        log.info("%s: %s", self._machine, _printable(message))

    def warn(self, topic: str, message: str) -> None:
        """Log a problem, and keep it for `adapter --test` until it is resolved."""
        self.problems[topic] = _printable(message)
        if self._is_due(topic, REPEAT_LINE_S):
            log.warning("%s: %s", self._machine, self.problems[topic])

    def resolve(self, topic: str, message: str) -> None:
        if self.problems.pop(topic, None) and self._is_due(f"{topic} resolved", REPEAT_LINE_S):
            log.warning("%s: %s", self._machine, message)

    def alert(self, kind: str, message: str) -> None:
        """As `warn`, with an event: for what goes on until a person mends it."""
        self.warn(kind, message)
        if self._is_due(f"{kind} event", REPEAT_EVENT_S):
            self.publish(kind, message)

    def report(self, kind: str, message: str, *facts: object) -> None:
        """Log what happened once, with an event. The same facts give the same event id."""
        log.warning("%s: %s", self._machine, _printable(message))
        self.publish(kind, message, *facts)

    def publish(
        self, kind: str, message: str, *facts: object, severity: Severity = "warning"
    ) -> None:
        moment = now()
        self._outbox.publish(
            Alarm(
                id=derive_id(self._machine, kind, *(facts or (moment,))),
                machine=self._machine,
                category="link",
                kind=kind,
                severity=severity,
                message=_printable(message),
                time=moment,
                detected=moment,
                simulated=self._simulated,
            )
        )

    def _is_due(self, topic: str, interval_s: float) -> bool:
        due = time.monotonic() - self._said.get(topic, -math.inf) >= interval_s
        if due:
            self._said[topic] = time.monotonic()
        return due


def _printable(message: str) -> str:
    line = "; ".join(map(str.strip, message[:LONGEST_MESSAGE].splitlines()))
    return "".join(letter if letter.isprintable() else "?" for letter in line)
