"""Each operation's wear trend in SQL, and the loads that it has followed."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache
from typing import Any, NamedTuple

import sqlalchemy as sa

from cutwatch.model.cut import Cut, WholeLife
from cutwatch.store.sql.database import from_json, insert_all_new, put_all, to_json
from cutwatch.store.sql.lists import among
from cutwatch.store.sql.tables import cuts, operations, wear_cuts, wear_trends
from cutwatch.store.sql.tools.tool_changes import if_after, last_change
from cutwatch.tools import taught_life
from cutwatch.tools.cycles import AT_WORK
from cutwatch.tools.wear import Remaining, Trend, remaining


@dataclass(frozen=True, kw_only=True)
class ToolTrend:
    operation: str
    machine: str
    tool: str | None
    program: str | None
    # When this tool was put in, or first seen; and its latest cut's time.
    since: datetime
    time: datetime
    trend: Trend = field(default_factory=Trend)
    # Its operation's, as of its latest cut.
    life: WholeLife | None = None

    @property
    def remaining(self) -> Remaining | None:
        if self.life and self.trend.latest:
            return taught_life.remaining(self.trend, self.life)
        return remaining(self.trend)


class Unfollowed(NamedTuple):
    operation: str
    before: ToolTrend | None
    life: WholeLife | None


def select(connection: sa.Connection, now: datetime, **equal: Any) -> list[ToolTrend]:
    """The trends as of `now`: all, or those of a `machine`, `tool` or `operation`."""
    query = _trends(*((name, value is None) for name, value in equal.items()))
    rows = connection.execute(query, equal | {"now": now.astimezone(UTC)})
    return [_trend_of(record, changed) for record, changed in rows]


def to_follow(connection: sa.Connection, ids: list[str]) -> dict[str, Unfollowed]:
    """For each cut that has an operation, and has not been followed yet."""
    rows = connection.execute(_unfollowed(), {"ids": ids})
    return {
        cut: Unfollowed(
            operation,
            record and _trend_of(record, changed),
            from_json(WholeLife, life) if life else None,
        )
        for cut, operation, life, record, changed in rows
    }


def has_taught_life(
    connection: sa.Connection, now: datetime, machine: str, tool: str | None
) -> bool:
    """Whether the tool is followed against a whole life, in an operation that it does lately."""
    trends = select(connection, now, machine=machine, tool=tool)
    return any(each.life and now - each.time < AT_WORK for each in trends)


def save(connection: sa.Connection, steps: list[tuple[Cut, ToolTrend]]) -> None:
    """Store each trend as its cut left it, unless the cut has been counted before."""
    # In one order, so that two workers with the same cuts cannot deadlock.
    steps = sorted(steps, key=lambda step: step[0].machine)
    counted = [
        {
            "cut": cut.id,
            "time": cut.time.astimezone(UTC),
            "load": cut.load,
            "operation": trend.operation,
        }
        for cut, trend in steps
    ]
    new = insert_all_new(connection, wear_cuts, counted)
    rows = [
        {"operation": t.operation, "machine": t.machine, "tool": t.tool, "record": to_json(t)}
        for cut, t in steps
        if cut.id in new
    ]
    put_all(connection, wear_trends, rows, "record")


@cache
def _trends(*columns: tuple[str, bool]) -> sa.Executable:
    """Each column is null, or else equals the parameter of its name."""
    equal: dict[str, Any] = {name: None if null else sa.bindparam(name) for name, null in columns}
    query = sa.select(wear_trends.c.record, _changed(sa.bindparam("now"))).filter_by(**equal)
    return query.order_by("machine", "tool", "operation")


@cache
def _unfollowed() -> sa.Executable:
    named = cuts.join(operations, operations.c.id == cuts.c.operation)
    own = cuts.c.id, cuts.c.operation, operations.c.signature["life"]
    return (
        sa.select(*own, wear_trends.c.record, _changed(cuts.c.time))
        .select_from(named.outerjoin(wear_trends, wear_trends.c.operation == cuts.c.operation))
        .where(among(cuts.c.id, "ids"), ~sa.exists().where(wear_cuts.c.cut == cuts.c.id))
    )


def _changed(until: Any) -> sa.ScalarSelect[Any]:
    return last_change(wear_trends.c.machine, wear_trends.c.tool, until).scalar_subquery()


def _trend_of(record: Any, last_changed: datetime | None) -> ToolTrend:
    stored = from_json(ToolTrend, record)
    changed = if_after(last_changed, stored.since)
    return replace(stored, since=changed, trend=Trend()) if changed else stored
