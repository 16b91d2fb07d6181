"""Samples of any number of machines, in the arrays that the kernel reads."""

from collections.abc import Sequence
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cutwatch.model.roles import SIGNALS
from cutwatch.model.signals import Floats, Trace
from cutwatch.model.ticks import Records

NO_COLUMN: Final = -1
# Sequence numbers stay below this, so that a double holds them and no sum of them overflows.
LAST_SEQUENCE: Final = 2**53

# One frame: `count` consecutive samples from `sequence` on. Sample `row` has its time at
# `first_time + row`, and a signal's value at `first_value + column[signal] * stride + row`,
# where `signal` is the role's place in `SIGNALS`.
HEAD: Final = np.dtype(
    [
        *((name, "i8") for name in ("stream", "sequence", "count")),
        *((name, "i8") for name in ("first_time", "first_value", "stride")),
        ("sent", "f8"),
        ("column", "i1", len(SIGNALS)),
    ],
    align=True,
)


class Frames(NamedTuple):
    heads: Records
    times: Floats
    values: NDArray[np.float32]

    def part(self, start: int, end: int | None = None) -> "Frames":
        return Frames(self.heads[start:end], self.times, self.values)

    def sequence(self) -> NDArray[np.int64]:
        """Of every sample."""
        return self._along(self.heads["sequence"])

    def time(self) -> Floats:
        return self.times[self._along(self.heads["first_time"])]

    def signal(self, role: str) -> Floats:
        """NaN in the frames that lack it."""
        heads, column = self.heads, self.heads["column"][:, SIGNALS.index(role)]
        places = self._along(heads["first_value"] + np.maximum(column, 0) * heads["stride"])
        held = np.repeat(column != NO_COLUMN, heads["count"])
        return np.where(held, self.values.take(places, mode="clip"), np.nan)

    def _along(self, firsts: NDArray[np.int64]) -> NDArray[np.int64]:
        counts = self.heads["count"]
        before = np.cumsum(counts) - counts
        return np.asarray(np.repeat(firsts - before, counts) + np.arange(counts.sum()))


def stream_number(stream: str) -> int:
    """A stream's id as a frame carries it."""
    return int.from_bytes(bytes.fromhex(stream), "little", signed=True)


def frames_of(trace: Trace, stream: str, sent: float, breaks: Sequence[int] = ()) -> Frames:
    """A frame for each run of consecutive samples. A new one also begins at each of `breaks`."""
    gaps = np.flatnonzero(np.diff(trace.sequence) != 1) + 1
    starts = np.union1d([0, *breaks], gaps)
    starts = starts[starts < len(trace)]
    heads = np.zeros(len(starts), HEAD)
    heads["stream"], heads["sent"], heads["stride"] = stream_number(stream), sent, len(trace)
    heads["sequence"], heads["count"] = trace.sequence[starts], np.diff(starts, append=len(trace))
    heads["first_time"] = heads["first_value"] = starts
    heads["column"] = NO_COLUMN
    values = np.empty((len(trace.signals), len(trace)), np.float32)
    for column, (role, signal) in enumerate(trace.signals.items()):
        heads["column"][:, SIGNALS.index(role)] = column
        with np.errstate(over="ignore"):
            values[column] = signal
    # A zero has no sign, as none survives a frame's short form.
    values += 0
    return Frames(heads, np.array(trace.time, float), values.ravel())
