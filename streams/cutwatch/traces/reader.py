"""From a file to a trace in cutwatch's roles and units."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from cutwatch.errors import InputError
from cutwatch.model.roles import (
    PARTS,
    SIGNALS,
    SPINDLES,
    WORK_ROLES,
    channel_role,
    load_of,
    spindle_drive,
    spindle_role,
    spindles_in,
)
from cutwatch.model.signals import LONGEST_PERIOD_S, SHORTEST_PERIOD_S, Change, Floats, Trace
from cutwatch.traces.files import about
from cutwatch.traces.formats.csv.table import CsvTable
from cutwatch.traces.formats.registry import open_table
from cutwatch.traces.formats.table import Table
from cutwatch.traces.mapping import notes, units
from cutwatch.traces.mapping.changes import NOT_A_NUMBER, condense
from cutwatch.traces.mapping.described import Signal
from cutwatch.traces.mapping.roles import assign_roles, named_role, replaceable
from cutwatch.traces.sampling import slow_signals, spindle_speed
from cutwatch.traces.sampling.clock import Clock, read_clock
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
        roles = assign_roles(table.signals, mapping)
        work = {role: column for role, column in roles.items() if role in WORK_ROLES}
        columns = {role: roles[role] for role in SIGNALS if role in roles}
        time_column = roles["time"]
        data = table.read([time_column, *columns.values()], work)
        values = data.values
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
            for role, column in columns.items()
        }
        trace = Trace(period_s, time, clock.sequence, _without_empty(path, recorded))
        intervals_s = {role: data.intervals_s.get(column, 0.0) for role, column in columns.items()}
        trace = _complete(path, trace, intervals_s)
        names = {role: table.signals[column].name for role, column in work.items()}
        trace = replace(trace, changes=placed(data.changes, clock))
        if "spindle" in names and "spindle" not in map(named_role, mapping):
            trace = _without_stray_spindle_column(path, trace, names["spindle"])
        for note in (
            *_check_spindle_numbers(trace, names),
            *notes.choices(table.signals, roles, mapping),
            *notes.blind_spots([*trace.signals, *work]),
        ):
            log.warning("%s: %s", path, note)
        return trace


def refuse_marked_thousands(
    table: Table, columns: Mapping[str, int], values: Mapping[int, Floats]
) -> None:
    """In a speed, and in a position or time in a small unit, 1.200 could as well be 1200."""
    if not isinstance(table, CsvTable):
        return
    for role, column in columns.items():
        factor = 1.0 if role == "time" else units.factor_of(role, table.signals[column])
        if units.measure_of(role) == "speed":
            table.refuse_marked_thousands(column, values, _FASTEST_SPINDLE_RPM / factor)
        elif units.measure_of(role) == "position" and factor <= units.MICROMETRE_MM:
            table.refuse_marked_thousands(column, values, _LONGEST_AXIS_MM / factor)
        elif role == "time" and _falls_to_one(values[column]):
            table.refuse_marked_thousands(column, values, np.inf)


def _falls_to_one(time: Floats) -> bool:
    """As milliseconds do where 992 is followed by 1.000."""
    last = np.flatnonzero((time[:-1] >= 900) & (time[1:] < 1.1))
    return bool((time[last + 1] >= 1).any())


def _without_stray_spindle_column(path: Path, trace: Trace, column: str) -> Trace:
    """Where there is one spindle, a column called Spindle may well hold ON, CW or a speed."""
    further = any(PARTS[role].spindle not in (None, 1) for role in trace.signals)
    numbers = {change.spindle for change in trace.changes if change.channel == 1}
    if further or numbers <= {None, *SPINDLES}:
        return trace
    log.warning(
        "%s: column '%s' is left out, as it does not hold a spindle's number from 1 to %d",
        *(path, column, SPINDLES[-1]),
    )
    changes = (replace(c, spindle=None) if c.channel == 1 else c for c in trace.changes)
    return replace(trace, changes=condense(changes))


def _check_spindle_numbers(trace: Trace, columns: Mapping[str, str]) -> Iterator[str]:
    """Refuses a number that no spindle can have, and notes each spindle that the trace lacks."""
    firsts = {(c.channel, c.spindle): c.row for c in trace.changes[::-1] if c.spindle is not None}
    for (channel, number), row in sorted(firsts.items(), key=lambda each: each[1]):
        column = columns[channel_role(channel, "spindle")]
        place = f"column '{column}' at {trace.time[row]:g} s"
        if number not in SPINDLES:
            found = "holds no whole number" if number == NOT_A_NUMBER else f"holds {number}"
            raise InputError(
                f"{place} {found}, and must be the number of the spindle that channel {channel} "
                f"works on, from 1 to {SPINDLES[-1]}"
            )
        if number not in spindles_in(trace.signals):
            yield (
                f"{place} names spindle {number}, whose speed and load the trace lacks, "
                "so cuts on it are unmonitored"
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


def _complete(path: Path, trace: Trace, intervals_s: Mapping[str, float]) -> Trace:
    """The trace with a speed for each spindle, and with the slower signals filled in."""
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
