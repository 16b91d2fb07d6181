"""Checkpoint a monitor's partitions, one at a time, and commit their offsets.

Order makes it safe to kill at any moment: alarms and cuts reach Kafka, then the ledger's rounds
that name them, then the states, then the offsets. Work that is done twice gives the same ids again.
"""

import math
import time
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import Future
from dataclasses import dataclass

from confluent_kafka import Consumer, TopicPartition

from cutwatch.bus.codec import Checkpoint
from cutwatch.bus.kafka import Kafka
from cutwatch.detection.engine import Engine
from cutwatch.ledger.rules import HOLES
from cutwatch.ledger.stretches import Round
from cutwatch.processors.monitor.bookkeeper import Bookkeeper
from cutwatch.processors.monitor.checkpoints import Checkpoints
from cutwatch.processors.monitor.intake import Intake
from cutwatch.processors.monitor.lateness import LATE_S
from cutwatch.processors.monitor.rounds import Rounds
from cutwatch.processors.monitor.silence import Silence
from cutwatch.processors.monitor.turns import Turns


@dataclass(frozen=True)
class _Saving:
    """A partition's checkpoint on its way to Kafka."""

    partition: int
    # None if there is nothing to commit.
    offset: int | None
    rounds: list[Round]
    marks: dict[str, tuple[int, bool]]
    done: Future[bool]


class Saver:
    def __init__(
        self,
        kafka: Kafka,
        consumer: Consumer,
        checkpoints: Checkpoints,
        *,
        engine: Engine,
        intake: Intake,
        books: Bookkeeper,
        silence: Silence,
        rounds: Rounds,
        lag_s: Callable[[], float],
        interval_s: float,
    ) -> None:
        self._topic, self._embedded = kafka.name("samples"), kafka.embedded
        self._consumer = consumer
        self._checkpoints = checkpoints
        self._engine = engine
        self._intake = intake
        self._books = books
        self._silence = silence
        self._rounds = rounds
        self._lag_s = lag_s
        self._interval_s = interval_s
        # For each partition: when its next checkpoint is due.
        self._due: dict[int, float] = {}
        self._next_due = 0.0
        # What each machine's last checkpoint held, so that an idle one is not written again.
        self._saved: dict[str, tuple[int, bool]] = {}
        self._saving: _Saving | None = None
        self.turns = Turns()
        # Set when the next rounds are the plant's last.
        self.plant_stops = False

    @property
    def partitions(self) -> Collection[int]:
        """Those that are held, as a live view."""
        return self._due.keys()

    @property
    def is_saving(self) -> bool:
        return self._saving is not None

    def hold(self, partition: int, first_after_s: float) -> None:
        self._due[partition] = time.monotonic() + first_after_s
        self._next_due = 0.0

    def release(self, partition: int) -> None:
        if self._saving and self._saving.partition == partition:
            self._saving = None
        self._due.pop(partition, None)

    def forget(self, machine: str) -> None:
        self._saved.pop(machine, None)
        self.turns.forget(machine)

    def bring_forward(self, partitions: Iterable[int]) -> None:
        for partition in partitions:
            self._due[partition] = self._next_due = 0.0

    def has_work(self, seconds: float) -> bool:
        is_due = self._saving.done.done() if self._saving else seconds >= self._next_due
        return is_due and bool(self._due)

    def work(self, seconds: float) -> None:
        """Commit the checkpoint that has arrived, and begin the next if it is due. Never waits."""
        if self._saving and self._saving.done.done():
            self._finish()
        if not self._saving and seconds >= self._next_due and self._due:
            partition = min(self._due, key=self._due.__getitem__)
            if seconds >= self._due[partition]:
                self._due[partition] = seconds + self._interval_s
                self._begin(partition)
            self._next_due = min(self._due.values())

    def save_now(self, partitions: Iterable[int]) -> None:
        """Save them in full and wait for that, before another monitor takes them."""
        self._finish()
        for partition in partitions:
            self._checkpoints.polled()
            self.turns.press(self._intake.machines[partition])
            self._begin(partition)
            self._finish()

    def _begin(self, partition: int) -> None:
        stretches = self._books.take(self._intake.machines[partition])
        # A successor that met a hole again would stretch it up to its own first round.
        self.turns.press(each.machine for each in stretches if each.finding in HOLES)
        rounds = self._rounds.due(partition, stretches, last=self.plant_stops)
        offset = self._intake.offsets.get(partition)
        if offset is None or partition in self._intake.ahead:
            if rounds:
                writing = self._checkpoints.write(partition, rounds, [], [], math.inf)
                self._saving = _Saving(partition, None, rounds, {}, writing)
            return
        marks = {
            machine: (self._engine.progress(machine).sequence, machine in self._silence.silent)
            for machine in self._intake.machines[partition]
        }
        changed = [
            machine
            for machine, mark in marks.items()
            if machine in self._intake.changed or mark != self._saved.get(machine)
        ]
        # Those who send to the embedded broker wait for each commit.
        held = 0 if self._embedded else len(self._engine.machines)
        in_full = self.turns.in_full(partition, changed, held)
        outlined = set(changed).difference(in_full)
        for name in in_full:
            # Until this checkpoint is known to have arrived, the next must hold them too.
            self._saved.pop(name, None)
            self._intake.changed.discard(name)
        states = [
            Checkpoint(
                machine=name,
                offset=offset,
                snapshot=None,
                silent=marks[name][1],
                mark=self._books.mark(name),
                tools=self._engine.tool_levels(name),
            )
            for name in in_full
        ]
        outlines = [
            Checkpoint(
                machine=name,
                offset=offset,
                snapshot=self._engine.outline(name),
                silent=marks.pop(name)[1],
            )
            for name in outlined
        ]
        # The console trusts a state for a few intervals only, so each partition gets its share of
        # one to write in. Behind a backlog there is no deadline, as samples come first.
        share_s = self._interval_s * len(changed) / max(len(self._engine.machines), 1)
        within_s = math.inf if self._lag_s() > LATE_S else share_s
        frozen = [(each, self._engine.freeze(each.machine)) for each in states]
        writing = self._checkpoints.write(partition, rounds, frozen, outlines, within_s)
        self._saving = _Saving(partition, None if outlined else offset, rounds, marks, writing)

    def _finish(self) -> None:
        """Wait for the checkpoint under way, if any, and commit its offset."""
        saving, self._saving = self._saving, None
        if not saving:
            return
        if not self._checkpoints.finish(saving.done):
            self.turns.press(saving.marks)
            return
        self._rounds.confirm(saving.partition, saving.rounds)
        if saving.offset is not None:
            where = TopicPartition(self._topic, saving.partition, saving.offset)
            # Commit even an unchanged offset: the last commit may have failed in a rebalance.
            self._consumer.commit(offsets=[where])
            self.turns.committed(saving.partition)
        self._saved |= saving.marks
