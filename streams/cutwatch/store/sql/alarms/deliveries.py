"""What subscribers have not taken yet: see it, send it again, or drop it."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal

import sqlalchemy as sa

from cutwatch.alarms.life_cycle import AlarmEvent, Standing
from cutwatch.store.sql import tables
from cutwatch.store.sql.alarms import alarm_list
from cutwatch.store.sql.alarms.alarm_events import stored_time
from cutwatch.store.sql.database import from_json
from cutwatch.store.sql.tables import alarm_events, deliveries

DeliveryState = Literal["waiting", "retrying", "refused"]


@dataclass(frozen=True, kw_only=True)
class Delivery:
    """An event on its way to a subscriber.

    `waiting` has not been tried; `retrying` is tried again at `due`, for as long as it takes;
    `refused` was set aside, as the subscriber kept rejecting it, and goes only when resent.
    Later events may have gone ahead of it by then, so it tells of its alarm as that stands now.
    """

    subscriber: str
    # The event's number.
    number: int
    state: DeliveryState = "waiting"
    attempts: int = 0
    refusals: int = 0
    due: datetime | None = None
    error: str | None = None
    event: AlarmEvent


@dataclass(frozen=True)
class Subscription:
    # When the worker that holds it last showed that it lives; None if none holds it.
    served: datetime | None
    removed: bool


def subscriptions(connection: sa.Connection) -> dict[str, Subscription]:
    return {
        row.name: Subscription(row.holder and row.served and stored_time(row.served), row.removed)
        for row in connection.execute(sa.select(tables.subscriptions))
    }


def forget(connection: sa.Connection, subscriber: str) -> None:
    """Should it come back, it is a new subscriber."""
    connection.execute(sa.delete(tables.subscriptions).filter_by(name=subscriber))


def undelivered(
    connection: sa.Connection,
    *,
    subscriber: str | None = None,
    failed_only: bool = False,
    after: tuple[int, str] = (0, ""),
    limit: int = 100,
) -> list[Delivery]:
    """Oldest first. To go on, pass the last one's `(number, subscriber)` as `after`."""
    conditions = _chosen(subscriber, None)
    conditions.append(sa.tuple_(deliveries.c.event, deliveries.c.subscriber) > after)
    if failed_only:
        conditions.append(deliveries.c.attempts > 0)
    return select(connection, *conditions, limit=limit)


def backlog(connection: sa.Connection) -> dict[str, int]:
    """How many events each subscriber has not taken, for those that have any."""
    query = sa.select(deliveries.c.subscriber, sa.func.count()).group_by("subscriber")
    return {name: count for name, count in connection.execute(query)}  # noqa: C416


def any_for(connection: sa.Connection, subscriber: str, event_id: str | None) -> bool:
    return bool(select(connection, *_chosen(subscriber, event_id), limit=1))


def resend(
    connection: sa.Connection, *, subscriber: str | None = None, event_id: str | None = None
) -> int:
    """Have `cutwatch process` try these at once, under the same ids; all if none is named.

    Returns how many there are.
    """
    update = sa.update(deliveries).where(*_chosen(subscriber, event_id))
    return connection.execute(update.values(refused=False, refusals=0, due=None)).rowcount


def drop(connection: sa.Connection, *, subscriber: str, event_id: str | None = None) -> int:
    """Give up on these, and return how many there were. The events stay in the history."""
    return connection.execute(sa.delete(deliveries).where(*_chosen(subscriber, event_id))).rowcount


def select(connection: sa.Connection, *conditions: Any, limit: int) -> list[Delivery]:
    query = (
        sa.select(deliveries, alarm_events.c.record)
        .join(alarm_events, alarm_events.c.number == deliveries.c.event)
        .where(*conditions)
        .order_by(deliveries.c.event, deliveries.c.subscriber)
    )
    rows = connection.execute(query.limit(limit)).all()
    overtaken = {row.record["alarm"]["id"] for row in rows if row.overtaken}
    now = alarm_list.by_id(connection, overtaken)
    return [
        Delivery(
            subscriber=row.subscriber,
            number=row.event,
            state="refused" if row.refused else "retrying" if row.attempts else "waiting",
            attempts=row.attempts,
            refusals=row.refusals,
            due=row.due and stored_time(row.due),
            error=row.error,
            event=_as_it_stands(from_json(AlarmEvent, row.record), now if row.overtaken else {}),
        )
        for row in rows
    ]


def _as_it_stands(event: AlarmEvent, now: dict[str, Standing]) -> AlarmEvent:
    standing = now.get(event.alarm.id)
    return replace(event, alarm=standing.alarm, status=standing.status) if standing else event


def _chosen(subscriber: str | None, event_id: str | None) -> list[Any]:
    conditions: list[Any] = [] if subscriber is None else [deliveries.c.subscriber == subscriber]
    if event_id is not None:
        named = sa.select(alarm_events.c.number).where(alarm_events.c.id == event_id)
        conditions.append(deliveries.c.event.in_(named))
    return conditions
