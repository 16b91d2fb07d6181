"""From the signals as recorded to those that are watched: speeds worked out, slow ones filled."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from cutwatch.errors import InputError
from cutwatch.model.roles import (
    PARTS,
    SPINDLES,
    load_of,
    spindle_drive,
    spindle_role,
    spindles_in,
)
from cutwatch.model.signals import LONGEST_PERIOD_S, Floats, Trace
from cutwatch.traces import long_columns as long
from cutwatch.traces.mapping import units
from cutwatch.traces.sampling import slow_signals, spindle_speed
from cutwatch.traces.sampling.on_change import PACE_SLACK, is_too_slow_for, usual_period
from cutwatch.traces.sampling.time_unit import in_seconds
from cutwatch.traces.sampling.uneven import evened, resampled

log = logging.getLogger(__name__)

# Few spindles turn faster, so a wrapped angle that resolves this speed needs no warning.
_FAST_SPINDLE_RPM = 15_000


def complete(path: Path, trace: Trace, intervals_s: Mapping[str, float]) -> Trace:
    """The trace with a speed for each spindle, the slower signals filled in, and even samples.

    `intervals_s` has, for each role, how often the file shows it to be read; 0 if it does not. A
    slow load sets the period, as its held values must not pass for fresh ones.
    """
    signals, sequence = dict(trace.signals), trace.sequence
    loads = [load for number in SPINDLES if (load := load_of(spindle_drive(number), signals))]
    if any(slow_signals.shows_changes_only(signals[load], sequence) for load in loads):
        signals = {role: slow_signals.until_changed(v, sequence) for role, v in signals.items()}
    strides = {role: slow_signals.stride_of(values, sequence) for role, values in signals.items()}
    period_s, pacing = trace.period_s, None
    for number in SPINDLES:
        speed, angle = spindle_role(number, "speed"), spindle_role(number, "angle")
        is_further = any(other < number for other in spindles_in(signals))
        try:
            if angle in signals and speed not in signals:
                signals[speed] = _speed_from_angle(path, trace, number, strides[angle])
                strides[speed] = strides[angle]
            if load := load_of(spindle_drive(number), signals):
                stride_s = in_seconds(strides[load], trace.period_s)
                pace_s = max(stride_s, round(intervals_s[load], 3))
                if is_too_slow_for(period_s, pace_s):
                    _refuse_slow_load(load, pace_s, period_s if is_further else LONGEST_PERIOD_S)
                    period_s = stride_s if pace_s == stride_s else usual_period(pace_s)
                    pacing = load
        except InputError as error:
            # A further spindle that cannot be watched must not cost the cuts on the others.
            if not is_further:
                raise
            log.warning("%s: %s; spindle %d is left out", path, error, number)
            signals = {role: v for role, v in signals.items() if PARTS[role].spindle != number}
    for role, values in signals.items():
        if strides[role] > 1:
            glides = units.measure_of(role) == "position"
            fill = slow_signals.glide if glides else slow_signals.hold
            signals[role] = fill(values, sequence, strides[role])
    trace = replace(trace, signals=signals)
    if pacing is None:
        return evened(trace)
    first_step = long.first_row(lambda step: np.abs(step) > 0, long.steps_of(signals[pacing]))
    return resampled(trace, period_s, period_s, (first_step or 0) + 1)


def _speed_from_angle(path: Path, trace: Trace, spindle: int, stride: int) -> Floats:
    drive = spindle_drive(spindle)
    angle = trace.signals[spindle_role(spindle, "angle")]
    speed = spindle_speed.speed_from_angle(angle, trace.sequence, trace.period_s, stride, drive)
    fastest = spindle_speed.fastest_wrapped_rpm(trace.period_s * stride)
    if fastest < _FAST_SPINDLE_RPM and spindle_speed.wraps_each_turn(angle):
        log.warning(
            "%s: %s_angle wraps at 360 degrees, so the speed is right only below %.0f rpm",
            *(path, drive, fastest),
        )
    return speed


def _refuse_slow_load(role: str, pace_s: float, needed_s: float) -> None:
    if pace_s > PACE_SLACK * needed_s:
        raise InputError(
            f"{role} has a value only every {pace_s * 1e3:g} ms, "
            f"and cutwatch needs one at least every {needed_s * 1e3:g} ms"
        )
