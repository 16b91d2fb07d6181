"""Jobs, the life of their tools, and the record of what people have changed."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Query

from cutwatch.jobs.job_view import Job, read_job
from cutwatch.model.changes import Change
from cutwatch.store.sql import tables
from cutwatch.store.sql.archive import changes, jobs
from cutwatch.store.sql.archive.jobs import JobSummary
from cutwatch.store.sql.tools import tool_life
from cutwatch.store.sql.tools.tool_life import ToolLife
from cutwatch.telemetry.clock import now
from cutwatch.web.routes.shapes import Limit, Typed
from cutwatch.web.services import Served

router = APIRouter(tags=["jobs"])

Cursor = Annotated[str, Query(description="The `cursor` of the last page.")]
Machines = Annotated[int, Query(ge=1, le=200, description="Of how many machines at most.")]


@dataclass(frozen=True)
class JobPage:
    jobs: list[JobSummary]
    cursor: str | None


@dataclass(frozen=True)
class ToolLifePage:
    edges: list[ToolLife]
    cursor: str | None


@dataclass(frozen=True, kw_only=True)
class DueTools:
    shift: str
    until: datetime
    edges: list[ToolLife]
    more: bool


@router.get("/jobs")
def list_jobs(
    services: Served, machine: Typed = "", cursor: Cursor = "", machines: Machines = 50
) -> JobPage:
    """A job is one machine's operations of one program. By machine."""
    with services.database.read() as connection:
        names, onward = _page_of(connection, tables.operations.c.machine, machine, cursor, machines)
        return JobPage(jobs.summaries(connection, names), onward)


@router.get("/job")
def get_job(services: Served, machine: Typed, program: Typed = "", part: Typed = "") -> Job:
    """One part's cuts with their loads, and each operation with its proof and its alarms.

    With no `part`, the latest whole one. With no `program`, the cuts that named none.
    """
    with services.database.read() as connection:
        return read_job(connection, machine, program or None, part or None)


@router.get("/tool-life")
def list_tool_life(
    services: Served, machine: Typed = "", cursor: Cursor = "", machines: Machines = 10
) -> ToolLifePage:
    """Every edge with its parts made, its wear against past lives, and its parts left."""
    with services.database.read() as connection:
        names, onward = _page_of(connection, tables.edges.c.machine, machine, cursor, machines)
        own = tables.edges.c.machine.in_(names)
        return ToolLifePage(tool_life.select(connection, now(), own), onward)


@router.get("/tool-life/due")
def list_due_tools(services: Served, machine: Typed = "", limit: Limit = 100) -> DueTools:
    """The edges that are due by the end of this shift, if their machines go on. Soonest first."""
    shift = services.settings.plant.calendar.period_at(moment := now())
    only = [tables.edges.c.machine == machine] if machine else []
    with services.database.read() as connection:
        due = tool_life.due_by(connection, moment, shift.end, *only, limit=limit + 1)
    return DueTools(shift=shift.name, until=shift.end, edges=due[:limit], more=len(due) > limit)


@router.get("/changes")
def list_changes(
    services: Served, machine: Typed = "", operation: Typed = "", limit: Limit = 100
) -> list[Change]:
    """Who changed how machines are watched, and why. Newest first."""
    with services.database.read() as connection:
        return changes.select(connection, *changes.of(machine, operation), limit=limit)


def _page_of(
    connection: sa.Connection, column: sa.Column[str], only: str, cursor: str, count: int
) -> tuple[list[str], str | None]:
    """The next machines that the column names, and the cursor after them if there are more."""
    if only:
        return [only], None
    query = sa.select(column).where(column > cursor).distinct().order_by(column).limit(count + 1)
    names = list(connection.scalars(query))
    return names[:count], names[count - 1] if len(names) > count else None
