"""Plain samples: objects whose keys are roles, each holding one value or a list of them."""

import math
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from itertools import groupby, pairwise
from typing import Any

import numpy as np

from cutwatch.adapters.publishing.link import Link
from cutwatch.adapters.resampling.blocks import Columns, work_of
from cutwatch.adapters.resampling.counted import Counted, Wraps
from cutwatch.adapters.resampling.grid import Grid
from cutwatch.errors import InputError
from cutwatch.model.roles import SIGNALS
from cutwatch.model.signals import Floats
from cutwatch.settings.adapters import WORK_FIELDS
from cutwatch.traces.mapping import units
from cutwatch.traces.mapping.described import Signal
from cutwatch.traces.mapping.roles import assign_roles, matching, named_role, plain

MOST_KEYS = 2000
LARGEST_COUNTER = 2**52
# How many sets of keys are remembered. A gateway has a few; a faulty one may have endless.
LAYOUTS_KEPT = 15
# Unix times from 2001 to 2286 lie within one power of ten, which gives their unit away.
EARLIEST_UNIX_S = 1e9
# Samples that are further apart than this have a gap between them, unless the source is slow.
HOLD_S = 0.3

Sample = Mapping[str, Any]
Work = list[tuple[str, object]]


class PlainSamples:
    """With a `sequence`, samples pass as they are. With only a `time`, they are resampled.

    With `on_change`, a key that a sample leaves out keeps its value, and is not missing.
    """

    def __init__(
        self, link: Link, period_s: float, mapping: Mapping[str, str], *, on_change: bool = False
    ) -> None:
        self._on_change, self._held = on_change, dict[str, Any]()
        self._link, self._period_s, self._mapping = link, period_s, mapping
        self._layouts: dict[tuple[str, ...], _Layout] = {}
        self._roles: set[str] = set()
        self._work: Work = []
        self._timing: Counted | Grid | None = None
        self._wraps = Wraps()

    def take(self, samples: Sequence[Sample]) -> None:
        """Raises InputError at the first that cannot be used."""
        for keys, alike in groupby(
            map(self._whole, samples) if self._on_change else samples, tuple
        ):
            if (layout := self._layouts.get(keys)) is None:
                self._layouts = dict(list(self._layouts.items())[-LAYOUTS_KEPT:])
                layout = self._layouts[keys] = _Layout(keys, self._mapping)
            for work, rows in layout.by_work(alike):
                if work != self._work:
                    for reported in [work_of(field, value) for field, value in work]:
                        self._link.work.update(reported)
                    self._work = work
                if layout.signals:
                    self._send(layout, rows)

    def _whole(self, sample: Sample) -> Sample:
        if any(isinstance(value, list) for value in sample.values()):
            raise InputError("with on_change, a key holds one value and not a list")
        whole = {**self._held, **sample}
        if len(whole) <= MOST_KEYS:
            self._held = whole
        return whole

    def _send(self, layout: "_Layout", rows: list[Sample]) -> None:
        columns = layout.columns(rows)
        signals: Mapping[str, Floats] = columns
        stamps = _unix_times(rows, layout.time) if layout.time else None
        counters = _counters(rows, layout.sequence) if layout.sequence else None
        count = columns.array.shape[1]
        if (stamps is not None and len(stamps) != count) or (
            counters is not None and len(counters) != count
        ):
            raise InputError("the lists of values differ in length")
        if not count:
            return
        kind = Grid if counters is None else Counted
        if not (isinstance(self._timing, kind) and layout.roles <= self._roles):
            self._roles = layout.roles
            self._timing = (
                Grid((*layout.signals, *layout.left_out), self._period_s, HOLD_S)
                if kind is Grid
                else Counted(self._period_s)
            )
        if len(layout.signals) < len(self._roles):
            # A key that is left out is a missing value, and no reason to start another stream.
            signals = dict.fromkeys(self._roles, np.full(count, np.nan)) | dict(signals)

        if isinstance(self._timing, Counted):
            assert counters is not None
            counted = self._wraps.unwrapped(counters)
            block = self._timing.take(counted, signals, time.monotonic(), time.time())
            if stamps is not None and len(block.time):
                block.time[:] += stamps[-1] - block.time[-1]
            self._link.send(block)
        else:
            assert stamps is not None
            put = self._timing.report if self._on_change else self._timing.record
            put(stamps.tolist(), {role: values.tolist() for role, values in signals.items()})
            self._link.resample(self._timing)


