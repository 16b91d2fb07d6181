"""One subscriber's queue in SQL, as the worker that delivers to it sees it."""

import secrets
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from datetime import UTC, datetime

import sqlalchemy as sa

from cutwatch.alarms.life_cycle import AlarmEvent
from cutwatch.store.sql.alarms import alarm_events, alarm_list
from cutwatch.store.sql.alarms.deliveries import Delivery, select
from cutwatch.store.sql.database import Database, insert_new
from cutwatch.store.sql.tables import deliveries, subscriptions
from cutwatch.telemetry import clock

PAGE = 500

Wanted = Callable[[AlarmEvent], bool]
Numbered = list[tuple[int, AlarmEvent]]


def subscribe(database: Database, names: Collection[str]) -> None:
    """These are now all the subscribers. The others keep their place, in case they come back."""
    with database.write() as connection:
        enrol(connection, names)
        removed = subscriptions.c.name.not_in(list(names))
        changed = sa.update(subscriptions).where(subscriptions.c.removed != removed)
        connection.execute(changed.values(removed=removed))


def enrol(connection: sa.Connection, names: Collection[str]) -> None:
    """Give those that have none their place in the events."""
    for name in sorted(names):
        insert_new(connection, subscriptions, name=name, position=_position(connection, name))


def unqueued(connection: sa.Connection, subscriber: str, wanted: Wanted) -> Iterator[Delivery]:
    """The events that its worker will queue when it next looks, oldest first."""
    position = _position(connection, subscriber)
    while events := alarm_events.since(connection, position, PAGE):
        for number, event in _choose(connection, events, wanted):
            yield Delivery(subscriber=subscriber, number=number, event=event)
        position = events[-1][0]


def catch_up(connection: sa.Connection, subscriber: str, wanted: Wanted) -> None:
    """Queue those events, for an enrolled subscriber that has no worker."""
    position = _position(connection, subscriber)
    own = subscriptions.c.name == subscriber
    while events := alarm_events.since(connection, position, PAGE):
        chosen = _choose(connection, events, wanted)
        _queue(connection, subscriber, own, position, events[-1][0], chosen)
        position = events[-1][0]


def _position(connection: sa.Connection, subscriber: str) -> int:
    """A new subscriber gets the events that nobody has been sent yet, and all that follow."""
    positions = {row.name: row.position for row in connection.execute(sa.select(subscriptions))}
    return int(positions.get(subscriber, max(positions.values(), default=0)))


def _choose(connection: sa.Connection, events: Numbered, wanted: Wanted) -> Numbered:
    """Whoever wants the kind of a warning also gets the steps of what it escalated to."""
    escalated = {event.alarm.id for _, event in events if event.alarm.escalated}
    warned = alarm_list.warned_kinds(connection, escalated) if escalated else {}

    def as_warned(event: AlarmEvent) -> AlarmEvent:
        return replace(event, alarm=replace(event.alarm, kind=warned[event.alarm.id]))

    return [
        (number, event)
        for number, event in events
        if wanted(event) or (event.alarm.id in warned and wanted(as_warned(event)))
    ]


def _queue(
    connection: sa.Connection,
    subscriber: str,
    subscription: sa.ColumnElement[bool],
    start: int,
    end: int,
    chosen: Numbered,
) -> None:
    """Move the subscription's position past these events, unless another has moved it."""
    move = sa.update(subscriptions).where(subscription, subscriptions.c.position == start)
    move = move.values(position=end, beat=subscriptions.c.beat + 1)
    rows = [
        {"subscriber": subscriber, "event": number, "machine": event.alarm.machine}
        for number, event in chosen
    ]
    if connection.execute(move).rowcount and rows:
        connection.execute(sa.insert(deliveries), rows)


