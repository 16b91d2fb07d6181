"""Put on Kafka what `react` has done: each step, each machine's state, and its own events."""

import asyncio
import logging
import secrets
from dataclasses import replace

from cutwatch.bus.codec import encode
from cutwatch.bus.kafka import ONLY_PARTITION
from cutwatch.bus.sender import Sender
from cutwatch.model.alarm import Alarm
from cutwatch.model.handshakes import Handshake
from cutwatch.model.reactions import ReactionStep, StepKind
from cutwatch.reactions.lease import Lease
from cutwatch.reactions.wording import describe_delay, describe_step
from cutwatch.telemetry import metrics

log = logging.getLogger(__name__)

# Records wait this long, so that the write to the PLC has the processor first.
DEFER_S = 0.005
# How often a delivery, or the return of the lease, is looked for.
POLL_S = 0.01


class Journal:
    """Used from the event loop. Nothing leaves while another worker may have taken over."""

    def __init__(self, sender: Sender, lease: Lease) -> None:
        self._sender, self._lease = sender, lease
        self.turn = secrets.token_hex(8)
        self._records: list[ReactionStep | Alarm] = []
        self._states: dict[str, Handshake] = {}
        self._offsets: dict[int, int] = {}
        self._due: asyncio.TimerHandle | None = None

    def note(self, *records: ReactionStep | Alarm) -> None:
        self._records += records
        self._send_soon()

    def save(self, state: Handshake) -> None:
        self._states[state.machine] = replace(state, turn=self.turn)
        self._send_soon()

    def handled(self, partition: int, offset: int) -> None:
        """All that follows from the alarms up to this one has been noted and saved."""
        self._offsets[partition] = offset + 1
        self._send_soon()

    async def settled(self) -> None:
        """Return once Kafka has everything so far."""
        while self._due or not self._sender.delivered(0):
            await asyncio.sleep(POLL_S)

    def send(self) -> None:
        self._due = None
        if not self._lease.is_held():
            self._send_soon(POLL_S)
            return
        for record in self._records:
            if isinstance(record, Alarm):
                self._sender.publish(record)
            else:
                self._sender.send("reactions", record.machine, [encode(record)])
                _count(record)
        for machine, state in self._states.items():
            self._sender.send("handshakes", machine, [encode(state)], ONLY_PARTITION)
        self._lease.advance(self._offsets)
        self._records, self._states, self._offsets = [], {}, {}

    def _send_soon(self, seconds: float = DEFER_S) -> None:
        self._due = self._due or asyncio.get_running_loop().call_later(seconds, self.send)


def _count(step: ReactionStep) -> None:
    log.info("%s: after %s, %s", step.machine, describe_delay(step.delay_s), describe_step(step))
    metrics.REACTION_STEPS.labels(step.kind).inc()
    if step.kind is StepKind.WRITTEN:
        metrics.REACTION_LATENCY.observe(max(step.delay_s, 0.0))
