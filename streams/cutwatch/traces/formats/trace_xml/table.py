"""Sinumerik Trace XML, in which a value or a whole record is left out while nothing changes."""

import logging
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from cutwatch.errors import InputError
from cutwatch.model.signals import Change, Floats
from cutwatch.model.windows import spans, windows
from cutwatch.traces import long_columns as long
from cutwatch.traces.files import xml_chunks
from cutwatch.traces.formats import safe_xml, sinumerik
from cutwatch.traces.formats.safe_xml import Element
from cutwatch.traces.formats.table import (
    TIME,
    Columns,
    TableSurvey,
    TraceFile,
    raw_value,
    refuse_rows,
    refuse_signals,
)
from cutwatch.traces.mapping.changes import reported
from cutwatch.traces.mapping.described import Signal
from cutwatch.traces.sampling.clock import Clock, Indices

log = logging.getLogger(__name__)

# Frames are separate captures. They are laid end to end, with a gap of so many samples.
_BETWEEN_FRAMES = 100
# In seconds. A time or an interval outside these is a damaged one.
_LATEST_TIME, _SHORTEST_INTERVAL, _LONGEST_INTERVAL = 1e12, 1e-9, 1e9
# Intervals are written rounded, so their ratio is a whole number only to within this.
_RATIO_SLACK = 0.01


@dataclass
class _Capture:
    """One capture: each column's attribute and interval, and the time of each record."""

    attributes: dict[int, str] = field(default_factory=dict)
    intervals: dict[int, float] = field(default_factory=dict)
    records: int = 0
    latest: float = -math.inf
    times: long.Spill = field(default_factory=long.Spill)
    # For each column that is kept: pairs of a record's number and its value.
    stored: dict[int, long.Spill] = field(default_factory=dict)
    changes: list[Change] = field(default_factory=list)

    def rows(self, period: float) -> Indices:
        """The row of each record."""
        times = self.times.column()
        first = times[0]
        refuse_rows(float(self.latest - first) / period, self.records)
        return long.each(lambda own: np.rint((own - first) / period).astype(np.int64), times)


