"""Read a whole fetch of sample messages into the kernel's rows, in one compiled pass."""

import marshal
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from cutwatch.bus.codec import HEADER_SIZE
from cutwatch.bus.sample_codec import HEADER, WIRE, earlier_layouts, encode_samples
from cutwatch.detection.kernel.stage import entry
from cutwatch.model.layout import SAMPLE, Records

# Sequence numbers travel as doubles, which count exactly up to here.
LAST_SEQUENCE = 2.0**53

# marshal is the quickest way from a list of bytes to one buffer that keeps their lengths. In its
# version 2, None is one byte; a list and bytes begin with one byte and a 32-bit length.
_MARSHAL_VERSION = 2
_NONE = ord("N")
_LEAD = 5

_SIZE = WIRE.itemsize
_HEADER = np.frombuffer(HEADER, np.uint8)
# For each 32-bit word of the kernel's row, the word after a message's header that holds it.
_WORDS = np.array(
    [
        (WIRE.fields[name][1] - HEADER_SIZE) // 4 + word  # type: ignore[index]
        for name in SAMPLE.names or ()
        for word in range(SAMPLE[name].itemsize // 4)
    ]
)


def read_samples(values: Iterable[bytes | None]) -> tuple[Records, list[int]]:
    """A row for each message, and the places of those that are no sound samples."""
    listed = list(values)
    packed = np.frombuffer(marshal.dumps(listed, _MARSHAL_VERSION), np.uint8)
    samples, others = np.empty(len(listed), SAMPLE), np.empty(len(listed), np.intp)
    count = _unpack(packed, _HEADER, _SIZE, _WORDS, samples, samples.view(np.uint32), others)
    return samples, others[:count].tolist()


@entry
def _unpack(
    packed: NDArray[np.uint8],
    header: NDArray[np.uint8],
    size: int,
    places: NDArray[np.intp],
    samples: Records,
    words: NDArray[np.uint32],
    others: NDArray[np.intp],
) -> int:
    """Fill `samples` through `words`, its other view. Returns how many `others` there are."""
    count, end = 0, _LEAD
    for index in range(len(samples)):
        if packed[end] == _NONE:
            start = end = end + 1
        else:
            start = end + _LEAD
            end = start + packed[end + 1 : start].view(np.int32)[0]
        sound = end - start == size
        if sound:
            for at in range(HEADER_SIZE):
                sound &= packed[start + at] == header[at]
            body = packed[start + HEADER_SIZE : end].view(np.uint32)
            for word in range(len(places)):
                words[index * len(places) + word] = body[places[word]]
            sample = samples[index]
            sound &= 0 <= sample.sequence < LAST_SEQUENCE and abs(sample.time) < np.inf
        if not sound:
            others[count] = index
            count += 1
    return count


def earlier_sample(message: bytes | None) -> bytes | None:
    """A sound sample of an earlier release in today's layout; None for any other message."""
    layout = earlier_layouts().get((message or b"")[:HEADER_SIZE])
    if layout is None or message is None or len(message) != layout.itemsize:
        return None
    old, new = np.frombuffer(message, layout), np.zeros(1, WIRE)
    for name in WIRE.names or ():
        if name in (layout.names or ()):
            new[name] = old[name]
        elif WIRE[name].kind == "f":
            new[name] = np.nan
    [today] = encode_samples(new)
    return None if sample_fault(today) else today


def sample_fault(message: bytes | None) -> str | None:
    """What is wrong with a message that claims to be a sample; None for any other."""
    if not message or message[:HEADER_SIZE] != HEADER:
        return None
    if len(message) != _SIZE:
        return f"a Sample has {_SIZE} bytes, and this has {len(message)}"
    return "a Sample with no valid sequence or time" if read_samples([message])[1] else None
