"""Watch many machines' streams. The live monitor, `check` and every replay run this."""

from collections.abc import Callable, Collection, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from cutwatch.detection import part_so_far, saving, setup, work
from cutwatch.detection.channel import ChannelTracker
from cutwatch.detection.cut_limits import CutLimits
from cutwatch.detection.kernel.state import (
    AFTERMATH,
    ENDED,
    FOUND,
    GAP,
    RESETTLED,
    REWORK,
    RING_FULL,
    STARTED,
    ChannelState,
)
from cutwatch.detection.memory import NO_LOG, KernelMemory, Marks
from cutwatch.detection.saving import LAYOUT
from cutwatch.detection.track import (
    ChannelSnapshot,
    CutStatus,
    Event,
    Progress,
    Snapshot,
    ToolLevel,
    Track,
)
from cutwatch.limits.transfer.sources import Catalogue
from cutwatch.model.context import Context
from cutwatch.model.frames import Frames, frames_of
from cutwatch.model.machine import Machine
from cutwatch.model.recording import Stream
from cutwatch.model.roles import channels_in
from cutwatch.model.samples import PIECE_SAMPLES
from cutwatch.model.ticks import Records

# In the order in which one tick's events are handled.
HANDLERS = (
    (AFTERMATH, "take_aftermath"),
    (ENDED, "end_cut"),
    (GAP, "gap"),
    (STARTED, "start_cut"),
    (RESETTLED, "name_again"),
    (FOUND, "raise_alarm"),
    (RING_FULL, "take_samples"),
)


@dataclass
class _Station:
    """One machine. It keeps its first slot, and its envelopes, from stream to stream."""

    slot: int
    # As the stream last gave it; None if no stream is open.
    context: Context | None = None
    channels: list[ChannelTracker] = field(default_factory=list)
    further_slots: list[int] = field(default_factory=list)
    # By the channel's number, between streams.
    tools: dict[str, tuple[ToolLevel, ...]] = field(default_factory=dict)


