"""Acknowledge, clear and shelve alarms, each in the caller's `Database.write` transaction.

An answer also holds for the alarms of its flood that repeat it, and returns the one that leads
those. The others leave the flood as they were. An answer that changes nothing records only its
comment, and that once, so a request can be repeated. `cutwatch process` tells the subscribers.
All raise NoSuchAlarmError, and InputError for an unfit name or reason.
"""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime

import sqlalchemy as sa

from cutwatch.alarms import life_cycle
from cutwatch.alarms.floods import repeats
from cutwatch.alarms.life_cycle import SYSTEM, Standing, Status
from cutwatch.model.alarm import Alarm
from cutwatch.model.kinds import Change
from cutwatch.store.sql.alarms import alarm_events, alarm_list, floods
from cutwatch.store.sql.tables import alarms

# Whether a step of the second alarm also holds for the first, which is in its flood.
Reach = Callable[[Alarm, Alarm], bool]


def whole_flood(alarm: Alarm, answered: Alarm) -> bool:
    return True


def no_other(alarm: Alarm, answered: Alarm) -> bool:
    return False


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
    """End its shelf early. It is then acknowledged."""
    return act(connection, alarm_id, "unshelved", life_cycle.unshelve, who, why, now, whole_flood)


_SHELF_ENDED = sa.select(alarms.c.id).where(
    alarms.c.shelved_until <= sa.bindparam("now"), alarms.c.folded_into.is_(None)
)
_GLANCE = sa.select(alarm_events.HEAD.scalar_subquery(), _SHELF_ENDED.exists())


def glance(connection: sa.Connection, now: datetime) -> tuple[int, bool]:
    """The newest event's number, and whether any alarm's time on the shelf is over."""
    head, shelf_ended = connection.execute(_GLANCE, {"now": now.astimezone(UTC)}).one()
    return head, shelf_ended


def end_shelves(connection: sa.Connection, now: datetime) -> None:
    """Raise again every alarm whose time on the shelf is over."""
    alarm_events.lock(connection)
    for alarm_id in connection.scalars(_SHELF_ENDED, {"now": now.astimezone(UTC)}).all():
        why = "its time on the shelf is over"
        act(connection, alarm_id, "unshelved", life_cycle.end_shelf, SYSTEM, why, now, whole_flood)


def act(
    connection: sa.Connection,
    alarm_id: str,
    change: Change,
    step: Callable[[Status], Status],
    who: str,
    why: str | None,
    now: datetime,
    reach: Reach = repeats,
) -> Standing:
    who, why = life_cycle.check_author(who, why)
    alarm_events.lock(connection)
    chosen = alarm_list.get(connection, alarm_id)
    if step(chosen.status) == chosen.status:
        if why and not _was_just_said(connection, alarm_id, who, why):
            alarm_events.record(connection, chosen, "commented", who, why, now)
        return alarm_list.get(connection, chosen.status.folded_into or alarm_id)
    lead = floods.set_apart(connection, chosen, lambda other: reach(other, chosen.alarm), now)
    lead = replace(lead, status=step(lead.status))
    floods.set_state(connection, lead.alarm.id, lead.status)
    alarm_events.record(connection, lead, change, who, why, now)
    if who != SYSTEM:
        _note_first_answer(connection, lead, now)
    return lead


def _note_first_answer(connection: sa.Connection, lead: Standing, now: datetime) -> None:
    """For reports. An answer that is taken back leaves the alarm unanswered."""
    waited_s = sa.func.coalesce(alarms.c.answer_s, (now - lead.alarm.detected).total_seconds())
    update = sa.update(alarms).where(alarms.c.id == lead.alarm.id)
    connection.execute(update.values(answer_s=None if lead.status.state == "raised" else waited_s))


def _was_just_said(connection: sa.Connection, alarm_id: str, who: str, why: str) -> bool:
    """With the alarm's last change, or since."""
    for event in reversed(alarm_events.concerning(connection, alarm_id)):
        if (event.who, event.why) == (who, why):
            return True
        if event.change != "commented":
            break
    return False
