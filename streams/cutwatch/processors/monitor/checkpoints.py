"""Machines' states on the compacted topic, so that another monitor can carry on mid-cut."""

import logging
import math
import threading
import time
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from itertools import starmap
from typing import TYPE_CHECKING

from confluent_kafka import Consumer, KafkaException, TopicPartition

from cutwatch.bus.codec import Checkpoint, MessageError, decode, encode
from cutwatch.bus.kafka import Kafka
from cutwatch.bus.reading import latest
from cutwatch.bus.sender import Sender
from cutwatch.ledger.stretches import Round

if TYPE_CHECKING:
    # Those who only read checkpoints need not load numba.
    from cutwatch.detection.saving import Frozen

log = logging.getLogger(__name__)

# How long one write waits for the broker. If it fails, the next checkpoint tries again.
DELIVERY_S = 3.0
# A write that takes longer shows that Kafka is in trouble, so silence is not the machines' fault.
HELD_UP_S = 1.0
# The pause between two states. A burst of them would hold alarms up, here and in the broker.
PAUSE_S = 0.004
# So many outlines take as long as one state.
OUTLINES_AT_ONCE = 8
# Half of the session timeout: after such a stall, another monitor may hold the partitions.
STALL_S = 3.0

# A checkpoint with no snapshot yet. The writer packs that, so that no alarm waits for it.
Unpacked = tuple[Checkpoint, "Frozen | None"]
# A topic, its records, and how many of them go between two pauses.
_Step = tuple[str, Iterable[Checkpoint | Round], int]


def _packed(checkpoint: Checkpoint, frozen: "Frozen | None") -> Checkpoint:
    return replace(checkpoint, snapshot=frozen.snapshot() if frozen else None)


def first_kept(consumer: Consumer, where: TopicPartition) -> float:
    """The oldest offset that the broker still has. If it does not say, it may have none."""
    try:
        return (consumer.get_watermark_offsets(where, DELIVERY_S) or (math.inf,))[0]
    except KafkaException:
        return math.inf


class Checkpoints:
    def __init__(self, kafka: Kafka, effects: Sender) -> None:
        """`effects` carries the alarms and cuts, which must be safe before any state after them."""
        self._kafka = kafka
        self._effects = effects
        self._sender = self._new_sender()
        self._writer = ThreadPoolExecutor(1, "checkpoints")
        self._hurry = threading.Event()
        self._trying_since = math.inf
        self._polled = math.inf
        self._unsafe_until = 0.0
        # Set once the broker is about to end, so that there can be no successor to overwrite.
        self.final = False

    def polled(self) -> None:
        """Call after each poll, in which the consumer would have reported lost partitions."""
        seconds = time.monotonic()
        if seconds - self._polled > STALL_S:
            self._unsafe_until = seconds + STALL_S
        self._polled = seconds

    def abandon(self) -> None:
        """Drop the states that have not left yet: they would overwrite their new owner's."""
        abandoned, self._sender = self._sender, self._new_sender()
        abandoned.discard()

    @property
    def held_up(self) -> bool:
        """Whether Kafka takes no writes, as until it has given up on a dead replica."""
        return time.monotonic() - self._trying_since > HELD_UP_S

    def write(
        self,
        partition: int,
        rounds: list[Round],
        states: list[Unpacked],
        outlines: list[Checkpoint],
        within_s: float,
    ) -> Future[bool]:
        """Save in the background, so that no alarm waits. The result is false if Kafka is down."""
        pauses = len(rounds) + len(states) + len(outlines) / OUTLINES_AT_ONCE
        steps: list[_Step] = [
            ("ledger", rounds, 1),
            ("state", starmap(_packed, states) if states else (), 1),
            ("outlines", outlines, OUTLINES_AT_ONCE),
        ]
        pause_s = min(PAUSE_S, within_s / max(pauses, 1))
        return self._writer.submit(self._write, self._sender, partition, steps, pause_s)

    def beat(self, heartbeat: Round) -> None:
        """Send a heartbeat without waiting. It takes the rounds' producer, so overtakes none."""
        if not self.held_up:
            self._sender.send("ledger", str(heartbeat.partition), [encode(heartbeat)])

    def finish(self, writing: Future[bool]) -> bool:
        """Wait for a write, which from now on makes no pauses."""
        self._hurry.set()
        try:
            return writing.result()
        finally:
            self._hurry.clear()

    def _write(self, sender: Sender, partition: int, steps: list[_Step], pause_s: float) -> bool:
        if not self._delivered(self._effects):
            log.warning("Kafka is not taking alarms and cuts; they wait in memory")
            return False
        # States that are still on their way from an earlier try must not pile up.
        if not self._delivered(sender):
            return False
        for topic, records, at_once in (step for step in steps if step[1]):
            for number, record in enumerate(records):
                if number and not number % at_once:
                    self._hurry.wait(pause_s)
                value = encode(record)
                if sender is not self._sender or self._may_be_replaced():
                    return False
                if isinstance(record, Round):
                    sender.send(topic, str(partition), [value])
                else:
                    place = partition if topic == "state" else -1
                    sender.send(topic, record.machine, [value], place)
            if not self._delivered(sender):
                return False
        return True

    def _delivered(self, sender: Sender) -> bool:
        self._trying_since = min(self._trying_since, time.monotonic())
        if done := sender.delivered(DELIVERY_S):
            self._trying_since = math.inf
        return done

    def _may_be_replaced(self) -> bool:
        seconds = time.monotonic()
        stalled = seconds - self._polled > STALL_S or seconds < self._unsafe_until
        return stalled and not self.final

    def _new_sender(self) -> Sender:
        return Sender(self._kafka, **{"compression.type": "lz4", "linger.ms": 100})

    def read(self, partitions: list[int]) -> dict[int, list[Checkpoint]]:
        """The latest checkpoint of each machine in these partitions. Blocks until all are read."""
        found: dict[int, list[Checkpoint]] = {partition: [] for partition in partitions}
        for (partition, key), value in latest(self._kafka, "state", partitions).items():
            if value is None:
                # The machine was renamed or removed.
                continue
            try:
                found[partition].append(decode(value, Checkpoint))
            except MessageError as error:
                log.warning("%r starts afresh, as its checkpoint is unreadable: %s", key, error)
        return found
