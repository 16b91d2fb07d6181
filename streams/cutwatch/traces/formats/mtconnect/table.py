"""MTConnect files as tables: SHDR logs and saved streams documents."""

import logging
import math
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cutwatch.errors import InputError
from cutwatch.model.signals import Floats
from cutwatch.traces.files import open_text, xml_chunks
from cutwatch.traces.formats.mtconnect import devices, observations
from cutwatch.traces.formats.mtconnect.devices import UNAVAILABLE, DataItem
from cutwatch.traces.formats.mtconnect.devices_files import described_beside
from cutwatch.traces.formats.mtconnect.observations import Observation
from cutwatch.traces.formats.mtconnect.timeline import Series, sample_times
from cutwatch.traces.formats.table import (
    TIME,
    Columns,
    TableSurvey,
    TraceFile,
    Value,
    raw_value,
    refuse_signals,
)
from cutwatch.traces.mapping.changes import reported
from cutwatch.traces.mapping.described import Signal
from cutwatch.traces.mapping.roles import role_of_each

log = logging.getLogger(__name__)

# A time series' timestamp may be off by this share of its length and still follow the last one.
_BLOCK_JITTER = 0.25
# A lower rate is a damaged one.
_LOWEST_RATE_HZ = 1e-6

Source = Callable[[], Iterator[Observation]]


@dataclass
class _Seen:
    """A data item's number of values, and the first and last that were available."""

    count: int = 0
    first: str = ""
    last: str = ""
    series: bool = False

    @property
    def numbers(self) -> int:
        """How many numbers a value is: one, three for a vector, or none."""
        parts = self.first.split(maxsplit=3)
        return len(parts) if all(isinstance(raw_value(part), float) for part in parts) else 0


def open_shdr(file: TraceFile) -> "ObservedTable":
    path = file.path
    skipped: list[int] = []

    def source() -> Iterator[Observation]:
        with open_text(path) as text:
            lines = iter(lambda: text.readline(observations.LONGEST_LINE), "")
            yield from observations.in_shdr(lines, skipped)

    seen = _first_pass(source)
    if skipped:
        log.warning("%s: lines that are not SHDR are left out; the first is %d", path, skipped[0])
    known, note = described_beside(path, list(seen))
    items = {
        key: replace(known[key], name=key)
        if key in known
        else DataItem(id=key, units="_3D" if each.numbers == 3 else None)
        for key, each in seen.items()
    }
    note = note or "With the machine's Devices.xml beside this log, signals need no mapping."
    return ObservedTable("mtconnect-shdr", source, seen, items, note, native=True)


def open_streams(file: TraceFile) -> "ObservedTable":
    path = file.path
    own: dict[str, tuple[str, DataItem]] = {}

    def source() -> Iterator[Observation]:
        return observations.in_streams(xml_chunks(path), own)

    seen = _first_pass(source)
    if len({own[key][0] for key in seen} - {"Agent"}) > 1:
        # Without a type nothing has a role, so that two machines' signals are not mixed.
        items = {
            key: replace(item, type="", name=f"{device}:{item.name or key}")
            for key, (device, item) in own.items()
        }
        note = "This document holds several devices; map the signals of one."
    else:
        known, note = described_beside(path, list(seen))
        items = devices.from_streams({key: item for key, (_, item) in own.items()}) | {
            key: replace(item, name=own[key][1].name) for key, item in known.items()
        }
    return ObservedTable("mtconnect-streams", source, seen, items, note, native=False)


def _first_pass(source: Source) -> dict[str, _Seen]:
    seen: dict[str, _Seen] = defaultdict(_Seen)
    for key, _, text, _, series, *_ in source():
        each = seen[key]
        each.count += 1
        if text and text != UNAVAILABLE:
            each.last = text
            if series:
                parts = text.split()
                each.count += len(parts) - 1
                text, each.last, each.series = parts[0], parts[-1], True
            each.first = each.first or text
        refuse_signals(len(seen))
    if not seen:
        raise InputError("there are no samples or events in this MTConnect file")
    return dict(seen)


