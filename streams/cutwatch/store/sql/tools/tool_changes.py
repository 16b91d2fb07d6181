"""When tools were replaced. The wear trend and the cutter's state start again from there."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from cutwatch.model.names import check_name
from cutwatch.store.sql.alarms.alarm_events import stored_time
from cutwatch.store.sql.database import insert_new
from cutwatch.store.sql.tables import tool_changes

EVERY_TOOL = ""


def record_tool_change(
    connection: sa.Connection, machine: str, tool: str | None, time: datetime, *, told: bool = True
) -> bool:
    """Note that a tool was replaced; with no tool named, all of the machine's. True if it is news.

    `told` is off for a change that was only inferred from the load.
    """
    return insert_new(
        connection,
        tool_changes,
        machine=check_name("machine", machine),
        tool=EVERY_TOOL if tool is None else check_name("tool", tool),
        time=time.astimezone(UTC),
        told=told,
    )


def changed_between(
    connection: sa.Connection,
    machine: str,
    tool: str | None,
    after: datetime,
    until: datetime,
    *,
    only_told: bool = False,
) -> datetime | None:
    """The tool's last change in that time, if it had one."""
    query = last_change(machine, tool or EVERY_TOOL, until.astimezone(UTC))
    time = connection.scalar(query.where(tool_changes.c.told) if only_told else query)
    return if_after(time, after)


def last_change(machine: Any, tool: Any, until: Any) -> sa.Select[Any]:
    """The query for a tool's last change by then. Each argument may be another query's column."""
    columns = tool_changes.c
    return sa.select(sa.func.max(columns.time)).where(
        columns.machine == machine,
        (columns.tool == EVERY_TOOL) | (columns.tool == tool),
        columns.time <= until,
    )


def if_after(stored: datetime | None, after: datetime) -> datetime | None:
    time = stored and stored_time(stored)
    return time if time and time > after else None
