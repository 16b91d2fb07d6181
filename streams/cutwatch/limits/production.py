"""Calibrate drives from ordinary parts: every one has spindle ramps and rapid moves in the air."""

from collections.abc import Sequence

import numpy as np

from cutwatch.errors import InputError
from cutwatch.limits.axis_calibration import fit_axis
from cutwatch.limits.calibration import fit_calibration
from cutwatch.model.machine import AxisCalibration, Calibration
from cutwatch.model.recording import Recording
from cutwatch.model.roles import drive_of
from cutwatch.model.signals import Trace
from cutwatch.model.ticks import samples_per_tick, tick_length


def _air(each: Recording) -> np.ndarray:
    period_s, sequence = each.cut.context.period_s, each.rows["sequence"]
    before = sequence < each.cut.start_sequence + 0.12 / period_s
    return np.asarray(before & (sequence > sequence[0] + 0.15 / period_s))


def fit_spindle(recordings: Sequence[Recording]) -> Calibration | None:
    traces = []
    for each in recordings:
        trace, air = each.trace(), _air(each)
        signals = {role: values[air] for role, values in trace.signals.items()}
        if air.any() and not each.cut.shared_spindle:
            traces.append(Trace(trace.period_s, trace.time[air], trace.sequence[air], signals))
    try:
        return fit_calibration(traces, recordings[0].cut.context.spindle, production=True)
    except (InputError, IndexError):
        return None


def fit_feed_axis(load_role: str, recordings: Sequence[Recording]) -> AxisCalibration | None:
    period_s = recordings[0].cut.context.period_s
    size, pieces = samples_per_tick(period_s), []
    for each in recordings:
        rows = each.rows[-int(each.rows["sequence"][0]) % size :]
        air = _air(each)[len(each.rows) - len(rows) :]
        columns = np.array([rows[drive_of(load_role)], rows[load_role], air], float)
        pieces += [columns[:, : len(rows) // size * size].reshape(3, -1, size).mean(axis=2)]
        pieces += [np.full((3, 1), np.nan)]
    position, load, air = np.concatenate(pieces, axis=1)
    return fit_axis(load_role, tick_length(period_s), position, load, air == 1)
