"""Stage 1: keep each raw sample, and average samples into ticks."""

import numpy as np

from cutwatch.detection.kernel.clipping import watch_clipping
from cutwatch.detection.kernel.stage import stage
from cutwatch.model.layout import INVALID, RAW_RING, Sample, State

# No position, speed or load is this large; NaN fails the same comparison.
PLAUSIBLE = 1e9


@stage
def bits(value: float) -> np.uint32:
    return np.float32(value).view(np.uint32)


@stage
def gather(s: State, sample: Sample, sequence: int) -> bool:
    """Take in one sample; true if it completes a tick with none of its samples lost.

    Ticks are aligned by sequence, so any pass over the same samples forms the same ticks.
    """
    tick = sequence // s.samples_per_tick
    if s.sequence < 0:
        # A stream that opens part-way through a tick has lost nothing by it.
        s.tick = (sequence - 1) // s.samples_per_tick
    s.sequence = sequence

    x = sample.x if s.has_axis[0] else 0.0
    y = sample.y if s.has_axis[1] else 0.0
    z = sample.z if s.has_axis[2] else 0.0
    signal = sample.cut_signal if s.has_signal else 1.0
    if s.load_index == 0:
        load = sample.spindle_torque
    elif s.load_index == 1:
        load = sample.spindle_current
    else:
        load = sample.spindle_load
    size = abs(x) + abs(y) + abs(z) + abs(signal) + abs(load) + abs(sample.spindle_speed)
    if sample.flags & INVALID or not size < PLAUSIBLE:
        return False
    watch_clipping(s, load, sample.spindle_speed)

    row = s.raw_count & (RAW_RING - 1)
    s.raw_count += 1
    s.raw_pending += s.cutting
    s.raw_ring[row, 0] = sequence & 0xFFFFFFFF
    s.raw_ring[row, 1] = sequence >> 32
    s.raw_ring[row, 2] = bits(x)
    s.raw_ring[row, 3] = bits(y)
    s.raw_ring[row, 4] = bits(z)
    s.raw_ring[row, 5] = bits(sample.spindle_speed)
    s.raw_ring[row, 6] = bits(load)
    s.raw_ring[row, 7] = bits(signal)

    if tick != s.gathering:
        s.gathering = tick
        s.gathered = 0
        s.sum_position[0] = s.sum_position[1] = s.sum_position[2] = 0.0
        s.sum_speed = s.sum_load = 0.0
    s.gathered += 1
    s.sum_position[0] += x
    s.sum_position[1] += y
    s.sum_position[2] += z
    s.sum_speed += sample.spindle_speed
    s.sum_load += load
    if s.gathered < s.samples_per_tick:
        return False

    share = 1.0 / s.gathered
    for axis in range(3):
        s.position[axis] = s.sum_position[axis] * share
    s.speed = s.sum_speed * share
    s.raw_load = s.sum_load * share
    s.signalled = abs(signal) > 0.5
    s.time = sample.time
    s.sent = sample.sent
    s.missed = tick - s.tick - 1
    s.age = 0 if s.missed else s.age + 1
    s.tick = tick
    return True
