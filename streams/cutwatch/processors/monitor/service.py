"""The sample monitor: one member of the consumer group that watches every machine."""

import logging
import threading
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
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
from cutwatch.ledger.stretches import Round
from cutwatch.model.alarm import Alarm
from cutwatch.model.context import Context
from cutwatch.model.cut import Cut
from cutwatch.model.limits import Limits
from cutwatch.model.names import tidy_name
from cutwatch.model.program import Program
from cutwatch.model.samples import PackedSamples
from cutwatch.processors.monitor.bookkeeper import Bookkeeper
from cutwatch.processors.monitor.checkpoints import DELIVERY_S, Checkpoints, first_kept
from cutwatch.processors.monitor.intake import Intake, warm_up
from cutwatch.processors.monitor.lateness import LATE_S, timed
from cutwatch.processors.monitor.lulls import Lulls
from cutwatch.processors.monitor.pulses import PulseSender
from cutwatch.processors.monitor.read_progress import ReadProgress
from cutwatch.processors.monitor.readings import Readings
from cutwatch.processors.monitor.rounds import Rounds
from cutwatch.processors.monitor.saver import Saver
from cutwatch.processors.monitor.silence import Silence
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
        self._saver = Saver(
            kafka,
            self._consumer,
            self._checkpoints,
            engine=self._engine,
            intake=self._intake,
            books=self._books,
            silence=self._silence,
            rounds=self._rounds,
            lag_s=self._readings.lag_s,
            interval_s=self._interval,
        )
        self._lulls = Lulls()
        self._machine_changes = 0
        self._next_review = 0.0
        # The clock by which silence is measured. It stops during a backlog.
        self._calm_s = 0.0
        self._backlog = False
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
            with self._readings.offered(self._silence, self._saver.partitions):
                while not stop.is_set():
                    self.step()
        except BaseException:
            # What is in memory may be half updated, so it must not be checkpointed on the way out.
            self._drop(list(self._saver.partitions))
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
        idle_s = SAVING_IDLE_S if self._saver.is_saving else IDLE_S
        first = self._consumer.poll(self._lulls.wait_s(idle_s))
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
        pulses = self._pulses and seconds >= self._pulses.next_look
        return bool(pulses or self._saver.has_work(seconds)) or seconds >= self._next_review

    def _do_chores(self, seconds: float) -> None:
        if self._pulses:
            self._pulses.send_due()
        if seconds >= self._next_review:
            self._next_review = seconds + min(REVIEW_S, self._interval)
            self._review()
        self._saver.work(seconds)

    def close(self) -> None:
        if self._kafka.embedded:
            # No checkpoint outlives this broker, so the open cuts end here.
            self._checkpoints.final = True
            self._saver.plant_stops = self._readings.lag_s() < LATE_S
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
            self._saver.turns.press([machine])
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
        self._saver.turns.press(machines)

    def forget(self, machine: str) -> None:
        self._saver.forget(machine)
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
        self._progress.review(self._saver.partitions, self._intake.offsets, reachable=reachable)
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
        self._saver.turns.press(urgent)
        self._saver.bring_forward(self._partitions_of(urgent))

    def _partitions_of(self, machines: set[str]) -> list[int]:
        held = self._intake.machines.items()
        return [partition for partition, own in held if not own.isdisjoint(machines)]

    def _publish(self, event: Event) -> None:
        if isinstance(event, Alarm):
            event = timed(event, self._engine)
            self._saver.turns.press([event.machine])
        self._readings.publish(event)
        self._books.note(event)
        if self._pulses and isinstance(event, Cut) and (alarm := self._pulses.count(event)):
            self._sender.publish(timed(alarm, self._engine))

    def _reject(self, message: Message, cause: str) -> None:
        partition, offset = message.partition() or 0, message.offset() or 0
        self._sender.reject(self._topic, partition, offset, message.key(), message.value(), cause)

    def _assign(self, consumer: Consumer, assigned: list[TopicPartition]) -> None:
        restored = self._checkpoints.read([each.partition for each in assigned])
        for number, each in enumerate(assigned):
            self._intake.machines[each.partition] = set()
            self._rounds.hold(each.partition)
            self._saver.hold(each.partition, self._interval * (number + 1) / len(assigned))
            self._restore(each, restored[each.partition])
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
        partitions = [each.partition for each in revoked]
        self._saver.save_now(partitions)
        self._drop(partitions)

    def _lose(self, _: Consumer, lost: list[TopicPartition]) -> None:
        log.warning("lost %d partition(s) to the group; their last checkpoints stand", len(lost))
        self.assigned = False
        self._checkpoints.abandon()
        self._drop([each.partition for each in lost])

    def _drop(self, partitions: list[int]) -> None:
        for partition in partitions:
            self._intake.release(partition)
            self._rounds.release(partition)
            self._saver.release(partition)


def _note_failure(machine: str, error: Exception) -> None:
    log.error("a cut of %s is unmonitored, as judging it failed", machine, exc_info=error)
