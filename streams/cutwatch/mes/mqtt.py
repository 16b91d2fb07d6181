"""MQTT at QoS 1: each event, a retained state for each machine, and whether those are current."""

import asyncio
import logging
import math
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from urllib.parse import quote

import sqlalchemy as sa
from pydantic_core import to_json

from cutwatch.alarms.life_cycle import AlarmEvent
from cutwatch.bus.cloud_events import as_json
from cutwatch.bus.mqtt import MqttPublisher, connect, publishing
from cutwatch.errors import InputError
from cutwatch.mes.machine_state import MachineState, state_of
from cutwatch.mes.policy import UndeliveredError
from cutwatch.mes.transport import Transport
from cutwatch.settings.subscribers import MqttSubscriber
from cutwatch.settings.tls import tls_context
from cutwatch.store.sql import tables
from cutwatch.store.sql.alarms import alarm_events, alarm_list
from cutwatch.store.sql.database import Database
from cutwatch.store.sql.ledger import ledger
from cutwatch.telemetry.clock import now
from cutwatch.telemetry.retry import Backoff, restarting, wait_for

log = logging.getLogger(__name__)

# Short, as alarms wait for the connection.
RECONNECT = Backoff(1.0, 1.0)
# The broker takes a client for dead after one and a half of these.
KEEPALIVE_S = 10
# How soon a change that comes with no event shows: a new machine, or one in the ledger.
REVIEW_S = 2.0
# With more events than this to catch up on, every machine is reviewed instead.
MANY_EVENTS = 200
# How long stopping waits for the broker to take the status "offline".
FAREWELL_S = 2.0


def topic_level(name: str) -> str:
    """A name as one level of a topic, and never a wildcard. Percent-decoding gives it back."""
    return "".join(
        quote(letter, safe="") if letter in "/+#%" or not letter.isprintable() else letter
        for letter in name
    )


class MqttTransport(Transport):
    def __init__(
        self, name: str, mqtt: MqttSubscriber, prefix: str, home: Path, database: Database
    ) -> None:
        self._name, self._prefix, self._database = name, prefix, database
        self._root, self._machines = mqtt.topic.rstrip("/"), mqtt.machines
        self._status = f"{self._root}/status"
        # The same in every worker, so a dead one's will cannot follow the next one's "online".
        client_id = f"{prefix}-{name}-{self._root}"
        tls, will = tls_context(home, mqtt.ca_file), (self._status, "offline")
        mqtt.read_password(home)  # One that is missing is reported at the start.
        self._dial = partial(connect, mqtt.url, client_id, mqtt, home, tls, KEEPALIVE_S, will=will)
        self._client: MqttPublisher | None = None
        self._problem = ""
        self._news, self._tried = asyncio.Event(), asyncio.Event()

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        self._tried.clear()
        async with asyncio.TaskGroup() as tasks:
            connection = tasks.create_task(restarting(RECONNECT, self._report)(self._session)())
            yield
            connection.cancel()

    def notice(self) -> None:
        self._news.set()

    async def send(self, event: AlarmEvent) -> None:
        await self._tried.wait()
        if self._client is None:
            raise UndeliveredError(self._problem)
        topic = self._topic(event.alarm.machine, "events")
        try:
            denial = await _publish(self._client, topic, as_json(self._prefix, event))
        except ConnectionError as error:
            raise UndeliveredError(str(error)) from None
        if denial:
            raise UndeliveredError(denial)

    async def _session(self) -> None:
        async with publishing(self._dial) as client:
            await self._serve(client)

    def _report(self, error: Exception) -> None:
        if not isinstance(error, OSError | InputError):
            raise error  # Not the broker's fault: the courier reports it, and starts again.
        problem = f"no connection to the broker: {error}"
        if problem != self._problem:
            log.warning("%s: %s; trying again", self._name, problem)
        self._problem = problem
        self._tried.set()

    async def _serve(self, client: MqttPublisher) -> None:
        self._client, self._problem = client, "the connection to the broker was lost"
        self._tried.set()
        if not client.hears_denials:
            log.warning("%s: the broker lacks MQTT 5, so what it denies goes unnoticed", self._name)
        # A new connection sends all: the broker may have forgotten, or hold what is no longer so.
        retained = _Retained()
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(client.watch())
                while True:
                    await self._publish_retained(client, retained)
                    await wait_for(self._news, REVIEW_S)
                    self._news.clear()
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        finally:
            self._client = None
            # A clean disconnection does not set off the will.
            with suppress(ConnectionError):
                await client.publish(self._status, "offline", retain=True, timeout_s=FAREWELL_S)

    async def _publish_retained(self, client: MqttPublisher, retained: "_Retained") -> None:
        """The states, and then the status, which vouches that they are current."""
        for state in await asyncio.to_thread(retained.changes, self._database):
            if self._machines is None or state.machine in self._machines:
                retained.owed[self._topic(state.machine, "state")] = to_json(state)
        denials = []
        for topic, payload in list(retained.owed.items()):
            if denial := await _publish(client, topic, payload, retain=True):
                denials.append(denial)
            else:
                del retained.owed[topic]
        status = "online" if retained.present.monitored and not denials else "offline"
        if status != retained.status:
            if denial := await _publish(client, self._status, status, retain=True):
                denials.append(denial)
            else:
                retained.status = status
        if denials and not retained.denied:
            log.warning("%s: %s; trying again", self._name, denials[0])
        retained.denied = bool(denials)

    def _topic(self, machine: str, leaf: str) -> str:
        return f"{self._root}/machines/{topic_level(machine)}/{leaf}"


