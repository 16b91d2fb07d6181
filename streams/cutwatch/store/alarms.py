"""Alarms in SQL: one row an id, at the highest severity that it has had."""

from collections.abc import Iterator
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from cutwatch import clock
from cutwatch.method import life_cycle
from cutwatch.method.life_cycle import RANK, SYSTEM, AlarmEvent, Standing, Status
from cutwatch.method.records import Alarm
from cutwatch.store import alarm_events, alarm_list
from cutwatch.store.alarm_actions import act, set_state
from cutwatch.store.alarm_list import OPEN, Filter
from cutwatch.store.database import Database, from_json, to_json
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
    """Begin an alarm's life, or escalate it; a repeat changes nothing. True if it is new.

    `unsent` leaves it for the batch job to put on the alarm topic.
    """
    alarm_events.lock(connection)
    now = clock.now()
    if known := alarm_list.find(connection, alarm.id):
        if alarm.escalated and RANK[alarm.severity] > RANK[known.alarm.severity]:
            _escalate(connection, known, alarm, now)
            if unsent:
                connection.execute(sa.update(alarms).filter_by(id=alarm.id).values(unsent=True))
        return False
    status = _fold(connection, alarm, now)
    row = {name: getattr(alarm, name) for name in ("id", "machine", "category", "kind", "cut")}
    row["part"] = alarm.part
    row |= {"time": alarm.time.astimezone(UTC), "latest": alarm.detected.astimezone(UTC)}
    connection.execute(sa.insert(alarms), row | _changing(alarm, status) | {"unsent": unsent})
    _record(connection, alarm, status)
    if ended := life_cycle.ENDS.get(alarm.kind):
        only = Filter(machines=[alarm.machine], kinds=ended, states=OPEN, folded=False)
        for each in alarm_list.select(connection, *only.conditions()):
            step = life_cycle.return_to_normal
            act(connection, each.alarm.id, "cleared", step, SYSTEM, alarm.message, now)
    return True


def _escalate(connection: sa.Connection, known: Standing, alarm: Alarm, now: datetime) -> None:
    """Whatever was done about the warning, the critical alarm calls for a person again."""
    if lead := known.status.folded_into:
        connection.execute(sa.update(alarms).filter_by(id=lead).values(count=alarms.c["count"] - 1))
        status = _fold(connection, alarm, now)
    else:
        status = Status(count=known.status.count)
        set_state(connection, alarm.id, status)
    connection.execute(sa.update(alarms).filter_by(id=alarm.id).values(_changing(alarm, status)))
    if not known.alarm.escalated:
        _record(connection, alarm, status)


def _fold(connection: sa.Connection, alarm: Alarm, now: datetime) -> Status:
    """Count the alarm into the flood that it belongs to, if any, and give its status."""
    own = Filter(machines=[alarm.machine], folded=False).conditions()
    detected = alarm.detected.astimezone(UTC)
    recent = (alarms.c.state == "raised", alarms.c.latest >= detected - life_cycle.FLOOD)
    candidates = alarm_list.select(connection, *own, *recent)
    candidates += alarm_list.select(connection, *own, alarms.c.state == "shelved")
    if lead := life_cycle.choose_lead(alarm, candidates, now):
        update = sa.update(alarms).filter_by(id=lead.alarm.id)
        connection.execute(
            update.values(count=lead.status.count + 1, latest=max(lead.latest, detected))
        )
    return life_cycle.first_status(alarm, lead)


def _changing(alarm: Alarm, status: Status) -> dict[str, Any]:
    return asdict(status) | {"severity": alarm.severity, "record": to_json(alarm)}


def _record(connection: sa.Connection, alarm: Alarm, status: Status) -> None:
    name, change = life_cycle.arrival(alarm)
    event = AlarmEvent(
        id=name,
        change=change,
        time=alarm.detected,
        who=SYSTEM,
        why=None,
        status=status,
        alarm=alarm,
    )
    alarm_events.append(connection, event)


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
