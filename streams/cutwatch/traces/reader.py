"""From a file to a trace in cutwatch's roles and units."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path

import numpy as np

from cutwatch.errors import InputError
from cutwatch.model.context import PERIOD_SLACK
from cutwatch.model.roles import CHANNELS, SIGNALS, WORK_ROLES, channel_role
from cutwatch.model.signals import LONGEST_PERIOD_S, SHORTEST_PERIOD_S, Change, Floats, Trace
from cutwatch.model.windows import spans, windows
from cutwatch.traces import long_columns as long
from cutwatch.traces.files import about
from cutwatch.traces.formats.registry import open_table
from cutwatch.traces.formats.timed import read_timed
from cutwatch.traces.mapping import notes, units
from cutwatch.traces.mapping.changes import condense
from cutwatch.traces.mapping.described import Signal
from cutwatch.traces.mapping.roles import assign_roles, named_role, replaceable
from cutwatch.traces.mapping.spindle_numbers import (
    check_spindle_numbers,
    without_stray_spindle_column,
)
from cutwatch.traces.sampling.clock import Clock
from cutwatch.traces.sampling.completion import complete
from cutwatch.traces.sampling.timing import GivenTime
from cutwatch.traces.sampling.working_spindle import WorkingSpindles

log = logging.getLogger(__name__)


def read_trace(
    path: Path,
    mapping: Mapping[str, str] = {},
    *,
    time_unit: str | None = None,
    period_s: float | None = None,
    chain: bool = True,
) -> Trace:
    """Read a trace of any format, with `mapping` from role to column. Raises InputError.

    `period_s` is for a table with no time column. A Sinumerik Edge file is read with the others of
    its chain, unless `chain` is false.
    """
    # A damaged number can overflow. It ends as a missing value, and needs no warning of numpy's.
    with about(path), np.errstate(all="ignore"):
        table = open_table(path, chain=chain)
        if table.format == "mtconnect-devices":
            table.read([])  # Raises that it holds no samples, which says more than missing roles.
        roles = assign_roles(table.signals, mapping, timed=bool(period_s))
        work = {role: column for role, column in roles.items() if role in WORK_ROLES}
        columns = {role: roles[role] for role in SIGNALS if role in roles}
        time = {"time": roles["time"]} if "time" in roles else {}
        data, timing = read_timed(path, table, time | columns, work, GivenTime(time_unit, period_s))
        values, clock = data.values, timing.clock
        _refuse_period(None if period_s else table.signals[roles["time"]], timing.period_s)
        recorded = {
            role: _in_own_unit(role, table.signals[column], long.taken(values[column], clock.rows))
            for role, column in columns.items()
        }
        trace = Trace(timing.period_s, timing.time, clock.sequence, _without_empty(path, recorded))
        intervals_s = {role: data.intervals_s.get(column, 0.0) for role, column in columns.items()}
        names = {role: table.signals[column].name for role, column in work.items()}
        trace = complete(path, replace(trace, changes=placed(data.changes, clock)), intervals_s)
        if "spindle" in names and "spindle" not in map(named_role, mapping):
            trace = without_stray_spindle_column(path, trace, names["spindle"])
        by_speed = WorkingSpindles([*trace.signals, *work] if data.spindles_by_speed else [])
        for note in (
            *check_spindle_numbers(trace, names),
            *notes.choices(table.signals, roles, mapping),
            *notes.blind_spots([*trace.signals, *work, *by_speed.roles]),
        ):
            log.warning("%s: %s", path, note)
        return replace(trace, changes=condense([*trace.changes, *_told(by_speed, trace)]))


def with_x_as_radius(trace: Trace) -> Trace:
    """For a lathe that records X as a diameter."""
    roles = trace.signals.keys() & {channel_role(channel, "x") for channel in CHANNELS}
    halved = {role: long.each(lambda x: x / 2, trace.signals[role]) for role in roles}
    return replace(trace, signals={**trace.signals, **halved})


def _told(spindles: WorkingSpindles, trace: Trace) -> Iterator[Change]:
    for rows in spans(len(trace), *trace.signals.values()):
        for change in spindles.changes({role: own[rows] for role, own in trace.signals.items()}):
            yield replace(change, row=rows.start + change.row)


def _refuse_period(time: Signal | None, period_s: float) -> None:
    if SHORTEST_PERIOD_S <= period_s <= (1 + PERIOD_SLACK) * LONGEST_PERIOD_S:
        return
    limits = f"cutwatch works from {SHORTEST_PERIOD_S * 1e3:g} to {LONGEST_PERIOD_S * 1e3:g} ms"
    if time is None or time.quantity:
        raise InputError(f"the sample period is {period_s * 1e3:g} ms, and {limits}")
    advice = "; if the unit is wrong, give --time-unit or state it in the header, as in 'time [us]'"
    raise InputError(
        f"column '{time.name}' gives a sample period of {period_s * 1e3:g} ms, and {limits}"
        + ("" if time.unit else advice)
    )


def placed(changes: Sequence[Change], clock: Clock) -> tuple[Change, ...]:
    """The changes with their rows renumbered, as the clock drops some of the file's."""
    if not isinstance(kept := clock.rows, slice):
        rows = np.array([change.row for change in changes], np.int64)
        before = reduce(np.add, (own.searchsorted(rows) for own in windows(kept)))
        moved = zip(changes, before.tolist(), strict=True)
        changes = [replace(change, row=row) for change, row in moved]
    return condense(change for change in changes if change.row < len(clock.sequence))


def _in_own_unit(role: str, signal: Signal, values: Floats) -> Floats:
    factor = units.factor_of(role, signal)
    for window in windows(values):
        if factor != 1:
            window *= factor
        if (infinite := np.isinf(window)).any():
            window[infinite] = np.nan
    return values


def _without_empty(path: Path, recorded: dict[str, Floats]) -> dict[str, Floats]:
    """An empty column was not recorded, and must not hide another that could stand in for it."""
    empty = {role for role, v in recorded.items() if not long.any_row(np.isfinite, v)}
    if empty:
        log.warning("%s: there are no values for %s", path, ", ".join(sorted(empty)))
    dropped = replaceable(empty, recorded.keys())
    return {role: values for role, values in recorded.items() if role not in dropped}
