"""Acknowledge, clear and shelve alarms, each in the caller's `Database.write` transaction.

An action on a folded alarm is one on its whole flood, and returns the alarm that leads it. One
that would change nothing records nothing, so a request can be repeated. `cutwatch process` tells
the subscribers. All raise NoSuchAlarmError, and InputError for an unfit name or reason.
"""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime

import sqlalchemy as sa

from cutwatch.method import life_cycle
from cutwatch.method.life_cycle import SYSTEM, AlarmEvent, Change, Standing, Status
from cutwatch.method.records import derive_id
from cutwatch.store import alarm_events, alarm_list
from cutwatch.store.tables import alarms


def acknowledge(
    connection: sa.Connection, alarm_id: str, *, who: str, why: str | None = None, now: datetime
) -> Standing:
    """Record that a person has seen it. A cleared or shelved alarm keeps its state."""
    return act(connection, alarm_id, "acknowledged", life_cycle.acknowledge, who, why, now)


def clear(
    connection: sa.Connection, alarm_id: str, *, who: str, why: str | None = None, now: datetime
) -> Standing:
    """Record that its cause is dealt with, which also acknowledges it."""
    return act(connection, alarm_id, "cleared", life_cycle.clear, who, why, now)


def shelve(
    connection: sa.Connection,
    alarm_id: str,
    until: datetime,
    *,
    who: str,
    why: str | None = None,
    now: datetime,
) -> Standing:
    """Set it aside, with the repeats that follow.

    Raises StateError if it is cleared, and InputError unless `until` is within `LONGEST_SHELF`.
    """

    def step(status: Status) -> Status:
        return life_cycle.shelve(status, until, now)

    return act(connection, alarm_id, "shelved", step, who, why, now)


def unshelve(
    connection: sa.Connection, alarm_id: str, *, who: str, why: str | None = None, now: datetime
) -> Standing:
    """End its shelf early. It is raised again."""
    return act(connection, alarm_id, "unshelved", life_cycle.unshelve, who, why, now)


def shelves_ended(connection: sa.Connection, now: datetime) -> list[str]:
    due = alarms.c.shelved_until <= now.astimezone(UTC)
    rows = connection.execute(sa.select(alarms.c.id, alarms.c.folded_into).where(due))
    return [row.id for row in rows if not row.folded_into]


def end_shelves(connection: sa.Connection, now: datetime) -> None:
    """Raise again every alarm whose time on the shelf is over."""
    alarm_events.lock(connection)
    for alarm_id in shelves_ended(connection, now):
        unshelve(connection, alarm_id, who=SYSTEM, why="its time on the shelf is over", now=now)


def act(
    connection: sa.Connection,
    alarm_id: str,
    change: Change,
    step: Callable[[Status], Status],
    who: str,
    why: str | None,
    now: datetime,
) -> Standing:
    who, why = life_cycle.check_author(who, why)
    alarm_events.lock(connection)
    lead = alarm_list.get(connection, alarm_id)
    if lead.status.folded_into:
        lead = alarm_list.get(connection, lead.status.folded_into)
    status = step(lead.status)
    if status != lead.status:
        set_state(connection, lead.alarm.id, status)
        name = derive_id(lead.alarm.id, change, alarm_events.head(connection), now.timestamp())
        event = AlarmEvent(
            id=name, change=change, time=now, who=who, why=why, status=status, alarm=lead.alarm
        )
        alarm_events.append(connection, event)
    return replace(lead, status=status)


def set_state(connection: sa.Connection, alarm_id: str, status: Status) -> None:
    """For the alarm and all that are folded into it."""
    flood = (alarms.c.id == alarm_id) | (alarms.c.folded_into == alarm_id)
    update = sa.update(alarms).where(flood)
    until = status.shelved_until and status.shelved_until.astimezone(UTC)
    connection.execute(
        update.values(state=status.state, acknowledged=status.acknowledged, shelved_until=until)
    )
