"""A file's columns as a person needs to see them, to say which is which."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cutwatch.model.signals import Floats
from cutwatch.traces.files import about
from cutwatch.traces.formats.registry import open_table
from cutwatch.traces.formats.table import Value
from cutwatch.traces.mapping.roles import matching, named_role, unaided_roles

# Enough to know a signal by its shape.
OUTLINE_POINTS = 80
MOST_OUTLINED = 200


@dataclass(frozen=True, kw_only=True)
class Column:
    name: str
    # What a mapping calls it: its name or, where that is not its alone, its number.
    key: str
    role: str | None
    first: Value
    last: Value
    outline: list[float]


@dataclass(frozen=True, kw_only=True)
class Preview:
    rows: int
    columns: list[Column]
    # Of the mapping that was offered, what names exactly one column.
    mapping: dict[str, str]


def preview(path: Path, mapping: Mapping[str, str]) -> Preview:
    """Works with any mapping, however incomplete. Raises InputError if the file is unreadable."""
    with about(path), np.errstate(all="ignore"):
        table = open_table(path)
        survey, signals = table.survey(), table.signals
        ends = {signal: (first, last) for signal, first, last in survey.ends}
        numeric = [n for n, x in enumerate(signals) if not isinstance(ends.get(x, (0,))[0], str)]
        values = survey.columns or table.read(numeric[:MOST_OUTLINED], lenient=True).values

    def key(column: int) -> str:
        name, number = signals[column].name, signals[column].number
        fits = matching(signals, name) == [column] and name.isprintable() and name == name.strip()
        return name if fits or not number else f"#{number}"

    found = ((named_role(role), matching(signals, text)) for role, text in mapping.items())
    picked = {role: at[0] for role, at in found if role and len(at) == 1}
    unaided = {role: at[0] for role, at in unaided_roles(signals, picked).items() if len(at) == 1}
    roles = {column: role for role, column in (unaided | picked).items()}
    columns = [
        Column(
            name=signal.name,
            key=key(column),
            role=roles.get(column),
            first=ends.get(signal, (None, None))[0],
            last=ends.get(signal, (None, None))[1],
            outline=_outline(values[column]) if column in values else [],
        )
        for column, signal in enumerate(signals)
    ]
    fitting = {role: key(column) for role, column in picked.items()}
    return Preview(rows=survey.rows, columns=columns, mapping=fitting)


def column_names(path: Path) -> list[str]:
    with about(path):
        return [signal.name for signal in open_table(path).signals]


def _outline(values: Floats) -> list[float]:
    """The mean of each stretch."""
    known = values[np.isfinite(values)]
    stretches = np.array_split(known, min(OUTLINE_POINTS, len(known))) if len(known) else []
    return [float((each / len(each)).sum()) for each in stretches]
