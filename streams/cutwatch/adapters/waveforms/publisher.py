"""Publish one stream of motor currents as waveforms, for the cutter classifier."""

import secrets
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from cutwatch.bus.codec import encode
from cutwatch.bus.sender import Sender
from cutwatch.cutter.recording import Currents, Cutting
from cutwatch.cutter.waveform import VALUE, Waveform
from cutwatch.model.names import check_name
from cutwatch.telemetry import clock

# The classifier gives one verdict for each window.
WINDOW_S = 2.0
# A broker takes messages of up to 1 MB by default.
MOST_VALUES = 200_000


class WaveformPublisher:
    """Gathers samples, in pieces of any size, into windows. `close` sends what is left.

    Bad names, roles or rates raise InputError at once.
    """

    def __init__(
        self,
        sender: Sender,
        machine: str,
        rate_hz: float,
        roles: tuple[str, ...],
        *,
        tool: str | None = None,
        cutting: Cutting = Cutting(),  # noqa: B008 (frozen)
        stream: str | None = None,
        simulated: bool = False,
    ) -> None:
        Currents(rate_hz, dict.fromkeys(roles, np.empty(0)))
        self._sender = sender
        self._machine = check_name("machine", machine)
        self._rate_hz = rate_hz
        self._roles = roles
        self._tool = tool and check_name("tool", tool)
        self._cutting = cutting
        self._stream = stream or secrets.token_hex(8)
        self._simulated = simulated
        self.window = min(round(WINDOW_S * rate_hz), MOST_VALUES // len(roles))
        self._buffer = np.empty((len(roles), self.window), VALUE)
        self._filled = 0
        self._sequence = 0

    def send(self, signals: Mapping[str, ArrayLike]) -> None:
        """The next samples of every role. Give NaN for those that were lost."""
        with np.errstate(over="ignore"):
            rows = np.array([signals[role] for role in self._roles], VALUE)
        rows = rows.reshape(len(self._roles), -1)
        while rows.shape[1]:
            # A window is published as soon as it is full, so that its alarm is not delayed.
            piece, rows = np.hsplit(rows, [self.window - self._filled])
            self._buffer[:, self._filled : self._filled + piece.shape[1]] = piece
            self._filled += piece.shape[1]
            if self._filled == self.window:
                self._publish(last=False)

    def change(self, tool: str | None, cutting: Cutting) -> None:
        """Announce another tool or other cutting data, from the next sample on."""
        tool = tool and check_name("tool", tool)
        if tool != self._tool or (cutting != self._cutting and self._filled):
            self._publish(last=tool != self._tool)
        self._tool, self._cutting = tool, cutting

    def close(self) -> None:
        self._publish(last=True)

    def _publish(self, *, last: bool) -> None:
        rows = self._buffer[:, : self._filled]
        waveform = Waveform(
            machine=self._machine,
            stream=self._stream,
            sequence=self._sequence,
            last=last,
            time=clock.now(),
            rate_hz=self._rate_hz,
            signals={role: row.tobytes() for role, row in zip(self._roles, rows, strict=True)},
            tool=self._tool,
            simulated=self._simulated,
            **vars(self._cutting),
        )
        self._sender.send("waveforms", self._machine, [encode(waveform)])
        self._sequence += self._filled
        self._filled = 0
