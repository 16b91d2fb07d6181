"""Take a fetch of the samples topic through the engine, with no Python work for each sample."""

import struct
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise, repeat
from typing import Protocol

import numpy as np
from confluent_kafka import Message
from numpy.typing import NDArray

from cutwatch.bus.codec import MessageError, Retirement, decode
from cutwatch.bus.frame_reader import read_frames, rewritten
from cutwatch.detection import memory
from cutwatch.detection.engine import Engine
from cutwatch.detection.kernel.state import NO_SLOT
from cutwatch.detection.track import Event
from cutwatch.errors import InputError
from cutwatch.model.context import Context
from cutwatch.model.frames import Frames
from cutwatch.model.names import check_name, tidy_name
from cutwatch.model.roles import CHANNELS

# These bound the memory that a stray producer can make a monitor use. A context is in bytes.
MOST_MACHINES = 50_000
LARGEST_CONTEXT = 16_384


def warm_up() -> None:
    """Compile what a fetch goes through, or load it, before any fetch has to wait for that."""
    read_frames([])
    memory.warm_up()


class Listener(Protocol):
    """Is told of contexts and of skipped offsets, which the ledger needs and no event shows."""

    def apply(self, machine: str, context: Context, message: Message) -> None:
        """Give the engine this context, and publish its events."""

    def jumped(self, expected: int, message: Message) -> None:
        """The message's offset is past the one expected. All before it have been taken in."""

    def forget(self, machine: str) -> None:
        """The machine is no longer this monitor's."""


