"""Alarms in SQL: one row an id, at the highest severity that it has had."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, replace
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from cutwatch.alarms import life_cycle
from cutwatch.alarms.floods import FLOOD, choose_lead
from cutwatch.alarms.life_cycle import RANK, SYSTEM, AlarmEvent, Standing, Status
from cutwatch.model.alarm import Alarm
from cutwatch.store.sql.alarms import alarm_events, alarm_list, floods
from cutwatch.store.sql.alarms.alarm_actions import act, whole_flood
from cutwatch.store.sql.alarms.alarm_list import OPEN, AlarmFilter
from cutwatch.store.sql.database import Database, from_json, to_json
from cutwatch.store.sql.tables import alarms
from cutwatch.telemetry import clock

PAGE = 1000
_CHANGE = sa.update(alarms).where(alarms.c.id == sa.bindparam("which"))
_UNSENT = sa.select(alarms.c.record).where(alarms.c.unsent).order_by(alarms.c.number).limit(PAGE)


class AlarmFeed:
    """The archived alarms: all of them at the first call, then the new and the escalated."""

    def __init__(self, database: Database, *, everything: bool, machine: str | None = None) -> None:
        self._database = database
        self._conditions = [] if everything else [alarms.c.category == "cut"]
        self._conditions += [alarms.c.machine == machine] if machine else []
        self._cursor = 0

    def news(self) -> Iterator[Alarm]:
        with self._database.read() as connection:
            for number, alarm in numbered(connection, *self._conditions, after=self._cursor):
                self._cursor = number
                yield alarm


def add(connection: sa.Connection, alarm: Alarm, *, unsent: bool = False) -> bool:
    """Begin an alarm's life, or escalate it; true if it did either. A repeat changes nothing.

    `unsent` leaves it for the batch job to put on the alarm topic.
    """
    return bool(add_all(connection, [alarm], unsent=unsent))


def add_all(
    connection: sa.Connection, arrived: list[Alarm], *, unsent: bool = False
) -> list[Alarm]:
    """As `add`, for at most one alarm of each machine. Returns the escalated and the new."""
    alarm_events.lock(connection)
    now = clock.now()
    known = alarm_list.by_id(connection, [alarm.id for alarm in arrived])
    escalated = []
    for alarm in arrived:
        if not (before := known.get(alarm.id)):
            continue
        if RANK[alarm.severity] > RANK[before.alarm.severity]:
            escalated.append(replace(alarm, escalated=True))
            _escalate(connection, before, escalated[-1], now, unsent=unsent)
        elif before.alarm.escalated and not alarm.escalated:
            _add_overtaken_warning(connection, before, alarm)
    if new := [alarm for alarm in arrived if alarm.id not in known]:
        begun = list(zip(new, _fold(connection, new, now), strict=True))
        connection.execute(sa.insert(alarms), [_row(*each) | {"unsent": unsent} for each in begun])
        alarm_events.append(connection, *(_arrival(*each) for each in begun))
    for alarm in new:
        _clear_ended(connection, alarm, now)
    return escalated + new


def _clear_ended(connection: sa.Connection, alarm: Alarm, now: datetime) -> None:
    if ended := life_cycle.ENDS.get(alarm.kind):
        only = AlarmFilter(machines=[alarm.machine], kinds=ended, states=OPEN, folded=False)
        for each in alarm_list.select(connection, *only.conditions()):
            step = life_cycle.return_to_normal
            act(connection, each.alarm.id, "cleared", step, SYSTEM, alarm.message, now, whole_flood)


def _escalate(
    connection: sa.Connection, known: Standing, alarm: Alarm, now: datetime, *, unsent: bool
) -> None:
    """Whatever was done about the warning, the critical alarm arrives as a new one does."""
    if lead := known.status.folded_into:
        connection.execute(sa.update(alarms).filter_by(id=lead).values(count=alarms.c["count"] - 1))
    else:
        floods.set_apart(connection, known, lambda _: False, now)
    [status] = _fold(connection, [alarm], now)
    row = _row(alarm, status) | {"unsent": sa.true() if unsent else alarms.c.unsent}
    row |= {"number": _next_number(connection), "warned_kind": known.alarm.kind}
    connection.execute(sa.update(alarms).filter_by(id=alarm.id).values(row))
    if not known.alarm.escalated:
        alarm_events.append(connection, _arrival(alarm, status))


def _add_overtaken_warning(connection: sa.Connection, known: Standing, warning: Alarm) -> None:
    """A warning that comes after its escalation is announced once, with the alarm as it stands."""
    unwarned = sa.update(alarms).filter_by(id=warning.id, warned_kind=None)
    if connection.execute(unwarned.values(warned_kind=warning.kind)).rowcount:
        alarm_events.append(connection, replace(_arrival(warning, known.status), alarm=known.alarm))


def _next_number(connection: sa.Connection) -> int:
    if connection.dialect.name == "postgresql":
        following = sa.func.nextval(sa.func.pg_get_serial_sequence(alarms.name, "number"))
        return int(connection.scalars(sa.select(following)).one())
    # SQLite's own count of the numbers that it has given out, which an update does not raise.
    counts = sa.table("sqlite_sequence", sa.column("name"), sa.column("seq"))
    highest = sa.func.max(counts.c.seq, sa.select(sa.func.max(alarms.c.number)).scalar_subquery())
    raised = sa.update(counts).where(counts.c.name == alarms.name).values(seq=highest + 1)
    return int(connection.scalars(raised.returning(counts.c.seq)).one())


def _fold(connection: sa.Connection, new: list[Alarm], now: datetime) -> list[Status]:
    """Count each alarm into the flood that it belongs to, if any, and give its status."""
    own = AlarmFilter(machines=[alarm.machine for alarm in new], folded=False).conditions()
    earliest = min(alarm.detected for alarm in new).astimezone(UTC) - FLOOD
    recent = (alarms.c.state == "raised", alarms.c.latest >= earliest)
    candidates = defaultdict(list)
    for conditions in (recent, (alarms.c.state == "shelved",)):
        for each in alarm_list.select(connection, *own, *conditions):
            candidates[each.alarm.machine].append(each)
    statuses, counted = [], []
    for alarm in new:
        if lead := choose_lead(alarm, candidates[alarm.machine], now):
            latest = max(lead.latest, alarm.detected.astimezone(UTC))
            counted.append(
                {"which": lead.alarm.id, "count": lead.status.count + 1, "latest": latest}
            )
        statuses.append(life_cycle.first_status(alarm, lead))
    if counted:
        connection.execute(_CHANGE, counted)
    return statuses


def _row(alarm: Alarm, status: Status) -> dict[str, Any]:
    names = ("id", "machine", "category", "kind", "severity", "cause", "cut", "part")
    times = {"time": alarm.time.astimezone(UTC), "latest": alarm.detected.astimezone(UTC)}
    own = {name: getattr(alarm, name) for name in names}
    return own | times | asdict(status) | {"record": to_json(alarm), "answer_s": None}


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


def unpublished(connection: sa.Connection) -> list[Alarm]:
    """A page of the records that jobs left for the alarm topic, a warning before its escalation."""
    if not (waiting := [from_json(Alarm, record) for record in connection.scalars(_UNSENT)]):
        return []
    raised = alarm_events.named(connection, [alarm.id for alarm in waiting if alarm.escalated])
    return [event.alarm for event in raised if not event.alarm.escalated] + waiting


def mark_published(connection: sa.Connection, records: list[Alarm]) -> None:
    """An alarm that has escalated since its record was read stays unsent."""
    published = sa.tuple_(alarms.c.id, alarms.c.severity).in_([(a.id, a.severity) for a in records])
    connection.execute(sa.update(alarms).where(alarms.c.unsent, published).values(unsent=False))
