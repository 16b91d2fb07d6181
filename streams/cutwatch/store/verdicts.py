"""What people have said of cuts and alarms. The latest word on each stands."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from datetime import datetime

import sqlalchemy as sa

from cutwatch.method.records import Alarm
from cutwatch.store.alarm_events import stored_time
from cutwatch.store.tables import cuts, verdicts


@dataclass(frozen=True, kw_only=True)
class Call:
    """`good` says that nothing was wrong, so that any alarm was false."""

    good: bool
    who: str
    comment: str | None
    time: datetime


def subject_of(alarm: Alarm) -> str:
    """To call an alarm false is to call its cut good."""
    return alarm.cut if alarm.cut and alarm.category == "cut" else alarm.id


def record(connection: sa.Connection, subject: str, call: Call) -> None:
    connection.execute(sa.delete(verdicts).filter_by(subject=subject))
    connection.execute(sa.insert(verdicts).values(subject=subject, **asdict(call)))


def of(connection: sa.Connection, subjects: Collection[str]) -> dict[str, Call]:
    rows = connection.execute(sa.select(verdicts).where(verdicts.c.subject.in_(subjects)))
    return {
        row.subject: Call(
            good=row.good, who=row.who, comment=row.comment, time=stored_time(row.time)
        )
        for row in rows
    }


def vouched(connection: sa.Connection, operation: str) -> set[str]:
    """The operation's references that a person has called good."""
    query = sa.select(cuts.c.id).filter_by(operation=operation, role="reference")
    called = sa.exists().where(verdicts.c.subject == cuts.c.id, verdicts.c.good)
    return set(connection.scalars(query.where(called)))
