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
from urllib.parse import quote, urlsplit

import aiomqtt
import sqlalchemy as sa
from pydantic_core import to_json

from cutwatch.alarms.life_cycle import AlarmEvent
from cutwatch.bus.cloud_events import as_json
from cutwatch.mes.channel import Transport, tls_context
from cutwatch.mes.machine_state import MachineState, state_of
from cutwatch.mes.mqtt_client import MqttPublisher, connected
from cutwatch.mes.policy import UndeliveredError
from cutwatch.settings.subscribers import MqttSubscriber
from cutwatch.store.sql import tables
from cutwatch.store.sql.alarms import alarm_events, alarm_list
from cutwatch.store.sql.database import Database
from cutwatch.store.sql.ledger import ledger
from cutwatch.telemetry.clock import now

log = logging.getLogger(__name__)

RECONNECT_S = 1.0
# The broker takes a client for dead after one and a half of these.
KEEPALIVE_S = 10
# How soon a change that comes with no event shows: a new machine, or one in the ledger.
REVIEW_S = 2.0
# With more events than this to catch up on, every machine is reviewed instead.
MANY_EVENTS = 200
FAREWELL_S = 2.0


def topic_level(name: str) -> str:
    """A name as one level of a topic, and never a wildcard. Percent-decoding gives it back."""
    return "".join(
        quote(letter, safe="") if letter in "/+#%" or not letter.isprintable() else letter
        for letter in name
    )


class MqttChannel(Transport):
    def __init__(
        self, name: str, mqtt: MqttSubscriber, prefix: str, home: Path, database: Database
    ) -> None:
        self._name, self._prefix, self._database = name, prefix, database
        self._root, self._machines = mqtt.topic.rstrip("/"), mqtt.machines
        self._status = f"{self._root}/status"
        url = urlsplit(mqtt.url)
        secure = url.scheme == "mqtts"
        self._connect = partial(
            MqttPublisher,
            str(url.hostname),
            url.port or (8883 if secure else 1883),
            username=mqtt.username,
            password=mqtt.find_password(),
            # The same in every worker, so that a dead one's will cannot follow its heir's "online".
            identifier=f"{prefix}-{name}-{self._root}",
            will=aiomqtt.Will(self._status, "offline", qos=1, retain=True),
            keepalive=KEEPALIVE_S,
            tls_context=tls_context(home, mqtt.ca_file) if secure else None,
        )
        self._client: MqttPublisher | None = None
        self._problem = ""
        self._news, self._tried = asyncio.Event(), asyncio.Event()

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        self._tried.clear()
        async with asyncio.TaskGroup() as tasks:
            connection = tasks.create_task(self._stay_connected())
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
            await self._client.hand_over(topic, as_json(self._prefix, event))
        except aiomqtt.MqttError as error:
            raise UndeliveredError(str(error)) from None

    async def _stay_connected(self) -> None:
        while True:
            try:
                async with connected(self._connect) as client:
                    await self._serve(client)
            except* aiomqtt.MqttError as errors:
                problem = f"no connection to the broker: {errors.exceptions[0]}"
                if problem != self._problem:
                    log.warning("%s: %s; trying again", self._name, problem)
                self._problem = problem
            self._tried.set()
            if (task := asyncio.current_task()) and task.cancelling():
                return
            await asyncio.sleep(RECONNECT_S)

    async def _serve(self, client: MqttPublisher) -> None:
        self._client, self._problem = client, "the connection to the broker was lost"
        self._tried.set()
        if not client.hears_denials:
            log.warning("%s: the broker lacks MQTT 5, so what it denies goes unnoticed", self._name)
        # A new connection sends all: the broker may have forgotten, or hold what is no longer so.
        retained = _Retained()
        try:
            async with asyncio.TaskGroup() as tasks:
                # Nothing is subscribed to, so this only raises when the connection is lost.
                tasks.create_task(client.messages.__anext__())
                while True:
                    await self._publish_retained(client, retained)
                    with suppress(TimeoutError):
                        async with asyncio.timeout(REVIEW_S):
                            await self._news.wait()
                    self._news.clear()
        finally:
            self._client = None
            # A clean disconnection does not set off the will.
            with suppress(aiomqtt.MqttError, UndeliveredError):
                await client.hand_over(self._status, "offline", retain=True, timeout=FAREWELL_S)

    async def _publish_retained(self, client: MqttPublisher, retained: "_Retained") -> None:
        """The states, and then the status, which vouches that they are current."""
        for state in await asyncio.to_thread(retained.changes, self._database):
            if self._machines is None or state.machine in self._machines:
                retained.owed[self._topic(state.machine, "state")] = to_json(state)
        denials = []
        for topic, payload in list(retained.owed.items()):
            if denial := await _retain(client, topic, payload):
                denials.append(denial)
            else:
                del retained.owed[topic]
        status = "online" if retained.present.monitored and not denials else "offline"
        if status != retained.status:
            if denial := await _retain(client, self._status, status):
                denials.append(denial)
            else:
                retained.status = status
        if denials and not retained.denied:
            log.warning("%s: %s; trying again", self._name, denials[0])
        retained.denied = bool(denials)

    def _topic(self, machine: str, leaf: str) -> str:
        return f"{self._root}/machines/{topic_level(machine)}/{leaf}"


async def _retain(
    client: MqttPublisher, topic: str, payload: bytes | str
) -> UndeliveredError | None:
    """The broker's denial, if any."""
    try:
        await client.hand_over(topic, payload, retain=True)
    except UndeliveredError as denial:
        return denial
    return None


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
        # A flood of events must not have it read for each.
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
