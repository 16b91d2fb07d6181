"""From a file to a trace in cutwatch's roles and units."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from cutwatch.errors import InputError
from cutwatch.model.roles import AXES, LOADS, SIGNALS
from cutwatch.model.signals import LONGEST_PERIOD_S, SHORTEST_PERIOD_S, Change, Floats, Trace
from cutwatch.traces.files import about
from cutwatch.traces.formats.csv.table import CsvTable
from cutwatch.traces.formats.registry import open_table
from cutwatch.traces.formats.table import Table
from cutwatch.traces.mapping import units
from cutwatch.traces.mapping.changes import condense
from cutwatch.traces.mapping.described import CONTEXT, Signal, spindles
from cutwatch.traces.mapping.roles import assign_roles, plain, replaceable
from cutwatch.traces.sampling import slow_signals
from cutwatch.traces.sampling import spindle_speed as spindle
from cutwatch.traces.sampling.clock import Clock, Indices, read_clock
from cutwatch.traces.sampling.time_unit import in_seconds, seconds_per_unit

log = logging.getLogger(__name__)

# Few spindles turn faster, so a wrapped angle that resolves this speed needs no warning.
_FAST_SPINDLE_RPM = 15_000
# A number that would be larger with its point taken out must have a decimal one.
_FASTEST_SPINDLE_RPM, _LONGEST_AXIS_MM = 100_000, 10_000


def read_trace(
    path: Path, mapping: Mapping[str, str] = {}, *, time_unit: str | None = None, chain: bool = True
) -> Trace:
    """Read a trace of any format, with `mapping` from role to column. Raises InputError.

    A Sinumerik Edge file is read with the others of its chain, unless `chain` is false.
    """
    # A damaged number can overflow. It ends as a missing value, and needs no warning of numpy's.
    with about(path), np.errstate(all="ignore"):
        table = open_table(path, chain=chain)
        if table.format == "mtconnect-devices":
            table.read([])  # Says what the file is, before any talk of missing roles.
        columns = assign_roles(table.signals, mapping)
        context = {role: columns.pop(role) for role in CONTEXT if role in columns}
        data = table.read(list(columns.values()), context)
        values, time_column = data.values, columns.pop("time")
        refuse_marked_thousands(table, columns | {"time": time_column}, values)
        clock = data.clock or read_clock(values[time_column], [values[c] for c in columns.values()])
        factor = seconds_per_unit(path, table.signals[time_column], clock.period, time_unit)
        period_s = in_seconds(clock.period, factor)
        _refuse_period(table.signals[time_column], period_s)
        time = values[time_column][clock.rows]
        if factor != 1:
            # Dividing gives the float that the same time has when it is written in seconds.
            time /= round(1 / factor, 6) if factor < 1 else 1 / factor
        recorded = {
            role: _in_own_unit(role, table.signals[column], values[column][clock.rows])
            for role in SIGNALS
            if (column := columns.get(role)) is not None
        }
        recorded = _without_empty(path, recorded)
        signals = _complete(path, recorded, clock.sequence, period_s)
        trace = Trace(period_s, time, clock.sequence, signals, placed(data.changes, clock))
        interval_s = data.intervals_s.get(columns[trace.load_role], 0.0)
        _refuse_slow_load(trace, recorded[trace.load_role], interval_s)
        _note_other_spindles(path, table.signals, columns, mapping)
        return trace


def refuse_marked_thousands(
    table: Table, columns: Mapping[str, int], values: Mapping[int, Floats]
) -> None:
    """In a speed, and in a position or time in a small unit, 1.200 could as well be 1200."""
    if not isinstance(table, CsvTable):
        return
    for role, column in columns.items():
        factor = 1.0 if role == "time" else units.factor_of(role, table.signals[column])
        if role == "spindle_speed":
            table.refuse_marked_thousands(column, values, _FASTEST_SPINDLE_RPM / factor)
        elif role in AXES and factor <= 1e-3:
            table.refuse_marked_thousands(column, values, _LONGEST_AXIS_MM / factor)
        elif role == "time" and _falls_to_one(values[column]):
            table.refuse_marked_thousands(column, values, np.inf)


def _falls_to_one(time: Floats) -> bool:
    """As milliseconds do where 992 is followed by 1.000."""
    last = np.flatnonzero((time[:-1] >= 900) & (time[1:] < 1.1))
    return bool((time[last + 1] >= 1).any())


def _note_other_spindles(
    path: Path, signals: Sequence[Signal], columns: Mapping[str, int], mapping: Mapping[str, str]
) -> None:
    named = spindles(signals)
    if len(named) > 1 and not any(plain(role).startswith("spindle") for role in mapping):
        load = next(role for role in LOADS if role in columns)
        log.warning(
            "%s: of the spindles %s, the one with '%s' is watched; for another, map %s",
            *(path, ", ".join(named), signals[columns[load]].name, load),
        )


def _refuse_period(time: Signal, period_s: float) -> None:
    if SHORTEST_PERIOD_S <= period_s <= LONGEST_PERIOD_S:
        return
    limits = f"cutwatch works from {SHORTEST_PERIOD_S * 1e3:g} to {LONGEST_PERIOD_S * 1e3:g} ms"
    if time.quantity:
        raise InputError(f"the sample period is {period_s * 1e3:g} ms, and {limits}")
    advice = "; if the unit is wrong, give --time-unit or state it in the header, as in 'time [us]'"
    raise InputError(
        f"column '{time.name}' gives a sample period of {period_s * 1e3:g} ms, and {limits}"
        + ("" if time.unit else advice)
    )


def placed(changes: Sequence[Change], clock: Clock) -> tuple[Change, ...]:
    """The changes by the trace's rows, which lack those that the clock dropped."""
    if not isinstance(clock.rows, slice):
        rows = np.searchsorted(clock.rows, [change.row for change in changes]).tolist()
        changes = [replace(change, row=row) for change, row in zip(changes, rows, strict=True)]
    return condense(change for change in changes if change.row < len(clock.sequence))


def _in_own_unit(role: str, signal: Signal, values: Floats) -> Floats:
    if (factor := units.factor_of(role, signal)) != 1:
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


def _refuse_slow_load(trace: Trace, load: Floats, interval_s: float) -> None:
    period_s = in_seconds(slow_signals.stride_of(load, trace.sequence), trace.period_s)
    period_s = max(period_s, round(interval_s, 3))
    if period_s > LONGEST_PERIOD_S:
        raise InputError(
            f"{trace.load_role} has a value only every {period_s * 1e3:g} ms, "
            f"and cutwatch needs one at least every {LONGEST_PERIOD_S * 1e3:g} ms"
        )
