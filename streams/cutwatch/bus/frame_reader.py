"""Read a whole fetch of `Frame` messages into the kernel's arrays, in one compiled pass."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from cutwatch.bus.codec import MARKER, MessageError, decode, header
from cutwatch.bus.earlier_samples import add_samples, sample_fault
from cutwatch.bus.frame_writer import PLAIN, SCALES, SHORT, US, Bytes, encode_frames
from cutwatch.detection.kernel.stage import entry, stage
from cutwatch.model.frames import HEAD, LAST_SEQUENCE, NO_COLUMN, Frames
from cutwatch.model.roles import SIGNALS
from cutwatch.model.signals import Floats
from cutwatch.model.ticks import Records

HEADER = header("Frame")
_MARKER, _FINGERPRINT = struct.unpack("<Hq", HEADER)
_SIGNALS = len(SIGNALS)
# In place of a position in a message: what stood there was not as it should be.
_BROKEN = 1 << 62
_MARKER_SIZE, _DOUBLE, _FLOAT = len(MARKER), 8, 4


@dataclass(frozen=True)
class _EvenTimes:
    first_us: int
    step_us: int
    count: int


@dataclass(frozen=True)
class _Steps:
    decimals: Annotated[int, Field(ge=0, lt=len(SCALES))]
    steps: list[int]


@dataclass(frozen=True)
class _Column:
    signal: str
    values: list[float] | _Steps

    def array(self) -> Floats:
        if isinstance(self.values, list):
            return np.array(self.values)
        return np.asarray(
            np.cumsum(self.values.steps, dtype=np.int64) / SCALES[self.values.decimals]
        )


@dataclass(frozen=True)
class Frame:
    stream: bytes
    sequence: int
    sent: float
    times: list[float] | _EvenTimes
    columns: list[_Column]


def read_frames(messages: Sequence[bytes | None]) -> tuple[Frames, list[int]]:
    """A head for each message, and the places of those that are no sound frames in Avro's usual
    form. Their heads have no samples.
    """
    try:
        packed = b"".join(messages)  # type: ignore[arg-type]
    except TypeError:
        return read_frames([message or b"" for message in messages])
    sizes = np.fromiter(map(len, messages), np.intp, len(messages))  # type: ignore[arg-type]
    heads, others = np.empty(len(messages), HEAD), np.empty(len(messages), np.intp)
    # No value takes less than a byte.
    times, values = np.empty(len(packed)), np.empty(len(packed), np.float32)
    counts = _unpack(np.frombuffer(packed, np.uint8), sizes, heads, times, values, others)
    frames = Frames(heads, times[: counts[0]], values[: counts[1]])
    return add_samples(frames, messages, others[: counts[2]], sizes)


def rewritten(message: bytes | None) -> list[bytes] | None:
    """For a message that `read_frames` passed over: None if it is no frame, else its samples in
    the usual form. Avro lets a writer split an array into blocks. Raises MessageError.
    """
    if fault := sample_fault(message):
        raise MessageError(fault)
    if not (message or b"").startswith(HEADER):
        return None
    frame = decode(message, Frame)
    signals = {column.signal: column.array() for column in frame.columns}
    times = np.array(frame.times) if isinstance(frame.times, list) else _spread(frame, frame.times)
    if len(signals) < len(frame.columns):
        raise MessageError("a Frame that has a signal twice")
    if any(len(values) != len(times) for values in signals.values()):
        raise MessageError("a Frame whose columns are not as long as its times")
    if not (0 <= frame.sequence < LAST_SEQUENCE and np.isfinite(times).all()):
        raise MessageError("a Frame with no valid sequence or time")
    sequence = frame.sequence + np.arange(len(times))
    return encode_frames(frame.stream.hex(), sequence, times, signals, frame.sent)


def _spread(frame: Frame, even: _EvenTimes) -> Floats:
    # Checked first, as three bytes can state a count that no memory holds.
    if not frame.columns or even.count != len(frame.columns[0].array()):
        raise MessageError("a Frame whose columns are not as long as its times")
    return (float(even.first_us) + np.arange(even.count) * float(even.step_us)) / US


@stage
def _long(packed: Bytes, at: int, end: int) -> tuple[int, int]:
    """An Avro long, and the position after it."""
    doubled = shift = 0
    while at < end and shift < 63:
        byte = int(packed[np.uintp(at)])
        doubled |= (byte & 0x7F) << shift
        at, shift = at + 1, shift + 7
        if byte < 0x80:
            return (doubled >> 1) ^ -(doubled & 1), at
    return 0, _BROKEN


@stage
def _bits(packed: Bytes, at: int, end: int, size: int) -> tuple[int, int]:
    """So many bytes as a little-endian number, and the position after them."""
    if at + size > end:
        return 0, _BROKEN
    bits = 0
    for place in range(size):
        bits |= int(packed[np.uintp(at + place)]) << 8 * place
    return bits, at + size


@stage
def _end_of_array(packed: Bytes, at: int, end: int) -> int:
    return at + 1 if at < end and packed[np.uintp(at)] == 0 else _BROKEN


@stage
def _times(packed: Bytes, at: int, end: int, times: Floats, place: int) -> tuple[int, int]:
    """Returns how many there are, and the position after them."""
    form, at = _long(packed, at, end)
    first_us = step_us = 0
    if form == SHORT:
        first_us, at = _long(packed, at, end)
        step_us, at = _long(packed, at, end)
    count, at = _long(packed, at, end)
    if not (0 < count <= end - at and PLAIN <= form <= SHORT):
        return 0, _BROKEN
    for row in range(count):
        if form == SHORT:
            time = (float(first_us) + row * float(step_us)) / US
        else:
            bits, at = _bits(packed, at, end, _DOUBLE)
            time = np.int64(bits).view(np.float64)
        times[np.uintp(place + row)] = time
        at = at if abs(time) < np.inf else _BROKEN
    return count, at if form == SHORT else _end_of_array(packed, at, end)


@stage
def _values(
    packed: Bytes, at: int, end: int, count: int, values: NDArray[np.float32], place: int
) -> int:
    form, at = _long(packed, at, end)
    decimals = whole = 0
    if form == SHORT:
        decimals, at = _long(packed, at, end)
    length, at = _long(packed, at, end)
    if not (length == count <= end - at and PLAIN <= form <= SHORT and 0 <= decimals < len(SCALES)):
        return _BROKEN
    for row in range(count):
        if form == SHORT:
            step, at = _long(packed, at, end)
            whole += step
            values[np.uintp(place + row)] = whole / SCALES[np.uintp(decimals)]
        else:
            bits, at = _bits(packed, at, end, _FLOAT)
            # The sum takes the sign off a zero, as the short form does.
            values[np.uintp(place + row)] = np.int32(bits).view(np.float32) + np.float32(0)
    return _end_of_array(packed, at, end)


@entry
def _unpack(
    packed: Bytes,
    sizes: NDArray[np.intp],
    heads: Records,
    times: Floats,
    values: NDArray[np.float32],
    others: NDArray[np.intp],
) -> tuple[int, int, int]:
    """Returns how many times, values and `others` there are."""
    time_count = value_count = other_count = end = 0
    for index in range(len(sizes)):
        at, end, head = end, end + sizes[index], heads[index]
        marker, at = _bits(packed, at, end, _MARKER_SIZE)
        fingerprint, at = _bits(packed, at, end, _DOUBLE)
        at = at if marker == _MARKER and fingerprint == _FINGERPRINT else _BROKEN
        head.stream, at = _bits(packed, at, end, _DOUBLE)
        head.sequence, at = _long(packed, at, end)
        sent, at = _bits(packed, at, end, _DOUBLE)
        head.sent = np.int64(sent).view(np.float64)
        count, at = _times(packed, at, end, times, time_count)
        columns, at = _long(packed, at, end)
        for signal in range(_SIGNALS):
            head.column[signal] = NO_COLUMN
        for column in range(min(columns, _SIGNALS + 1)):
            signal, at = _long(packed, at, end)
            if not 0 <= signal < _SIGNALS or head.column[np.uintp(signal)] != NO_COLUMN:
                at = _BROKEN
                break
            head.column[np.uintp(signal)] = column
            at = _values(packed, at, end, count, values, value_count + column * count)
        sound = (_end_of_array(packed, at, end) if columns else at) == end
        sound = sound and columns >= 0 and 0 <= head.sequence < LAST_SEQUENCE
        head.first_time, head.first_value = time_count, value_count
        head.count = head.stride = count if sound else 0
        time_count += head.count
        value_count += head.count * columns
        if not sound:
            others[other_count] = index
            other_count += 1
    return time_count, value_count, other_count
