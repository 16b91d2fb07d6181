"""What a job needs again later, kept out of memory meanwhile."""

import pickle
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import IO
from weakref import finalize

import numpy as np

from cutwatch.model.recording import Stream
from cutwatch.model.samples import CutSamples
from cutwatch.model.signals import Trace
from cutwatch.model.windows import Column, windows
from cutwatch.traces.long_columns import HELD_BYTES, Spill, using_scratch


class SampleShelf:
    """Cuts' pieces, in a temporary file once they are many."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(HELD_BYTES)  # noqa: SIM115
        finalize(self, _discard, self._file)
        self._end = 0

    def put(self, piece: CutSamples) -> int:
        """Returns its place."""
        with using_scratch():
            place = self._file.seek(self._end)
            self._end += self._file.write(pickle.dumps(piece))
            self._file.flush()
        return place

    def get(self, place: int) -> CutSamples:
        self._file.seek(place)
        piece: CutSamples = pickle.load(self._file)
        return piece


def _discard(file: IO[bytes]) -> None:
    # On a full disk, closing tries the write again that `put` has reported.
    with suppress(OSError):
        file.close()


def shelved(streams: Iterable[Stream]) -> list[Stream]:
    """The streams with all their samples in one long column, however short each of them is."""
    spill, nothing = Spill(), np.zeros(0)
    emptied: list[tuple[Stream, int]] = []
    for stream in streams:
        trace = stream.trace
        _put(spill, trace.sequence, np.int64)
        for column in (trace.time, *trace.signals.values()):
            _put(spill, column, np.float64)
        signals = dict.fromkeys(trace.signals, nothing)
        empty = Trace(trace.period_s, nothing, nothing.astype(np.int64), signals, trace.changes)
        emptied.append((replace(stream, trace=empty), len(trace)))
    rest, restored = spill.column(), []
    for stream, rows in emptied:
        roles = list(stream.trace.signals)
        own, rest = np.split(rest, [rows * (2 + len(roles))])
        sequence, time, *values = own.reshape(2 + len(roles), rows)
        signals = dict(zip(roles, values, strict=True))
        trace = replace(stream.trace, time=time, sequence=sequence.view(np.int64), signals=signals)
        restored.append(replace(stream, trace=trace))
    return restored


def _put(spill: Spill, column: Column, kind: type) -> None:
    for window in windows(column):
        spill.extend(np.asarray(window, kind).view(np.float64))
