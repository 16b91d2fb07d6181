"""The kernel's memory: a slot for each channel, a ring for each machine, and pinned envelopes."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutwatch.detection.kernel.gather import SEQUENCE_WORDS
from cutwatch.detection.kernel.run import SLOT, Slot, run
from cutwatch.detection.kernel.state import NO_SLOT, ChannelState
from cutwatch.detection.kernel.structs import clear
from cutwatch.detection.pool import Pool, with_room
from cutwatch.limits.envelope_table import TABLE_COLUMNS, Table
from cutwatch.model.frames import HEAD, Frames
from cutwatch.model.samples import PIECE_SAMPLES, row_type
from cutwatch.model.ticks import LOG, Records

NO_LOG = np.zeros(0, LOG)

Marks = NDArray[np.int64]


class KernelMemory:
    def __init__(self) -> None:
        self._records: Records = np.zeros(0, SLOT)
        # A view of each record, and of its `channel`. They are replaced whenever the records grow.
        self.slots: list[Any] = []
        self.channels: list[ChannelState] = []
        self._free: list[int] = []
        self._tables = Pool(np.zeros((0, TABLE_COLUMNS), np.float32))
        self._rings = Pool(np.zeros(0, np.uint32))

    def allocate(self) -> int:
        """A cleared slot."""
        if not self._free:
            held = len(self._records)
            self._records = with_room(self._records, held + 1)
            self.slots = list((Slot * len(self._records)).from_buffer(self._records))
            self.channels = [slot.channel for slot in self.slots]
            self._free = list(range(len(self._records) - 1, held - 1, -1))
        return self._free.pop()

    def clear(self, slot: int) -> None:
        clear(self.slots[slot])

    def release(self, slot: int) -> None:
        self.clear(slot)
        self._free.append(slot)

    def link(self, slots: Sequence[int], signals: int) -> None:
        """Make these the channels of one machine, with a ring for so many signals."""
        start = self._rings.place(slots[0], PIECE_SAMPLES * (SEQUENCE_WORDS + signals))
        for lane, (slot, following) in enumerate(zip(slots, (*slots[1:], NO_SLOT), strict=True)):
            source = self.channels[slot].input
            source.lane, source.lanes, source.next_slot = lane, len(slots), following
            source.ring_start, source.ring_signals = start, signals

    def run(
        self, frames: Frames, machines: NDArray[np.intp], log: Records = NO_LOG
    ) -> Iterator[tuple[int, int]]:
        """Each slot that raises events, and their bits. The arguments are as `kernel.run`'s."""
        # Machine by machine, so that each one's state comes from memory once. 16 bits are sorted in
        # linear time, and two machines that share them only take turns.
        order = machines.astype(np.uint16).argsort(kind="stable")
        given = frames.heads, frames.times, frames.values.view(np.uint32), machines, order
        done = 0
        while True:
            pools = self._records, self._rings.array, self._tables.array
            done, slot, raised = run(*pools, *given, done, log)
            if not raised:
                return
            yield slot, raised

    def table(self, slot: int) -> Table:
        """The envelope that a slot is being checked against; empty if none."""
        cut, place = self.channels[slot].cut, self.channels[slot].place
        rows = place.table_rows if cut.open and cut.checking else 0
        table: Table = self._tables.array[place.table_start : place.table_start + rows]
        return table

    def load_table(self, slot: int, table: Table) -> None:
        place = self.channels[slot].place
        place.table_start, place.table_rows = self._tables.place(slot, len(table)), len(table)
        self._tables.array[place.table_start : place.table_start + len(table)] = table

    def _ring(self, slot: int) -> NDArray[np.uint32]:
        source = self.channels[slot].input
        words = PIECE_SAMPLES * (SEQUENCE_WORDS + source.ring_signals)
        return self._rings.array[source.ring_start : source.ring_start + words]

    def take_rows(self, slot: int, signals: tuple[str, ...]) -> Records:
        """The raw samples that the slot's cut has not had yet, oldest first."""
        source = self.channels[slot].input
        count, source.ring_pending = source.ring_pending, 0
        return self.newest_rows(slot, signals, count)

    def newest_rows(self, slot: int, signals: tuple[str, ...], count: int) -> Records:
        """As many of so many raw samples as the ring has, oldest first."""
        source = self.channels[slot].input
        count, end = min(count, source.ring_rows, PIECE_SAMPLES), source.ring_rows % PIECE_SAMPLES
        ring = self._ring(slot).reshape(PIECE_SAMPLES, -1)
        stretches = ring[PIECE_SAMPLES + min(end - count, 0) :], ring[max(end - count, 0) : end]
        return np.frombuffer(b"".join(each.tobytes() for each in stretches), row_type(signals))

    def load_slot(self, slot: int, state: bytes, table: Table) -> None:
        """`link` and `load_rows` must follow."""
        self._records[slot : slot + 1].view(np.uint8)[:] = np.frombuffer(state, np.uint8)
        self.load_table(slot, table)

    def load_rows(self, slots: Sequence[int], rows: Records) -> None:
        """Make these all the raw samples that a machine's ring has had."""
        words = rows.view(np.uint32)
        self._ring(slots[0])[: len(words)] = words
        for slot in slots:
            self.channels[slot].input.ring_rows = len(rows)

    def marks(self) -> tuple[Marks, NDArray[np.bool_]]:
        """Each slot's stream and newest whole tick, and whether it should be getting any."""
        source, tick = self._records["channel"]["input"], self._records["channel"]["tick"]
        marks = np.stack([source["stream"], tick["number"]], axis=1)
        return marks, source["open"] | (source["strays"] > 0)

    def cut_marks(self) -> Marks:
        """Of each slot: what changes as a cut opens or ends, or stops being watched."""
        source, cut = self._records["channel"]["input"], self._records["channel"]["cut"]
        names = ("open", "start_tick", "has_limits", "blind", "shared_spindle")
        return np.stack([source["open"], *(cut[name] for name in names)], axis=1, dtype=np.int64)


def warm_up() -> None:
    """Compile the kernel, or load it from numba's cache, before anything has to wait for it."""
    nothing = Frames(np.zeros(0, HEAD), np.zeros(0), np.zeros(0, np.float32))
    list(KernelMemory().run(nothing, np.zeros(0, np.intp)))
