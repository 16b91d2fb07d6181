"""An MES's endpoint and broker are down, and the notifier is killed, while alarms keep coming."""

import os
import signal
import time
from dataclasses import dataclass

from cutwatch.bus.sender import Sender
from cutwatch.store.sql import tables
from cutwatch.store.sql.alarms import alarms
from cutwatch.store.sql.database import Database
from receivers import SECRET, Endpoint, Mosquitto, alarm, first_ids, last_on, mqtt_events
from sites import eventually, role_of

MACHINES = ("A1", "A2", "A3")


@dataclass
class Outcome:
    # Event ids for each machine, in order.
    sent: dict
    by_webhook: dict
    by_mqtt: dict
    repeats: int
    caught_up_s: float


def subscribe_webhook(site, endpoint):
    site.environment |= {"CUTWATCH_WEBHOOK_URL": endpoint.url, "CUTWATCH_WEBHOOK_SECRET": SECRET}


def outage(site, seconds, count):
    """One machine's alarms come from a job, the others' by the alarm topic."""
    sent = {machine: [] for machine in MACHINES}
    with Endpoint() as mes, Mosquitto(site.home) as broker, Database(site.settings) as database:
        subscribe_webhook(site, mes)
        with (site.home / "cutwatch.toml").open("a") as file:
            file.write(f'[mqtt.andon]\nurl = "{broker.url}"\n')
        with site.started("up") as up, broker.subscribed(session="mes") as messages:
            eventually(lambda: last_on(messages, "cutwatch/status") == b"online")
            broker.stop()
            sender = Sender(site.kafka)
            for number in range(count):
                record = alarm(f"alarm{number}", MACHINES[number % len(MACHINES)])
                sent[record.machine].append(record.id)
                if record.machine == MACHINES[0]:
                    with database.write() as connection:
                        alarms.add(connection, record, unsent=True)
                else:
                    sender.publish(record)
                if number == count // 2:
                    eventually(lambda: site.rows(tables.deliveries, error="connection refused"))
                    os.kill(role_of(up, "process"), signal.SIGKILL)
                time.sleep(seconds / count)
            sender.flush()

            mes.listen()
            broker.start()
            back = time.monotonic()
            eventually(lambda: len(set(mes.ids())) >= count, "the webhooks")
            eventually(lambda: len({e["id"] for e in mqtt_events(messages)}) >= count, "MQTT")
            caught_up_s = time.monotonic() - back
            eventually(lambda: not site.rows(tables.deliveries), "an empty queue")
        webhooks, published = mes.taken(), mqtt_events(messages)
    return Outcome(
        sent=sent,
        by_webhook={machine: first_ids(webhooks, machine) for machine in MACHINES},
        by_mqtt={machine: first_ids(published, machine) for machine in MACHINES},
        repeats=len(webhooks) + len(published) - 2 * count,
        caught_up_s=caught_up_s,
    )
