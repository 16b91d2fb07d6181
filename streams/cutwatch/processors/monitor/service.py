"""The sample monitor: one member of the consumer group that watches every machine.

Order makes it safe to kill at any moment: alarms and cuts reach Kafka, then the ledger's rounds
that name them, then the states, then the offsets. Work that is done twice gives the same ids again.
"""

import logging
import math
import threading
import time
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, replace
from datetime import datetime

from confluent_kafka import Consumer, Message, TopicPartition

from cutwatch.bus.codec import Checkpoint, prepare
from cutwatch.bus.kafka import Kafka
from cutwatch.bus.reach import Reach
from cutwatch.bus.reading import committed_and_end
from cutwatch.bus.sender import MonitorSender
from cutwatch.detection.engine import Engine
from cutwatch.detection.packing import pack, prepare_packing
from cutwatch.detection.track import Event
from cutwatch.ledger.rules import HOLES
from cutwatch.ledger.stretches import Round
from cutwatch.model.alarm import Alarm
from cutwatch.model.context import Context
from cutwatch.model.cut import Cut
from cutwatch.model.limits import Limits
from cutwatch.model.names import tidy_name
from cutwatch.model.program import Program
from cutwatch.model.samples import PackedSamples
from cutwatch.processors.monitor.bookkeeper import Bookkeeper
from cutwatch.processors.monitor.checkpoints import (
    DELIVERY_S,
    Checkpoints,
    first_kept,
)
from cutwatch.processors.monitor.intake import Intake, warm_up
from cutwatch.processors.monitor.lateness import LATE_S, timed
from cutwatch.processors.monitor.lulls import Lulls
from cutwatch.processors.monitor.pulses import PulseSender
from cutwatch.processors.monitor.read_progress import ReadProgress
from cutwatch.processors.monitor.readings import Readings
from cutwatch.processors.monitor.rounds import Rounds
from cutwatch.processors.monitor.silence import Silence
from cutwatch.processors.monitor.turns import Turns
from cutwatch.settings.reactions import ReactionSettings
from cutwatch.store.redis.held_limits import HeldLimits
from cutwatch.telemetry.clock import now
from cutwatch.telemetry.promptness import favour_promptness

log = logging.getLogger(__name__)

# The most messages in one fetch, which bounds how long a backlog holds up everything else.
BATCH = 2000
# The longest wait for a message, and that while a checkpoint's offset is waiting to be committed.
IDLE_S, SAVING_IDLE_S = 0.05, 0.005
# How often silence, progress and changes of machines are looked for.
REVIEW_S = 0.5
# Each partition has its turn this often. A successor redoes the work of one to `turns.MOST_TURNS`.
CHECKPOINT_S = 5.0
# The embedded broker keeps so little that adapters pace themselves by the committed offsets.
EMBEDDED_CHECKPOINT_S = 0.2


@dataclass(frozen=True)
class _Saving:
    """A partition's checkpoint on its way to Kafka."""

    partition: int
    # None if there is nothing to commit.
    offset: int | None
    rounds: list[Round]
    marks: dict[str, tuple[int, bool]]
    done: Future[bool]


