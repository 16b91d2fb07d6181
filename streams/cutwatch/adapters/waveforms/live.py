"""Publish a mill's motor currents from your own Python code."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from cutwatch.adapters.waveforms.publisher import WaveformPublisher
from cutwatch.bus.addresses import find_addresses
from cutwatch.bus.sender import Sender
from cutwatch.cutter.recording import Cutting
from cutwatch.errors import InputError
from cutwatch.settings import Settings, load_settings


class LiveWaveform(AbstractContextManager["LiveWaveform"]):
    """One stream of currents for the cutter classifier, to be fed by one thread.

    Bad input raises InputError, and sends nothing. With no Kafka to reach, it raises ServerError.
    """

    def __init__(
        self,
        machine: str,
        rate_hz: float,
        roles: Sequence[str] = ("spindle_current",),
        *,
        home: Path | str | Settings | None = None,
        simulated: bool = False,
    ) -> None:
        settings = home if isinstance(home, Settings) else load_settings(home)
        kafka = find_addresses(settings).need_kafka()
        self._roles, self._sender = tuple(roles), Sender(kafka)
        self._publisher = WaveformPublisher(
            self._sender, machine, rate_hz, self._roles, simulated=simulated
        )
        self._closed = False
        kafka.create_topics()

    def change(
        self,
        tool: str | None,
        *,
        spindle_speed: float | None = None,
        feed: float | None = None,
        depth: float | None = None,
    ) -> None:
        """Name the tool and its cutting data (rpm, mm/min, mm), from the next sample on."""
        self._need_open()
        self._publisher.change(tool, Cutting(spindle_speed=spindle_speed, feed=feed, depth=depth))

    def send(self, **signals: ArrayLike) -> None:
        """The next samples of every role, any number at a time. Give NaN for those lost."""
        self._need_open()
        if signals.keys() != set(self._roles):
            raise InputError(f"send exactly these signals: {', '.join(self._roles)}")
        try:
            rows = np.array([np.atleast_1d(values) for values in signals.values()], float)
        except (TypeError, ValueError):
            rows = np.empty(0)
        if rows.ndim != 2:
            raise InputError("each signal must be a row of numbers, and all of one length")
        self._publisher.send(dict(zip(signals, rows, strict=True)))

    def close(self) -> None:
        """Sign off, and wait until Kafka has everything."""
        if not self._closed:
            self._closed = True
            self._publisher.close()
        self._sender.flush()

    def __exit__(self, failure: object, *_: object) -> None:
        # After a failure the stream does not sign off, so that its silence is reported.
        self._closed |= failure is not None
        self.close()

    def _need_open(self) -> None:
        if self._closed:
            raise InputError("this stream is closed")
