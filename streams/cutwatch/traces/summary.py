"""What a file holds, before anything is mapped."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cutwatch.errors import InputError
from cutwatch.model.roles import SIGNALS
from cutwatch.model.signals import Floats
from cutwatch.traces.files import about
from cutwatch.traces.formats.registry import open_table
from cutwatch.traces.formats.table import Columns, Table, TableSurvey, Value
from cutwatch.traces.formats.timed import timing_of
from cutwatch.traces.mapping.described import Signal
from cutwatch.traces.mapping.notes import choices
from cutwatch.traces.mapping.roles import assign_roles, matching, role_of_each, unaided_roles
from cutwatch.traces.sampling.timing import GivenTime

MOST_PLOTTED = 12


@dataclass(frozen=True)
class SignalSummary:
    """A signal's first and last value as the file has them; None if it has none."""

    name: str
    first: Value
    last: Value
    role: str | None
    axis: str | None = None
    unit: str | None = None
    number: int | None = None


@dataclass(frozen=True)
class Summary:
    """`signals` has every named signal. `period_s` is None if the file's times give none."""

    format: str
    rows: int
    period_s: float | None
    gaps: int
    signals: tuple[SignalSummary, ...]
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class SignalCurves:
    """Signals in the file's own units. Without a time column, `time` counts rows."""

    time_signal: Signal | None
    time: Floats
    values: Sequence[tuple[Signal, Floats]]


def inspect_trace(
    path: Path,
    mapping: Mapping[str, str] = {},
    *,
    time_unit: str | None = None,
    period_s: float | None = None,
) -> Summary:
    """Describe any readable file, whether or not it could be monitored."""
    with about(path), np.errstate(all="ignore"):
        table = open_table(path)
        survey = table.survey()
        roles = survey.roles or role_of_each([signal for signal, _, _ in survey.ends])
        found = {role: at[0] for role, at in unaided_roles(table.signals, {}).items()}
        if mapping:
            found = assign_roles(table.signals, mapping, needs={})
            by_name = {table.signals[column].name: role for role, column in found.items()}
            roles = [by_name.get(signal.name) for signal, _, _ in survey.ends]
        survey = _timed(path, table, survey, found, GivenTime(time_unit, period_s))
    notes = (*survey.notes, *(f"Note: {note}." for note in _choices(table)))
    signals = tuple(
        SignalSummary(signal.name, first, last, role, signal.axis, signal.unit, signal.number)
        for (signal, first, last), role in zip(survey.ends, roles, strict=True)
    )
    return Summary(table.format, survey.rows, survey.period_s, survey.gaps, signals, notes)


def _timed(
    path: Path, table: Table, survey: TableSurvey, roles: Mapping[str, int], given: GivenTime
) -> TableSurvey:
    if survey.columns is None:
        return survey
    time, used = roles.get("time"), set(roles.values())
    data = Columns(survey.columns)
    if time is not None and time not in data.values:
        data = table.read([time, *data.values], lenient=True)
    try:
        timing = timing_of(path, table, data, time, used, given)
    except InputError as error:
        if given.period_s:
            raise
        return replace(survey, notes=(f"There is no period: {error}.",))
    rows, gaps = len(timing.clock.sequence), timing.clock.gaps
    return replace(survey, rows=rows, period_s=timing.period_s, gaps=gaps)


def _choices(table: Table) -> Iterator[str]:
    """A devices file may describe several machines, whose signals are no rivals."""
    if table.format != "mtconnect-devices":
        found = unaided_roles(table.signals, {})
        yield from choices(table.signals, {role: at[0] for role, at in found.items()})


def read_curves(path: Path, summary: Summary, wanted: Sequence[str] = ()) -> SignalCurves:
    """The signals whose names hold one of `wanted`; or those with a role, then those that move."""
    with about(path), np.errstate(all="ignore"):
        table = open_table(path)
        time = unaided_roles(table.signals, {}).get("time", [])[:1]
        if not summary.rows:
            raise InputError("there are no samples to plot")
        if unknown := [text for text in wanted if not matching(table.signals, text)]:
            raise InputError(f"no signal is called '{unknown[0]}'")
        numeric = [each for each in summary.signals if isinstance(each.first, float)]
        numeric.sort(key=lambda each: (each.role not in SIGNALS, each.first == each.last))
        by_name = {signal.name: column for column, signal in enumerate(table.signals)}
        chosen = [c for text in wanted for c in matching(table.signals, text)] or [
            by_name[each.name] for each in numeric if each.name in by_name
        ]
        texts = {each.name for each in summary.signals if isinstance(each.first, str)}
        columns = [c for c in dict.fromkeys(chosen) if table.signals[c].name not in texts]
        columns = [column for column in columns if column not in time][:MOST_PLOTTED]
        if not columns:
            raise InputError("no signal holds numbers to plot")
        values = table.read([*time, *columns], lenient=True).values
    return SignalCurves(
        table.signals[time[0]] if time else None,
        values[time[0]] if time else np.arange(float(len(values[columns[0]]))),
        [(table.signals[column], values[column]) for column in columns],
    )
