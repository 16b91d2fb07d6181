"""The log of every step in every alarm's life."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from cutwatch.alarms.life_cycle import FLOOD_WIDE, AlarmEvent, Standing
from cutwatch.model.kinds import Change
from cutwatch.model.names import derive_id
from cutwatch.store.sql.database import from_json, to_json
from cutwatch.store.sql.tables import alarm_events

# The key of a PostgreSQL advisory lock; any number that no other lock uses.
WRITER_LOCK = 0x616C61
HEAD = sa.select(sa.func.coalesce(sa.func.max(alarm_events.c.number), 0))


def lock(connection: sa.Connection) -> None:
    """Become the only writer of alarms until the transaction ends, as on SQLite one always is.

    Alarms and events are then numbered in the order of their commits, so a reader that goes on
    from a number misses none. A transaction that also claims a machine must claim it first.
    """
    if connection.dialect.name == "postgresql":
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(WRITER_LOCK)))


def append(connection: sa.Connection, *events: AlarmEvent) -> None:
    """The caller holds the lock."""
    rows = [{"id": each.id, "alarm": each.alarm.id, "record": to_json(each)} for each in events]
    connection.execute(sa.insert(alarm_events), rows)


def record(
    connection: sa.Connection,
    after: Standing,
    change: Change,
    who: str,
    why: str | None,
    now: datetime,
) -> None:
    """Append the step that left an alarm standing so."""
    alarm, status = after.alarm, after.status
    name = derive_id(alarm.id, change, head(connection), now.timestamp())
    event = AlarmEvent(
        id=name, change=change, time=now, who=who, why=why, status=status, alarm=alarm
    )
    append(connection, event)


def head(connection: sa.Connection) -> int:
    """The newest event's number, or 0. No alarm has changed while this has not."""
    return connection.scalar(HEAD) or 0


def since(connection: sa.Connection, after: int, limit: int) -> list[tuple[int, AlarmEvent]]:
    """The events after this number, oldest first. Going on from the last one misses none."""
    return _select(connection, alarm_events.c.number > after, limit)


def of_alarms(connection: sa.Connection, ids: list[str]) -> list[tuple[int, AlarmEvent]]:
    return _select(connection, alarm_events.c.alarm.in_(ids), None)


def named(connection: sa.Connection, ids: list[str]) -> list[AlarmEvent]:
    return [event for _, event in _select(connection, alarm_events.c.id.in_(ids), None)]


def concerning(connection: sa.Connection, alarm_id: str) -> list[AlarmEvent]:
    """Its own steps, and the answers to each flood's lead while it was folded into that."""
    leads = {event.status.folded_into for _, event in of_alarms(connection, [alarm_id])}
    steps, lead = [], None
    for _, event in of_alarms(connection, [alarm_id, *filter(None, leads)]):
        if event.alarm.id == alarm_id:
            lead = event.status.folded_into
            steps.append(event)
        elif event.alarm.id == lead and event.change in FLOOD_WIDE:
            steps.append(event)
    return steps


def _select(
    connection: sa.Connection, condition: Any, limit: int | None
) -> list[tuple[int, AlarmEvent]]:
    query = sa.select(alarm_events).where(condition).order_by("number").limit(limit)
    return [(row.number, from_json(AlarmEvent, row.record)) for row in connection.execute(query)]


def stored_time(time: datetime) -> datetime:
    """SQLite gives back the UTC that was stored without its zone, PostgreSQL in the server's."""
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
