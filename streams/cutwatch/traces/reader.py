"""From a file to a trace in cutwatch's roles and units."""

import logging
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from cutwatch.errors import InputError
from cutwatch.signals import AXES, LONGEST_PERIOD_S, SHORTEST_PERIOD_S, SIGNALS, Floats, Trace
from cutwatch.traces import slow_signals, spindle, units
from cutwatch.traces.clock import Indices, read_clock
from cutwatch.traces.described import CONTEXT, Signal
from cutwatch.traces.files import about
from cutwatch.traces.roles import assign_roles, replaceable
from cutwatch.traces.tables import open_table
from cutwatch.traces.timing import in_seconds, seconds_per_unit

log = logging.getLogger(__name__)

# Few spindles turn faster, so a wrapped angle that resolves this speed needs no warning.
_FAST_SPINDLE_RPM = 15_000


def read_trace(
    path: Path, mapping: Mapping[str, str] = {}, *, time_unit: str | None = None
) -> Trace:
    """Read a trace, with `mapping` from role to column. A bad file raises InputError."""
    with about(path):
        table = open_table(path)
        columns = assign_roles([Signal(name) for name in table.names], mapping)
        columns = {role: column for role, column in columns.items() if role not in CONTEXT}
        values = table.read(list(columns.values()))
        time_column = columns.pop("time")
        clock = read_clock(values[time_column], [values[column] for column in columns.values()])
        factor = seconds_per_unit(path, table, time_column, clock.period, time_unit)
        period_s = in_seconds(clock.period, factor)
        if not SHORTEST_PERIOD_S <= period_s <= LONGEST_PERIOD_S:
            raise InputError(
                f"column '{table.names[time_column]}' gives a sample period of "
                f"{period_s * 1e3:g} ms, and cutwatch works from {SHORTEST_PERIOD_S * 1e3:g} to "
                f"{LONGEST_PERIOD_S * 1e3:g} ms; if the unit is wrong, state it in the header, "
                "as in 'time [us]'"
            )
        time = values[time_column][clock.rows]
        if factor != 1:
            # Dividing gives the float that the same time has when it is written in seconds.
            time /= round(1 / factor, 6) if factor < 1 else 1 / factor
        recorded = {
            role: _in_own_unit(path, role, table.names[column], values[column][clock.rows])
            for role in SIGNALS
            if (column := columns.get(role)) is not None
        }
        recorded = _without_empty(path, recorded)
        signals = _complete(path, recorded, clock.sequence, period_s)
        trace = Trace(period_s, time, clock.sequence, signals)
        _refuse_slow_load(trace, recorded[trace.load_role])
        return trace


def _in_own_unit(path: Path, role: str, name: str, values: Floats) -> Floats:
    if unit := units.unknown_unit(role, name):
        log.warning("%s: '%s' in column '%s' is no known unit, and is ignored", path, unit, name)
    factor = units.stated_factor(role, name)
    if factor not in (None, 1):
        values *= factor
    if (infinite := np.isinf(values)).any():
        values[infinite] = np.nan
    return values


def _without_empty(path: Path, recorded: dict[str, Floats]) -> dict[str, Floats]:
    """An empty column was not recorded, and must not hide another that could stand in for it."""
    empty = {role for role, v in recorded.items() if np.isnan(v[0]) and np.isnan(v).all()}
    if empty:
        log.warning("%s: there are no values for %s", path, ", ".join(sorted(empty)))
    dropped = replaceable(empty, recorded.keys())
    return {role: values for role, values in recorded.items() if role not in dropped}


def _complete(
    path: Path, recorded: Mapping[str, Floats], sequence: Indices, period_s: float
) -> dict[str, Floats]:
    """The signals with a spindle speed, and with the slower ones filled in."""
    signals = dict(recorded)
    strides = {role: slow_signals.stride_of(values, sequence) for role, values in signals.items()}
    if "spindle_speed" not in signals:
        angle, stride = signals["spindle_angle"], strides["spindle_angle"]
        signals["spindle_speed"] = spindle.speed_from_angle(angle, sequence, period_s, stride)
        strides["spindle_speed"] = stride
        fastest = spindle.fastest_wrapped_rpm(period_s * stride)
        if fastest < _FAST_SPINDLE_RPM and spindle.wraps_each_turn(angle):
            log.warning(
                "%s: spindle_angle wraps at 360 degrees, so the speed is right only below %.0f rpm",
                *(path, fastest),
            )
    for role, stride in strides.items():
        if stride > 1:
            fill = slow_signals.glide if role in AXES else slow_signals.hold
            signals[role] = fill(signals[role], sequence, stride)
    return signals


def _refuse_slow_load(trace: Trace, load: Floats) -> None:
    period_s = in_seconds(slow_signals.stride_of(load, trace.sequence), trace.period_s)
    if period_s > LONGEST_PERIOD_S:
        raise InputError(
            f"{trace.load_role} has a value only every {period_s * 1e3:g} ms, "
            f"and cutwatch needs one at least every {LONGEST_PERIOD_S * 1e3:g} ms"
        )
