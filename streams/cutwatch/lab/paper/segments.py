"""The stretch of a cut that the paper watches: where its filtered feed is a cutting feed."""

from dataclasses import dataclass

import numpy as np

from cutwatch.lab.paper.equations import is_cutting_feed
from cutwatch.lab.paper.feed import filtered_feed
from cutwatch.lab.paper.isolation import process_load, running_mean
from cutwatch.model.cut import Cut
from cutwatch.model.machine import Calibration
from cutwatch.model.signals import Floats, Trace

# The filter rings through the window around every rapid move, but never for this long.
SHORTEST_SEGMENT_S = 0.2
# More than the filter's reach on either side of a cut.
SURROUNDINGS_S = 0.5


@dataclass(frozen=True)
class Segment:
    """`load` holds the watched signal at the trace's rows from `first` on."""

    trace: Trace
    first: int
    load: Floats

    @property
    def rows(self) -> slice:
        return slice(self.first, self.first + len(self.load))

    @property
    def elapsed_s(self) -> Floats:
        sequence = self.trace.sequence[self.rows]
        elapsed: Floats = (sequence - sequence[0]) * self.trace.period_s
        return elapsed

    def at_period(self, period_s: float) -> Floats:
        """The load at each whole period from the start, bridged where it is missing."""
        elapsed, known = self.elapsed_s, np.isfinite(self.load)
        steps = np.arange(round(elapsed[-1] / period_s) + 1)
        return np.interp(steps * period_s, elapsed[known], self.load[known])


def find_segment(
    trace: Trace, cut: Cut, calibration: Calibration | None, smoothing: int = 1
) -> Segment | None:
    """The first segment within a cut; a feed hold ends it. `smoothing` is a running mean."""
    reach = round(SURROUNDINGS_S / trace.period_s) + smoothing
    bounds = (cut.start_sequence - reach, cut.end_sequence + reach + 1)
    begin, end = (int(row) for row in np.searchsorted(trace.sequence, bounds))
    if begin == end or not cut.context.by_path or cut.context.channel * cut.context.spindle != 1:
        return None
    near = _part(trace, slice(begin, end))
    within = (near.sequence >= cut.start_sequence) & (near.sequence <= cut.end_sequence)
    cutting = within & is_cutting_feed(filtered_feed(near))
    load = running_mean(process_load(near, calibration), smoothing)
    for start, stop in np.flatnonzero(np.diff(cutting, prepend=0, append=0)).reshape(-1, 2):
        if np.isfinite(load[start:stop]).sum() * trace.period_s >= SHORTEST_SEGMENT_S:
            return Segment(trace, begin + int(start), load[start:stop])
    return None


def _part(trace: Trace, rows: slice) -> Trace:
    signals = {role: values[rows] for role, values in trace.signals.items()}
    return Trace(trace.period_s, trace.time[rows], trace.sequence[rows], signals)
