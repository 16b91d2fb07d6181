"""Operator feedback on cuts and alarms. The latest on each stands, and all are kept."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from cutwatch.alarms import life_cycle
from cutwatch.model.alarm import Alarm
from cutwatch.store.sql.alarms import alarm_actions, alarm_events, alarm_list
from cutwatch.store.sql.alarms.alarm_events import stored_time
from cutwatch.store.sql.tables import alarms, cuts, verdicts
from cutwatch.store.sql.tables.alarming import calls


@dataclass(frozen=True, kw_only=True)
class Feedback:
    """`good` says that nothing was wrong, so that any alarm was false."""

    good: bool
    who: str
    comment: str | None
    time: datetime


def subject_of(alarm: Alarm) -> str:
    """Feedback on a cut's alarm is feedback on the cut: a false alarm means a good cut."""
    return alarm.cut if alarm.cut and alarm.category == "cut" else alarm.id


def record(connection: sa.Connection, subject: str, given: Feedback) -> None:
    """Store it. Feedback that takes back an earlier "good" reopens the subject's alarms.

    It takes the lock of `alarm_events`, so a transaction must claim the machine first.
    """
    alarm_events.lock(connection)
    before = of(connection, [subject]).get(subject)
    row = asdict(given) | {"subject": subject, "time": given.time.astimezone(UTC)}
    connection.execute(sa.delete(verdicts).filter_by(subject=subject))
    operation = sa.select(cuts.c.operation).filter_by(id=subject).scalar_subquery()
    connection.execute(sa.insert(verdicts).values(row | {"filed_under": operation}))
    if before is None or replace(before, time=given.time) != given:
        connection.execute(sa.insert(calls).values(row))
    if before and before.good and not given.good:
        _reopen_alarms(connection, subject, given)


def of(connection: sa.Connection, subjects: Collection[str]) -> dict[str, Feedback]:
    rows = connection.execute(sa.select(verdicts).where(verdicts.c.subject.in_(subjects)))
    return {row.subject: _feedback(row) for row in rows}


def all_of(connection: sa.Connection, subject: str) -> list[Feedback]:
    """Oldest first."""
    query = sa.select(calls).filter_by(subject=subject).order_by("number")
    return [_feedback(row) for row in connection.execute(query)]


def _reopen_alarms(connection: sa.Connection, subject: str, given: Feedback) -> None:
    about = (alarms.c.id == subject) | (alarms.c.cut == subject)
    why = given.comment or "a true alarm after all"
    for each in alarm_list.select(connection, about, alarms.c.category == "cut"):
        if each.status.state == "cleared":
            answer = (life_cycle.reopen, given.who, why, given.time, alarm_actions.no_other)
            alarm_actions.act(connection, each.alarm.id, "acknowledged", *answer)


def _feedback(row: sa.Row[Any]) -> Feedback:
    return Feedback(good=row.good, who=row.who, comment=row.comment, time=stored_time(row.time))
