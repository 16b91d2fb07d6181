"""Watch many machines' streams. `check` on a file and the live monitor both run this."""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import replace
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from cutwatch.detection.channel import ChannelTracker
from cutwatch.detection.fast_cuts import fast_cuts
from cutwatch.detection.memory import NO_LOG, KernelMemory
from cutwatch.detection.track import Event, Snapshot, Track
from cutwatch.limits.naming.editions import with_job
from cutwatch.limits.naming.labels import kinds_of
from cutwatch.limits.naming.operations import scope_of
from cutwatch.limits.transfer.sources import Catalogue
from cutwatch.model.context import Context
from cutwatch.model.layout import (
    ALARMED,
    COLLIDED,
    ENDED,
    GAP,
    LOST_SAMPLES,
    RESETTLED,
    RING_FULL,
    STARTED,
    STATE,
    TABLE_COLUMNS,
    Records,
)
from cutwatch.model.names import derive_id
from cutwatch.model.recording import Stream, from_trace

STATE_LAYOUT = derive_id(STATE.descr, TABLE_COLUMNS)


def _job(context: Context) -> tuple[str | None, ...]:
    return context.program_digest, context.tool, context.material


class Engine:
    def __init__(self, catalogue: Catalogue, clock: Callable[[], datetime]) -> None:
        self.memory = KernelMemory()
        self.slots: dict[str, int] = {}
        self.tracks: dict[int, ChannelTracker] = {}
        self._free: list[int] = []
        # By machine: a program whose plan has yet to arrive.
        self._unplanned: dict[str, str] = {}
        self._catalogue = catalogue
        self._clock = clock

    def slot(self, machine: str) -> int:
        """The machine's place in the kernel. Its samples are dropped until a context opens it."""
        if machine not in self.slots:
            self.slots[machine] = self._free.pop() if self._free else len(self.slots)
            self.memory.reserve(self.slots[machine])
        return self.slots[machine]

    def forget(self, machine: str) -> None:
        """Drop a machine that another engine takes over."""
        slot = self.slots.pop(machine)
        self.tracks.pop(slot, None)
        self._unplanned.pop(machine, None)
        self.memory.reserve(slot)
        self.memory.envelopes.pop(slot, None)
        self._free.append(slot)

    def apply(self, machine: str, context: Context) -> list[Event]:
        """Take in a context. A new stream or an end closes the open cut; new work waits for it."""
        slot = self.slot(machine)
        track = self.tracks.get(slot)
        same_stream = track is not None and track.context.stream == context.stream
        if context.event == "end" and not same_stream:
            return []
        carries_on = (
            track is not None
            and context.event == "state"
            and same_stream
            and (track.context.period_s, track.context.signals)
            == (context.period_s, context.signals)
        )
        if track and carries_on:
            track.reported = context
            self._take_up(track)
            return []
        events = track.close(self.memory, slot) if track else []
        if context.event == "end":
            del self.tracks[slot]
            self._unplanned.pop(machine, None)
            self.memory.reserve(slot)
        else:
            self._open(slot, machine, context)
        return events

    def feed(
        self, samples: Records, slots: NDArray[np.intp], log: Records = NO_LOG
    ) -> Iterator[Event]:
        """Judge samples in order, yielding each event before the next sample is looked at."""
        index, raised = self.memory.run(samples, slots, 0, log)
        while raised:
            yield from self._events(int(slots[index]), raised)
            index, raised = self.memory.run(samples, slots, index + 1, log)

    def watch(self, stream: Stream, log: Records = NO_LOG) -> list[Event]:
        """Judge a whole recording. `log`, if given, is a `layout.LOG` row for each sample."""
        samples = from_trace(stream.trace, stream.context)
        samples["sent"] = self._clock().timestamp()
        slots = np.full(len(samples), self.slot(stream.machine), np.intp)
        events: list[Event] = []
        for rows, context in stream.sections():
            events += self.apply(stream.machine, context)
            events += self.feed(samples[rows], slots[rows], log[rows])
        return events + self.apply(stream.machine, replace(stream.context, event="end"))

    def refresh(self) -> None:
        """Take up changed machine records wherever no cut is open, and plans that came late."""
        for slot, track in self.tracks.items():
            if not track.cut:
                self._refresh(slot, track)
        for machine, digest in self._unplanned.copy().items():
            if self._catalogue.program(digest):
                self._prepare(machine, self.tracks[self.slots[machine]].context)

    def snapshot(self, machine: str) -> Snapshot | None:
        """None if the machine has no open stream."""
        slot = self.slots[machine]
        if not (track := self.tracks.get(slot)):
            return None
        return Snapshot(
            track=replace(Track(**vars(track)), cut=copy(track.cut)),
            layout=STATE_LAYOUT,
            kernel=self.memory.states[slot : slot + 1].tobytes(),
            table=self.memory.table(slot).tobytes(),
        )

    def restore(self, snapshot: Snapshot) -> list[Event]:
        """Carry on from a snapshot. One from another kernel keeps its stream, but not its cut."""
        track = ChannelTracker(**vars(snapshot.track))
        slot = self.slot(track.machine.name)
        if snapshot.layout != STATE_LAYOUT:
            self._open(
                slot, track.machine.name, replace(track.reported or track.context, event="state")
            )
            if not track.cut:
                return []
            s = self.memory.states[slot]
            s["blind"], s["end_time"] = LOST_SAMPLES, track.cut.start_s
            s["end_tick"] = track.cut.start_sequence // s["samples_per_tick"]
            return track.end_cut(self.memory, slot)
        self.tracks[slot] = track
        self.memory.states[slot] = np.frombuffer(snapshot.kernel, STATE)[0]
        table = np.frombuffer(snapshot.table, np.float32).reshape(-1, TABLE_COLUMNS)
        self.memory.load_table(slot, table)
        self._prepare(track.machine.name, track.context)
        return []

    def _prepare(self, machine: str, context: Context) -> None:
        """Read a job's plan, and ask for its limits so that they are at hand for its first cut."""
        program = context.program_digest and self._catalogue.program(context.program_digest)
        self._unplanned.pop(machine, None)
        if context.program_digest and not program:
            self._unplanned[machine] = context.program_digest
        self.memory.expect(self.slots[machine], fast_cuts(program, context.tool) if program else ())
        for feature in (None, *(kinds_of(program) if program else ())):
            self._catalogue.limits(scope_of(machine, context, feature))

    def _open(self, slot: int, name: str, context: Context) -> None:
        machine = self._catalogue.machine(name)
        completed = with_job(machine.complete(context), self._catalogue)
        self.tracks[slot] = ChannelTracker(machine=machine, context=completed, reported=context)
        self.memory.open(slot, context)
        self._prepare(name, self.tracks[slot].context)
        self.memory.calibrate(slot, machine.calibration_for(context.load_role))
        self.memory.states[slot]["sensitivity"] = machine.sensitivity

    def _refresh(self, slot: int, track: ChannelTracker) -> None:
        machine = self._catalogue.machine(track.machine.name)
        if machine is not track.machine:
            if machine.calibration != track.machine.calibration:
                self.memory.calibrate(slot, machine.calibration_for(track.context.load_role))
            self.memory.states[slot]["sensitivity"] = machine.sensitivity
            track.machine = machine
        self._take_up(track)

    def _take_up(self, track: ChannelTracker) -> None:
        """Follow the stream and the MES. An open cut keeps the work that it began with."""
        latest, before = track.machine.complete(track.reported or track.context), track.context
        if track.cut:
            if latest.block != before.block:
                track.context = replace(before, block=latest.block)
            return
        track.context = latest = with_job(latest, self._catalogue)
        if latest.program_digest != before.program_digest:
            track.guesses = ()
        if _job(latest) != _job(before):
            self._prepare(track.machine.name, latest)

    def _events(self, slot: int, raised: int) -> Iterator[Event]:
        track, s = self.tracks[slot], self.memory.states[slot]
        if raised & ENDED:
            yield from track.end_cut(self.memory, slot)
        if raised & GAP:
            yield track.gap(s)
        if raised & STARTED:
            track.start_cut(self.memory, slot, self._catalogue)
        if raised & RESETTLED:
            track.name_again(self.memory, slot, self._catalogue)
        if raised & ALARMED:
            yield from track.violation(s, self._clock())
        if raised & COLLIDED:
            yield track.collision(s, self._clock())
        if raised & ENDED:
            self._refresh(slot, track)
        elif raised & RING_FULL:
            yield from track.take_samples(self.memory, slot)
