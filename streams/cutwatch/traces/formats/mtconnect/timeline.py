"""The moments at which a saved log is sampled: its busiest signal's, with the rest filled in."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from cutwatch.model.signals import Floats
from cutwatch.traces.formats.table import refuse_rows
from cutwatch.traces.sampling import on_change
from cutwatch.traces.sampling.clock import LONGEST_GAP, STANDARD_ERRORS, Clock, roundest

# When no signal changes for this long, nothing shows that the source was there: it is a gap.
SILENCE_S = 10.0
# A source that polls slowly may be silent for so many of its periods.
_SILENT_PERIODS = 20
# MTConnect's timestamps end at microseconds.
_RESOLUTION_S = 1e-6
# A position that changes more seldom than this steps from pass to pass, and shows no polling.
_SLOWEST_POLL_S = 1.0
# So many of a load's values are plenty to tell how often it is read.
_POLLS_JUDGED = 10_000


@dataclass(frozen=True)
class Series:
    """One signal's values, in order of time."""

    times: Floats
    values: Floats
    is_position: bool

    @cached_property
    def steps(self) -> Floats:
        steps = np.diff(self.times)
        return steps[steps > _RESOLUTION_S]

    @property
    def own_poll_s(self) -> float:
        """How often a load is read; zero if it is too steady to show that."""
        values, steps = self.values[:_POLLS_JUDGED].tolist(), np.diff(self.times[:_POLLS_JUDGED])
        showing = map(on_change.shows_poll, [math.nan, *values], values, values[1:])
        apart = steps > _RESOLUTION_S
        return on_change.own_poll(steps[apart].tolist(), list(compress(showing, apart))) or 0.0

    @cached_property
    def period(self) -> float | None:
        """How often the source polls it."""
        if not len(self.steps):
            return None
        polls = np.array(on_change.polling_steps(self.steps.tolist(), moving=self.is_position))
        return roundest(float(polls.mean()), STANDARD_ERRORS * polls.std() / len(polls) ** 0.5)

    def at(self, moments: Floats, period_s: float) -> Floats:
        polled = self.is_position and len(self.steps) + 1 >= on_change.FEWEST_STEPS
        step_s = self.period if polled else None
        if step_s is None or step_s > max(_SLOWEST_POLL_S, on_change.CONSECUTIVE * period_s):
            return on_change.held(self.times, self.values, moments, period_s)
        return on_change.glided(self.times, self.values, moments, period_s, step_s)


def sample_times(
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
    numbers = np.append(0, np.cumsum(counts.clip(max=LONGEST_GAP))).astype(np.int64)
    # Times less than half a period apart are one sample.
    numbers, first = np.unique(numbers, return_index=True)
    lengths = np.append(np.where(silent, 1, counts)[counts > 0], 1).astype(np.int64)
    sequence = np.repeat(numbers - (np.cumsum(lengths) - lengths), lengths)
    sequence += np.arange(len(sequence))
    return np.interp(sequence, numbers, anchors[first]), Clock(period, sequence, slice(None))
