"""The history of an operation's limits."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from cutwatch.bus.codec import decode, encode
from cutwatch.errors import NotFoundError
from cutwatch.model.limits import Limits
from cutwatch.store.sql import tables
from cutwatch.store.sql.alarms.alarm_events import stored_time
from cutwatch.store.sql.archive import operations
from cutwatch.store.sql.archive.operations import Operation
from cutwatch.store.sql.tables import limit_versions


@dataclass(frozen=True)
class Version:
    limits: Limits
    created: datetime
    # The references that it was built from.
    cuts: list[str]


def add(connection: sa.Connection, limits: Limits, cuts: list[str], now: datetime) -> int:
    """Returns their version: the current one's, if they are the same as it."""
    this = tables.operations.c.id == limits.operation
    current = connection.execute(operations.CURRENT_LIMITS.where(this)).first()
    record = encode(limits)
    if current and current.record == record:
        return int(current.version)
    values = {"operation": limits.operation, "created": now, "cuts": cuts, "record": record}
    insert = sa.insert(limit_versions).returning(limit_versions.c.version)
    return int(connection.execute(insert, values).scalar_one())


def select(connection: sa.Connection, *conditions: Any, limit: int | None = 100) -> list[Version]:
    """Newest first."""
    query = sa.select(limit_versions).where(*conditions).order_by(limit_versions.c.version.desc())
    return [
        Version(
            replace(decode(row.record, Limits), version=row.version),
            stored_time(row.created),
            row.cuts,
        )
        for row in connection.execute(query.limit(limit))
    ]


def newest_at(connection: sa.Connection, scope: str, time: datetime) -> list[Version]:
    """The last version that each operation of a scope had been given by then."""
    column = limit_versions.c
    in_scope = sa.select(tables.operations.c.id).filter_by(scope=scope)
    built = column.operation.in_(in_scope), column.created <= time.astimezone(UTC)
    newest = sa.select(sa.func.max(column.version)).where(*built).group_by(column.operation)
    return select(connection, column.version.in_(newest.correlate(None)), limit=None)


def get_operation(connection: sa.Connection, operation: str) -> Operation:
    if not (found := operations.select(connection, tables.operations.c.id == operation)):
        raise NotFoundError(f"the plant has no operation {operation[:40]!r}")
    return found[0]
