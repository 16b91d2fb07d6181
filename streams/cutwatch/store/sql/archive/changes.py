"""The record of changes in SQL. Write a change in the transaction that makes it."""

from datetime import UTC
from typing import Any

import sqlalchemy as sa

from cutwatch.alarms.life_cycle import check_author
from cutwatch.model.changes import Author, Change, ChangeKind
from cutwatch.store.sql.alarms.alarm_events import stored_time
from cutwatch.store.sql.database import from_json
from cutwatch.store.sql.tables import changes


def record(
    connection: sa.Connection,
    author: Author,
    kind: ChangeKind,
    machine: str,
    operation: str | None = None,
    **details: str | float,
) -> None:
    """Raises InputError if the name or the reason is not fit to be stored."""
    who, why = check_author(author.who, author.why)
    row = {"machine": machine, "operation": operation, "kind": kind, "details": details}
    connection.execute(
        sa.insert(changes).values(**row, who=who, why=why, time=author.time.astimezone(UTC))
    )


def select(connection: sa.Connection, *conditions: Any, limit: int = 100) -> list[Change]:
    """Newest first."""
    query = sa.select(changes).where(*conditions).order_by(changes.c.number.desc()).limit(limit)
    rows = connection.execute(query).mappings()
    return [from_json(Change, {**row, "time": stored_time(row["time"])}) for row in rows]


def of(machine: str | None, operation: str | None = None) -> list[sa.ColumnElement[bool]]:
    """The conditions for whichever is given."""
    given = (changes.c.machine, machine), (changes.c.operation, operation)
    return [column == name for column, name in given if name]


def earlier_names(connection: sa.Connection, machine: str) -> list[str]:
    renamed = changes.c.machine == machine, changes.c.kind == ChangeKind.RENAMED
    return [str(each.details["old"]) for each in select(connection, *renamed)]


def head(connection: sa.Connection) -> int:
    """The newest change's number, or 0."""
    return connection.scalar(sa.select(sa.func.max(changes.c.number))) or 0
