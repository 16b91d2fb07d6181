"""Evenly spaced samples from values that were reported only when they changed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cutwatch.model.signals import Floats
from cutwatch.traces.formats.table import refuse_rows
from cutwatch.traces.sampling.clock import Clock, roundest

# When no signal changes for this long, nothing shows that the source was there: it is a gap.
SILENCE_S = 10.0
_SILENT_PERIODS = 20
_FEWEST_STEPS = 5
_SLOWEST_GLIDE_S = 1.0


@dataclass(frozen=True)
class Series:
    """One signal's values, in order of time."""

    times: Floats
    values: Floats

    @property
    def steps(self) -> Floats:
        steps = np.diff(self.times)
        return steps[steps > 1e-6]

    @property
    def shortest_step(self) -> float:
        """Zero if there are too few values to tell."""
        return float(self.steps.min()) if len(self.steps) >= _FEWEST_STEPS else 0.0

    @property
    def period(self) -> float | None:
        """How often the source looks: the longer steps are those in which nothing changed."""
        if not len(steps := self.steps):
            return None
        short = np.quantile(steps, 0.25, method="lower")
        usual = steps[np.abs(steps - short) < 0.5 * short]
        return roundest(float(usual.mean()), 3 * usual.std() / len(usual) ** 0.5)


def grid(
    signals: Sequence[Series], alive: Sequence[float], *, beyond_busiest: bool = True
) -> tuple[Floats, Clock] | None:
    """The times of the busiest signal's values, with those that it left out filled in.

    `alive` has times at which the source said anything at all. With `beyond_busiest` the times
    also reach to the other signals' first and last values.
    """
    busiest = max(signals, key=lambda series: len(series.steps), default=None)
    if busiest is None or (period := busiest.period) is None:
        return None
    heard = np.unique(np.concatenate([series.times for series in signals]))
    start, stop = (heard if beyond_busiest else busiest.times)[[0, -1]]
    heard = np.union1d(heard, alive)
    heard = heard[(heard >= start) & (heard <= stop)]
    breaks = np.flatnonzero(np.diff(heard) > max(SILENCE_S, _SILENT_PERIODS * period))
    starts, stops = heard[np.append(0, breaks + 1)], heard[np.append(breaks, -1)]
    # A lone value, such as the state before a recording began, is not a stretch of samples.
    lasting = stops > starts
    anchors = np.union1d(busiest.times, np.append(starts[lasting], stops[lasting]))
    counts = np.rint(np.diff(anchors) / period)
    silent = np.diff(np.searchsorted(starts, anchors, "right")) > 0
    refuse_rows(counts[~silent].sum(), len(heard))
    numbers = np.append(0, np.cumsum(counts.clip(max=2.0**40))).astype(np.int64)
    # Times less than half a period apart are one sample.
    numbers, first = np.unique(numbers, return_index=True)
    lengths = np.append(np.where(silent, 1, counts)[counts > 0], 1).astype(np.int64)
    sequence = np.repeat(numbers - (np.cumsum(lengths) - lengths), lengths)
    sequence += np.arange(len(sequence))
    return np.interp(sequence, numbers, anchors[first]), Clock(period, sequence, slice(None))


def held(series: Series, times: Floats, period: float) -> Floats:
    """The value at each time. One poll's values may be stamped up to half a period apart."""
    latest = np.searchsorted(series.times, times + period / 2, "left")
    return np.append(np.nan, series.values)[latest]


def moved(series: Series, times: Floats, period: float) -> Floats:
    """Like `held`, for a position: if it is polled more slowly, it moves evenly between polls."""
    own = series.period if series.shortest_step else None
    if own is None or not 1.5 * period < own <= _SLOWEST_GLIDE_S:
        return held(series, times, period)
    rested = np.flatnonzero(np.diff(series.times) > 1.5 * own) + 1
    knots = np.insert(series.times, rested, series.times[rested] - own)
    positions = np.insert(series.values, rested, series.values[rested - 1])
    return np.interp(times, knots, positions, left=np.nan)
