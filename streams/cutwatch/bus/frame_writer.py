"""Samples as `Frame` messages, each written in one compiled pass and in its shortest form."""

from collections.abc import Iterable, Mapping
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from cutwatch.bus.codec import header
from cutwatch.detection.kernel.stage import entry, stage
from cutwatch.model.roles import SIGNALS
from cutwatch.model.signals import Floats

Bytes = NDArray[np.uint8]

# With every signal that there is, a frame of so many samples has at most 190 kB.
MOST_SAMPLES = 500
# The branches of the schema's two unions.
PLAIN, SHORT = 0, 1
# By the number of decimals.
SCALES = 10.0 ** np.arange(7)
US = 1e6
# Whole numbers beyond this would take more room than floats.
_LARGEST_WHOLE = 2.0**27
# With fewer samples, the short forms save nothing.
_FEWEST_SHORT = 3
# A double holds a Unix time only to a quarter of a microsecond. It is kept to a whole one.
_UNIX_S, _LATEST_US = 1e9, 2.0**53
# The most bytes of a value, and of all that comes with a column or ahead of the times.
_VALUE_ROOM, _OTHER_ROOM = 8, 64


class FrameWriter:
    def __init__(self, stream: str, roles: Iterable[str]) -> None:
        self._lead = header("Frame") + bytes.fromhex(stream)
        self._symbols = np.array([SIGNALS.index(role) for role in roles], np.int64)
        self._room = np.empty(0, np.uint8)

    def frames(
        self, sequence: NDArray[np.int64], times: Floats, values: Floats, sent: float
    ) -> list[bytes]:
        """One for each run of consecutive samples, or several for a long run.

        `values` has a row for each role. Both it and `times` are contiguous doubles.
        """
        if values.shape != (len(self._symbols), len(sequence)) or len(times) != len(sequence):
            raise ValueError("a frame's columns must be as long as its times")
        frames = []
        for start, end in _runs(sequence):
            size = (len(values) + 1) * ((end - start) * _VALUE_ROOM + _OTHER_ROOM)
            if size > len(self._room):
                self._room = np.empty(size, np.uint8)
            first = sequence.item(start)
            size = _write(self._room, first, sent, times, self._symbols, values, start, end)
            frames.append(self._lead + self._room[:size].tobytes())
        return frames


def encode_frames(
    stream: str,
    sequence: NDArray[np.int64],
    times: Floats,
    signals: Mapping[str, Floats],
    sent: float,
) -> list[bytes]:
    values = np.array(list(signals.values()), float).reshape(len(signals), len(sequence))
    return FrameWriter(stream, signals).frames(
        np.asarray(sequence, np.int64), np.array(times, float), values, float(sent)
    )


def warm_up() -> None:
    """Compile the writer, or load it, before any sample has to wait for that."""
    encode_frames("", np.zeros(1, np.int64), np.zeros(1), {}, 0.0)


def _runs(sequence: NDArray[np.int64]) -> list[tuple[int, int]]:
    count = len(sequence)
    unbroken = not count or sequence.item(-1) - sequence.item(0) == count - 1
    if unbroken and 0 < count <= MOST_SAMPLES:
        return [(0, count)]
    breaks = [] if unbroken else (np.flatnonzero(np.diff(sequence) != 1) + 1).tolist()
    return [
        (start, min(start + MOST_SAMPLES, end))
        for first, end in pairwise([0, *breaks, count])
        for start in range(first, end, MOST_SAMPLES)
    ]


@stage
def _long(room: Bytes, at: int, number: int) -> int:
    """Avro's form: doubled, with the sign in the lowest bit, and then seven bits to a byte."""
    rest = np.uint64((number << 1) ^ (number >> 63))
    while rest > np.uint64(0x7F):
        room[at] = rest | np.uint64(0x80)
        rest >>= np.uint64(7)
        at += 1
    room[at] = rest
    return at + 1


@stage
def _bits(room: Bytes, at: int, bits: int, size: int) -> int:
    for place in range(size):
        room[at + place] = bits >> 8 * place
    return at + size


@stage
def _double(room: Bytes, at: int, number: float) -> int:
    return _bits(room, at, int(np.float64(number).view(np.int64)), 8)


@stage
def _is_even(times: Floats, start: int, end: int, first_us: float, step_us: float) -> bool:
    even = abs(first_us) < _LATEST_US and abs(step_us) * MOST_SAMPLES < _LATEST_US
    slack = 1 / US if times[start] > _UNIX_S else 0.0
    for row in range(start, end):
        even &= abs((first_us + (row - start) * step_us) / US - times[row]) <= slack
    return even


@stage
def _decimals(values: Floats, start: int, end: int) -> int:
    """The fewest that give every value back as the same float; -1 if none do."""
    decimals, row = 0, start
    while row < end and decimals < len(SCALES):
        whole = np.rint(values[row] * SCALES[decimals])
        same = np.float32(whole / SCALES[decimals]) == np.float32(values[row])
        if same and abs(whole) < _LARGEST_WHOLE:
            row += 1
        else:
            decimals, row = decimals + 1, start
    return decimals if row == end else -1


@entry
def _write(
    room: Bytes,
    sequence: int,
    sent: float,
    times: Floats,
    symbols: NDArray[np.int64],
    values: Floats,
    start: int,
    end: int,
) -> int:
    """A frame from its sequence on. Returns its size."""
    # As variables, since numba would compile each stage anew for each constant.
    nothing, plain, short = start * 0, start * 0 + PLAIN, start * 0 + SHORT
    count = end - start
    may_shorten = count >= _FEWEST_SHORT and len(symbols) > 0
    at = _double(room, _long(room, nothing, sequence), sent)
    first_us = np.rint(times[start] * US)
    step_us = np.rint((times[end - 1] - times[start]) * US / max(count - 1, 1))
    if may_shorten and _is_even(times, start, end, first_us, step_us):
        for number in (short, int(first_us), int(step_us), count):
            at = _long(room, at, number)
    else:
        at = _long(room, _long(room, at, plain), count)
        for row in range(start, end):
            at = _double(room, at, times[row])
        at = _long(room, at, nothing)
    at = _long(room, at, len(symbols))
    for index in range(len(symbols)):
        column, at = values[index], _long(room, at, symbols[index])
        decimals = _decimals(column, start, end) if may_shorten else -1
        at = (
            _long(room, _long(room, at, short), decimals)
            if decimals >= 0
            else _long(room, at, plain)
        )
        at, before = _long(room, at, count), nothing
        for row in range(start, end):
            if decimals >= 0:
                whole = int(np.rint(column[row] * SCALES[decimals]))
                at, before = _long(room, at, whole - before), whole
            else:
                at = _bits(room, at, int(np.float32(column[row]).view(np.int32)), 4)
        at = _long(room, at, nothing)
    # An empty array is only its end, which its count of 0 has been.
    return _long(room, at, nothing) if len(symbols) else at
