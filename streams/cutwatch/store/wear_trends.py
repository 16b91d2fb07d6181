"""Each operation's wear trend in SQL, and the loads that it has followed."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from cutwatch.method.records import Cut
from cutwatch.method.wear import Trend
from cutwatch.store.database import from_json, insert_new, to_json
from cutwatch.store.tables import cuts, wear_cuts, wear_trends
from cutwatch.store.tool_changes import changed_between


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


def select(connection: sa.Connection, now: datetime, **equal: Any) -> list[ToolTrend]:
    """The trends as of `now`: all, or those of a `machine`, `tool` or `operation`."""
    query = sa.select(wear_trends.c.record).filter_by(**equal)
    found = []
    for record in connection.scalars(query.order_by("machine", "tool", "operation")).all():
        each = from_json(ToolTrend, record)
        changed = changed_between(connection, each.machine, each.tool, each.since, now)
        found.append(replace(each, since=changed, trend=Trend()) if changed else each)
    return found


def operation_to_follow(connection: sa.Connection, cut: Cut) -> str | None:
    """The operation under which the cut was archived; None if it has been followed already."""
    followed = sa.exists().where(wear_cuts.c.cut == cut.id)
    operation: str | None = connection.scalar(
        sa.select(cuts.c.operation).where(cuts.c.id == cut.id, ~followed)
    )
    return operation


def save(connection: sa.Connection, trend: ToolTrend, cut: Cut) -> None:
    """Store the trend as this cut left it, unless the cut has been counted before."""
    key, record = {"operation": trend.operation}, to_json(trend)
    if insert_new(
        connection, wear_cuts, cut=cut.id, time=cut.time.astimezone(UTC), load=cut.load, **key
    ):
        names = {"machine": trend.machine, "tool": trend.tool}
        if not insert_new(connection, wear_trends, **key, **names, record=record):
            connection.execute(sa.update(wear_trends).filter_by(**key).values(record=record))
