"""Alarms in SQL: one row an id, at the highest severity that it has had."""

from collections.abc import Iterator
from datetime import UTC
from typing import Any

import sqlalchemy as sa

from cutwatch.method.records import Alarm
from cutwatch.store.database import Database, from_json, insert_new, to_json
from cutwatch.store.tables import alarms

PAGE = 1000
LOOK_BACK = 1000


class Feed:
    """The archived alarms: all of them at the first call, then the new and the escalated."""

    def __init__(self, database: Database, *, everything: bool, machine: str | None = None) -> None:
        self._database = database
        self._conditions = [] if everything else [alarms.c.category == "cut"]
        self._conditions += [alarms.c.machine == machine] if machine else []
        self._severities: dict[int, str] = {}

    def news(self) -> Iterator[Alarm]:
        # Writers commit out of order, and an escalation keeps its number, so look back a little.
        after = max(self._severities, default=0) - LOOK_BACK
        self._severities = {n: severity for n, severity in self._severities.items() if n > after}
        recent = sa.select(alarms.c.number, alarms.c.severity).where(
            *self._conditions, alarms.c.number > after
        )
        with self._database.read() as connection:
            if (
                self._severities
                and dict(connection.execute(recent).tuples().all()) == self._severities
            ):
                return
            for number, alarm in numbered(connection, *self._conditions, after=after):
                if self._severities.get(number) != alarm.severity:
                    self._severities[number] = alarm.severity
                    yield alarm


def add(connection: sa.Connection, alarm: Alarm, *, unsent: bool = False) -> bool:
    """True if the alarm is new. `unsent` leaves it for the batch job to put on the alarm topic."""
    record = to_json(alarm)
    new = insert_new(
        connection,
        alarms,
        id=alarm.id,
        machine=alarm.machine,
        category=alarm.category,
        kind=alarm.kind,
        severity=alarm.severity,
        time=alarm.time.astimezone(UTC),
        unsent=unsent,
        record=record,
    )
    if not new and alarm.escalated:
        update = sa.update(alarms).filter_by(id=alarm.id, severity="warning")
        connection.execute(update.values(severity=alarm.severity, record=record))
    return new


def numbered(
    connection: sa.Connection, *conditions: Any, after: int = 0
) -> Iterator[tuple[int, Alarm]]:
    """Alarms with their numbers, in the order in which they were archived, a page at a time."""
    query = sa.select(alarms.c.number, alarms.c.record).where(*conditions).order_by("number")
    while rows := connection.execute(query.where(alarms.c.number > after).limit(PAGE)).all():
        yield from ((row.number, from_json(Alarm, row.record)) for row in rows)
        after = rows[-1].number


def mark_sent(connection: sa.Connection, ids: list[str]) -> None:
    connection.execute(sa.update(alarms).where(alarms.c.id.in_(ids)).values(unsent=False))
