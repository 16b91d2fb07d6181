"""Take a fetch of the samples topic through the watcher, with no Python work for each sample."""

from collections.abc import Callable, Sequence
from itertools import compress, repeat

import numpy as np
from confluent_kafka import Message
from numpy.typing import NDArray

from cutwatch.bus.codec import MessageError, decode
from cutwatch.bus.sample_codec import WIRE, decode_samples, earlier_sample, sample_fault
from cutwatch.errors import InputError
from cutwatch.method.layout import Records
from cutwatch.method.records import Context, Event, check_name
from cutwatch.method.watcher import Watcher

MOST_MACHINES = 50_000
LARGEST_CONTEXT = 16_384


class Intake:
    def __init__(
        self,
        watcher: Watcher,
        publish: Callable[[Event], None],
        reject: Callable[[Message, str], None],
    ) -> None:
        self._watcher = watcher
        self._publish = publish
        self._reject = reject
        self._slots: dict[bytes | None, int] = {}
        self._partition_of_slot = np.zeros(MOST_MACHINES, np.intp)
        # A context that only repeats the last is passed over without being decoded.
        self._heartbeats: dict[bytes | None, bytes | None] = {}
        # For each partition held: its machines, and the offset after the last message taken in.
        self.machines: dict[int, set[str]] = {}
        self.offsets: dict[int, int] = {}
        # Machines whose context changed; whoever checkpoints them takes them out.
        self.changed: set[str] = set()

    def admit(self, machine: str, partition: int) -> None:
        slot = self._slots[machine.encode()] = self._watcher.slot(machine)
        self._partition_of_slot[slot] = partition
        self.machines[partition].add(machine)

    def release(self, partition: int) -> None:
        """Forget a partition and its machines."""
        self.offsets.pop(partition, None)
        for machine in self.machines.pop(partition, ()):
            del self._slots[machine.encode()]
            self._heartbeats.pop(machine.encode(), None)
            self.changed.discard(machine)
            self._watcher.forget(machine)

    def take(self, messages: Sequence[Message]) -> None:
        """Judge the messages in order. What cannot be used is rejected, and the rest goes on."""
        count = len(messages)
        keys = list(map(Message.key, messages))
        slots = np.fromiter(map(self._slots.get, keys, repeat(-1)), np.intp, count)
        for index in np.flatnonzero(slots < 0).tolist():
            slots[index] = self._slot_of(messages[index])
        known = slots >= 0

        sized = known & (np.fromiter(map(len, messages), np.intp, count) == WIRE.itemsize)
        values = map(Message.value, compress(messages, sized.tolist()))
        samples, sound = decode_samples(b"".join(values))  # type: ignore[arg-type]
        is_sample = sized
        if not sound.all():
            samples = samples[sound]
            is_sample[sized] = sound
        sample_slots = slots[is_sample]

        done = 0
        others = np.flatnonzero(known & ~is_sample)
        for index, before in zip(
            others.tolist(), np.cumsum(is_sample)[others].tolist(), strict=True
        ):
            message = messages[index]
            if (
                keys[index] not in self._heartbeats
                or self._heartbeats[keys[index]] != message.value()
            ):
                self._feed(samples[done:before], sample_slots[done:before])
                done = before
                self._apply(message)
        self._feed(samples[done:], sample_slots[done:])
        self._advance(messages, slots)

    def _feed(self, samples: Records, slots: NDArray[np.intp]) -> None:
        for event in self._watcher.feed(samples, slots):
            self._publish(event)

    def _slot_of(self, message: Message) -> int:
        """The slot of a machine that may be new; negative if the message is not to be used."""
        key, partition = message.key(), message.partition()
        if message.error() or partition not in self.machines:
            return -1
        if key not in self._slots:
            try:
                machine = check_name("key", (key or b"").decode())
                if len(self._slots) >= MOST_MACHINES:
                    raise InputError(f"one monitor watches at most {MOST_MACHINES} machines")
            except ValueError as error:
                self._reject(message, f"no usable machine name: {error}")
                return -1
            self.admit(machine, partition)
        return self._slots[key]

    def _apply(self, message: Message) -> None:
        key, value = message.key() or b"", message.value()
        if sample := earlier_sample(value):
            self._feed(decode_samples(sample)[0], np.array([self._slots[key]], np.intp))
            return
        try:
            if fault := sample_fault(value):
                raise MessageError(fault)
            if len(message) > LARGEST_CONTEXT:
                raise MessageError(f"{len(message)} bytes are too many for a Sample or a Context")
            context = decode(value, Context)
        except MessageError as error:
            self._reject(message, str(error))
            return
        self._heartbeats.pop(key, None)
        if context.event == "state":
            self._heartbeats[key] = value
        self.changed.add(key.decode())
        for event in self._watcher.apply(key.decode(), context):
            self._publish(event)

    def _advance(self, messages: Sequence[Message], slots: NDArray[np.intp]) -> None:
        """Note each partition's last offset, asking only the few messages that could have it."""
        known = np.flatnonzero(slots >= 0)
        last = np.full(max(self.machines, default=0) + 1, -1)
        last[self._partition_of_slot[slots[known]]] = known
        for index in (*last[last >= 0].tolist(), *np.flatnonzero(slots < 0).tolist()):
            message = messages[index]
            partition, offset = message.partition(), message.offset()
            if not message.error() and offset is not None and partition in self.machines:
                self.offsets[partition] = max(self.offsets.get(partition, 0), offset + 1)