class _Layout:
    """Which key holds what. A message with no signals may still name the work."""

    def __init__(self, keys: Sequence[str], mapping: Mapping[str, str]) -> None:
        if len(keys) > MOST_KEYS:
            raise InputError(f"a sample has more than the limit of {MOST_KEYS} keys")
        by_name = {plain(key): key for key in keys}
        # A key that the map gives to one role, as in spindle_speed = "spindle", has no other.
        mapped = set(map(plain, mapping.values()))
        free = {named_role(k) or plain(k): k for k in keys if plain(k) not in mapped}
        own = {
            field: by_name.get(plain(mapping[field])) if field in mapping else free.get(field)
            for field in (*WORK_FIELDS, "sequence")
        }
        self.sequence = own.pop("sequence")
        self._work = [(field, key) for field, key in own.items() if key]
        self.time = by_name.get(plain(mapping.get("time", ""))) or next(
            (key for key in keys if named_role(key) == "time"), None
        )
        self.signals: tuple[str, ...] = ()
        # The key of each signal.
        self.keys: list[str] = []
        # The signals that the map names and these keys lack. Their values are missing.
        self.left_out: list[str] = []
        rest = [key for key in keys if key not in (self.sequence, self.time, *own.values())]
        if self._work and not rest:
            return
        if not (self.time or self.sequence):
            raise InputError("a sample needs a `time` or a `sequence`")
        described = [*map(Signal, rest), Signal("time", "time")]
        wanted = {role: name for role, name in mapping.items() if role in SIGNALS}
        present = {role: name for role, name in wanted.items() if matching(described, name)}
        self.left_out = [role for role in wanted if role not in present]
        try:
            columns = assign_roles(described, present)
        except InputError:
            # Too little is left to watch. With the whole map, the error says what matched nothing.
            columns = assign_roles(described, wanted)
        self.signals = tuple(role for role in SIGNALS if role in columns)
        self.roles = {*self.signals, *self.left_out}
        self.keys = [rest[columns[role]] for role in self.signals]
        factors = [units.factor_of(role, described[columns[role]]) for role in self.signals]
        self._factors = None if set(factors) <= {1} else np.array(factors)[:, None]

    def columns(self, rows: list[Sample]) -> Columns:
        """The signals, in their roles' units."""
        try:
            values = np.array([_column(rows, key) for key in self.keys], np.float64)
        except (TypeError, ValueError, OverflowError):
            values = None
        if values is None or values.ndim != 2:
            # One by one, they say which is at fault.
            for key in self.keys:
                _numbers(rows, key)
            raise InputError("the lists of values differ in length")
        return Columns(self.signals, values if self._factors is None else values * self._factors)

    def by_work(self, samples: Iterable[Sample]) -> Iterator[tuple[Work, list[Sample]]]:
        """Each run of samples that name the same work."""
        work: Work = []
        run: list[Sample] = []
        for sample in samples:
            listed = [key for _, key in self._work if isinstance(sample[key], list)]
            for piece in self._split(sample, listed) if listed else (sample,):
                if (named := [(field, piece[key]) for field, key in self._work]) != work and run:
                    yield work, run
                    run = []
                work = named
                run.append(piece)
        if run:
            yield work, run

    def _split(self, sample: Sample, listed: list[str]) -> Iterator[Sample]:
        """Where the work is a list with a value for each sample: pieces that have one work each."""
        keys = (*listed, *self.keys, self.time, self.sequence)
        lists = {key: sample[key] for key in keys if key}
        if len({len(each) if isinstance(each, list) else -1 for each in lists.values()}) > 1:
            raise InputError("the lists of values differ in length")
        # As text, so that one NaN equals the next.
        works = [str(work) for work in zip(*(sample[key] for key in listed), strict=True)]
        starts = [row for row, work in enumerate(works) if not row or work != works[row - 1]]
        for start, end in pairwise([*starts, len(works)]):
            piece = {key: values[start:end] for key, values in lists.items()}
            yield {**sample, **piece, **{key: sample[key][start] for key in listed}}


def _column(rows: list[Sample], key: str) -> list[Any]:
    if isinstance(first := rows[0][key], list):
        return first if len(rows) == 1 else [value for row in rows for value in row[key]]
    return [row[key] for row in rows]


def _numbers(rows: list[Sample], key: str) -> Floats:
    try:
        values = np.array(_column(rows, key), np.float64)
        if values.ndim == 1:
            return values
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{key[:80]!r} holds something other than a number, null or a list of those")


def _counters(rows: list[Sample], key: str) -> list[int]:
    counters = _column(rows, key)
    if not {int}.issuperset(map(type, counters)):
        # What is not whole becomes too large.
        numbers = _numbers(rows, key).tolist()
        counters = [int(each) if each.is_integer() else LARGEST_COUNTER for each in numbers]
    if counters and not -LARGEST_COUNTER < min(counters) <= max(counters) < LARGEST_COUNTER:
        raise InputError(f"{key!r} must be a whole number that rises by one each period")
    return counters


def _unix_times(rows: list[Sample], key: str) -> Floats:
    first = rows[0][key][:1] if isinstance(rows[0][key], list) else [rows[0][key]]
    if first and isinstance(first[0], str) and ":" in first[0]:
        try:
            return np.array([unix_time(text) for text in _column(rows, key)])
        except (TypeError, ValueError):
            raise InputError(f"{key!r} is not a time in ISO 8601") from None
    stamps = _numbers(rows, key)
    # A NaN would hide from `min` and `max`, and shows in the sum.
    listed = stamps.tolist() or [EARLIEST_UNIX_S]
    for per_second in (1, 1e3, 1e6, 1e9) if math.isfinite(sum(listed)) else ():
        if (
            EARLIEST_UNIX_S
            <= min(listed) / per_second
            <= max(listed) / per_second
            < 10 * EARLIEST_UNIX_S
        ):
            return stamps / per_second
    raise InputError(f"{key!r} must be Unix time or ISO 8601; with no clock, send a `sequence`")


def unix_time(text: str) -> float:
    """From ISO 8601. With no zone, it is UTC."""
    moment = datetime.fromisoformat(text)
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