class DeliveryQueue:
    """Each call is a transaction of its own. Only the holder of the lease is given work."""

    def __init__(self, database: Database, subscriber: str) -> None:
        self._database = database
        self._subscriber = subscriber
        self._holder = secrets.token_hex(8)
        self._own = subscriptions.c.name == subscriber
        self._held = self._own & (subscriptions.c.holder == self._holder)
        self._queued = (deliveries.c.subscriber == subscriber) & ~deliveries.c.refused
        behind = subscriptions.c.position < alarm_events.HEAD.scalar_subquery()
        self._renewal: sa.Executable = (
            sa.update(subscriptions)
            .where(self._held)
            .values(beat=subscriptions.c.beat + 1, served=sa.bindparam("now"))
            .returning(behind | sa.exists().where(self._queued))
        )

    def beat(self) -> int:
        """A count that rises for as long as the lease's holder lives."""
        with self._database.read() as connection:
            beat: int = connection.scalars(sa.select(subscriptions.c.beat).where(self._own)).one()
        return beat

    def take(self, stopped_at: int | None) -> bool:
        """Take the lease if it is free, or if its beat still stands at `stopped_at`."""
        free = subscriptions.c.holder.is_(None) | (subscriptions.c.beat == stopped_at)
        return self._hold(self._held | (self._own & free), self._holder)

    def renew(self) -> bool | None:
        """Whether there are new or queued events. None if another worker has taken over."""
        with self._database.write() as connection:
            has_work: bool | None = connection.scalar(self._renewal, {"now": clock.now()})
        return has_work

    def release(self) -> None:
        self._hold(self._held, None)

    def fill(self, wanted: Wanted) -> set[str]:
        """Queue the new events that are wanted, and return their machines."""
        machines: set[str] = set()
        while True:
            with self._database.read() as connection:
                start = connection.scalar(sa.select(subscriptions.c.position).where(self._held))
                events = [] if start is None else alarm_events.since(connection, start, PAGE)
                chosen = _choose(connection, events, wanted)
            if start is None or not events:
                return machines
            with self._database.write() as connection:
                _queue(connection, self._subscriber, self._held, start, events[-1][0], chosen)
            machines.update(event.alarm.machine for _, event in chosen)
            if len(events) < PAGE:
                return machines

    def machines_due(self, now: datetime) -> set[str]:
        """Those whose oldest queued event should be tried by then."""
        oldest = sa.select(sa.func.min(deliveries.c.event)).where(self._queued).group_by("machine")
        due = deliveries.c.due.is_(None) | (deliveries.c.due <= now.astimezone(UTC))
        query = sa.select(deliveries.c.machine).where(
            deliveries.c.subscriber == self._subscriber,
            deliveries.c.event.in_(oldest.correlate(None)),
            due,
        )
        with self._database.read() as connection:
            return set(connection.scalars(query))

    def oldest(self, machines: list[str], count: int) -> list[Delivery]:
        """Up to `count` of each machine, oldest first."""
        place = sa.func.row_number().over(
            partition_by=deliveries.c.machine, order_by=deliveries.c.event
        )
        queued = sa.select(deliveries.c.event, place.label("place"))
        ranked = queued.where(self._queued, deliveries.c.machine.in_(machines)).subquery()
        with self._database.read() as connection:
            return select(
                connection,
                deliveries.c.subscriber == self._subscriber,
                deliveries.c.event.in_(sa.select(ranked.c.event).where(ranked.c.place <= count)),
                sa.exists().where(self._held),
                limit=count * len(machines),
            )

    def delivered(self, numbers: list[int]) -> None:
        done = sa.delete(deliveries).where(deliveries.c.event.in_(numbers))
        with self._database.write() as connection:
            connection.execute(done.filter_by(subscriber=self._subscriber))

    def failed(self, delivery: Delivery, error: str, refusals: int, due: datetime | None) -> None:
        """With no `due` it is set aside, and the machine's later events go ahead."""
        update = sa.update(deliveries).filter_by(subscriber=self._subscriber, event=delivery.number)
        update = update.values(
            attempts=deliveries.c.attempts + 1,
            refusals=refusals,
            error=error,
            due=due and due.astimezone(UTC),
            refused=due is None,
            overtaken=deliveries.c.overtaken | (due is None),
        )
        with self._database.write() as connection:
            connection.execute(update)

    def _hold(self, condition: sa.ColumnElement[bool], holder: str | None) -> bool:
        update = sa.update(subscriptions).where(condition)
        with self._database.write() as connection:
            values = {"holder": holder, "beat": subscriptions.c.beat + 1, "served": clock.now()}
            return bool(connection.execute(update.values(values)).rowcount)
