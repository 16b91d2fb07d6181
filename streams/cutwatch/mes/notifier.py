"""Run a courier for each subscriber, and end shelves on time. Part of every `cutwatch process`."""

import logging
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

from cutwatch.bus.kafka import Kafka
from cutwatch.errors import ServerError
from cutwatch.mes.courier import LAST_CHANCE_S, Courier
from cutwatch.mes.kafka import KafkaTransport
from cutwatch.mes.mqtt import MqttTransport
from cutwatch.mes.transport import Transport
from cutwatch.mes.webhook import WebhookTransport
from cutwatch.settings import Settings
from cutwatch.settings.subscribers import KAFKA, Interest, Webhook, by_name
from cutwatch.store.sql.alarms import alarm_actions
from cutwatch.store.sql.alarms.outbox import DeliveryQueue, subscribe
from cutwatch.store.sql.archive import machines
from cutwatch.store.sql.database import Database
from cutwatch.telemetry.clock import now

log = logging.getLogger(__name__)

# How soon what another process wrote is noticed, and the end of an alarm's time on the shelf.
WATCH_S = 1.0

Subscribers = dict[str, tuple[Interest, Transport]]


def configured(settings: Settings, kafka: Kafka, database: Database) -> Subscribers:
    """Raises InputError for a missing secret or certificate."""
    prefix, home = settings.servers.prefix, settings.home
    found: Subscribers = {KAFKA: (Interest(), KafkaTransport(kafka))}
    for name, section in by_name(settings.webhooks, settings.mqtt).items():
        if isinstance(section, Webhook):
            found[name] = (section, WebhookTransport(section, prefix, home))
        else:
            found[name] = (section, MqttTransport(name, section, prefix, home, database))
        _warn_of_unknown_machines(database, name, section.machines or (), settings)
    return found


def _warn_of_unknown_machines(
    database: Database, subscriber: str, named: Collection[str], settings: Settings
) -> None:
    """Only a warning: a machine is unknown until its first data arrives."""
    with database.read() as connection:
        for name in sorted(set(named) - settings.machines.keys()):
            if not machines.find(connection, name):
                log.warning("%s.machines: the plant has no machine %r yet", subscriber, name)


@contextmanager
def notifying(database: Database, subscribers: Subscribers) -> Iterator[Callable[[], None]]:
    """Deliver for the length of the block. It yields a function that sends new events at once."""
    subscribe(database, subscribers)
    couriers = [
        Courier(name, interest, channel, DeliveryQueue(database, name))
        for name, (interest, channel) in subscribers.items()
    ]

    def wake() -> None:
        for courier in couriers:
            courier.wake()

    stop = threading.Event()
    threads = [threading.Thread(target=_watch, args=(database, wake, stop), daemon=True)]
    threads += [threading.Thread(target=each.run, name=each.name, daemon=True) for each in couriers]
    for thread in threads:
        thread.start()
    try:
        yield wake
    finally:
        stop.set()
        for courier in couriers:
            courier.stop()
        deadline = time.monotonic() + LAST_CHANCE_S + 3
        for thread in threads:
            thread.join(deadline - time.monotonic())


def _watch(database: Database, wake: Callable[[], None], stop: threading.Event) -> None:
    seen = 0
    while not stop.wait(WATCH_S):
        try:
            with database.read() as connection:
                head, shelf_ended = alarm_actions.glance(connection, now())
            if shelf_ended:
                with database.write() as connection:
                    alarm_actions.end_shelves(connection, now())
        except Exception as error:
            # The couriers already log a database that is down.
            if not isinstance(error, ServerError):
                log.exception("internal error while watching for alarm events")
            continue
        if head != seen or shelf_ended:
            seen = head
            wake()
