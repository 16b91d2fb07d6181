"""When tools were replaced. The wear trend and the cutter's state start again from there."""

from datetime import UTC, datetime

import sqlalchemy as sa

from cutwatch.method.records import check_name
from cutwatch.store.database import insert_new
from cutwatch.store.tables import tool_changes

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
    columns = tool_changes.c
    query = sa.select(sa.func.max(columns.time)).where(
        columns.machine == machine,
        columns.tool.in_([EVERY_TOOL, tool or EVERY_TOOL]),
        columns.time > after.astimezone(UTC),
        columns.time <= until.astimezone(UTC),
        columns.told if only_told else sa.true(),
    )
    time: datetime | None = connection.scalar(query)
    # SQLite keeps no zone; every time is stored in UTC.
    return time and (time if time.tzinfo else time.replace(tzinfo=UTC))
