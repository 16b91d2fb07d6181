"""Alarms in SQL: one row an id, at the highest severity that it has had."""

from collections import defaultdict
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
_CHANGE = sa.update(alarms).where(alarms.c.id == sa.bindparam("which"))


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
            if self._severities and dict(connection.execute(recent).all()) == self._severities:
                return
            for number, alarm in numbered(connection, *self._conditions, after=after):
                if self._severities.get(number) != alarm.severity:
                    self._severities[number] = alarm.severity
                    yield alarm


def add(connection: sa.Connection, alarm: Alarm, *, unsent: bool = False) -> bool:
    """Begin an alarm's life, or escalate it; a repeat changes nothing. True if it is new.

    `unsent` leaves it for the batch job to put on the alarm topic.
    """
    return bool(add_all(connection, [alarm], unsent=unsent))


def add_all(
    connection: sa.Connection, arrived: list[Alarm], *, unsent: bool = False
) -> list[Alarm]:
    """As `add`, for at most one alarm of each machine. Returns those that are new."""
    alarm_events.lock(connection)
    now = clock.now()
    found = alarm_list.select(connection, alarms.c.id.in_([alarm.id for alarm in arrived]))
    known = {each.alarm.id: each for each in found}
    for alarm in arrived:
        before = known.get(alarm.id)
        if before and alarm.escalated and RANK[alarm.severity] > RANK[before.alarm.severity]:
            _escalate(connection, before, alarm, now)
            if unsent:
                connection.execute(sa.update(alarms).filter_by(id=alarm.id).values(unsent=True))
    if not (new := [alarm for alarm in arrived if alarm.id not in known]):
        return []
    begun = list(zip(new, _fold(connection, new, now), strict=True))
    connection.execute(sa.insert(alarms), [_row(*each) | {"unsent": unsent} for each in begun])
    alarm_events.append(connection, *(_arrival(*each) for each in begun))
    for alarm in new:
        _clear_ended(connection, alarm, now)
    return new


def _clear_ended(connection: sa.Connection, alarm: Alarm, now: datetime) -> None:
    if ended := life_cycle.ENDS.get(alarm.kind):
        only = Filter(machines=[alarm.machine], kinds=ended, states=OPEN, folded=False)
        for each in alarm_list.select(connection, *only.conditions()):
            step = life_cycle.return_to_normal
            act(connection, each.alarm.id, "cleared", step, SYSTEM, alarm.message, now)


def _escalate(connection: sa.Connection, known: Standing, alarm: Alarm, now: datetime) -> None:
    """Whatever was done about the warning, the critical alarm calls for a person again."""
    if lead := known.status.folded_into:
        connection.execute(sa.update(alarms).filter_by(id=lead).values(count=alarms.c["count"] - 1))
        [status] = _fold(connection, [alarm], now)
    else:
        status = Status(count=known.status.count)
        set_state(connection, alarm.id, status)
    connection.execute(_CHANGE, _changing(alarm, status) | {"which": alarm.id})
    if not known.alarm.escalated:
        alarm_events.append(connection, _arrival(alarm, status))


def _fold(connection: sa.Connection, new: list[Alarm], now: datetime) -> list[Status]:
    """Count each alarm into the flood that it belongs to, if any, and give its status."""
    own = Filter(machines=[alarm.machine for alarm in new], folded=False).conditions()
    earliest = min(alarm.detected for alarm in new).astimezone(UTC) - life_cycle.FLOOD
    recent = (alarms.c.state == "raised", alarms.c.latest >= earliest)
    candidates = defaultdict(list)
    for conditions in (recent, (alarms.c.state == "shelved",)):
        for each in alarm_list.select(connection, *own, *conditions):
            candidates[each.alarm.machine].append(each)
    statuses, counted = [], []
    for alarm in new:
        if lead := life_cycle.choose_lead(alarm, candidates[alarm.machine], now):
            latest = max(lead.latest, alarm.detected.astimezone(UTC))
            counted.append(
                {"which": lead.alarm.id, "count": lead.status.count + 1, "latest": latest}
            )
        statuses.append(life_cycle.first_status(alarm, lead))
    if counted:
        connection.execute(_CHANGE, counted)
    return statuses


def _row(alarm: Alarm, status: Status) -> dict[str, Any]:
    names = ("id", "machine", "category", "kind", "cut", "part")
    times = {"time": alarm.time.astimezone(UTC), "latest": alarm.detected.astimezone(UTC)}
    return {name: getattr(alarm, name) for name in names} | times | _changing(alarm, status)


def _changing(alarm: Alarm, status: Status) -> dict[str, Any]:
    return asdict(status) | {"severity": alarm.severity, "record": to_json(alarm)}


def _arrival(alarm: Alarm, status: Status) -> AlarmEvent:
    name, change = life_cycle.arrival(alarm)
    return AlarmEvent(
        id=name,
        change=change,
        time=alarm.detected,
        who=SYSTEM,
        why=None,
        status=status,
        alarm=alarm,
    )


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
