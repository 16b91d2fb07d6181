"""Publish one stream: its context, its samples, a heartbeat, and its sign-off."""

import time
from dataclasses import replace

from cutwatch.bus.codec import encode
from cutwatch.bus.sample_codec import encode_samples
from cutwatch.bus.sender import Sender
from cutwatch.model.context import Context
from cutwatch.model.layout import Records

HEARTBEAT_S = 1.0


class Publisher:
    """Opens the stream at once. `close` must follow, or the machine is reported as lost."""

    def __init__(self, sender: Sender, machine: str, context: Context) -> None:
        self._sender = sender
        self._machine = machine
        self._context = context
        self._heartbeat = encode(replace(context, event="state"))
        self._last_beat = time.monotonic()
        sender.send("samples", machine, [encode(replace(context, event="open"))])

    def send(self, samples: Records) -> None:
        """Publish `sample_codec.WIRE` rows, stamped with the time of sending."""
        samples["sent"] = time.time()
        self._sender.send("samples", self._machine, encode_samples(samples))
        self.beat()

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
