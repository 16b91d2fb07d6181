"""What a source has said while it was listened to, and how often it really says it. No I/O."""

import math
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import median_low

import numpy as np

from cutwatch.adapters.discovery.behaviour.observed import Observed
from cutwatch.model.signals import LONGEST_PERIOD_S, PLAUSIBLE, Floats
from cutwatch.traces.formats.mtconnect.timeline import Series
from cutwatch.traces.mapping.described import Signal
from cutwatch.traces.mapping.units import measure_of
from cutwatch.traces.sampling import on_change

# Listening ends at this many values, which take 16 bytes each.
MOST_VALUES = 10_000_000
# A text is a name, and a signal with more different ones is a message or a line of the program.
LONGEST_TEXT, MOST_WORDS = 200, 500
# The grid on which behaviour is judged has at most so many rows, and so many cells that vary.
_MOST_ROWS, _MOST_CELLS = 300_000, 10_000_000
# A longer time in which nothing was said is cut down to this.
_LONGEST_PAUSE_S = 2.5 * LONGEST_PERIOD_S


@dataclass(frozen=True)
class Heard:
    """Each signal's times and values, by its place in `signals`. Texts are places in `words`."""

    signals: Sequence[Signal]
    values: Mapping[int, tuple[Floats, Floats]]
    words: Mapping[int, Sequence[str]] = field(default_factory=dict)
    # Roles that the source gives in some way other than by the descriptions of its signals.
    described: Mapping[str, int] = field(default_factory=dict)
    # Of a source that sends every sample, whether or not anything changed.
    period_s: float | None = None
    # The work roles that the source fills in by itself, from no signal.
    reported: Collection[str] = ()

    @cached_property
    def changes(self) -> dict[int, Series]:
        """Without repeats, as a gateway may send one reading of the control several times."""
        found = {}
        for index, (times, values) in self.values.items():
            known = np.flatnonzero((np.abs(values) < PLAUSIBLE) & np.isfinite(times))
            known = known[np.argsort(times[known], kind="stable")]
            if len(known := known[np.diff(values[known], prepend=np.nan) != 0]):
                found[index] = Series(times[known], values[known], is_position=True)
        return found

    def poll_s(self, index: int) -> float | None:
        """The time between a signal's new values, if it has had enough of them to tell."""
        series = self.changes.get(index)
        if series is None or index in self.words or len(series.steps) < on_change.FEWEST_STEPS:
            return None
        return series.period

    def pace_s(self, roles: Mapping[str, int]) -> float | None:
        """How often the slowest of what a cut is judged by is read.

        A moving axis shows its source's sweeps. A load shows its own only if it is unsteady.
        """
        polls = defaultdict(list)
        for role, index in roles.items():
            if poll_s := self.poll_s(index):
                polls[measure_of(role)].append(poll_s)
                if measure_of(role) == "load" and role.startswith("spindle_"):
                    polls["proved"].append(self.changes[index].own_poll_s)
        others = [*polls["speed"], *polls["angle"], *polls["load"]]
        sweep_s = min(polls["position"], default=None) or self.period_s or min(others, default=0)
        pace_s = max(sweep_s, min(polls["proved"], default=0), self.period_s or 0)
        return float(f"{pace_s:.4g}") or None

    def observed(self) -> Observed | None:
        """None while too little has changed to judge anything by."""
        polls = {index: poll_s for index in self.changes if (poll_s := self.poll_s(index))}
        if not polls:
            return None
        moments = np.unique(np.concatenate([times for times, _ in self.values.values()]))
        moments = moments[np.isfinite(moments)]
        elapsed = np.append(0, np.cumsum(np.diff(moments).clip(max=_LONGEST_PAUSE_S)))
        varying = sum(len(series.times) > 1 for series in self.changes.values())
        step_s = min(median_low(polls.values()), LONGEST_PERIOD_S)
        step_s *= math.ceil(elapsed[-1] / step_s / min(_MOST_ROWS, _MOST_CELLS / varying))
        grid = np.arange(math.floor(elapsed[-1] / step_s) + 1) * step_s
        values = {}
        for index, series in self.changes.items():
            times, own = np.interp(series.times, moments, elapsed), series.values
            if len(own) == 1:
                values[index] = np.broadcast_to(own, grid.shape)
                continue
            if index in polls and (own != np.rint(own)).any():
                filled = on_change.glided(times, own, grid, step_s, polls[index])
            else:
                filled = on_change.held(times, own, grid, step_s)
            values[index] = np.where(np.isnan(filled), own[0], filled)
        return Observed(step_s, self.signals, values, self.words, polls)


class Recorder:
    """Keeps values as they arrive. A signal that has both is a text, and its numbers are too."""

    def __init__(self) -> None:
        self.count = 0
        self._times: dict[int, array[float]] = defaultdict(lambda: array("d"))
        self._values: dict[int, array[float]] = defaultdict(lambda: array("d"))
        self._words: dict[int, dict[str, int]] = {}

    def add(self, index: int, time: float, value: object) -> None:
        """Anything but a number or a text is left out."""
        if isinstance(value, str):
            try:
                value = float(value)
            except ValueError:
                self._to_words(index)
        if isinstance(value, int) and abs(value) >= 2**63:
            return
        if isinstance(value, str | int | float):
            number = self._place(index, value) if index in self._words else float(value)
            self.extend(index, (time,), (number,))

    def extend(self, index: int, times: Sequence[float], values: Iterable[float]) -> None:
        self._times[index].extend(times)
        self._values[index].extend(values)
        self.count += len(times)

    def values(self) -> dict[int, tuple[Floats, Floats]]:
        return {i: (np.array(times), np.array(self._values[i])) for i, times in self._times.items()}

    def words(self) -> dict[int, list[str]]:
        return {index: list(words) for index, words in self._words.items()}

    def _to_words(self, index: int) -> None:
        if index not in self._words:
            self._words[index] = {}
            self._values[index] = array("d", (self._place(index, v) for v in self._values[index]))

    def _place(self, index: int, value: str | float) -> float:
        words, text = self._words[index], value if isinstance(value, str) else f"{value:g}"
        if len(words) < MOST_WORDS:
            words.setdefault(text[:LONGEST_TEXT], len(words))
        return words.get(text[:LONGEST_TEXT], math.nan)
