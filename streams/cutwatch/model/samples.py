"""A cut's raw samples: every signal of its stream, from a moment before it to a moment after."""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import cramjam
import numpy as np

from cutwatch.errors import InputError
from cutwatch.model.names import tidy_fields
from cutwatch.model.ticks import Records

# The most samples in one piece. A power of two, as the kernel gathers them in a ring.
PIECE_SAMPLES = 512
# How a packed column is told: its decimals, its first number, its unit, and if it is summed twice.
RECIPE_WORDS = 4
# In place of the decimals: its numbers are the bits of its values.
AS_BITS = -1


@lru_cache
def row_type(signals: tuple[str, ...]) -> np.dtype[np.void]:
    return np.dtype([("sequence", "<i8"), *((role, "<f4") for role in signals)])


@dataclass(frozen=True, kw_only=True)
class CutSamples:
    """A piece of them. `rows` holds an array of `row_type(signals)`."""

    cut: str
    machine: str
    first_sequence: int
    signals: tuple[str, ...]
    rows: bytes

    def __post_init__(self) -> None:
        tidy_fields(self, "machine")
        if len(self.rows) % row_type(self.signals).itemsize:
            raise InputError(f"{len(self.rows)} bytes are not a whole number of samples")

    def array(self) -> Records:
        return np.frombuffer(self.rows, row_type(self.signals))


@dataclass(frozen=True, kw_only=True)
class PackedSamples:
    """A piece as it travels and is stored. schemas/packed_samples.avsc explains `columns`."""

    cut: str
    machine: str
    first_sequence: int
    count: int
    signals: tuple[str, ...]
    columns: bytes

    def __post_init__(self) -> None:
        tidy_fields(self, "machine")

    def array(self) -> Records:
        return unpack(self.count, self.signals, self.columns)


def inflate(count: int, signals: tuple[str, ...], columns: bytes) -> bytearray:
    """Packed columns, decompressed. Raises InputError unless they hold so many of these samples."""
    if not 0 <= count <= PIECE_SAMPLES:
        raise InputError(f"a piece has {count} samples, and not up to {PIECE_SAMPLES}")
    whole = bytearray(4 * (RECIPE_WORDS + count) * (row_type(signals).itemsize // 4))
    with suppress(cramjam.DecompressionError):
        if cramjam.zstd.decompress_into(columns, whole) == len(whole):
            return whole
    raise InputError(f"the packed columns are not those of {count} samples")


def unpack(count: int, signals: tuple[str, ...], columns: bytes) -> Records:
    whole, width = inflate(count, signals, columns), 2 + len(signals)
    recipes = np.frombuffer(whole, "<i4", width * RECIPE_WORDS).reshape(width, RECIPE_WORDS)
    decimals, first, unit, twice = recipes.T
    planes = np.frombuffer(whole, "u1", offset=recipes.nbytes).reshape(width, 4, count)
    zigzag = np.ascontiguousarray(planes.transpose(0, 2, 1)).view("<u4")[..., 0]
    steps = ((zigzag >> 1) ^ -(zigzag & 1)).view("<i4")
    steps[twice != 0] = steps[twice != 0].cumsum(axis=1, dtype="<i4")
    words = first[:, None] + unit[:, None] * steps.cumsum(axis=1, dtype="<i4")
    rounded = decimals != AS_BITS
    words.view("<f4")[rounded] = words[rounded] / 10.0 ** decimals[rounded, None]
    return np.ascontiguousarray(words.T).reshape(-1).view(row_type(signals))
