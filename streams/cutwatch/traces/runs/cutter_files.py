"""A cutter's recordings and their lists, which need no speed, position or machine."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np

from cutwatch.cutter.recording import CURRENT_ROLES, SLOWEST_HZ, STATES, Currents, Cutting
from cutwatch.cutter.take import Take
from cutwatch.errors import InputError
from cutwatch.model.roles import LOADS
from cutwatch.model.signals import Floats
from cutwatch.traces.files import about
from cutwatch.traces.formats.registry import open_table
from cutwatch.traces.formats.timed import read_timed
from cutwatch.traces.mapping import units
from cutwatch.traces.mapping.roles import assign_roles, plain
from cutwatch.traces.reader import placed
from cutwatch.traces.runs.run_list import Run, read_run_list
from cutwatch.traces.sampling import slow_signals
from cutwatch.traces.sampling.clock import Indices
from cutwatch.traces.sampling.timing import GivenTime

_NEEDS = {"a time column": ("time",), "a spindle load": LOADS}
# So many missing samples in a row are bridged. A longer gap ends the window.
BRIDGED = 2
# A time with no unit is never taken for a recording that is slower than this.
_LONGEST_IMPLIED_S = 0.1
_STATES = {plain(state): state for state in STATES}
_UNITS = {"spindle_speed": "rpm", "feed": "mm/min", "depth": "mm"}


@dataclass(frozen=True)
class Listed:
    """A row of a cutter list. `state` is None if it was not asked for."""

    run: Run
    cutting: Cutting
    state: str | None = None


def read_cutter_list(path: Path, *, labelled: bool) -> list[Listed]:
    """The rows in order. With `labelled`, each must have a state."""
    runs = read_run_list(path, required=("file",))
    with about(path):
        return [Listed(run, cutting_of(run), _state_of(run) if labelled else None) for run in runs]


def cutting_of(run: Run) -> Cutting:
    """The cutting data in a list's further columns."""
    try:
        return Cutting(**{each.name: _number(run, each.name) for each in fields(Cutting)})
    except InputError as error:
        raise InputError(f"the row of '{run.name}': {error}") from None


def _number(run: Run, name: str) -> float | None:
    for column, cell in run.extra.items():
        stem, unit = units.split_unit(column)
        if plain(stem) != plain(name) or not cell:
            continue
        if unit not in (None, _UNITS[name]):
            raise InputError(f"the column '{column}' must be in {_UNITS[name]}")
        # 1,500 may be a speed with its thousands marked, or a depth with a decimal comma.
        if re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell) or (
            name != "depth" and re.fullmatch(r"[1-9]\d?\.\d{3}", cell)
        ):
            raise InputError(f"the {name} '{cell}' is ambiguous; write it with no thousands mark")
        try:
            return float(cell.replace(",", "."))
        except ValueError:
            raise InputError(f"the {name} {cell!r} is not a number of {_UNITS[name]}") from None
    return None


def _state_of(run: Run) -> str:
    if "state" not in run.extra:
        raise InputError("the list needs a column 'state'")
    if state := _STATES.get(plain(run.extra["state"])):
        return state
    raise InputError(
        f"the row of '{run.name}': the state {run.extra['state']!r} is not one of "
        + ", ".join(STATES)
    )


def read_take(
    path: Path,
    cutting: Cutting,
    mapping: Mapping[str, str] = {},
    time_unit: str | None = None,
    tool: str | None = None,
    period_s: float | None = None,
) -> Take:
    """A recording in any format. The file's own speed and tools stand in for those not given."""
    with about(path), np.errstate(all="ignore"):
        table = open_table(path)
        roles = assign_roles(table.signals, mapping, _NEEDS, timed=bool(period_s))
        time = {"time": roles["time"]} if "time" in roles else {}
        columns = {role: roles[role] for role in (*CURRENT_ROLES, "spindle_speed") if role in roles}
        work = {"tool": roles["tool"]} if "tool" in roles and not tool else {}
        given = GivenTime(time_unit, period_s)
        data, timing = read_timed(path, table, time | columns, work, given, _LONGEST_IMPLIED_S)
        values, clock = data.values, timing.clock
        # Any gap over BRIDGED ends a window, so a long one is shortened to save memory.
        places = np.cumsum(np.diff(clock.sequence, prepend=clock.sequence[0]).clip(max=BRIDGED + 2))
        signals = {}
        for role, column in columns.items():
            own = values[column][clock.rows] * units.factor_of(role, table.signals[column])
            if (stride := slow_signals.stride_of(own, clock.sequence)) > 1:
                own = slow_signals.hold(own, clock.sequence, stride)
            if np.isfinite(own).any():
                signals[role] = _evenly(own, places)
        speed = signals.pop("spindle_speed", None)
        rate_hz = 1 / timing.period_s
        if rate_hz < SLOWEST_HZ:
            raise InputError(
                f"time gives {rate_hz:g} samples a second, and a cutter's recording needs "
                f"{SLOWEST_HZ:g} or more; if the unit is wrong, give --time-unit"
            )
        recording = Currents(rate_hz, signals, cutting)
    tools = tuple((int(places[c.row]), c.tool) for c in placed(data.changes, clock) if c.tool)
    if cutting.spindle_speed:
        return Take(recording, tool, tools)
    take = Take(recording, tool, tools, speed)
    cutting = replace(cutting, spindle_speed=take.speed_within(slice(None)))
    return replace(take, recording=replace(recording, cutting=cutting))


def _evenly(values: Floats, places: Indices) -> Floats:
    """Each value in its place, with brief gaps bridged and NaN in longer ones."""
    known = np.isfinite(values)
    if known.all() and places[-1] == len(values) - 1:
        return values
    every, at = np.arange(places[-1] + 1), places[known]
    even: Floats = np.interp(every, at, values[known], np.nan, np.nan)
    after = np.searchsorted(at, every).clip(max=len(at) - 1)
    even[(at[after] != every) & (at[after] - at[after - 1] > BRIDGED + 1)] = np.nan
    return even
