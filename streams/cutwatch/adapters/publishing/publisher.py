"""Publish one stream: its context, its samples, a heartbeat, and its sign-off."""

import time
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from cutwatch.adapters.resampling.blocks import Columns
from cutwatch.bus.codec import encode
from cutwatch.bus.frame_writer import FrameWriter
from cutwatch.bus.sender import Sender
from cutwatch.model.context import Context
from cutwatch.model.signals import Floats

HEARTBEAT_S = 1.0


class Publisher:
    """Opens the stream at once. `close` must follow, or the machine is reported as lost."""

    def __init__(self, sender: Sender, machine: str, context: Context) -> None:
        self._sender = sender
        self._machine = machine
        self._context = context
        self._heartbeat = encode(replace(context, event="state"))
        self._writer = FrameWriter(context.stream, context.signals)
        self._last_beat = time.monotonic()
        sender.send("samples", machine, [encode(replace(context, event="open"))])

    def send(
        self,
        sequence: NDArray[np.int64],
        times: Floats,
        signals: Mapping[str, Floats],
        sent: float | None = None,
    ) -> int:
        """Publish these samples at once, and return how many frames they took.

        `signals` has a column for each of the context's signals, with NaN for an invalid value.
        `sent` is when they should have been sent, if that was before now.
        """
        values, times = (
            Columns.of(signals, self._context.signals).array,
            np.ascontiguousarray(times, float),
        )
        frames = self._writer.frames(sequence, times, values, sent or time.time())
        self._sender.send("samples", self._machine, frames)
        self.beat()
        return len(frames)

    def beat(self) -> None:
        """Repeat the context, if that is due."""
        if time.monotonic() - self._last_beat >= HEARTBEAT_S:
            self._last_beat = time.monotonic()
            self._sender.send("samples", self._machine, [self._heartbeat])

    def change(self, context: Context) -> None:
        """Announce another program, block, tool, material or part, from the next sample on."""
        self._context = context
        self._heartbeat = encode(replace(context, event="state"))
        self._sender.send("samples", self._machine, [self._heartbeat])

    def close(self) -> None:
        self._sender.send("samples", self._machine, [encode(replace(self._context, event="end"))])
