"""Sample messages as one numpy array. Their Avro schema has a fixed layout, derived here."""

from functools import cache
from typing import Any

import numpy as np

from cutwatch.bus.codec import earlier, header, schema
from cutwatch.model.layout import Records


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


def encode_samples(samples: Records) -> list[bytes]:
    """One message for each `WIRE` row."""
    samples["marker"], samples["fingerprint"] = _MARKER, _FINGERPRINT
    messages: list[bytes] = samples.view(f"V{WIRE.itemsize}").tolist()
    return messages