class Engine:
    def __init__(
        self,
        catalogue: Catalogue,
        clock: Callable[[], datetime],
        on_failure: Callable[[str, Exception], None] | None = None,
    ) -> None:
        """With `on_failure`, an exception costs only the cut that it arose in, and is handed to
        that with the machine's name. Without, it is raised.
        """
        self._catalogue, self._clock, self._on_failure = catalogue, clock, on_failure
        self._memory = KernelMemory()
        self._stations: dict[str, _Station] = {}
        # By slot.
        self._owners: dict[int, str] = {}
        self._trackers: dict[int, ChannelTracker] = {}
        self._limits: dict[int, CutLimits] = {}

    @property
    def machines(self) -> Collection[str]:
        return self._stations.keys()

    def slot(self, machine: str) -> int:
        """What `feed` knows the machine by. Its samples are dropped until a context opens it."""
        if machine not in self._stations:
            self._stations[machine] = _Station(self._allocate(machine))
        return self._stations[machine].slot

    def forget(self, machine: str) -> None:
        """Drop a machine that another engine takes over."""
        station = self._stations.pop(machine)
        self._clear(station)
        for slot in (station.slot, *station.further_slots):
            del self._owners[slot], self._limits[slot]
            self._memory.release(slot)

    def tool_levels(self, machine: str) -> dict[str, tuple[ToolLevel, ...]]:
        """What its next stream begins with. An open stream's are in its snapshot."""
        return self._stations[machine].tools

    def set_tool_levels(self, machine: str, tools: dict[str, tuple[ToolLevel, ...]]) -> None:
        self.slot(machine)
        self._stations[machine].tools = tools

    def apply(self, machine: str, context: Context) -> list[Event]:
        """Take in a context. A new stream, an end or another spindle closes an open cut; other
        new work waits for it.
        """
        self.slot(machine)
        station = self._stations[machine]
        if not self.begins_or_ends(machine, context):
            if context.event == "end":
                return []
            station.context = context
            return [event for each in station.channels for event in self._carry_on(each, context)]
        events = [event for each in station.channels for event in self._guarded(each, each.close)]
        self._clear(station)
        return events if context.event == "end" else events + self._open(machine, context)

    def begins_or_ends(self, machine: str, context: Context) -> bool:
        """Whether the context would begin a stream, or end the open one."""
        before = self._stations[machine].context
        if before is None or before.stream != context.stream:
            return context.event != "end"
        same_samples = (before.period_s, before.signals) == (context.period_s, context.signals)
        return context.event != "state" or not same_samples

    def feed(
        self, frames: Frames, slots: NDArray[np.intp], log: Records = NO_LOG
    ) -> Iterator[Event]:
        """Judge each machine's frames in order, and yield each event before its next sample.

        `slots` names each frame's machine, or is `NO_SLOT`. `log` is as `kernel.run` takes it.
        """
        for slot, raised in self._memory.run(frames, slots, log):
            yield from self._handle(self._trackers[slot], raised)

    def watch(self, stream: Stream, log: Records = NO_LOG) -> list[Event]:
        """Judge a whole recording. `log` may have a `LOG` row for each sample and channel."""
        return list(self.follow(stream, log))

    def follow(self, stream: Stream, log: Records = NO_LOG) -> Iterator[Event]:
        """As `watch`, holding neither the recording nor its events."""
        sent = self._clock().timestamp()
        for stretch in stream.stretches():
            starts = [row for row, _ in stretch.contexts]
            frames = frames_of(stretch.trace, stream.context.stream, sent, starts)
            yield from self.play(stream.machine, frames, stretch.contexts, log[stretch.rows])

    def play(
        self,
        machine: str,
        frames: Frames,
        contexts: Sequence[tuple[int, Context]],
        log: Records = NO_LOG,
    ) -> Iterator[Event]:
        """Judge a stretch's frames, of which one must begin at the row of each of its contexts."""
        bounds = np.searchsorted(frames.heads["first_time"], [row for row, _ in contexts]).tolist()
        slots, start = np.full(len(frames.heads), self.slot(machine), np.intp), 0
        for end, (_, context) in zip(bounds, contexts, strict=True):
            yield from self.feed(frames.part(start, end), slots[start:end], log.reshape(-1))
            yield from self.apply(machine, context)
            start = end
        yield from self.feed(frames.part(start), slots[start:], log.reshape(-1))

    def refresh(self) -> list[Event]:
        """Take up changed machine records, and plans that came late, wherever no cut is open."""
        idle = [each for each in self._trackers.values() if not each.track.cut]
        return [event for each in idle for event in self._update(each, work.take_up_news)]

    def contexts(self, machine: str) -> list[Context]:
        """Of each channel of the open stream, if any, with what the MES has said."""
        station = self._stations.get(machine)
        return [each.track.context for each in station.channels] if station else []

    def completed(self, machine: str, context: Context) -> Context:
        """A context of the machine with what the MES has said."""
        try:
            return self._catalogue.machine(machine).complete(context)
        except Exception as error:
            self._fail(machine, error)
            return context

    def statuses(self, machine: str) -> list[CutStatus | None]:
        """Of each channel's open cut."""
        return [each.status() for each in self._stations[machine].channels]

    def is_cutting(self, machine: str) -> bool:
        return any(each.track.cut for each in self._stations[machine].channels)

    def progress(self, machine: str) -> Progress:
        station = self._stations[machine]
        state = self._memory.channels[station.slot]
        for other in station.channels[1:]:
            state = min(state, other.state, key=lambda each: each.input.usable_samples)
        source, tick = state.input, state.tick
        return Progress(
            stream=source.stream,
            sequence=source.sequence,
            tick=tick.number,
            sent=tick.sent,
            started=source.open and tick.age >= 0,
            missing=source.sequence - source.usable_samples,
            just_missed=tick.missed * tick.samples,
        )

    def stalled(self, before: Marks | None) -> tuple[set[str], Marks]:
        """The machines with a channel that has had no tick since the marks `before`, and new marks.

        A stream that signed off has not stalled, unless samples come that no context announced.
        """
        marks, awaited = self._memory.marks()
        earlier = np.zeros_like(marks) if before is None else np.resize(before, marks.shape)
        still = np.flatnonzero(awaited & (marks == earlier).all(axis=1))
        return {self._owners[slot] for slot in still.tolist()}, marks

    def stirred(self, before: Marks | None) -> tuple[set[str], Marks]:
        """The machines whose `statuses` may have changed since `before`, and new marks."""
        marks = self._memory.cut_marks()
        earlier = np.zeros_like(marks) if before is None else np.resize(before, marks.shape)
        changed = np.flatnonzero((marks != earlier).any(axis=1)).tolist()
        return {self._owners[slot] for slot in changed if slot in self._owners}, marks

    def snapshot(self, machine: str) -> Snapshot | None:
        """None if the machine has no open stream."""
        frozen = self.freeze(machine)
        return frozen.snapshot() if frozen else None

    def outline(self, machine: str) -> Snapshot | None:
        """A snapshot with only each channel's context and status, from which none can carry on."""
        station, bare = self._stations[machine], Machine(name=machine)
        if station.context is None:
            return None
        channels = tuple(
            ChannelSnapshot(
                track=Track(machine=bare, context=each.track.context),
                status=each.status(),
                kernel=b"",
                table=b"",
            )
            for each in station.channels
        )
        return Snapshot(context=station.context, layout=LAYOUT, channels=channels, ring=b"")

    def freeze(self, machine: str) -> saving.Frozen | None:
        """What a snapshot is made of. It is quick to take, and any thread may pack it later."""
        station, memory = self._stations[machine], self._memory
        if station.context is None:
            return None
        channels = tuple(
            saving.FrozenChannel(
                track=replace(each.track, cut=copy(each.track.cut)),
                status=each.status(),
                slot=bytes(memory.slots[each.slot]),
                table=memory.table(each.slot).copy(),
            )
            for each in station.channels
        )
        rows = memory.newest_rows(station.slot, station.context.signals, PIECE_SAMPLES)
        return saving.Frozen(machine, station.context, channels, rows)

    def restore(self, machine: str, snapshot: Snapshot) -> list[Event]:
        """Carry on from a snapshot. Of a damaged one, or another kernel's, the cuts are lost."""
        whole = snapshot.layout == LAYOUT and snapshot.checksum == snapshot.checksum_for(machine)
        events = self.apply(machine, replace(snapshot.context, event="state"))
        station = self._stations[machine]
        saved = {each.track.context.channel: each for each in snapshot.channels}
        for tracker in station.channels:
            if not (own := saved.get(tracker.track.context.channel)):
                continue
            if whole:
                tracker.track = replace(own.track, cut=copy(own.track.cut))
                state, table = saving.unpack_slot(own.kernel), saving.unpack_table(own.table)
                self._memory.load_slot(tracker.slot, state, table)
                events += self._update(tracker, work.prepare_job)
            elif own.track.cut:
                fresh = tracker.track
                tracker.track = replace(own.track, machine=fresh.machine)
                events += self._guarded(tracker, tracker.end_lost_cut)
                tracker.track = fresh
        if whole:
            self._link(station, snapshot.context)
            rows = saving.unpack_rows(snapshot.ring, snapshot.context.signals)
            self._memory.load_rows([each.slot for each in station.channels], rows)
        return events

    def _channels_of(self, context: Context) -> tuple[int, ...]:
        return channels_in(context.signals)

    def _allocate(self, machine: str) -> int:
        slot = self._memory.allocate()
        self._owners[slot] = machine
        self._limits[slot] = CutLimits(self._memory, slot, self._catalogue)
        return slot

    def _clear(self, station: _Station) -> None:
        for slot in (station.slot, *station.further_slots):
            self._trackers.pop(slot, None)
            self._memory.clear(slot)
        tracks = (each.track for each in station.channels)
        # A new dictionary, as a checkpoint that is being written may hold the old one.
        station.tools = station.tools | {str(each.context.channel): each.tools for each in tracks}
        station.context, station.channels = None, []

    def _link(self, station: _Station, context: Context) -> None:
        self._memory.link([each.slot for each in station.channels], len(context.signals))

    def _open(self, machine: str, context: Context) -> list[Event]:
        station, numbers = self._stations[machine], self._channels_of(context)
        while len(station.further_slots) < len(numbers) - 1:
            station.further_slots.append(self._allocate(machine))
        station.context, events = context, []
        for number, slot in zip(numbers, (station.slot, *station.further_slots), strict=False):
            own = context.of_channel(number)
            track = Track(machine=Machine(name=machine), context=own, reported=own)
            track.tools = station.tools.get(str(number), ())
            tracker = ChannelTracker(self._memory, slot, track, self._limits[slot], self._clock)
            self._trackers[slot] = tracker
            station.channels.append(tracker)
            setup.open_stream(tracker.state, own)
            events += self._update(tracker, work.begin_on_spindle)
        self._link(station, context)
        return events

    def _carry_on(self, tracker: ChannelTracker, context: Context) -> list[Event]:
        track = tracker.track
        track.reported = context.of_channel(track.context.channel)
        if track.reported.spindle == track.context.spindle:
            ended = self._guarded(tracker, tracker.end_cut) if work.is_over(track) else []
            return ended + self._update(tracker, work.take_up_work)
        ended = self._guarded(tracker, tracker.end_cut)
        return ended + self._update(tracker, work.begin_on_spindle)

    def _handle(self, tracker: ChannelTracker, raised: int) -> Iterator[Event]:
        redoing = bool(tracker.track.part.to_redo)
        if raised & ENDED and tracker.state.cut.blind & REWORK and not redoing:
            for other in self._stations[self._owners[tracker.slot]].channels:
                if other is not tracker:
                    part_so_far.note_restart(other.track)
        for bit, handler in HANDLERS:
            if raised & bit:
                yield from self._guarded(tracker, getattr(tracker, handler))
        if raised & ENDED:
            yield from self._update(tracker, work.take_up_machine)

    def _update(
        self, tracker: ChannelTracker, step: Callable[[Track, ChannelState, Catalogue], None]
    ) -> list[Event]:
        """If that fails, cuts are unmonitored until a fresh start between two of them succeeds."""
        track = tracker.track
        if tracker.unprepared and not track.cut:
            tracker.unprepared, step = False, work.begin_on_spindle
        try:
            step(track, tracker.state, self._catalogue)
        except Exception as error:
            self._fail(track.machine.name, error)
            tracker.unprepared = True
            return tracker.give_up() if track.cut else []
        return []

    def _guarded(self, tracker: ChannelTracker, step: Callable[[], list[Event]]) -> list[Event]:
        try:
            return step()
        except Exception as error:
            self._fail(tracker.track.machine.name, error)
            return tracker.give_up()

    def _fail(self, machine: str, error: Exception) -> None:
        if self._on_failure is None:
            raise error
        self._on_failure(machine, error)