class Monitor:
    def __init__(
        self,
        kafka: Kafka,
        limits: HeldLimits,
        adapted: Collection[str] = (),
        reacting: Mapping[str, ReactionSettings] | None = None,
    ) -> None:
        """`adapted` are the machines with an adapter, and `reacting` those with a reaction."""
        self._kafka = kafka
        self._topic = kafka.name("samples")
        self._limits = limits
        self._sender = MonitorSender(kafka, pack)
        self._checkpoints = Checkpoints(kafka, self._sender)
        self._engine = Engine(limits, now, _note_failure)
        self._readings = Readings(self._engine, self._sender.publish)
        self._intake = Intake(self._engine, self._publish, self._reject, self)
        self._pulses = reacting and PulseSender(kafka, self._engine, self._intake.heard, reacting)
        self._books = Bookkeeper(self._engine, now, adapted)
        self._silence = Silence(self._engine)
        self._reach = Reach(kafka, "samples")
        self._consumer = kafka.consumer("monitor")
        self._progress = ReadProgress(self._consumer, self._topic)
        self._rounds = Rounds(kafka.broker_name(), self._progress.read_to)
        self._interval = EMBEDDED_CHECKPOINT_S if kafka.embedded else CHECKPOINT_S
        # For each partition: when its next checkpoint is due.
        self._due: dict[int, float] = {}
        # What each machine's last checkpoint held, so that an idle one is not written again.
        self._saved: dict[str, tuple[int, bool]] = {}
        self._saving: _Saving | None = None
        self._turns = Turns()
        self._next_due = 0.0
        self._lulls = Lulls()
        self._machine_changes = 0
        self._next_review = 0.0
        # The clock by which silence is measured. It stops during a backlog.
        self._calm_s = 0.0
        self._backlog = False
        self._plant_stops = False
        self.assigned = False

    def run(self, stop: threading.Event, on_ready: Callable[[], None]) -> None:
        """Watch until stopped. `on_ready` is called once this member holds its partitions."""
        self._wait_for_limits(stop)
        self.start()
        try:
            while not (self.assigned or stop.is_set()):
                self.step()
            if self.assigned:
                on_ready()
            with self._readings.offered(self._silence, self._due):
                while not stop.is_set():
                    self.step()
        except BaseException:
            # What is in memory may be half updated, so it must not be checkpointed on the way out.
            self._drop(list(self._due))
            raise
        finally:
            self.close()

    def start(self) -> None:
        # Joining the group takes machines from other monitors, so the kernel is loaded first. An
        # embedded broker has no other monitor, so there the two overlap.
        if not self._kafka.embedded:
            warm_up()
        self._consumer.subscribe(
            [self._topic], on_assign=self._assign, on_revoke=self._revoke, on_lost=self._lose
        )
        warm_up()
        prepare_packing()
        prepare(Alarm, Checkpoint, Context, Cut, PackedSamples, Limits, Program, Round)
        self._sender.connect("alarms")
        self._limits.start()
        favour_promptness()

    def step(self) -> int:
        """Take in one fetch, and do what has fallen due. Returns how many messages there were."""
        # `consume` with a timeout would wait for a whole batch.
        first = self._consumer.poll(self._lulls.wait_s(SAVING_IDLE_S if self._saving else IDLE_S))
        messages = [] if first is None else [first, *self._consumer.consume(BATCH, 0)]
        self._checkpoints.polled()
        self._readings.fetched(messages)
        self._backlog |= len(messages) >= BATCH
        if messages:
            self._intake.take(messages)
        seconds = time.monotonic()
        if self._lulls.is_time(self._has_chores(seconds), seconds, busy=bool(messages)):
            self._do_chores(seconds)
        return len(messages)

    def _has_chores(self, seconds: float) -> bool:
        saves = self._saving.done.done() if self._saving else seconds >= self._next_due
        pulses = self._pulses and seconds >= self._pulses.next_look
        return bool(pulses or (saves and self._due)) or seconds >= self._next_review

    def _do_chores(self, seconds: float) -> None:
        if self._pulses:
            self._pulses.send_due()
        if seconds >= self._next_review:
            self._next_review = seconds + min(REVIEW_S, self._interval)
            self._review()
        if self._saving and self._saving.done.done():
            self._finish_checkpoint()
        if not self._saving and seconds >= self._next_due and self._due:
            partition = min(self._due, key=self._due.__getitem__)
            if seconds >= self._due[partition]:
                self._due[partition] = seconds + self._interval
                self._begin_checkpoint(partition)
            self._next_due = min(self._due.values())

    def close(self) -> None:
        if self._kafka.embedded:
            # No checkpoint outlives this broker, so the open cuts end here.
            self._checkpoints.final = True
            self._plant_stops = self._readings.lag_s() < LATE_S
            for machine in filter(self._engine.contexts, list(self._engine.machines)):
                end = replace(self._engine.contexts(machine)[0], event="end")
                for event in self._books.apply(machine, end, now(), stopping=True):
                    self._sender.publish(event)
                self._intake.changed.add(machine)
        self._consumer.close()
        self._limits.stop()
        self._sender.delivered(DELIVERY_S)

    def apply(self, machine: str, context: Context, message: Message) -> None:
        if machine in self._silence.silent or self._engine.begins_or_ends(machine, context):
            self._turns.press([machine])
        for alarm in self._silence.returned(machine, now()):
            self._sender.publish(alarm)
        sent = self._sent(message)
        since = self._rounds.overrun_since(message.partition() or 0, sent)
        for event in self._books.apply(machine, context, sent, overrun_since=since):
            self._readings.publish(event)
        if context.event == "open" and not context.recorded and machine in self._silence.silent:
            self._books.fall_silent(machine)

    def jumped(self, expected: int, message: Message) -> None:
        partition, until = message.partition() or 0, self._sent(message)
        # A transaction's markers take up offsets too.
        if first_kept(self._consumer, TopicPartition(self._topic, partition)) <= expected:
            return
        lost = (message.offset() or 0) - expected
        log.warning("Kafka dropped %d unread message(s) of partition %d", lost, partition)
        machines = self._intake.machines[partition]
        self._books.overrun(machines, until)
        self._rounds.overrun(partition, until, self._books.take(machines))
        self._intake.expect_contexts(partition)
        self._intake.changed |= machines
        self._turns.press(machines)

    def forget(self, machine: str) -> None:
        self._saved.pop(machine, None)
        self._turns.forget(machine)
        self._books.forget(machine)

    def _sent(self, message: Message) -> datetime:
        return self._books.time_of(message.timestamp()[1] / 1000)

    def _wait_for_limits(self, stop: threading.Event) -> None:
        """A monitor with no limits must not take machines from others that have some."""
        self._limits.refresh()
        while not self._limits.is_loaded and self._reach.has_members("monitor"):
            self._readings.review(self._limits, in_group=False)
            if stop.wait(REVIEW_S):
                return
            self._limits.refresh()

    def _review(self) -> None:
        self._readings.review(self._limits, in_group=self.assigned)
        if self._machine_changes != self._limits.machine_changes:
            self._machine_changes = self._limits.machine_changes
            for event in self._engine.refresh():
                self._publish(event)
        # Behind a backlog, a machine's samples may only be waiting their turn.
        self._calm_s += 0.0 if self._backlog else min(REVIEW_S, self._interval)
        reachable = not self._checkpoints.held_up
        self._progress.review(self._due, self._intake.offsets, reachable=reachable)
        for heartbeat in self._rounds.heartbeats():
            self._checkpoints.beat(heartbeat)
        self._backlog = False
        held, quiet = self._intake.machines, self._silence.quiet
        away = self._reach.unheard(self._partitions_of(quiet), self._intake.offsets)
        if self._checkpoints.held_up:
            away = set(held)
        unreachable = {machine for partition in away for machine in held.get(partition, ())}
        alarms = list(self._silence.review(self._calm_s, now(), unreachable))
        for alarm in alarms:
            self._sender.publish(alarm)
            if alarm.kind == "signal_lost":
                self._books.fall_silent(alarm.machine)
        # Checkpoint these at once. For a machine that has gone quiet, that shows whether Kafka
        # takes writes. A lost signal must be saved, or a successor would never report its return.
        urgent = self._silence.quiet - quiet | {alarm.machine for alarm in alarms}
        self._turns.press(urgent)
        for partition in self._partitions_of(urgent):
            self._due[partition] = self._next_due = 0.0

    def _partitions_of(self, machines: set[str]) -> list[int]:
        held = self._intake.machines.items()
        return [partition for partition, own in held if not own.isdisjoint(machines)]

    def _publish(self, event: Event) -> None:
        if isinstance(event, Alarm):
            event = timed(event, self._engine)
            self._turns.press([event.machine])
        self._readings.publish(event)
        self._books.note(event)
        if self._pulses and isinstance(event, Cut) and (alarm := self._pulses.count(event)):
            self._sender.publish(timed(alarm, self._engine))

    def _reject(self, message: Message, cause: str) -> None:
        partition, offset = message.partition() or 0, message.offset() or 0
        self._sender.reject(self._topic, partition, offset, message.key(), message.value(), cause)

    def _begin_checkpoint(self, partition: int) -> None:
        stretches = self._books.take(self._intake.machines[partition])
        # A successor that met a hole again would stretch it up to its own first round.
        self._turns.press(each.machine for each in stretches if each.finding in HOLES)
        rounds = self._rounds.due(partition, stretches, last=self._plant_stops)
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
        held = 0 if self._kafka.embedded else len(self._engine.machines)
        in_full = self._turns.in_full(partition, changed, held)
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
        share_s = self._interval * len(changed) / max(len(self._engine.machines), 1)
        within_s = math.inf if self._readings.lag_s() > LATE_S else share_s
        frozen = [(each, self._engine.freeze(each.machine)) for each in states]
        writing = self._checkpoints.write(partition, rounds, frozen, outlines, within_s)
        self._saving = _Saving(partition, None if outlined else offset, rounds, marks, writing)

    def _finish_checkpoint(self) -> None:
        """Wait for the checkpoint under way, if any, and commit its offset."""
        saving, self._saving = self._saving, None
        if not saving:
            return
        if not self._checkpoints.finish(saving.done):
            self._turns.press(saving.marks)
            return
        self._rounds.confirm(saving.partition, saving.rounds)
        if saving.offset is not None:
            where = TopicPartition(self._topic, saving.partition, saving.offset)
            # Commit even an unchanged offset: the last commit may have failed in a rebalance.
            self._consumer.commit(offsets=[where])
            self._turns.committed(saving.partition)
        self._saved |= saving.marks

    def _assign(self, consumer: Consumer, assigned: list[TopicPartition]) -> None:
        restored = self._checkpoints.read([each.partition for each in assigned])
        for number, each in enumerate(assigned):
            self._intake.machines[each.partition] = set()
            self._rounds.hold(each.partition)
            stagger_s = self._interval * (number + 1) / len(assigned)
            self._due[each.partition] = time.monotonic() + stagger_s
            self._restore(each, restored[each.partition])
        self._next_due = 0.0
        self.assigned = True

    def _restore(self, where: TopicPartition, checkpoints: list[Checkpoint]) -> None:
        committed, end = committed_and_end(self._consumer, where)
        if 0 <= committed <= end:
            self._intake.offsets[where.partition] = committed
        ahead: dict[bytes | None, int] = {}
        # A checkpoint past the end is from a topic that has since been deleted.
        for checkpoint in (each for each in checkpoints if each.offset <= end):
            if (machine := checkpoint.machine) != tidy_name(machine):
                # An earlier release's. Its next context opens the machine under the tidy name.
                continue
            self._intake.admit(machine, where.partition)
            self._engine.set_tool_levels(machine, checkpoint.tools)
            if checkpoint.snapshot:
                for event in self._engine.restore(machine, checkpoint.snapshot):
                    self._sender.publish(event)
            self._books.restore(machine, checkpoint.mark)
            if checkpoint.silent:
                self._silence.restore(machine)
            if checkpoint.offset > max(committed, 0):
                ahead[checkpoint.machine.encode()] = checkpoint.offset
        if ahead:
            self._intake.ahead[where.partition] = ahead | {None: max(ahead.values())}
        self._machine_changes = -1

    def _revoke(self, _: Consumer, revoked: list[TopicPartition]) -> None:
        self._finish_checkpoint()
        for each in revoked:
            self._checkpoints.polled()
            self._turns.press(self._intake.machines[each.partition])
            self._begin_checkpoint(each.partition)
            self._finish_checkpoint()
        self._drop([each.partition for each in revoked])

    def _lose(self, _: Consumer, lost: list[TopicPartition]) -> None:
        log.warning("lost %d partition(s) to the group; their last checkpoints stand", len(lost))
        self.assigned = False
        self._checkpoints.abandon()
        self._drop([each.partition for each in lost])

    def _drop(self, partitions: list[int]) -> None:
        if self._saving and self._saving.partition in partitions:
            self._saving = None
        for partition in partitions:
            self._intake.release(partition)
            self._rounds.release(partition)
            self._due.pop(partition, None)


def _note_failure(machine: str, error: Exception) -> None:
    log.error("a cut of %s is unmonitored, as judging it failed", machine, exc_info=error)
