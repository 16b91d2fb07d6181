"""Sample messages as one numpy array. Their Avro schema has a fixed layout, derived here."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutwatch.bus.codec import HEADER_SIZE, earlier, header, schema
from cutwatch.method.layout import SAMPLE, Records

# Sequence numbers travel as doubles, which count exactly up to here.
LAST_SEQUENCE = 2.0**53


def _numpy_type(avro: Any) -> str:
    return (
        f"<u{avro['size']}" if isinstance(avro, dict) else {"float": "<f4", "double": "<f8"}[avro]
    )


def _layout(avro: Any) -> np.dtype[np.void]:
    return np.dtype(
        [("marker", "<u2"), ("fingerprint", "<u8")]
        + [(field["name"], _numpy_type(field["type"])) for field in avro["fields"]]
    )


@cache
def earlier_layouts() -> dict[bytes, np.dtype[np.void]]:
    return {start: _layout(avro) for start, avro in earlier("Sample").items()}


WIRE = _layout(schema("Sample"))
HEADER = header("Sample")
_MARKER, _FINGERPRINT = np.frombuffer(HEADER, [("", "<u2"), ("", "<u8")])[0]
_KERNEL_FIELDS = list(SAMPLE.names or ())


def encode_samples(samples: Records) -> list[bytes]:
    """One message for each `WIRE` row."""
    samples["marker"], samples["fingerprint"] = _MARKER, _FINGERPRINT
    messages: list[bytes] = samples.view(f"V{WIRE.itemsize}").tolist()
    return messages


def decode_samples(joined: bytes) -> tuple[Records, NDArray[np.bool_]]:
    """Messages of a sample's length, joined, as the kernel's rows; and which are sound samples."""
    wire = np.frombuffer(joined, WIRE)
    samples = wire[_KERNEL_FIELDS].astype(SAMPLE)
    sequence = samples["sequence"]
    sound = (wire["fingerprint"] == _FINGERPRINT) & (wire["marker"] == _MARKER)
    sound &= (sequence >= 0) & (sequence < LAST_SEQUENCE) & np.isfinite(samples["time"])
    return samples, sound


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
    return today if decode_samples(today)[1][0] else None


def sample_fault(message: bytes | None) -> str | None:
    """What is wrong with a message that claims to be a sample; None for any other."""
    if not message or message[:HEADER_SIZE] != HEADER:
        return None
    if len(message) != WIRE.itemsize:
        return f"a Sample has {WIRE.itemsize} bytes, and this has {len(message)}"
    return None if decode_samples(message)[1][0] else "a Sample with no valid sequence or time"
