"""What the formats that hold plain columns share: CSV, TNCscope and Parquet."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import polars as pl

from cutwatch.model.roles import WORK_ROLES, channel_role
from cutwatch.model.signals import Change, Floats
from cutwatch.traces import long_columns as long
from cutwatch.traces.formats.table import TIME, Table, TableSurvey, Value, raw_value
from cutwatch.traces.mapping.changes import reported, stated_work
from cutwatch.traces.mapping.roles import unaided_roles


def changes_in(role: str, cells: pl.Series, first_row: int) -> Iterator[Change]:
    """Where a block of a work role's column changes. An empty cell changes nothing."""
    held = cells.cast(pl.String).forward_fill()
    rows = held.ne_missing(held.shift()).arg_true()
    changed = zip(rows.to_list(), held.gather(rows).to_list(), strict=True)
    return (reported(first_row + row, role, text) for row, text in changed)


def survey_columns(table: Table, count_rows: Callable[[], int]) -> TableSurvey:
    named = [column for column, signal in enumerate(table.signals) if signal.name]
    roles = unaided_roles(table.signals, {})
    work = {role: at[0] for role, at in roles.items() if role in WORK_ROLES}
    data = table.read(named, work, lenient=True)
    values, names = data.values, defaultdict[int, list[str]](list)
    for change in data.changes:
        for base, value in stated_work(change).items():
            if isinstance(value, str):
                names[work[channel_role(change.channel, base)]].append(value)
    ends = [
        (table.signals[column], *_ends(values[column], names[column]))
        for column in named
        if table.signals[column].quantity != TIME.quantity
    ]
    return TableSurvey(ends, count_rows(), columns=values)


def _ends(values: Floats, names: Sequence[str]) -> tuple[Value, Value]:
    """A column's first and last value. `names` are those of a column of programs or tools."""
    if names:
        return raw_value(names[0]), raw_value(names[-1])
    first, last = (long.first_row(np.isfinite, each) for each in (values, values[::-1]))
    if first is None or last is None:
        return None, None
    return float(values[first]), float(values[-1 - last])