class TraceXmlTable:
    format = "sinumerik-xml"

    def __init__(self, file: TraceFile) -> None:
        self._path = file.path
        signals = []
        for element in self._elements():
            if element.tag == "dataSignal":
                name = element.get("name") or element.get("id", "")
                signals.append(sinumerik.describe(name, element.get("description")))
                refuse_signals(len(signals))
            elif element.tag == "rec":
                if not signals:
                    raise InputError(f"line {element.sourceline}: no dataSignal names the values")
                self.signals: Sequence[Signal] = [*signals, TIME]
                return
        raise InputError("this Sinumerik trace has no records; save the session with its values")

    def survey(self) -> TableSurvey:
        first: dict[int, str] = {}
        last: dict[int, str] = {}

        def note(frame: _Capture, record: Element) -> None:
            stated = dict(record.items())
            for column, attribute in frame.attributes.items():
                if text := stated.get(attribute):
                    last[column] = text
                    first.setdefault(column, text)

        frames = self._frames(note)
        period = _period(frames, range(len(self.signals)))
        ends = [
            (signal, raw_value(first.get(column)), raw_value(last.get(column)))
            for column, signal in enumerate(self.signals[:-1])
        ]
        rows = sum(int(frame.rows(period)[-1]) + 1 for frame in frames) if period else len(frames)
        return TableSurvey(ends, rows, period, len(frames) - 1)

    def read(
        self, columns: Sequence[int], work: Mapping[str, int] = {}, *, lenient: bool = False
    ) -> Columns:
        time_column = len(self.signals) - 1
        kept = [column for column in columns if column != time_column]

        def keep(frame: _Capture, record: Element) -> None:
            number = frame.records - 1
            if not number:
                frame.stored = {c: long.Spill() for c in kept if c in frame.attributes}
            for column, stored in frame.stored.items():
                if (text := record.get(frame.attributes[column])) is not None:
                    try:
                        value = float(text or "nan")
                    except ValueError:
                        if not lenient:
                            raise self._no_number(record, column, text) from None
                        value = math.nan
                    stored.append(number, value)
            for role, column in work.items():
                if text := record.get(frame.attributes.get(column, "none")):
                    frame.changes.append(reported(number, role, text))

        frames = self._frames(keep)
        period = _period(frames, kept)
        if not period:
            raise InputError("a trace needs at least two records with different times")
        rows = [frame.rows(period) for frame in frames]
        starts = np.cumsum([0, *(each[-1] + 1 for each in rows)])
        refuse_rows(starts[-1], sum(map(len, rows)))
        sequence = long.joined(
            np.arange(start + span.start, start + span.stop) + _BETWEEN_FRAMES * number
            for number, (start, end) in enumerate(pairwise(starts.tolist()))
            for span in spans(end - start)
        )
        pairs, first = list(zip(frames, rows, strict=True)), frames[0].times.column()[0]
        values = {c: long.joined(*(_filled(*pair, c, period) for pair in pairs)) for c in kept}
        values[time_column] = long.each(lambda own: (first + own * period).round(9), sequence)
        changes = [
            replace(change, row=int(start + at[change.row]))
            for (frame, at), start in zip(pairs, starts, strict=False)
            for change in frame.changes
        ]
        return Columns(values, changes, Clock(period, sequence, slice(None)))

    def _no_number(self, record: Element, column: int, text: str) -> InputError:
        name = self.signals[column].name
        return InputError(f"line {record.sourceline}, '{name}': {text[:40]!r} is not a number")

    def _elements(self) -> Iterator[Element]:
        for element in safe_xml.walk(xml_chunks(self._path)):
            yield element
            safe_xml.forget(element)

    def _frames(self, on_record: Callable[[_Capture, Element], None]) -> list[_Capture]:
        frames = [_Capture()]
        for element in self._elements():
            frame, tag = frames[-1], element.tag
            if tag == "rec":
                time = _number(element.get("time"))
                if not abs(time) < _LATEST_TIME:
                    raise InputError(f"line {element.sourceline}: this record has no time")
                if time < frame.latest:
                    raise InputError(f"line {element.sourceline}: time runs backwards")
                frame.times.append(time)
                frame.records, frame.latest = frame.records + 1, time
                on_record(frame, element)
            elif tag == "dataSignal":
                self._declare(frame, element)
            elif tag == "dataFrame":
                frames.append(_Capture())
            elif tag == "frameHeader" and _number(element.get("dropOuts")) > 0:
                log.warning(
                    "%s: the control reports drop-outs; what it lost reads as unchanged values",
                    self._path,
                )
        return [frame for frame in frames if frame.records]

    def _declare(self, frame: _Capture, element: Element) -> None:
        attribute = element.get("id", "")
        if not (attribute.isascii() and attribute.isidentifier()):
            raise InputError(f"line {element.sourceline}: this dataSignal has no id")
        name = element.get("name") or attribute
        for column, signal in enumerate(self.signals[:-1]):
            if signal.name == name and column not in frame.attributes:
                frame.attributes[column] = attribute
                if (
                    _SHORTEST_INTERVAL
                    < (interval := _number(element.get("interval")))
                    < _LONGEST_INTERVAL
                ):
                    frame.intervals[column] = interval
                return
        log.warning("%s: '%s' is not in the first frame, and is left out", self._path, name)


def _number(text: str | None) -> float:
    value = raw_value(text)
    return value if isinstance(value, float) else math.nan


def _period(frames: Sequence[_Capture], columns: Sequence[int]) -> float | None:
    """The shortest interval of these columns or, if none is stated, between two records."""
    if stated := [f.intervals[c] for f in frames for c in columns if c in f.intervals]:
        return min(stated)
    steps = (long.steps_of(frame.times.column()) for frame in frames)
    rounded = (window.round(9) for own in steps for window in windows(own))
    shortest = min(float(own.min(where=own > 0, initial=math.inf)) for own in rounded)
    return shortest if shortest < math.inf else None


def _filled(frame: _Capture, rows: Indices, column: int, period: float) -> Iterator[Floats]:
    """A value in each row in which the signal was sampled. A slower one has NaN between."""
    pairs = frame.stored.get(column, long.Spill()).column()
    at = long.taken(rows, long.each(np.int64, pairs[::2]))
    values, count = long.joined([np.full(1, np.nan)], windows(pairs[1::2])), int(rows[-1]) + 1
    ratio = frame.intervals.get(column, period) / period
    stride, phase = round(ratio), 0
    if 1 < stride < count and abs(ratio - stride) < _RATIO_SLACK and len(at):
        phase = int(np.argmax(sum(np.bincount(x % stride, minlength=stride) for x in windows(at))))
    else:
        stride = 1
    for span in spans(count, at, values):
        own = np.arange(span.start, span.stop)
        yield np.where(own % stride == phase, values[at.searchsorted(own, "right")], np.nan)
