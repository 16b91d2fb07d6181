"""Samples as `Frame` messages. Avro's arrays of floats are numpy's, so columns are copied whole."""

import struct
from collections.abc import Mapping
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from cutwatch.bus.codec import header
from cutwatch.model.roles import SIGNALS
from cutwatch.model.signals import Floats

# With every signal that there is, a frame of so many samples has 150 kB.
MOST_SAMPLES = 500
_END_OF_ARRAY = b"\0"


def encode_frames(
    stream: str,
    sequence: NDArray[np.int64],
    times: Floats,
    signals: Mapping[str, Floats],
    sent: float,
) -> list[bytes]:
    """One frame for each run of consecutive samples, or several for a long run."""
    with np.errstate(over="ignore"):
        columns = [(_symbol(role), np.asarray(each, "<f4")) for role, each in signals.items()]
    times, lead = np.asarray(times, "<f8"), header("Frame") + bytes.fromhex(stream)
    frames = []
    for start, end in _runs(sequence):
        count = _long(end - start)
        parts = [lead, _long(int(sequence[start])), struct.pack("<d", sent)]
        parts += count, times[start:end].tobytes(), _END_OF_ARRAY, _long(len(columns))
        for symbol, values in columns:
            parts += symbol, count, values[start:end].tobytes(), _END_OF_ARRAY
        # An empty array is only its end, which its count of 0 has been.
        frames.append(b"".join(parts) + (_END_OF_ARRAY if columns else b""))
    return frames


def _runs(sequence: NDArray[np.int64]) -> list[tuple[int, int]]:
    count = len(sequence)
    unbroken = not count or sequence[-1] - sequence[0] == count - 1
    breaks = [] if unbroken else (np.flatnonzero(np.diff(sequence) != 1) + 1).tolist()
    return [
        (start, min(start + MOST_SAMPLES, end))
        for first, end in pairwise([0, *breaks, count])
        for start in range(first, end, MOST_SAMPLES)
    ]


@cache
def _symbol(role: str) -> bytes:
    return _long(SIGNALS.index(role))


def _long(number: int) -> bytes:
    """Avro's form of a number that is not negative: doubled, then seven bits to a byte."""
    rest, encoded = number << 1, bytearray()
    while rest > 0x7F:
        encoded.append(rest & 0x7F | 0x80)
        rest >>= 7
    return bytes(encoded) + bytes((rest,))
