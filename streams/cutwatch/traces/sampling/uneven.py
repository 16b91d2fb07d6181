"""Slow recordings, put on an even grid: the kernel takes every sample to last one period.

A control that is polled answers when it has time, so an Okuma's sweeps take 200 to 480 ms. Read as
even, they would make a constant feed swing by as much.
"""

import math
from dataclasses import replace

import numpy as np

from cutwatch.model.roles import POSITIONS
from cutwatch.model.signals import Floats, Trace
from cutwatch.traces import long_columns as long
from cutwatch.traces.sampling.on_change import LATE_SWEEPS, SAME_S, SLOW_S, usual_period

# Times are uneven if this share of their steps are off a whole number of periods by this share.
_UNEVEN_STEPS, _OFF = 0.2, 0.05
# A measured period this close to a usual one is that one, so that a machine's files agree.
_SAME_PERIOD = 0.01


def evened(trace: Trace) -> Trace:
    """A slow trace whose sweeps vary, at their usual period. Any other keeps its samples."""
    if trace.period_s <= SLOW_S:
        return trace
    steps = np.diff(trace.time)
    periods = steps / trace.period_s
    even = np.mean(np.abs(periods - np.rint(periods)) > _OFF) < _UNEVEN_STEPS
    if even or _only_the_stamps_jitter(trace, steps):
        usual_s = usual_period(trace.period_s)
        is_usual = math.isclose(trace.period_s, usual_s, rel_tol=_SAME_PERIOD)
        return replace(trace, period_s=usual_s) if is_usual else trace
    onward = steps[steps > 0]
    pace_s = float(onward[onward <= LATE_SWEEPS * np.median(onward)].mean())
    return resampled(trace, usual_period(pace_s), LATE_SWEEPS * pace_s)


def resampled(trace: Trace, period_s: float, gap_s: float, anchor: int = 0) -> Trace:
    """With a sample at row `anchor`, and none within a step of over `gap_s`.

    Positions move evenly between the rows. All else takes its nearest value.
    """
    steps = long.steps_of(trace.time)
    onward = long.blocks(lambda step: np.where(step > 0, step, trace.period_s), steps)
    since_first = long.running(np.add, 0.0, onward)
    elapsed = long.each(lambda own: own - since_first[anchor] % period_s, since_first)
    breaks = long.rows_where(lambda step: step > gap_s, steps)
    firsts = np.ceil((elapsed[np.append(0, breaks + 1)] - SAME_S) / period_s).astype(np.int64)
    lasts = np.floor((elapsed[np.append(breaks, -1)] + SAME_S) / period_s).astype(np.int64)
    sequence = np.concatenate([np.arange(a, b + 1) for a, b in zip(firsts, lasts, strict=True)])
    moments = sequence * period_s
    places = long.interpolated(moments, elapsed, long.row_numbers(len(elapsed), float))
    nearest = np.rint(places).astype(np.int64)
    signals = {
        role: long.interpolated(moments, elapsed, values)
        if role in POSITIONS
        else long.taken(values, nearest)
        for role, values in trace.signals.items()
    }
    rows = nearest.searchsorted([change.row for change in trace.changes]).tolist()
    changes = (replace(change, row=row) for change, row in zip(trace.changes, rows, strict=True))
    time = (long.taken(trace.time, nearest) + moments - long.taken(elapsed, nearest)).round(6)
    return Trace(period_s, time, sequence, signals, tuple(c for c in changes if c.row < len(time)))


def _only_the_stamps_jitter(trace: Trace, steps: Floats) -> bool:
    """As behind a gateway: the axes' steps are then more alike than their speeds."""
    axes = [np.diff(values) for role, values in trace.signals.items() if role in POSITIONS]
    travel = np.linalg.norm(axes, axis=0) if axes else np.zeros(len(steps))
    moving = (travel > 0) & (steps > 0)
    pairs = np.flatnonzero(moving[:-1] & moving[1:])
    further, longer = travel[pairs + 1] / travel[pairs], steps[pairs + 1] / steps[pairs]
    return bool(2 * np.sum(np.abs(further - 1) < np.abs(further - longer)) > len(pairs))
