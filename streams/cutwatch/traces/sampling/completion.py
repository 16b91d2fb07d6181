"""From the signals as recorded to those that are watched: speeds worked out, slow ones filled."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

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
from cutwatch.traces.mapping import units
from cutwatch.traces.sampling import slow_signals, spindle_speed
from cutwatch.traces.sampling.time_unit import in_seconds

log = logging.getLogger(__name__)

# Few spindles turn faster, so a wrapped angle that resolves this speed needs no warning.
_FAST_SPINDLE_RPM = 15_000


def complete(path: Path, trace: Trace, intervals_s: Mapping[str, float]) -> Trace:
    """The trace with a speed for each spindle, and with the slower signals filled in.

    `intervals_s` has, for each role, the shortest time between two of its values in the file.
    """
    signals, sequence = dict(trace.signals), trace.sequence
    strides = {role: slow_signals.stride_of(values, sequence) for role, values in signals.items()}
    for number in SPINDLES:
        speed, angle = spindle_role(number, "speed"), spindle_role(number, "angle")
        try:
            if angle in signals and speed not in signals:
                signals[speed] = _speed_from_angle(path, trace, number, strides[angle])
                strides[speed] = strides[angle]
            if load := load_of(spindle_drive(number), signals):
                _refuse_slow_load(
                    load, in_seconds(strides[load], trace.period_s), intervals_s[load]
                )
        except InputError as error:
            # A further spindle that cannot be watched must not cost the cuts on the others.
            if not any(other < number for other in spindles_in(signals)):
                raise
            log.warning("%s: %s; spindle %d is left out", path, error, number)
            signals = {role: v for role, v in signals.items() if PARTS[role].spindle != number}
    for role, values in signals.items():
        if strides[role] > 1:
            glides = units.measure_of(role) == "position"
            fill = slow_signals.glide if glides else slow_signals.hold
            signals[role] = fill(values, sequence, strides[role])
    return replace(trace, signals=signals)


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


def _refuse_slow_load(role: str, stride_s: float, interval_s: float) -> None:
    period_s = max(stride_s, round(interval_s, 3))
    if period_s > LONGEST_PERIOD_S:
        raise InputError(
            f"{role} has a value only every {period_s * 1e3:g} ms, "
            f"and cutwatch needs one at least every {LONGEST_PERIOD_S * 1e3:g} ms"
        )
