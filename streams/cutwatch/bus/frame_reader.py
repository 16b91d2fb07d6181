"""Read a whole fetch of `Frame` messages into the kernel's arrays, in one compiled pass."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cutwatch.bus.codec import HEADER_SIZE, MessageError, decode, header
from cutwatch.bus.earlier_samples import add_samples, sample_fault
from cutwatch.bus.frame_writer import encode_frames
from cutwatch.detection.kernel.stage import borrowed, entry, stage
from cutwatch.model.frames import HEAD, LAST_SEQUENCE, NO_COLUMN, Frames
from cutwatch.model.roles import SIGNALS
from cutwatch.model.signals import Floats
from cutwatch.model.ticks import Records

Bytes = NDArray[np.uint8]

HEADER = header("Frame")
_HEADER = np.frombuffer(HEADER, np.uint8)
_SIGNALS = len(SIGNALS)
# In place of a position in a message: what stood there was not as it should be.
_BROKEN = 1 << 62
_DOUBLE, _FLOAT = 8, 4


@dataclass(frozen=True)
class _Column:
    signal: str
    values: list[float]


@dataclass(frozen=True)
class Frame:
    stream: bytes
    sequence: int
    sent: float
    times: list[float]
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
    times, values = np.empty(len(packed) // _DOUBLE), np.empty(len(packed) // _FLOAT, np.float32)
    bytes_of = np.frombuffer(packed, np.uint8), heads.view(np.uint8), times.view(np.uint8)
    counts = _unpack(*bytes_of, values.view(np.uint8), sizes, heads, times, others)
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
    signals = {column.signal: np.array(column.values) for column in frame.columns}
    times = np.array(frame.times)
    if len(signals) < len(frame.columns):
        raise MessageError("a Frame that has a signal twice")
    if any(len(values) != len(times) for values in signals.values()):
        raise MessageError("a Frame whose columns are not as long as its times")
    if not (0 <= frame.sequence < LAST_SEQUENCE and np.isfinite(times).all()):
        raise MessageError("a Frame with no valid sequence or time")
    sequence = frame.sequence + np.arange(len(times))
    return encode_frames(frame.stream.hex(), sequence, times, signals, frame.sent)


@stage
def _long(packed: Bytes, at: int, end: int) -> tuple[int, int]:
    """An Avro long that is not negative, and the position after it."""
    doubled = 0
    for shift in range(0, 63, 7):
        if at >= end:
            break
        byte = int(packed[at])
        doubled |= (byte & 0x7F) << shift
        at += 1
        if byte < 0x80:
            return doubled >> 1, _BROKEN if doubled & 1 else at
    return 0, _BROKEN


@stage
def _copy(packed: Bytes, at: int, end: int, size: int, target: Bytes, place: int) -> int:
    if at + size > end:
        return _BROKEN
    for offset in range(size):
        target[np.uintp(place + offset)] = packed[np.uintp(at + offset)]
    return at + size


@stage
def _end_of_array(packed: Bytes, at: int, end: int) -> int:
    return at + 1 if at < end and packed[at] == 0 else _BROKEN


_STREAM_AT, _SENT_AT = (HEAD.fields[name][1] for name in ("stream", "sent"))  # type: ignore[index]
_HEAD_SIZE = HEAD.itemsize


@entry
def _unpack(
    packed: Bytes,
    head_bytes: Bytes,
    time_bytes: Bytes,
    value_bytes: Bytes,
    sizes: NDArray[np.intp],
    heads: Records,
    times: Floats,
    others: NDArray[np.intp],
) -> tuple[int, int, int]:
    """Returns how many times, values and `others` there are."""
    packed, head_bytes = borrowed(packed), borrowed(head_bytes)
    time_bytes, value_bytes = borrowed(time_bytes), borrowed(value_bytes)
    time_count = value_count = other_count = end = 0
    for index in range(len(sizes)):
        at, end, head = end + HEADER_SIZE, end + sizes[index], heads[index]
        for offset in range(HEADER_SIZE):
            if at > end or packed[at - HEADER_SIZE + offset] != _HEADER[offset]:
                at = _BROKEN
        at = _copy(packed, at, end, _DOUBLE, head_bytes, index * _HEAD_SIZE + _STREAM_AT)
        head.sequence, at = _long(packed, at, end)
        at = _copy(packed, at, end, _DOUBLE, head_bytes, index * _HEAD_SIZE + _SENT_AT)
        count, at = _long(packed, at, end)
        count = min(count, sizes[index])
        at = _copy(packed, at, end, count * _DOUBLE, time_bytes, time_count * _DOUBLE)
        columns, at = _long(packed, _end_of_array(packed, at, end), end)
        for signal in range(_SIGNALS):
            head.column[signal] = NO_COLUMN
        for column in range(min(columns, _SIGNALS + 1)):
            signal, at = _long(packed, at, end)
            length, at = _long(packed, at, end)
            if signal >= _SIGNALS or head.column[signal] != NO_COLUMN or length != count:
                at = _BROKEN
                break
            head.column[signal] = column
            place = (value_count + column * count) * _FLOAT
            at = _copy(packed, at, end, count * _FLOAT, value_bytes, place)
            at = _end_of_array(packed, at, end)
        sound = (_end_of_array(packed, at, end) if columns else at) == end
        sound = sound and count > 0 and head.sequence < LAST_SEQUENCE
        for row in range(count if sound else 0):
            sound &= abs(times[time_count + row]) < np.inf
        head.first_time, head.first_value = time_count, value_count
        head.count = head.stride = count if sound else 0
        time_count += head.count
        value_count += head.count * columns
        if not sound:
            others[other_count] = index
            other_count += 1
    return time_count, value_count, other_count
