"""The kernel's loop: every stage, then every detector, for each sample of each channel."""

import hashlib
import inspect
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutwatch.detection.detectors import DETECTORS
from cutwatch.detection.detectors.detector import compose
from cutwatch.detection.kernel.ahead import fetch_ahead
from cutwatch.detection.kernel.axes import read_drives
from cutwatch.detection.kernel.follow import follow_references
from cutwatch.detection.kernel.gather import Words, gather, keep_sample
from cutwatch.detection.kernel.isolate import isolate
from cutwatch.detection.kernel.motion import measure_motion
from cutwatch.detection.kernel.segment import in_air, may_load_spindle, segment
from cutwatch.detection.kernel.stage import apart, entry, stage
from cutwatch.detection.kernel.state import (
    AFTERMATH,
    GAP,
    NO_SLOT,
    RING_FULL,
    STARTED,
    ChannelState,
    Shared,
)
from cutwatch.detection.kernel.structs import record_type, struct_of
from cutwatch.detection.kernel.summary import log_tick, summarise
from cutwatch.detection.kernel.tare import subtract_tare, take_air
from cutwatch.detection.kernel.timed.cuts import segment_by_load
from cutwatch.detection.kernel.tool_work import follow_tool_work
from cutwatch.limits.envelope_table import Table
from cutwatch.model.samples import PIECE_SAMPLES
from cutwatch.model.signals import Floats
from cutwatch.model.ticks import STRAY_S, Records

# The move that collided is over once it is slower than any that is watched for collisions.
STOPPED_MM_MIN = 900.0

# All of one channel's state: the stages' own as `channel`, and each detector's under its name.
Slot = struct_of("Slot", {"channel": ChannelState} | {each.name: each.state for each in DETECTORS})
SLOT = record_type(Slot)

reset_detectors, step_detectors = compose(DETECTORS)


@stage
def is_spindle_shared(slots: Records, first: int, own: int) -> bool:
    """Whether another of the machine's channels may be cutting on this one's spindle."""
    spindle, slot = slots[own].channel.spindle.number, first
    while slot != NO_SLOT:
        other = slots[slot].channel
        if slot != own and other.spindle.number == spindle and may_load_spindle(other):
            return True
        slot = other.input.next_slot
    return False


@stage
def follow_collision(channel: ChannelState) -> int:
    """One crash is one alarm, however many drives feel it and for however long."""
    motion, source = channel.motion, channel.input
    if source.aftermath_ticks:
        source.aftermath_ticks -= 1
        return 0 if source.aftermath_ticks else AFTERMATH
    motion.collided = motion.feed > STOPPED_MM_MIN or motion.rapid_ticks > 0
    return 0


@apart
def advance(slot: Any, shared: Shared) -> int:
    """Take a channel through its newest tick. Returns the events that this raises."""
    channel: ChannelState = slot.channel
    spindle, tare = channel.spindle, channel.spindle.tare
    measure_motion(channel)
    isolate(channel)
    if not channel.input.by_path:
        events = segment_by_load(channel)
    else:
        events = follow_tool_work(channel) if channel.input.by_place else segment(channel)
    subtract_tare(channel)
    read_drives(channel)
    if events & STARTED:
        reset_detectors(slot)
    if channel.cut.open:
        summarise(channel)
    if channel.tick.log_row >= 0:
        log_tick(channel, shared.log)
    follow_references(channel, shared)
    spindle.struck = False
    events |= step_detectors(slot, shared)
    if channel.motion.collided or channel.input.aftermath_ticks:
        events |= follow_collision(channel)
    by_moves = channel.input.by_path and not channel.input.by_place
    if by_moves and in_air(channel) and not (spindle.struck or spindle.shared):
        take_air(channel)
        stray = tare.refused == int(STRAY_S / channel.tick.seconds) + 1
        if stray and spindle.load > 0.0 and not channel.cut.open:
            tare.refused += 1
            events |= GAP
    return events


def _compile(sources: str) -> Callable[..., tuple[int, int, int]]:
    # numba's cache notices edits to this file and to a closure's values, but not to a stage.
    def run(
        slots: Records,
        rings: Words,
        tables: Table,
        heads: Records,
        times: Floats,
        values: Words,
        machines: NDArray[np.intp],
        order: NDArray[np.intp],
        start: int,
        log: Records,
    ) -> tuple[int, int, int]:
        """Take the frames in this `order` from its place `start`, until a channel raises events.
        Returns the place, the slot, and the events' bits.

        `machines` has the slot of each frame's first channel. Samples that a channel has had are
        dropped, so the same frame can be given again. `log` is empty, or has a row for each of
        `times` and each channel.
        """
        sources  # noqa: B018
        shared = Shared(tables, log)
        for turn in range(start, len(order)):
            first, head = machines[order[turn]], heads[order[turn]]
            fetch_ahead(slots, rings, tables, machines, order, turn)
            if first == NO_SLOT:
                continue
            source = slots[first].channel.input
            if not source.open or head.stream != source.stream:
                source.strays += 1
                continue
            for row in range(max(source.sequence - head.sequence, 0), head.count):
                own, sample = first, head.first_time + row
                while own != NO_SLOT:
                    channel = slots[own].channel
                    if head.sequence + row > channel.input.sequence:
                        events, tick = 0, channel.tick
                        kept = keep_sample(channel, rings, head, values, row)
                        if gather(channel, rings, kept, head.sequence + row):
                            tick.time, tick.sent = times[sample], head.sent
                            place = sample * source.lanes + channel.input.lane
                            tick.log_row = place if len(log) else -1
                            if source.lanes > 1:
                                channel.spindle.shared = is_spindle_shared(slots, first, own)
                            events = advance(slots[own], shared)
                        if channel.cut.open and channel.input.ring_pending >= PIECE_SAMPLES:
                            events |= RING_FULL
                        if events:
                            return turn, own, events
                    own = channel.input.next_slot
        return len(order), NO_SLOT, 0

    return entry(run)


def _digest() -> str:
    """Of the kernel's and the detectors' modules, and of those that they take constants from."""
    compiled = ("cutwatch.detection.kernel.", "cutwatch.detection.detectors")
    constants = (
        "axis_calibration",
        "calibration",
        "drive_curve",
        "drive_limits",
        "envelope_table",
        "fade",
        "meters",
    )
    names = [name for name in sys.modules if name.startswith(compiled)]
    names += [f"cutwatch.limits.{name}" for name in constants]
    names += [
        "cutwatch.limits.naming.air_moves",
        *(f"cutwatch.limits.places.{x}" for x in ("spots", "table")),
    ]
    shared = ("choices", "findings", "frames", "samples", "signals", "ticks")
    names += [f"cutwatch.model.{name}" for name in shared]
    text = "".join(inspect.getsource(sys.modules[name]) for name in sorted(names))
    return hashlib.sha256(text.encode()).hexdigest()


run = _compile(_digest())
