"""Every edge of the plant with what is left of its life, and those that are due."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa

from cutwatch.store.sql.tables import edges as table
from cutwatch.store.sql.tools import edges
from cutwatch.store.sql.tools.tool_health import EdgeLife, life_of
from cutwatch.tools.life_left import Basis, seconds_left

# An edge that has not cut for so long is of a job that has ended.
IN_USE = timedelta(hours=24)


@dataclass(frozen=True, kw_only=True)
class PastLife:
    # As a share of the usual life; None if its beginning was not seen.
    life_share: float | None
    rise: float | None
    parts: int | None


@dataclass(frozen=True, kw_only=True)
class ToolLife(EdgeLife):
    machine: str
    tool: str | None
    parts: int
    parts_left: int | None
    basis: Basis | None
    # The production that those parts take, at its machine's pace.
    left_s: float | None
    # Oldest first.
    past: list[PastLife]


def select(connection: sa.Connection, now: datetime, *conditions: Any) -> list[ToolLife]:
    """By machine, channel and tool."""
    found = edges.outlooks(connection, now, *conditions, order=list(table.primary_key))
    return [_tool_life(each) for each in found]


def due_by(
    connection: sa.Connection, now: datetime, end: datetime, *conditions: Any, limit: int
) -> list[ToolLife]:
    """The soonest first. One that a person has changed since its last part is left out."""
    soon = table.c.left_s <= (end - now).total_seconds()
    in_use = table.c.last_cut >= now.astimezone(UTC) - IN_USE
    order = [table.c.left_s, *table.primary_key]
    found = edges.outlooks(
        connection, now, soon, in_use, edges.UNCHANGED, *conditions, order=order, limit=limit
    )
    return [_tool_life(each) for each in found]


def _tool_life(outlook: edges.Outlook) -> ToolLife:
    machine, edge, left = outlook
    usual = edge.usual and edge.usual.length
    return ToolLife(
        **vars(life_of(edge)),
        machine=machine,
        tool=edge.tool,
        parts=edge.parts,
        parts_left=left.parts if left else None,
        basis=left.basis if left else None,
        left_s=seconds_left(edge, left),
        past=[
            PastLife(
                life_share=life.length / usual if life.length and usual else None,
                rise=math.expm1(life.rises[edge.force]) if edge.force in life.rises else None,
                parts=life.parts,
            )
            for life in edge.lives
        ],
    )
