"""Running totals of each machine's cutting time, by whether it was watched and why not.

A period's figures are the totals at its end less those at its start. So a week is as quick to read
as a shift, and the plant can change its shifts or its time zone with nothing to be rebuilt.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cache
from itertools import pairwise, starmap
from typing import Any, NamedTuple

import sqlalchemy as sa

from cutwatch.model.cut import Cut
from cutwatch.model.reasons import Why, code_of
from cutwatch.store.sql.database import insert_all_new, upsert
from cutwatch.store.sql.lists import listed_rows
from cutwatch.store.sql.tables import cut_totals

WATCHED = "watched"
# The minutes before and after all others.
ORIGIN, NEVER = -1, 2**40

_STRETCH: tuple[sa.ColumnClause[Any], ...] = (
    *(sa.column(name, sa.Text) for name in ("machine", "outcome")),
    *(sa.column(name, sa.BigInteger) for name in ("first", "last", "cuts", "ms")),
)


class Total(NamedTuple):
    machine: str
    outcome: str
    cuts: int
    ms: int


def count(connection: sa.Connection, added: Iterable[Cut], removed: Iterable[Cut] = ()) -> None:
    """A cut that is judged again is removed as it was, and added as it is. Claim its machine."""
    changes: dict[tuple[str, str], dict[int, tuple[int, int]]] = defaultdict(dict)
    for sign, cuts in ((1, added), (-1, removed)):
        for cut in cuts:
            series, minute = changes[cut.machine, _outcome(cut)], minute_of(cut.time)
            number, ms = series.get(minute, (0, 0))
            duration_ms = max(round(1000 * (cut.end_s - cut.start_s)), 0)
            series[minute] = number + sign, ms + sign * duration_ms
    if not changes:
        return
    stretches = []
    for (machine, outcome), series in changes.items():
        number = ms = 0
        # Each later row is raised once, however many cuts come before it.
        for minute, following in pairwise([*sorted(series), NEVER]):
            number, ms = number + series[minute][0], ms + series[minute][1]
            place = {"machine": machine, "outcome": outcome, "first": minute}
            stretches.append(place | {"last": following - 1, "cuts": number, "ms": ms})
    carry_forward, add = _counting(connection.dialect.name)
    begun = connection.execute(carry_forward, {"listed": stretches}).mappings()
    blank = {"minute": ORIGIN, "cuts": 0, "ms": 0}
    insert_all_new(connection, cut_totals, [{**series, **blank} for series in begun])
    connection.execute(add, {"listed": stretches})


def between(
    connection: sa.Connection, start: datetime, end: datetime, machine: str | None = None
) -> list[Total]:
    """Of the cuts that ended from `start` and before `end`, which are whole minutes."""
    series = cut_totals.alias("series")
    gains = (
        _before(series, name, minute_of(end)) - _before(series, name, minute_of(start))
        for name in ("cuts", "ms")
    )
    query = sa.select(series.c.machine, series.c.outcome, *gains).where(series.c.minute == ORIGIN)
    query = query.where(series.c.machine == machine) if machine else query
    return [total for total in starmap(Total, connection.execute(query)) if total.cuts]


def machines_before(connection: sa.Connection, time: datetime) -> Sequence[sa.Row[str]]:
    """Those that have anything to `forget`."""
    return connection.execute(sa.select(cut_totals.c.machine).where(_older(time)).distinct()).all()


def forget(connection: sa.Connection, machines: Iterable[str], before: datetime) -> int:
    """Fold the older rows into the origin. Claim the machines. Returns how many rows went."""
    own, minute = cut_totals.c.machine.in_(machines), minute_of(before)
    folded = {name: _before(cut_totals, name, minute) for name in ("cuts", "ms")}
    at_origin = sa.update(cut_totals).where(own, cut_totals.c.minute == ORIGIN)
    connection.execute(at_origin.values(folded))
    return connection.execute(sa.delete(cut_totals).where(own, _older(before))).rowcount


def _older(time: datetime) -> sa.ColumnElement[bool]:
    return cut_totals.c.minute.between(ORIGIN + 1, minute_of(time) - 1)


def minute_of(time: datetime) -> int:
    return max(int(time.timestamp() // 60), ORIGIN + 1)


def _outcome(cut: Cut) -> str:
    return WATCHED if cut.coverage == "watched" else code_of(cut.why_not_ok) or Why.AS_WORDED


def _before(series: sa.FromClause, name: str, minute: Any) -> sa.ScalarSelect[Any]:
    row = cut_totals.alias().c
    same = row.machine == series.c.machine, row.outcome == series.c.outcome
    query = sa.select(row[name]).where(*same, row.minute < minute).correlate(series)
    return query.order_by(row.minute.desc()).limit(1).scalar_subquery()


@cache
def _counting(dialect: str) -> tuple[Any, Any]:
    """The first gives a minute that has no row yet the totals before it. The second adds."""
    row, stretches = cut_totals.c, listed_rows(dialect, *_STRETCH)
    new = stretches.c
    same = row.machine == new.machine, row.outcome == new.outcome
    lacking = ~sa.exists().where(*same, row.minute == new.first)
    totals = (sa.func.coalesce(_before(stretches, name, new.first), 0) for name in ("cuts", "ms"))
    earlier = sa.select(new.machine, new.outcome, new.first, *totals).where(lacking)
    carry_forward = upsert(dialect, cut_totals).from_select(list(row), earlier)
    add = sa.update(cut_totals).where(*same, row.minute.between(new.first, new.last))
    return (
        carry_forward.on_conflict_do_nothing().returning(row.machine, row.outcome),
        add.values(cuts=row.cuts + new.cuts, ms=row.ms + new.ms),
    )
