"""Sinumerik Edge recordings: one JSON file, or a chain of them in one folder."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cutwatch.errors import InputError
from cutwatch.model.signals import Change, Floats
from cutwatch.model.windows import release, windows
from cutwatch.traces import long_columns as long
from cutwatch.traces.files import MIB, about, decode
from cutwatch.traces.formats.edge import json_stream, recorder
from cutwatch.traces.formats.table import (
    Columns,
    TableSurvey,
    TraceFile,
    Value,
    raw_value,
    refuse_rows,
)
from cutwatch.traces.mapping.changes import reported
from cutwatch.traces.mapping.described import Signal
from cutwatch.traces.sampling.clock import Indices, read_clock
from cutwatch.traces.sampling.time_unit import in_seconds

log = logging.getLogger(__name__)

_FOOTER_BYTES = 2**16
_IN_EVENTS = ("program", "block", "tool")
_EVENT_CHANNEL = re.compile(rb'"Channel"\s*:\s*"?([1-9]\d?)\D')
_LONGEST_CHANNEL_ENTRY = 64


class EdgeTable:
    format = "sinumerik-edge"

    def __init__(self, file: TraceFile) -> None:
        if not re.search(rb'"(?:Header|Payload)"\s*:', file.head):
            raise InputError("this JSON has no Header, so it is not a Sinumerik Edge recording")
        self._path = path = file.path
        self._header = _read_header(path)
        self._files, absent = chain_of(path) if file.chain else ([path], [])
        for name in absent:
            log.warning("%s: '%s', a part of this recording, is not beside it", path, name)
        self._cycle = self._header.cycle_column
        self.signals: Sequence[Signal] = [
            replace(signal, unit="s") if column == self._cycle else signal
            for column, signal in enumerate(self._header.signals)
        ]
        # With several channels, what their events report is offered as signals, to be given roles.
        channels = _reporting_channels(self._files)
        self._channels = channels if len(channels) > 1 else []
        events = [
            Signal(f"{base}|channel {number}", base, channel=number)
            for number in self._channels
            for base in _IN_EVENTS
        ]
        self.signals = [*self.signals, *events]

    def survey(self) -> TableSurvey:
        first, last = np.full((2, len(self._header.signals)), np.nan)
        cycles, sums = long.Spill(), long.Spill()
        slow: dict[str, tuple[Value, Value]] = {}
        for item, rows in self._payload():
            _note_slow_values(item, slow)
            if rows is not None:
                known, columns = np.isfinite(rows), np.arange(rows.shape[1])
                top = rows[known.argmax(axis=0), columns]
                bottom = rows[-1 - known[::-1].argmax(axis=0), columns]
                first = np.where(np.isfinite(first), first, top)
                last = np.where(np.isfinite(bottom), bottom, last)
                cycles.extend(rows[:, self._cycle])
                # A sum is enough to tell a repeated row from a new one.
                sums.extend(rows.sum(axis=1, where=known))
        ends: list[tuple[Signal, Value, Value]] = [
            (signal, float(a), float(b)) if np.isfinite(a) else (signal, None, None)
            for signal, a, b in zip(self._header.signals, first, last, strict=True)
        ]
        ends += [(signal, None, None) for signal in self.signals[len(ends) :]]
        ends += [(Signal(name), *values) for name, values in slow.items()]
        names = ", ".join(file.name for file in self._files)
        notes = (f"This is a chain of files: {names}.",) if len(self._files) > 1 else ()
        if len(cycles) < 2:
            return TableSurvey(ends, len(cycles), self._header.period_s, notes=notes)
        clock = read_clock(long.each(np.float64, _unwrapped(cycles.column())), [sums.column()])
        period_s = in_seconds(clock.period, self._header.period_s)
        return TableSurvey(ends, len(clock.sequence), period_s, clock.gaps, notes)

    def read(
        self, columns: Sequence[int], work: Mapping[str, int] = {}, *, lenient: bool = False
    ) -> Columns:
        sampled = {role: c for role, c in work.items() if c < len(self._header.signals)}
        stored = {column: long.Spill() for column in {self._cycle, *columns, *sampled.values()}}
        events = recorder.Events(self._channels)
        seen: list[tuple[int, int | None, Change]] = []
        for item, rows in self._payload():
            if rows is not None:
                for column, values in stored.items():
                    values.extend(rows[:, column])
                refuse_rows(len(stored[self._cycle]))
            seen += [(len(stored[self._cycle]), *event) for event in events.read(item)]
        if not stored[self._cycle]:
            raise InputError("the Payload has no HFData")
        arrays = {column: values.column() for column, values in stored.items()}
        cycles = _unwrapped(arrays[self._cycle])
        changes = [replace(change, row=_row(cycles, at, cycle)) for at, cycle, change in seen]
        if self._channels:
            changes = list(self._in_roles(changes, work))
        for role, column in sampled.items():
            own = arrays[column]
            steps = long.rows_where(np.not_equal, own[:-1], own[1:]) + 1
            stepped = zip([0, *steps.tolist()], [own[0], *long.taken(own, steps)], strict=True)
            changes += [reported(row, role, value) for row, value in stepped]
        period_s = self._header.period_s
        arrays[self._cycle] = long.each(lambda own: (own.astype(float) * period_s).round(9), cycles)
        return Columns(arrays, changes)

    def _in_roles(self, changes: Sequence[Change], work: Mapping[str, int]) -> Iterator[Change]:
        """The events of the control's channels, under the roles that they were given."""
        for role, column in work.items():
            signal = self.signals[column]
            for change in changes:
                if change.channel == signal.channel:
                    yield reported(change.row, role, getattr(change, signal.quantity or ""))

    def _payload(self) -> Iterator[tuple[Mapping[str, Any], Floats | None]]:
        """Each item of each file, with its rows in the order of this table's signals."""
        for file in self._files:
            with nullcontext() if file == self._path else about(file):
                header = self._header if file == self._path else _read_header(file)
                order = self._order(header)
                for number, item in enumerate(json_stream.items(file, "Payload.item"), 1):
                    with _in_item(number):
                        rows = recorder.read_rows(header, item)
                    yield item, rows if rows is None or order is None else rows[:, order]

    def _order(self, header: recorder.Header) -> list[int] | None:
        if header == self._header:
            return None
        columns = {signal.name: column for column, signal in enumerate(header.signals)}
        names = [signal.name for signal in self._header.signals]
        if header.period_s != self._header.period_s or columns.keys() != set(names):
            raise InputError("this file of the chain has other signals or another CycleTimeMs")
        return [columns[name] for name in names]


