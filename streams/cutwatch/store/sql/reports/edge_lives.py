"""The parts that each edge had made when it was taken out."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from cutwatch.store.sql.database import insert_new
from cutwatch.store.sql.tables import edge_lives
from cutwatch.tools.edge_cut import Pocket


def add(
    connection: sa.Connection, machine: str, pocket: Pocket, until: datetime, parts: int
) -> None:
    channel, tool = pocket
    place = {"machine": machine, "channel": channel, "tool": tool or ""}
    insert_new(connection, edge_lives, until=until.astimezone(UTC), parts=parts, **place)


def ended(
    connection: sa.Connection, start: datetime, end: datetime, machine: str | None
) -> list[dict[str, Any]]:
    """For each tool with an edge that went in this time; those with the most edges first."""
    life = edge_lives.c
    query = sa.select(
        life.machine,
        life.channel,
        sa.func.nullif(life.tool, "").label("tool"),
        sa.func.count().label("edges"),
        sa.cast(sa.func.avg(life.parts), sa.Double).label("parts_an_edge"),
        sa.func.min(life.parts).label("fewest_parts"),
        sa.func.max(life.parts).label("most_parts"),
    ).where(life.until >= start, life.until < end)
    query = query.where(life.machine == machine) if machine else query
    pocket = life.machine, life.channel, life.tool
    rows = connection.execute(query.group_by(*pocket).order_by(sa.func.count().desc(), *pocket))
    return [dict(row) for row in rows.mappings()]
