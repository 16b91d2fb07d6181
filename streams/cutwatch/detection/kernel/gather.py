"""Stage 1: keep each raw sample, and average samples into ticks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutwatch.detection.kernel.clipping import watch_clipping
from cutwatch.detection.kernel.stage import stage
from cutwatch.detection.kernel.state import ChannelState
from cutwatch.model.frames import NO_COLUMN
from cutwatch.model.samples import PIECE_SAMPLES
from cutwatch.model.signals import PLAUSIBLE

# The rings of all machines. A row is a `samples.row_type` in 32-bit words, its sequence first.
Words = NDArray[np.uint32]
SEQUENCE_WORDS = 2
WORD_BITS = 32
_NAN = int(np.float32(np.nan).view(np.uint32))
_MINUS_ZERO = int(np.float32(-0.0).view(np.uint32))


@stage
def next_row(channel: ChannelState) -> int:
    """The word of the rings at which the machine's next sample begins."""
    source = channel.input
    width = SEQUENCE_WORDS + source.ring_signals
    return source.ring_start + (source.ring_rows & (PIECE_SAMPLES - 1)) * width


@stage
def keep_sample(channel: ChannelState, rings: Words, head: Any, values: Words, row: int) -> int:
    """Copy a frame's row into the machine's ring. Returns where its signals begin there."""
    source, start = channel.input, next_row(channel)
    source.ring_rows += 1
    source.ring_pending += channel.cut.open
    if source.lane == 0:
        sequence = head["sequence"] + row
        rings[start] = sequence & ((1 << WORD_BITS) - 1)
        rings[start + 1] = sequence >> WORD_BITS
        for signal in range(source.ring_signals):
            column = head["column"][channel.roles[signal]]
            place = head["first_value"] + column * head["stride"] + row
            bits = _NAN if column == NO_COLUMN else values[place]
            # Packing keeps no sign of zero, and a snapshot's rows must come back as they were.
            rings[start + SEQUENCE_WORDS + signal] = 0 if bits == _MINUS_ZERO else bits
    return start + SEQUENCE_WORDS


@stage
def kept_value(rings: Words, start: int, column: int, unrecorded: float) -> float:
    if column == NO_COLUMN:
        return unrecorded
    return float(np.float64(np.uint32(rings[start + column]).view(np.float32)))


@stage
def gather(channel: ChannelState, rings: Words, start: int, sequence: int) -> bool:
    """Take in the sample that was just kept; true if it completes a tick with none lost.

    Ticks are aligned by sequence, so any pass over the same samples forms the same ticks.
    """
    source, tick = channel.input, channel.tick
    number = sequence // tick.samples
    if source.sequence < 0:
        # A stream that opens part-way through a tick has lost nothing by it.
        tick.number = (sequence - 1) // tick.samples
    source.sequence = sequence

    x = kept_value(rings, start, source.columns[0], 0.0)
    y = kept_value(rings, start, source.columns[1], 0.0)
    z = kept_value(rings, start, source.columns[2], 0.0)
    signal = kept_value(rings, start, source.columns[3], 1.0)
    speed = kept_value(rings, start, source.columns[4], channel.timed.assumed_rpm)
    load = kept_value(rings, start, source.columns[5], 0.0)
    if not abs(x) + abs(y) + abs(z) + abs(signal) + abs(speed) + abs(load) < PLAUSIBLE:
        return False
    source.usable_samples += 1
    watch_clipping(channel, load, speed)

    if number != tick.gathering:
        tick.gathering, tick.gathered = number, 0
        tick.sum_position[0] = tick.sum_position[1] = tick.sum_position[2] = 0.0
        tick.sum_speed = tick.sum_load = 0.0
        for axis in range(3):
            channel.axes[axis].sum_load = 0.0
    tick.gathered += 1
    tick.sum_position[0] += x
    tick.sum_position[1] += y
    tick.sum_position[2] += z
    tick.sum_speed += speed
    tick.sum_load += load
    for axis in range(3):
        drive = channel.axes[axis]
        if drive.calibrated:
            drive.sum_load += kept_value(rings, start, drive.column, 0.0)
    if tick.gathered < tick.samples:
        return False

    share = 1.0 / tick.gathered
    for axis in range(3):
        tick.position[axis] = tick.sum_position[axis] * share
        drive = channel.axes[axis]
        drive.last_load, drive.raw_load = drive.raw_load, drive.sum_load * share
    tick.speed = tick.sum_speed * share
    tick.raw_load = tick.sum_load * share
    tick.signalled = abs(signal) > 0.5
    tick.missed = number - tick.number - 1
    tick.age = 0 if tick.missed else tick.age + 1
    tick.number = number
    return True