@contextmanager
def _in_item(number: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"item {number} of the Payload: {error}") from None


def _reporting_channels(files: Sequence[Path]) -> list[int]:
    """The channels that events name. Searching the bytes takes a fraction of a parse."""
    found = set()
    for path in files:
        with path.open("rb") as file:
            tail = b""
            while chunk := file.read(MIB):
                found |= set(map(int, _EVENT_CHANNEL.findall(tail + chunk)))
                tail = chunk[-_LONGEST_CHANNEL_ENTRY:]
    return sorted(found)


def _read_header(path: Path) -> recorder.Header:
    for header in json_stream.items(path, "Header"):
        return recorder.read_header(header)
    raise InputError("this JSON has no Header, so its values have no names")


def _unwrapped(cycles: Floats) -> Indices:
    counted, last = long.Spill(), None
    for window in windows(cycles):
        counted.extend(own := recorder.unwrap_cycles(window, last))
        last = int(own[-1])
    return counted.column()


def _row(cycles: Indices, arrived: int, cycle: int | None) -> int:
    """The first row after an event's cycle. It is near the row at which the event `arrived`."""
    if cycle is None:
        return arrived
    near = max(arrived - 1, 0)
    cycle = int(recorder.unwrap_cycles(np.array([cycle]), int(cycles[near]))[0])
    reach = int(abs(cycle - cycles[near])) + 1
    start = max(near - reach, 0)
    row = int(start + np.searchsorted(cycles[start : near + reach], cycle, "right"))
    release(cycles)
    return row


def _note_slow_values(item: Mapping[str, Any], ends: dict[str, tuple[Value, Value]]) -> None:
    entries = item.get("LFData")
    for entry in entries if isinstance(entries, list) else ():
        if isinstance(entry, dict) and entry.get("value") is not None:
            name, value = str(entry.get("address")), raw_value(str(entry["value"]))
            ends[name] = (ends.get(name, (value,))[0], value)


def chain_of(path: Path) -> tuple[list[Path], list[str]]:
    """The recording's files, in order, as far as they lie beside this one; and those absent."""
    files, absent, seen = [path], [], {path.name}
    for link, end in (("Previous", 0), ("Next", -1)):
        while (name := _link(files[end], link)) and name not in seen:
            seen.add(name)
            if not (file := path.parent / name).is_file():
                absent.append(name)
                break
            files.insert(len(files) if end else 0, file)
    return files, absent


def _link(path: Path, link: str) -> str | None:
    """A name in the Footer, without any folder. Finding it by parsing would read all the file."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _FOOTER_BYTES, 0))
        footer = file.read().rpartition(b'"FilePathChain"')[2]
    match = re.search(rb'"%b"\s*:\s*"([^"\0-\x1f]{1,255})"' % link.encode(), footer)
    return re.split(r"[/\\]", decode(match[1]))[-1] if match else None