class ObservedTable:
    """A first pass has found the data items. `read` makes another, and keeps what is asked for."""

    def __init__(
        self,
        format: str,
        source: Source,
        seen: Mapping[str, _Seen],
        items: Mapping[str, DataItem],
        note: str,
        *,
        native: bool,
    ) -> None:
        self.format = format
        self._source, self._seen, self._note, self._native = source, seen, note, native
        # From here on `source` is the key that this file uses for the item.
        keyed = [replace(items[key], source=key) for key in seen]
        self._items = devices.signals_of(keyed, native=native)
        self.signals: Sequence[Signal] = [*(each.signal for each in self._items), TIME]

    def survey(self) -> TableSurvey:
        ends: list[tuple[Signal, Value, Value]] = []
        numeric = {}
        roles, of_signal = [], role_of_each(self.signals)
        for column, described in enumerate(self._items):
            each, signal = self._seen[described.item.source or ""], described.signal
            if described.part is not None:
                signal = replace(signal, name=signal.name.rpartition(".")[0])
            if not described.part:
                ends.append((signal, raw_value(each.first), raw_value(each.last)))
                parts = of_signal[column : column + (1 if described.part is None else 3)]
                roles.append(" ".join(filter(None, parts)) or None)
            if not described.part and each.numbers and described.item.category == "SAMPLE":
                numeric[column] = each.count
        busiest = sorted(numeric, key=lambda column: -numeric[column])[:1]
        series, _, alive = self._series(busiest, {}, lenient=True)
        grid = sample_times(list(series.values()), alive, beyond_busiest=False)
        notes = (self._note,) if self._note else ()
        if grid is None:
            return TableSurvey(ends, max(numeric.values(), default=1), notes=notes, roles=roles)
        return TableSurvey(ends, len(grid[0]), grid[1].period, grid[1].gaps, notes, roles)

    def read(
        self, columns: Sequence[int], work: Mapping[str, int] = {}, *, lenient: bool = False
    ) -> Columns:
        time_column = len(self._items)
        kept = [column for column in columns if column != time_column]
        series, events, alive = self._series(kept, work, lenient)
        grid = sample_times(list(series.values()), alive)
        if grid is None:
            raise InputError("no signal has values at two different times, so this is no trace")
        times, clock = grid
        values = {time_column: (times - times[0]).round(6)}
        for column, each in series.items():
            values[column] = each.at(times, clock.period)
        changes = [
            reported(int(np.searchsorted(times, time - clock.period / 2, "right")), role, text)
            for time, role, text in sorted(events, key=lambda event: event[0])
        ]
        polls = {column: each.own_poll_s for column, each in series.items() if not each.is_position}
        return Columns(values, changes, clock, polls, spindles_by_speed=True)

    def _series(
        self, columns: Sequence[int], work: Mapping[str, int], lenient: bool
    ) -> tuple[dict[int, Series], list[tuple[float, str, str]], list[float]]:
        """The columns' values, the work roles' events, and a time in each second with any value."""
        stored = {column: (array("d"), array("d")) for column in columns}
        by_key: dict[str | None, list[int]] = defaultdict(list)
        for column in columns:
            by_key[self._items[column].item.source].append(column)
        roles = {self._items[column].item.source: role for role, column in work.items()}
        events, alive = [], {}
        for each in observations.by_the_controls_clock(self._source, by_key.keys()):
            if math.isnan(each.time):
                continue
            alive[int(each.time)] = each.time
            for column in by_key.get(each.key, ()):
                self._store(each, column, *stored[column], lenient)
            if each.key in roles:
                events.append((each.time, roles[each.key], each.text))
        series = {}
        for column, (times, values) in stored.items():
            order = np.argsort(times, kind="stable")
            scale = self._items[column].item.native_scale if self._native else 1.0
            moves = self.signals[column].quantity == "position"
            series[column] = Series(np.array(times)[order], np.array(values)[order] / scale, moves)
        return series, events, list(alive.values())

    def _store(
        self,
        each: Observation,
        column: int,
        times: "array[float]",
        values: "array[float]",
        lenient: bool,
    ) -> None:
        described = self._items[column]
        if each.series and each.text not in ("", UNAVAILABLE):
            numbers = np.array([described.value(part) for part in each.text.split()])
            rate = each.rate or described.item.sample_rate
            if not rate and not lenient:
                raise InputError(f"line {each.line}: the time series '{each.key}' has no rate")
            times.frombytes(_series_times(each.time, len(numbers), rate, times).tobytes())
            values.frombytes(numbers.tobytes())
            unread = bool(np.isnan(numbers).any())
        else:
            times.append(each.time)
            values.append(described.value(each.text))
            unread = math.isnan(values[-1])
        if unread and not lenient and each.text.upper() not in ("", UNAVAILABLE, "NAN"):
            raise InputError(f"line {each.line}, '{each.key}': {each.text[:40]!r} is not a number")


def _series_times(last: float, count: int, rate: float | None, before: "array[float]") -> Floats:
    """The times of a series' values, which end at `last`, or go on evenly from those `before`."""
    step = 1 / rate if rate and rate > _LOWEST_RATE_HZ else 0.0
    if before and abs(last - before[-1] - count * step) < count * step * _BLOCK_JITTER:
        last = before[-1] + count * step
    return last - np.arange(count - 1.0, -1, -1) * step
