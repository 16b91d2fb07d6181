"""Sinumerik Edge's recorder output as it arrives in messages: a header, then payload items."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cutwatch.adapters.publishing.link import Link
from cutwatch.adapters.resampling.counted import Counted
from cutwatch.errors import InputError
from cutwatch.model.roles import SIGNALS, channel_role, channels_in
from cutwatch.model.signals import Floats
from cutwatch.traces.formats.edge import recorder
from cutwatch.traces.mapping import units
from cutwatch.traces.mapping.changes import stated_work
from cutwatch.traces.mapping.roles import replaceable


def header_of(message: Mapping[str, Any]) -> Any:
    return message if "SignalListHFData" in message else message.get("Header")


class EdgeMessages:
    """Takes whole documents or any of their parts. The control's cycle counter is the sequence."""

    def __init__(self, link: Link, mapping: Mapping[str, str]) -> None:
        self._link, self._mapping = link, mapping
        self._header: recorder.Header | None = None
        self._refusal = "no Header has come yet: restart the recording, or retain that message"

    def take(self, messages: Sequence[Mapping[str, Any]]) -> None:
        """Raises InputError at the first that cannot be used."""
        rows: list[Floats] = []
        for message in messages:
            if (header := header_of(message)) is not None:
                self._send(rows)
                self._adopt(header)
            payload = message.get("Payload", message)
            for item in payload if isinstance(payload, list) else [payload]:
                if self._header is None:
                    raise InputError(self._refusal)
                if (values := recorder.read_rows(self._header, item)) is not None:
                    rows.append(values)
                self._note_events(item)
        self._send(rows)

    def _adopt(self, described: Any) -> None:
        try:
            header = recorder.read_header(described)
            if header == self._header:
                return
            self._columns = {
                role: (index, units.factor_of(role, header.signals[index]))
                for role, index in recorder.roles(header, self._mapping).items()
                if role in SIGNALS
            }
        except InputError as error:
            # The rows that follow must not be read by the header before.
            self._header, self._refusal = None, str(error)
            raise
        self._header = header
        self._counted = Counted(header.period_s)
        self._events = recorder.Events(channels_in(self._columns))
        self._absent: set[str] | None = None

    def _note_events(self, item: Mapping[str, Any]) -> None:
        for cycle, change in self._events.read(item):
            work = {channel_role(change.channel, f): v for f, v in stated_work(change).items()}
            if cycle is not None:
                cycle = int(recorder.unwrap_cycles(np.array([cycle]), self._counted.newest)[0])
            self._counted.change(cycle, work)

    def _send(self, rows: list[Floats]) -> None:
        if not rows:
            return
        assert self._header
        values = np.concatenate(rows)
        rows.clear()
        signals = {role: values[:, index] * by for role, (index, by) in self._columns.items()}
        if self._absent is None:
            # The recorder's version 0.8 lists axes that the machine lacks, with null values.
            # So a signal is left out until it has a value.
            empty = {role for role, column in signals.items() if np.isnan(column).all()}
            self._absent = set(replaceable(empty, signals.keys()))
        self._absent = {role for role in self._absent if np.isnan(signals[role]).all()}
        signals = {role: column for role, column in signals.items() if role not in self._absent}
        cycles = recorder.unwrap_cycles(values[:, self._header.cycle_column], self._counted.newest)
        self._link.send(self._counted.take(cycles.tolist(), signals, time.monotonic(), time.time()))
