"""Release 0.1.0's `Sample` messages, each read as a frame of one sample."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cutwatch.bus.codec import HEADER_SIZE, earlier
from cutwatch.model.frames import LAST_SEQUENCE, NO_COLUMN, Frames
from cutwatch.model.roles import SIGNALS

[(_HEADER, _SCHEMA)] = earlier("Sample").items()
_TYPES = {"stream": "<i8", "flags": "<u4", "float": "<f4", "double": "<f8"}
# Every field has a fixed size.
_LAYOUT = np.dtype(
    [
        ("header", f"V{HEADER_SIZE}"),
        *((f["name"], _TYPES.get(f["name"]) or _TYPES[f["type"]]) for f in _SCHEMA["fields"]),
    ]
)
_ROLES = [role for role in SIGNALS if role in (_LAYOUT.names or ())]
_COLUMNS = [_ROLES.index(role) if role in _ROLES else NO_COLUMN for role in SIGNALS]
# The flag by which a source marked a sample as invalid.
_INVALID = 1


def add_samples(
    frames: Frames,
    messages: Sequence[bytes | None],
    others: NDArray[np.intp],
    sizes: NDArray[np.intp],
) -> tuple[Frames, list[int]]:
    """The frames with those of the `others` that are sound samples, and the rest of the others."""
    if not len(places := others[sizes[others] == _LAYOUT.itemsize]):
        return frames, others.tolist()
    samples = np.frombuffer(b"".join([messages[at] or b"" for at in places.tolist()]), _LAYOUT)
    sequence = samples["sequence"]
    sound = (samples["header"] == np.void(_HEADER)) & np.isfinite(samples["time"])
    sound &= (sequence >= 0) & (sequence < LAST_SEQUENCE)
    places, samples, heads = places[sound], samples[sound], frames.heads
    for name in ("stream", "sequence", "sent"):
        heads[name][places] = samples[name]
    heads["count"][places], heads["column"][places] = 1, _COLUMNS
    heads["first_time"][places] = len(frames.times) + np.arange(len(places))
    heads["first_value"][places] = len(frames.values) + np.arange(len(places))
    heads["stride"][places] = len(places)
    with np.errstate(over="ignore"):
        values = np.array([samples[role] for role in _ROLES], np.float32)
    values[:, samples["flags"] & _INVALID > 0] = np.nan
    joined = Frames(
        heads, np.append(frames.times, samples["time"]), np.append(frames.values, values)
    )
    return joined, np.setdiff1d(others, places, assume_unique=True).tolist()


def sample_fault(message: bytes | None) -> str | None:
    """What is wrong with a message that was passed over although it claims to be a sample."""
    if not message or not message.startswith(_HEADER):
        return None
    if len(message) != _LAYOUT.itemsize:
        return f"a Sample has {_LAYOUT.itemsize} bytes, and this has {len(message)}"
    return "a Sample with no valid sequence or time"