class Intake:
    def __init__(
        self,
        engine: Engine,
        publish: Callable[[Event], None],
        reject: Callable[[Message, str], None],
        listener: Listener | None = None,
    ) -> None:
        self._listener = listener
        self._engine = engine
        self._publish = publish
        self._reject = reject
        self._slots: dict[bytes | None, int] = {}
        # Each machine's keys: its name, and any other that is the same once it is tidied.
        self._keys: dict[str, set[bytes]] = {}
        # Forgotten once the fetch is through, as its later messages have been given their slots.
        self._retired: set[str] = set()
        # The last entry is that of `NO_SLOT`.
        self._partition_of_slot = np.full(len(CHANNELS) * MOST_MACHINES + 1, -1, np.int32)
        # A context that only repeats the last is passed over without being decoded.
        self._heartbeats: dict[bytes | None, bytes | None] = {}
        # For each partition held: its machines, and the offset after the last message taken in.
        self.machines: dict[int, set[str]] = {}
        self.offsets: dict[int, int] = {}
        # After a restore: the offset before which a machine's messages are in its state already.
        # The key None holds the highest of these.
        self.ahead: dict[int, dict[bytes | None, int]] = {}
        # Machines whose context changed; whoever checkpoints them takes them out.
        self.changed: set[str] = set()
        # By slot: when its last message that was no frame was sent, in milliseconds.
        self.heard: dict[int, int] = {}

    def admit(self, machine: str, partition: int, key: bytes | None = None) -> None:
        """A machine whose keys lie in two partitions is checkpointed with the later one."""
        key = key or machine.encode()
        slot = self._slots[key] = self._engine.slot(machine)
        if machine in self._keys:
            self.machines[int(self._partition_of_slot[slot])].discard(machine)
        self._keys.setdefault(machine, set()).add(key)
        self._partition_of_slot[slot] = partition
        self.machines[partition].add(machine)

    def release(self, partition: int) -> None:
        """Forget a partition and its machines."""
        for held in (self.offsets, self.ahead):
            held.pop(partition, None)
        for machine in self.machines.pop(partition, ()):
            self._forget(machine)

    def expect_contexts(self, partition: int) -> None:
        """Pass on each machine's next context, even if it only repeats the last."""
        for machine in self.machines[partition]:
            for key in self._keys[machine]:
                self._heartbeats.pop(key, None)

    def take(self, messages: Sequence[Message]) -> None:
        """Judge each machine's messages in order. What cannot be used is rejected."""
        # `struct` packs numbers three times as fast as numpy takes them.
        found = map(self._slots.get, map(Message.key, messages), repeat(NO_SLOT))
        slots = np.frombuffer(bytearray(struct.pack(f"{len(messages)}n", *found)), np.intp)
        unknown = (slots == NO_SLOT).nonzero()[0].tolist()
        for index in unknown:
            slots[index] = self._slot_of(messages[index])
        ends = self._ends(map(messages.__getitem__, unknown + self._last_of_partitions(slots)))
        if self.ahead:
            slots[[self._is_restored(message) for message in messages]] = NO_SLOT
        # If the offsets rose by the number of messages, none was skipped.
        rise = sum(ends.values()) - sum(map(self.offsets.get, ends, repeat(0)))
        done = 0
        if self._listener and rise != len(messages):
            for index, expected in self._jumps(messages):
                self._judge(messages[done:index], slots[done:index])
                self._advance(self._ends(messages[done:index]))
                self._listener.jumped(expected, messages[index])
                done = index
        self._judge(messages[done:] if done else messages, slots[done:])
        self._advance(ends)
        while self._retired:
            machine = self._retired.pop()
            self.machines[int(self._partition_of_slot[self._engine.slot(machine)])].discard(machine)
            self._forget(machine)

    def _forget(self, machine: str) -> None:
        for key in self._keys.pop(machine):
            del self._slots[key]
            self._heartbeats.pop(key, None)
        self.changed.discard(machine)
        if self._listener:
            self._listener.forget(machine)
        self._engine.forget(machine)

    def _judge(self, messages: Sequence[Message], slots: NDArray[np.intp]) -> None:
        """A machine with a new context waits from there on, so that no other's alarm has to."""
        frames, others = read_frames(list(map(Message.value, messages)))
        waiting: dict[int, list[int]] = {}
        for index in others:
            message, slot = messages[index], slots.item(index)
            self.heard[slot], slots[index] = message.timestamp()[1], NO_SLOT
            if slot != NO_SLOT and (slot in waiting or not self._repeats(message)):
                waiting.setdefault(slot, []).append(index)
        going = slots.copy() if waiting else slots
        for slot, (first, *_) in waiting.items():
            going[first:][slots[first:] == slot] = NO_SLOT
        self._feed(frames, going)
        for slot, places in waiting.items():
            for index, end in pairwise([*places, len(slots)]):
                if not self._repeats(messages[index]):
                    self._apply(messages[index])
                if len(own := (slots[index:end] == slot).nonzero()[0] + index):
                    self._feed(frames._replace(heads=frames.heads.take(own)), slots.take(own))

    def _repeats(self, message: Message) -> bool:
        return self._heartbeats.get(message.key(), False) == message.value()

    def _feed(self, frames: Frames, slots: NDArray[np.intp]) -> None:
        for event in self._engine.feed(frames, slots):
            self._publish(event)

    def _slot_of(self, message: Message) -> int:
        """The slot of a machine that may be new; `NO_SLOT` if the message is not to be used."""
        key, partition = message.key(), message.partition()
        if message.error() or partition not in self.machines:
            return NO_SLOT
        if key not in self._slots:
            try:
                machine = check_name("key", (key or b"").decode())
                if len(self._slots) >= MOST_MACHINES:
                    raise InputError(f"one monitor watches at most {MOST_MACHINES} machines")
            except ValueError as error:
                self._reject(message, f"no usable machine name: {error}")
                return NO_SLOT
            self.admit(machine, partition, key)
        return self._slots[key]

    def _apply(self, message: Message) -> None:
        key, value = message.key() or b"", message.value()
        try:
            if (usual := rewritten(value)) is not None:
                self._feed(read_frames(usual)[0], np.full(len(usual), self._slots[key], np.intp))
                return
            if len(message) > LARGEST_CONTEXT:
                raise MessageError(f"{len(message)} bytes are too many for a Context")
            context = decode(value, Context, Retirement)
        except MessageError as error:
            self._reject(message, str(error))
            return
        machine = tidy_name(key.decode())
        self._heartbeats.pop(key, None)
        if not isinstance(context, Context):
            self._retired.add(machine)
            return
        self._retired.discard(machine)
        if context.event == "state":
            self._heartbeats[key] = value
        self.changed.add(machine)
        if self._listener:
            self._listener.apply(machine, context, message)
            return
        for event in self._engine.apply(machine, context):
            self._publish(event)

    def _last_of_partitions(self, slots: NDArray[np.intp]) -> list[int]:
        """Where each partition's runs of messages end, as only those need their offset read."""
        partitions = self._partition_of_slot.take(slots)
        ends: list[int] = (partitions[1:] != partitions[:-1]).nonzero()[0].tolist()
        return [*ends, len(slots) - 1] if len(slots) else []

    def _ends(self, messages: Iterable[Message]) -> dict[int, int]:
        """For each partition, the offset after the newest of these."""
        ends: dict[int, int] = {}
        for message in messages:
            if (partition := self._partition(message)) is not None:
                ends[partition] = max(ends.get(partition, 0), _after(message))
        return ends

    def _partition(self, message: Message) -> int | None:
        """None unless it is a message of a partition that is held."""
        partition = message.partition()
        return partition if partition in self.machines and not message.error() else None

    def _jumps(self, messages: Sequence[Message]) -> list[tuple[int, int]]:
        """Each message that skips offsets of its partition, and the first that it skips."""
        expected, found = self.offsets.copy(), []
        for index, message in enumerate(messages):
            if (partition := self._partition(message)) is not None:
                known = max(expected.get(partition, 0), self.ahead.get(partition, {}).get(None, 0))
                if _after(message) > known + 1:
                    found.append((index, known))
                expected[partition] = _after(message)
        return found

    def _is_restored(self, message: Message) -> bool:
        ahead, key = self.ahead.get(message.partition() or 0, {}), message.key()
        return key is not None and _after(message) <= ahead.get(key, 0)

    def _advance(self, ends: dict[int, int]) -> None:
        for partition, end in ends.items():
            offset = self.offsets[partition] = max(self.offsets.get(partition, 0), end)
            if partition in self.ahead and offset >= self.ahead[partition][None]:
                del self.ahead[partition]


def _after(message: Message) -> int:
    return (message.offset() or 0) + 1
