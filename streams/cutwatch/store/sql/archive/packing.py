"""A piece of a cut's samples, compressed without loss into one Avro `PackedSamples`.

Controls round what they report, so most columns are whole numbers of some decimal unit. Those
numbers change little from row to row, and their differences compress far better than floats do.
"""

import zlib
from dataclasses import dataclass

import numpy as np

from cutwatch.model.samples import row_type
from cutwatch.model.ticks import Records

# A column that none of these fits is kept as the bits of its floats.
DECIMALS = (0, 1, 2, 3, 4)
AS_BITS = -1
# The differences are nearly noise, so a higher level finds little more.
QUICKEST = 1


@dataclass(frozen=True, kw_only=True)
class PackedSamples:
    first_sequence: int
    signals: tuple[str, ...]
    decimals: tuple[int, ...]
    columns: bytes


def pack(rows: Records) -> PackedSamples:
    signals = (rows.dtype.names or ())[1:]
    values = np.array([rows[role] for role in signals])
    first = int(rows["sequence"][0])
    words = np.vstack(
        [(rows["sequence"] - first).astype("<i8").view("<i4").reshape(-1, 2).T, values.view("<i4")]
    )
    scales = 10.0 ** np.array(DECIMALS)[:, None, None]
    with np.errstate(invalid="ignore"):
        whole = np.rint(values * scales).astype("<i4")
    fits = ((whole / scales).astype("<f4") == values).all(axis=2)
    decimals = np.where(fits.any(axis=0), fits.argmax(axis=0), AS_BITS)
    rounded = np.flatnonzero(decimals != AS_BITS)
    words[2 + rounded] = whole[decimals[rounded], rounded]
    steps = np.diff(words, prepend=np.int32(0)).astype("<i4")
    # Zigzag: small steps of either sign leave their high bytes zero.
    planes = np.ascontiguousarray((steps << 1) ^ (steps >> 31)).view("u1").reshape(*steps.shape, 4)
    return PackedSamples(
        first_sequence=first,
        signals=signals,
        decimals=tuple(decimals.tolist()),
        columns=zlib.compress(planes.transpose(0, 2, 1).tobytes(), QUICKEST),
    )


def unpack(packed: PackedSamples) -> Records:
    planes = np.frombuffer(zlib.decompress(packed.columns), "u1")
    planes = planes.reshape(2 + len(packed.signals), 4, -1).transpose(0, 2, 1)
    zigzag = np.ascontiguousarray(planes).view("<u4")[..., 0]
    words = np.cumsum((zigzag >> 1) ^ -(zigzag & 1), axis=1, dtype="<u4").view("<i4")
    rows = np.empty(words.shape[1], row_type(packed.signals))
    rows["sequence"] = packed.first_sequence + np.ascontiguousarray(words[:2].T).view("<i8")[:, 0]
    for role, decimals, column in zip(packed.signals, packed.decimals, words[2:], strict=True):
        rows[role] = column.view("<f4") if decimals == AS_BITS else column / 10.0**decimals
    return rows
