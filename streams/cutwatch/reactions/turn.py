"""One worker's turn at acting: every machine's reactor and line on one event loop."""

import asyncio
import logging
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from typing import Any, TypeVar

from confluent_kafka import Consumer, Message, TopicPartition

from cutwatch.bus.cloud_events import decode_with_headers
from cutwatch.bus.codec import MessageError, decode
from cutwatch.bus.kafka import ONLY_PARTITION, Kafka
from cutwatch.bus.reading import committed_and_end, latest
from cutwatch.bus.sender import Sender
from cutwatch.model.alarm import Alarm
from cutwatch.model.handshakes import Handshake, Pulses
from cutwatch.model.reactions import Directives
from cutwatch.reactions.journal import Journal
from cutwatch.reactions.lease import GROUP, Lease
from cutwatch.reactions.line import Line
from cutwatch.reactions.plc import Caller
from cutwatch.reactions.reactor import Reactor
from cutwatch.reactions.status import StatusReporter
from cutwatch.settings import Settings
from cutwatch.settings.reactions import PlcSettings
from cutwatch.telemetry.retry import wait_for

log = logging.getLogger(__name__)

Record = TypeVar("Record", Handshake, Directives)

# How soon an action that has not arrived, or the end of the turn, is noticed.
REVIEW_S = 0.1
# Alarms that were waiting are decided on once every machine's pulse has had time to come.
FIRST_PULSES_S = 0.7
# The embedded broker answers a fetch only when its wait is over.
EMBEDDED_PULSE_WAIT_MS = 20
# How long the PLCs have to take the fall of `watching`.
SIGN_OFF_S = 0.5


class Turn:
    def __init__(self, kafka: Kafka, settings: Settings, lease: Lease, sender: Sender) -> None:
        self._kafka, self._settings, self._lease = kafka, settings, lease
        self._sender, self._journal = sender, Journal(sender, lease)
        self.reactors: dict[str, Reactor] = {}
        self.has_begun, self.over = threading.Event(), threading.Event()

    def run(self, offsets: Mapping[int, int], *, behind: bool) -> None:
        """Act on the alarms from these offsets, until `over` is set."""
        waits = {"fetch.wait.max.ms": EMBEDDED_PULSE_WAIT_MS} if self._kafka.embedded else {}
        with (
            closing(self._kafka.consumer(f"{GROUP}-reader")) as alarms,
            closing(self._kafka.consumer(f"{GROUP}-reader", **waits)) as others,
        ):
            self._restore(others)
            topic = self._kafka.name("alarms")
            alarms.assign([TopicPartition(topic, *each) for each in offsets.items()])
            asyncio.run(self._act(alarms, others, FIRST_PULSES_S if behind else 0.0))

    def _restore(self, reader: Consumer) -> None:
        names = map(self._kafka.name, ("handshakes", "directives", "pulses"))
        places = [TopicPartition(name, ONLY_PARTITION) for name in names]
        for place in places:
            place.offset = committed_and_end(reader, place)[1]
        reader.assign(places)
        states = self._newest("handshakes", Handshake)
        self._first_directives = self._newest("directives", Directives)
        self.reactors = {
            name: Reactor(states.get(name, Handshake(machine=name)), section, self._journal)
            for name, section in self._settings.reactions.items()
        }

    def _newest(self, topic: str, kind: type[Record]) -> dict[str, Record]:
        values = latest(self._kafka, topic, [ONLY_PARTITION]).values()
        records = filter(None, (_decoded(decode, value, kind) for value in values))
        return {record.machine: record for record in records}

    async def _act(self, alarms: Consumer, others: Consumer, hold_back_s: float) -> None:
        # Looking a name up and dialling a broker block a thread, and must wait for no other's.
        loop = asyncio.get_running_loop()
        loop.set_default_executor(ThreadPoolExecutor(len(self.reactors) + 2))
        for directives in self._first_directives.values():
            self._take(directives)
        lines = {
            reactor: Line(reactor, section, Caller(name, self._settings.home, self._lease.check))
            for name, reactor in self.reactors.items()
            if isinstance(section := reactor.settings, PlcSettings) and section.armed
        }
        statuses = StatusReporter(self.reactors.values(), self._sender)
        failed = asyncio.Event()
        errors: list[BaseException] = []

        def fail(_: object, context: dict[str, Any]) -> None:
            """A callback's error ends the worker, as alarms would otherwise go unanswered."""
            if "handle" in context and "exception" in context:
                errors.append(context["exception"])
                failed.set()

        loop.set_exception_handler(fail)
        async with asyncio.TaskGroup() as group:
            try:
                group.create_task(asyncio.to_thread(self._read_others, others, loop))
                group.create_task(asyncio.to_thread(self._read_alarms, alarms, loop, hold_back_s))
                keepers = [group.create_task(line.keep()) for line in lines.values()]
                self.has_begun.set()
                while not (self.over.is_set() or errors):
                    for reactor in lines:
                        reactor.review()
                    if self._lease.is_held():
                        statuses.report_some()
                    await wait_for(failed, REVIEW_S)
            finally:
                self.over.set()
            await _sign_off(list(lines.values()))
            # `asyncio.wait_for`, which the libraries use, may swallow a cancellation.
            while running := [keeper for keeper in keepers if keeper.cancel()]:
                await asyncio.wait(running, timeout=SIGN_OFF_S)
        if errors:
            raise errors[0]
        self._journal.send()

    def _read_alarms(
        self, reader: Consumer, loop: asyncio.AbstractEventLoop, wait_s: float
    ) -> None:
        self.over.wait(wait_s)
        while not self.over.is_set():
            if not self._lease.is_held():
                self.over.wait(REVIEW_S)
            elif (message := reader.poll(REVIEW_S)) is not None and not message.error():
                alarm = _decoded(decode_with_headers, message.value(), message.headers(), Alarm)
                loop.call_soon_threadsafe(self._take_alarm, alarm, message)

    def _read_others(self, reader: Consumer, loop: asyncio.AbstractEventLoop) -> None:
        while not self.over.is_set():
            if (message := reader.poll(REVIEW_S)) is not None and not message.error():
                record = _decoded(decode, message.value(), Pulses, Handshake, Directives)
                loop.call_soon_threadsafe(self._take, record)

    def _take_alarm(self, alarm: Alarm | None, message: Message) -> None:
        if self.over.is_set():
            return
        if alarm and (reactor := self.reactors.get(alarm.machine)):
            reactor.take_alarm(alarm)
        self._journal.handled(message.partition() or 0, message.offset() or 0)

    def _take(self, record: Pulses | Handshake | Directives | None) -> None:
        if isinstance(record, Pulses):
            for pulse in record.pulses:
                if reactor := self.reactors.get(pulse.machine):
                    reactor.take_pulse(pulse)
        elif record and (reactor := self.reactors.get(record.machine)):
            if isinstance(record, Directives):
                reactor.take_directives(record)
            elif record.turn != self._journal.turn:
                # A worker that froze as it was saving has woken, and a successor would believe it.
                self._journal.save(reactor.state)


async def _sign_off(lines: list[Line]) -> None:
    for line in lines:
        line.sign_off()
    with suppress(TimeoutError):
        async with asyncio.timeout(SIGN_OFF_S):
            while not all(line.has_signed_off for line in lines):
                await asyncio.sleep(REVIEW_S / 10)


def _decoded(read: Callable[..., Any], *arguments: Any) -> Any:
    """None for a message that cannot be used. `process` makes the dead letter of such an alarm."""
    try:
        return read(*arguments)
    except MessageError as error:
        log.warning("a message is passed over: %s", error)
        return None
