"""The events that subscribers have not taken, whether or not `cutwatch process` runs.

Only `process` moves new events into a subscriber's queue, so later ones are counted here too.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Literal

import sqlalchemy as sa

from cutwatch.alarms.life_cycle import StateError, Status
from cutwatch.errors import NotFoundError
from cutwatch.mes import policy
from cutwatch.settings import Settings
from cutwatch.settings.subscribers import KAFKA, Interest, by_name, has_section
from cutwatch.store.sql.alarms import alarm_list, deliveries, outbox
from cutwatch.store.sql.alarms.deliveries import Delivery
from cutwatch.telemetry.clock import now

# A subscriber's state: a `process` delivers to it, none runs, or the settings no longer have it.
Service = Literal["served", "stopped", "removed"]

# A worker reports every second. This also allows for hosts whose clocks differ a little.
SERVED_WITHIN = timedelta(seconds=5)
STOPPED = (
    "`cutwatch process` is not running, so nothing is being delivered."
    " Alarms raised since it stopped wait on Kafka, and are not listed here."
)


@dataclass(frozen=True)
class Undelivered:
    # How many each subscriber has not taken, for those that have any.
    backlog: dict[str, int]
    deliveries: list[Delivery]
    # Where the alarm of each stands now, by its id.
    states: dict[str, Status]
    subscribers: dict[str, Service]
    # False if no `process` runs. Alarms that it has yet to read from Kafka are in no list.
    delivering: bool


@dataclass(frozen=True)
class Resent:
    count: int
    message: str


class Backlog:
    """For one transaction, which must be a write for `resend` and `drop`."""

    def __init__(self, connection: sa.Connection, settings: Settings) -> None:
        self._connection = connection
        self._interests: Mapping[str, Interest] = {
            KAFKA: Interest(),
            **by_name(settings.webhooks, settings.mqtt),
        }
        self._stored = deliveries.subscriptions(connection)
        recently = now() - SERVED_WITHIN
        self._served = {
            name for name, each in self._stored.items() if each.served and each.served > recently
        }
        self._services = {
            name: self._service(name) for name in sorted({*self._interests, *self._stored})
        }

    def undelivered(
        self, subscriber: str | None = None, after: tuple[int, str] = (0, ""), limit: int = 100
    ) -> Undelivered:
        """Oldest first, past this `(number, subscriber)`. Raises NotFoundError."""
        chosen = self._chosen(subscriber)
        counts = deliveries.backlog(self._connection)
        found = deliveries.undelivered(
            self._connection, subscriber=subscriber, after=after, limit=limit
        )
        for name in self._services:
            for each in self._unqueued(name):
                counts[name] = counts.get(name, 0) + 1
                if name in chosen and (each.number, name) > after:
                    found.append(each)
        found.sort(key=lambda each: (each.number, each.subscriber))
        shown = found[:limit]
        standing = alarm_list.by_id(self._connection, {each.event.alarm.id for each in shown})
        states = {name: each.status for name, each in standing.items()}
        return Undelivered(counts, shown, states, self._services, delivering=bool(self._served))

    def resend(self, subscriber: str | None = None, event_id: str | None = None) -> Resent:
        """Raises NotFoundError, and StateError if all that waits is for removed subscribers."""
        counts: dict[Service, int] = {"served": 0, "stopped": 0}
        removed = []
        for name in self._chosen(subscriber):
            if (service := self._services[name]) != "removed":
                self._queue(name)
                counts[service] += deliveries.resend(
                    self._connection, subscriber=name, event_id=event_id
                )
            elif subscriber or deliveries.any_for(self._connection, name, event_id):
                removed.append(_say_removed(name))
        if removed and not any(counts.values()):
            raise StateError(" ".join(removed))
        fates = {
            "served": "are being sent again.",
            "stopped": "wait for `cutwatch process`, which is not running for their subscriber.",
        }
        said = [f"{count} event(s) {fates[service]}" for service, count in counts.items() if count]
        return Resent(sum(counts.values()), " ".join(said + removed) or "No such event is waiting.")

    def drop(self, subscriber: str, event_id: str | None = None) -> int:
        """A removed subscriber is forgotten once its events are dropped. Raises NotFoundError."""
        self._chosen(subscriber)
        if self._services[subscriber] != "removed":
            self._queue(subscriber)
        elif event_id is None:
            deliveries.forget(self._connection, subscriber)
        return deliveries.drop(self._connection, subscriber=subscriber, event_id=event_id)

    def _service(self, name: str) -> Service:
        """As a running `process` reports it, or else by the settings, which lack its variables."""
        if name in self._served:
            return "served"
        dropped = name in self._stored and self._stored[name].removed
        if name in self._interests:
            return "removed" if dropped and self._served else "stopped"
        return "removed" if dropped or has_section(name) else "stopped"

    def _chosen(self, subscriber: str | None) -> list[str]:
        if subscriber is None:
            return list(self._services)
        if subscriber not in self._services:
            known = ", ".join(self._services)
            raise NotFoundError(f"no subscriber is named {subscriber[:80]!r}; there are {known}")
        return [subscriber]

    def _unqueued(self, name: str) -> Iterator[Delivery]:
        if self._services[name] == "stopped":
            yield from outbox.unqueued(self._connection, name, self._wanted(name))

    def _queue(self, name: str) -> None:
        if self._services[name] == "stopped":
            # Every subscriber, as a new one would otherwise start after the events queued here.
            outbox.enrol(self._connection, self._interests)
            outbox.catch_up(self._connection, name, self._wanted(name))

    def _wanted(self, name: str) -> outbox.Wanted:
        return partial(policy.wants, self._interests.get(name, Interest()))


def _say_removed(name: str) -> str:
    return (
        f"{name} is no longer a subscriber, so nothing is sent to it. Put it back and restart"
        f" `cutwatch process`, or run `cutwatch deliveries drop {name}`."
    )
