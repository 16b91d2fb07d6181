"""One connection to an MQTT broker, for all the machines that publish there."""

import asyncio
import secrets
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import paho.mqtt.client as paho
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from cutwatch.adapters.connector import Connector
from cutwatch.adapters.detached import detached
from cutwatch.adapters.mqtt.gathering import Gathering
from cutwatch.adapters.mqtt.messages import LARGEST_MESSAGE, MachineMessages
from cutwatch.adapters.mqtt.settings import MqttSettings
from cutwatch.adapters.mqtt.subscriber import Message, Subscriber
from cutwatch.adapters.publishing.link import Link
from cutwatch.bus import mqtt
from cutwatch.settings.tls import tls_context

# A dead connection is noticed about as soon as the monitor calls its machines lost.
KEEP_ALIVE_S = 5
# For this long after a connection is lost, the broker keeps its messages of QoS 1.
SESSION_S = 120
# The most messages that the broker may have under way.
MOST_UNDER_WAY = 5000
# A wildcard can match endless topics, so only so many a machine are remembered.
TOPICS_KEPT = 100
# AWS IoT drops a client that asks for more topics in one request.
TOPICS_A_REQUEST = 8


class MqttConnector(Connector[MqttSettings]):
    """Reads all the messages that are waiting, then passes each machine its share at once."""

    def __init__(self, link: Link, source: MqttSettings) -> None:
        super().__init__(link, source)
        self.machines = [MachineMessages(link, source)]
        self._id = f"cutwatch{secrets.token_hex(7)}"
        self._gathering = Gathering()
        self._routes: dict[str, list[MachineMessages]] = {}
        # The machines of each request to subscribe that has not been answered, by its id.
        self._asked: dict[int | None, list[MachineMessages]] = {}
        self._failure: Exception | None = None

    @classmethod
    def for_machines(cls, machines: Sequence[tuple[Link, MqttSettings]]) -> list[Self]:
        """One for each broker and login, and another for its shared subscriptions."""
        connectors: dict[object, Self] = {}
        for link, source in machines:
            login = (source.username, source.password, source.password_env, source.password_file)
            tls = (source.ca_file, source.certificate, source.private_key)
            key = (source.url, source.version, login, tls, source.topic == source.topic_filter)
            if shared := connectors.get(key):
                shared.links.append(link)
                shared.machines.append(MachineMessages(link, source))
            else:
                connectors[key] = cls(link, source)
        return list(connectors.values())

    async def read(self) -> None:
        self._failure = None
        client = await asyncio.wrap_future(detached(self._connect))
        try:
            while True:
                messages, began = await client.receive(), time.monotonic()
                with self.link.together():
                    self._dispatch(messages)
                if self._failure:
                    raise self._failure
                await asyncio.sleep(began + self._gathering.wait_s(began) - time.monotonic())
        finally:
            if socket := client.socket():
                socket.close()

    def _connect(self) -> Subscriber:
        # A 3.1.1 session would never expire, so `mqtt.connect` asks for one only with version 5.
        session = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        # A session that outlived its process would go on taking its turn in a shared subscription.
        is_shared = self.source.topic != self.source.topic_filter
        session.SessionExpiryInterval = 0 if is_shared else SESSION_S
        session.ReceiveMaximum = MOST_UNDER_WAY
        session.MaximumPacketSize = 2 * LARGEST_MESSAGE
        client = dial(self.source, self.link.settings.home, self._id, session)
        client.on_connect, client.on_subscribe = self._on_connect, self._on_subscribe
        return client

    def _on_connect(self, client: paho.Client, _: Any, __: Any, code: ReasonCode, ___: Any) -> None:
        if code.is_failure:
            self._failure = mqtt.refusal(code)
            return
        for first in range(0, len(self.machines), TOPICS_A_REQUEST):
            asking = self.machines[first : first + TOPICS_A_REQUEST]
            # A trial that joined a shared subscription would take samples from the real adapter.
            topics = [m.topic_filter if m.link.is_trial else m.source.topic for m in asking]
            _, request = client.subscribe([(topic, 1) for topic in topics])
            self._asked[request] = asking

    def _on_subscribe(self, _: Any, __: Any, mid: int, codes: list[ReasonCode], ___: Any) -> None:
        for each, code in zip(self._asked.pop(mid, ()), codes, strict=False):
            if code.is_failure:
                refusal = f"not watched: the broker refuses {each.source.topic}: {code}"
                each.link.notices.alert("source_unusable", refusal)
            else:
                self.connected(each.link)

    def _dispatch(self, inbox: list[Message]) -> None:
        shares = defaultdict(list)
        for message in inbox:
            for machine in self._route(message.topic):
                shares[machine].append(message)
        for machine, messages in shares.items():
            link = machine.link
            before_s = link.sampled_s
            machine.take(messages)
            self._gathering.note((link.sampled_s - before_s) / len(messages), armed=link.is_armed)

    def _route(self, topic: str) -> list[MachineMessages]:
        if topic not in self._routes:
            if len(self._routes) > TOPICS_KEPT * len(self.machines):
                self._routes.clear()
            self._routes[topic] = [
                each
                for each in self.machines
                if topic == each.topic_filter
                or (each.has_wildcard and paho.topic_matches_sub(each.topic_filter, topic))
            ]
        return self._routes[topic]


def dial(
    source: MqttSettings, home: Path, client_id: str, session: Properties | None
) -> Subscriber:
    tls = None
    if source.url.startswith("mqtts"):
        tls = tls_context(home, source.ca_file, source.certificate, source.private_key)
    client = mqtt.connect(
        source.url,
        client_id,
        source,
        home,
        tls,
        KEEP_ALIVE_S,
        version=source.version,
        session=session,
        kind=Subscriber,
    )
    assert isinstance(client, Subscriber)
    client.begin()
    return client


CONNECTOR = MqttConnector
