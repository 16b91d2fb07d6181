"""What is heard on one MQTT topic before anything is known of its keys. No I/O."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cutwatch.adapters.discovery.heard import Heard, Recorder
from cutwatch.adapters.plain_samples import EARLIEST_UNIX_S, MOST_KEYS, unix_time
from cutwatch.errors import InputError
from cutwatch.model.signals import LONGEST_PERIOD_S, Floats
from cutwatch.traces.formats.edge import recorder as edge
from cutwatch.traces.formats.mtconnect.timeline import Series
from cutwatch.traces.mapping.changes import stated_work
from cutwatch.traces.mapping.described import Signal
from cutwatch.traces.mapping.roles import matching, named_role, plain
from cutwatch.traces.sampling.clock import read_clock, roundest
from cutwatch.traces.sampling.on_change import FEWEST_STEPS
from cutwatch.traces.sampling.timing import counts_samples

# A period that is measured by arrival is rounded by up to this share.
_ARRIVAL_ERROR = 0.03
# A topic whose samples arrive more seldom is no machine's. A slow one is told that it is too slow.
_SLOWEST_S = 3 * LONGEST_PERIOD_S


class PlainTopic:
    """Values are kept by the number of their sample, until a key is known to be the clock."""

    def __init__(self) -> None:
        self.recorder, self.samples, self.is_nested = Recorder(), 0, False
        self._keys: dict[str, int] = {}
        # The first and the latest message: when it came, and the number of its last sample.
        self._arrivals: list[tuple[float, int]] = []
        # The keys of the time and the counter, once `heard` has found them.
        self.clocks: dict[str, str] = {}

    def take(self, sample: Mapping[str, Any], now: float) -> None:
        rows = max((len(each) for each in sample.values() if isinstance(each, list)), default=1)
        for key, value in sample.items():
            self.is_nested |= isinstance(value, dict)
            if len(self._keys) < MOST_KEYS:
                self._keys.setdefault(key, len(self._keys))
            for row, each in enumerate(value if isinstance(value, list) else [value], self.samples):
                if key in self._keys:
                    self.recorder.add(self._keys[key], row, _as_time(each))
        self.samples += rows
        self._arrivals[1:] = [(now, self.samples - 1)]
        if len(self._arrivals) == 1:
            self._arrivals *= 2

    @property
    def has_signals(self) -> bool:
        """Whether it is a stream of samples, with a clock and a number, fast enough to watch."""
        (first, start), (last, end) = self._arrivals or [(0.0, 0)] * 2
        numbers = self._numbers().values()
        timed = any(_unit(own) or counts_samples(own) for _, own in numbers)
        streams = end - start >= FEWEST_STEPS and last - first < (end - start) * _SLOWEST_S
        return streams and timed and len(numbers) > 1

    def _numbers(self) -> dict[int, tuple[Floats, Floats]]:
        words = self.recorder.words()
        return {index: own for index, own in self.recorder.values().items() if index not in words}

    def heard(self, mapping: Mapping[str, str], period_s: float | None) -> Heard:
        signals, values = list(map(Signal, self._keys)), self.recorder.values()
        numbers = self._numbers()
        time = _clock(signals, mapping, "time", [i for i in numbers if _unit(numbers[i][1])])
        counting = [i for i in numbers if i != time and counts_samples(numbers[i][1])]
        counter = _clock(signals, mapping, "sequence", counting)
        clocks = {"time": time, "sequence": counter}
        self.clocks = {role: signals[i].name for role, i in clocks.items() if i is not None}
        if time is not None:
            rows, stamps = numbers[time]
            stamps = (stamps - stamps[0]) / _unit(stamps)
            period_s = period_s or (
                _usual_step(stamps)
                if counter is None
                else _per_count(rows, stamps, numbers[counter])
            )
        else:
            assert counter is not None
            rows, counts = numbers[counter]
            counts = read_clock(counts, []).sequence.astype(float)
            (first, start), (last, end) = self._arrivals
            measured = (last - first) / float(np.diff(np.interp([start, end], rows, counts))[0])
            period_s = period_s or roundest(measured, _ARRIVAL_ERROR * measured)
            rows, stamps = rows[: len(counts)], counts * period_s
        timed = {
            index: (np.interp(at, rows, stamps), own)
            for index, (at, own) in values.items()
            if index not in (time, counter)
        }
        return Heard(signals, timed, self.recorder.words(), period_s=period_s)


def _usual_step(stamps: Floats) -> float | None:
    return Series(np.sort(stamps), stamps, is_position=True).period


def _per_count(rows: Floats, stamps: Floats, counter: tuple[Floats, Floats]) -> float:
    """A counter's period, though the stamps jitter or only each message has one."""
    counts = np.diff(np.interp(rows, *counter))
    measured = float(np.diff(stamps)[counts > 0].sum() / counts[counts > 0].sum())
    return roundest(measured, _ARRIVAL_ERROR * measured)


def _as_time(value: object) -> object:
    if isinstance(value, str) and ":" in value:
        try:
            return unix_time(value)
        except ValueError:
            return value
    return value


def _unit(stamps: Floats) -> float:
    """How many of these make a second, if they are Unix times that advance. Else 0."""
    low, high = stamps.min() / EARLIEST_UNIX_S, stamps.max() / EARLIEST_UNIX_S
    fitting = (
        per_second
        for per_second in (1, 1e3, 1e6, 1e9)
        if per_second <= low <= high < 10 * per_second
    )
    return next(fitting, 0) if stamps[-1] > stamps[0] else 0


def _clock(
    signals: list[Signal], mapping: Mapping[str, str], role: str, fitting: list[int]
) -> int | None:
    """Of the keys whose values fit: the mapped one, the one with the role's name, or the first."""
    if role in mapping:
        if not (mapped := [i for i in matching(signals, mapping[role]) if i in fitting]):
            raise InputError(f"{role}={mapping[role]} matches no key that holds a {role}")
        return mapped[0]
    named = [i for i in fitting if role in (named_role(signals[i].name), plain(signals[i].name))]
    return next(iter(named or fitting), None)


class EdgeTopics:
    """Sinumerik Edge's header, and the payload items that follow it on any topic beside its own."""

    def __init__(self, header: edge.Header) -> None:
        self.header, self.recorder = header, Recorder()
        self.topics: set[str] = set()
        self._cycle: int | None = None
        self._events = edge.Events()
        # The work that its events have named.
        self.reported: set[str] = set()

    def take(self, item: Mapping[str, Any]) -> None:
        for _, change in self._events.read(item):
            self.reported |= stated_work(change).keys()
        if (rows := edge.read_rows(self.header, item)) is None:
            return
        cycles = edge.unwrap_cycles(rows[:, self.header.cycle_column], self._cycle)
        self._cycle, times = int(cycles[-1]), (cycles * self.header.period_s).tolist()
        for index, signal in enumerate(self.header.signals):
            if signal.quantity not in (None, "time") or not signal.axis:
                self.recorder.extend(index, times, rows[:, index].tolist())

    def heard(self) -> Heard:
        values, header = self.recorder.values(), self.header
        values.pop(header.cycle_column, None)
        return Heard(header.signals, values, period_s=header.period_s, reported=self.reported)
