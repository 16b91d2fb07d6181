"""Publish a machine from your own Python, for a control that no adapter speaks to."""

import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from cutwatch.adapters.plain_samples import PlainSamples
from cutwatch.adapters.publishing.link import Link
from cutwatch.adapters.publishing.outbox import Outbox
from cutwatch.bus.addresses import find_addresses
from cutwatch.errors import InputError
from cutwatch.jobs.planning.program_folders import follow_folders
from cutwatch.model.roles import SIGNALS
from cutwatch.model.signals import LONGEST_PERIOD_S, SHORTEST_PERIOD_S
from cutwatch.settings import Settings, load_settings
from cutwatch.settings.adapters import WORK_FIELDS, SourceSettings, not_a_role
from cutwatch.settings.secrets import in_home

BEAT_S = 0.2
# How long samples get to reach Kafka when the caller's code has failed.
LAST_DELIVERY_S = 5.0
_KEYS = ("time", "sequence", *SIGNALS, *WORK_FIELDS)


class LiveMachine:
    """One machine's samples, with the heartbeat, buffer and reports that every adapter has.

    with LiveMachine("lathe-7", period_s=0.008) as machine:
        machine.send(x=12.0, z=-3.5, spindle_speed=1200, spindle_torque=14.2)

    It raises ServerError if there is no Kafka to start with. After that no call blocks, but for
    `close`, and any thread may make them.
    """

    def __init__(
        self,
        name: str,
        period_s: float,
        *,
        home: Path | str | Settings | None = None,
        programs: Path | str | None = None,
        simulated: bool = False,
    ) -> None:
        if not SHORTEST_PERIOD_S <= period_s <= LONGEST_PERIOD_S:
            raise InputError(
                f"period_s must be {SHORTEST_PERIOD_S} to {LONGEST_PERIOD_S}, not {period_s}"
            )
        settings = home if isinstance(home, Settings) else load_settings(home)
        kafka = find_addresses(settings).need_kafka()
        kafka.create_topics()
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._outbox = Outbox(kafka, settings.adapters.buffer_samples, self._closed)
        folder = Path(programs) if programs else None
        source = SourceSettings(protocol="python", programs=folder, simulated=simulated)
        self._link = Link(self._outbox, name, source, settings)
        self._samples = PlainSamples(self._link, period_s, {})
        self._link.expect()
        threading.Thread(target=self._beat, daemon=True).start()
        if folder:
            # No Redis is named, as `recompute` passes the plans on. They are made in this process,
            # because a new one would run the caller's script a second time.
            threading.Thread(
                target=follow_folders,
                args=(settings, None, [in_home(settings.home, folder)], self._closed),
                kwargs={"in_this_process": True},
                daemon=True,
            ).start()

    def send(self, **values: float | str | Sequence[float] | np.ndarray[Any, Any] | None) -> None:
        """Signals by role, each one value or an array; and each channel's work, the material and
        the part, which hold until they are sent again. Raises InputError, and then sends nothing.

        Give each sample's `sequence` if the control counts them, or else its Unix `time`. A single
        sample with neither is taken to be from this moment.
        """
        if unknown := [key for key in values if key not in _KEYS]:
            raise InputError(not_a_role(unknown[0], _KEYS))
        sample = {key: np.asarray(value).tolist() for key, value in values.items()}
        signals = [value for key, value in sample.items() if key in SIGNALS]
        if signals and not sample.keys() & {"time", "sequence"}:
            if isinstance(signals[0], list):
                raise InputError("arrays of samples need an array of `sequence` or `time`")
            sample["time"] = time.time()
        with self._lock:
            if self._closed.is_set():
                raise InputError(f"{self._link.machine!r} has been closed")
            self._samples.take([sample])
            self._outbox.delivered(0)

    def close(self) -> None:
        """Sign off, and wait until Kafka has everything. Raises ServerError if it does not."""
        with self._lock:
            self._closed.set()
            self._link.close()
        self._outbox.flush()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure and issubclass(failure, Exception):
            # With no sign-off, the monitor reports the machine as lost, which it is.
            self._closed.set()
            self._outbox.delivered(LAST_DELIVERY_S)
        else:
            self.close()

    def _beat(self) -> None:
        while not self._closed.wait(BEAT_S):
            with self._lock:
                self._link.beat()
