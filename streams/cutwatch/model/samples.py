"""A cut's raw samples: every signal of its stream, from a moment before it to a moment after."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from cutwatch.errors import InputError
from cutwatch.model.names import tidy_fields
from cutwatch.model.ticks import Records

# The most samples in one piece. A power of two, as the kernel gathers them in a ring.
PIECE_SAMPLES = 512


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