async def _publish(
    client: MqttPublisher, topic: str, payload: bytes | str, *, retain: bool = False
) -> str | None:
    """The broker's denial, if any."""
    reason = await client.publish(topic, payload, retain=retain)
    return reason and f"the broker denies publishing to {topic}: {reason}"


class _Retained:
    """The states that one connection has published."""

    def __init__(self) -> None:
        # By topic, the states that the broker has not taken yet.
        self.owed: dict[str, bytes] = {}
        self.status: str | None = None
        self.denied = False
        self._states: dict[str, MachineState] = {}
        self._position: int | None = None
        self.present = ledger.Present(monitored=False, entries={})
        self._ledger_read = -math.inf

    def changes(self, database: Database) -> list[MachineState]:
        by_machine = defaultdict(list)
        with database.read() as connection:
            names = self._stale(connection) | self._stale_by_ledger(connection)
            few = sorted(names) if len(names) <= MANY_EVENTS else ()
            for each in alarm_list.open_alarms(connection, few) if names else ():
                by_machine[each.alarm.machine].append(each)
        states = [
            state_of(name, by_machine[name], self.present.unwatched(name)) for name in sorted(names)
        ]
        changed = [state for state in states if self._states.get(state.machine) != state]
        self._states |= {state.machine: state for state in changed}
        return changed

    def _stale_by_ledger(self, connection: sa.Connection) -> set[str]:
        # The ledger is read at most this often, however many events come.
        if time.monotonic() - self._ledger_read < REVIEW_S / 2:
            return set()
        before, self.present = self.present, ledger.present(connection, now())
        self._ledger_read = time.monotonic()
        changed = {n for n in self._states if before.unwatched(n) != self.present.unwatched(n)}
        return changed | (self.present.entries.keys() - self._states.keys())

    def _stale(self, connection: sa.Connection) -> set[str]:
        after, self._position = self._position, alarm_events.head(connection)
        known = set(connection.scalars(sa.select(tables.machines.c.name)))
        if after is None or self._position - after > MANY_EVENTS:
            return known | set(connection.scalars(sa.select(tables.alarms.c.machine).distinct()))
        events = alarm_events.since(connection, after, MANY_EVENTS)
        return (known - self._states.keys()) | {event.alarm.machine for _, event in events}
