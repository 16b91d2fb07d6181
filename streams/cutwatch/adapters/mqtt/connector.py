"""One connection to an MQTT broker, for all the machines that publish there."""

import asyncio
import secrets
import ssl
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import paho.mqtt.client as paho
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from pydantic_core import from_json

from cutwatch.adapters.connector import connected, keep_connected
from cutwatch.adapters.detached import detached
from cutwatch.adapters.mqtt.edge import EdgeMessages, header_of
from cutwatch.adapters.plain_samples import PlainSamples
from cutwatch.adapters.publishing.link import Link
from cutwatch.errors import InputError
from cutwatch.settings.adapters import MqttSource, in_home

KEEP_ALIVE_S = 5
# For this long after a connection is lost, the broker keeps its messages of QoS 1.
SESSION_S = 120
LARGEST_MESSAGE = 16 << 20
POLL_S = 0.004
MOST_AT_ONCE = 5000


def broker_of(source: MqttSource) -> tuple[object, ...]:
    """Machines for which this is equal share a connection."""
    login = (source.username, source.password, source.password_env, source.password_file)
    tls = (source.ca_file, source.certificate, source.private_key)
    return (source.url, source.version, *login, *tls)


class Subscriber:
    """One machine's messages, from bytes to its link."""

    def __init__(self, link: Link, source: MqttSource) -> None:
        self.link, self.source = link, source
        self.has_wildcard = "+" in source.topic or "#" in source.topic
        self._decoder = (
            PlainSamples(link, source.period_ms / 1e3, source.map)
            if source.period_ms
            else EdgeMessages(link, source.map)
        )

    def take(self, messages: Sequence[paho.MQTTMessage]) -> None:
        """A message that cannot be used is reported, and costs no other."""
        parsed = [items for message in messages if (items := self._parse(message))]
        if not self._decode([item for items in parsed for item in items]) and len(parsed) > 1:
            # What was sent already is dropped as a repeat.
            for items in parsed:
                self._decode(items)

    def _parse(self, message: paho.MQTTMessage) -> list[dict[str, Any]]:
        try:
            if len(message.payload) > LARGEST_MESSAGE:
                raise ValueError(f"it is over the limit of {LARGEST_MESSAGE >> 20} MiB")
            content = from_json(message.payload.removeprefix(b"\xef\xbb\xbf") or b"[]")
            items = content if isinstance(content, list) else [content]
            if not all(isinstance(item, dict) for item in items):
                raise ValueError("it is neither a JSON object nor a list of those")
        except ValueError as error:
            self._refuse(error)
            return []
        if message.retain:
            # The broker kept it from some earlier time, so only a header is still true.
            return [{"Header": head, "Payload": []} for i in items if (head := header_of(i))]
        return items

    def _decode(self, items: list[dict[str, Any]]) -> bool:
        try:
            self._decoder.take(items)
        except Exception as error:  # Nothing that one machine sends may cost the others their link.
            self._refuse(error)
            return False
        return True

    def _refuse(self, error: Exception) -> None:
        self.link.notices.alert("bad_message", f"a message on {self.source.topic}: {error}")


class Broker:
    """The socket is read in the event loop: all that is waiting, then each machine's share."""

    def __init__(self, subscribers: Sequence[Subscriber], home: Path) -> None:
        self._subscribers, self._home = subscribers, home
        self._source = subscribers[0].source
        self._id = f"cutwatch{secrets.token_hex(7)}"
        self._inbox: list[paho.MQTTMessage] = []
        self._routes: dict[str, list[Subscriber]] = {}
        self._failure: Exception | None = None

    async def run(self) -> None:
        await keep_connected([s.link for s in self._subscribers], self._source.url, self._session)

    async def _session(self) -> None:
        self._failure = None
        client = await asyncio.wrap_future(detached(self._connect))
        try:
            while True:
                status = self._read(client)
                self._dispatch()
                if self._failure:
                    raise self._failure
                if status := status or client.loop_write() or client.loop_misc():
                    raise ConnectionError(paho.error_string(status).rstrip("."))
                await asyncio.sleep(POLL_S)
        finally:
            if socket := client.socket():
                socket.close()

    def _connect(self) -> paho.Client:
        source, url = self._source, urlsplit(self._source.url)
        protocol = paho.MQTTv5 if source.version == "5" else paho.MQTTv311
        client = paho.Client(
            CallbackAPIVersion.VERSION2, self._id, protocol=protocol, reconnect_on_failure=False
        )
        client.on_connect, client.on_subscribe = self._on_connect, self._on_subscribe
        client.on_message = lambda _client, _data, message: self._inbox.append(message)
        if source.username:
            client.username_pw_set(source.username, source.read_password(self._home))
        if url.scheme == "mqtts":
            client.tls_set_context(self._tls())
        options: dict[str, Any] = {}
        # A 3.1.1 session never expires, so with that version none is left behind.
        if protocol == paho.MQTTv5:
            properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            properties.SessionExpiryInterval = SESSION_S
            properties.ReceiveMaximum = MOST_AT_ONCE
            properties.MaximumPacketSize = 2 * LARGEST_MESSAGE
            options = {"clean_start": False, "properties": properties}
        port = url.port or (8883 if url.scheme == "mqtts" else 1883)
        try:
            client.connect(url.hostname or "", port, KEEP_ALIVE_S, **options)
        except ssl.SSLCertVerificationError as error:
            raise InputError(f"its certificate is not trusted: {error.verify_message}") from None
        return client

    def _tls(self) -> ssl.SSLContext:
        source = self._source
        authority, certificate, key = (
            path and in_home(self._home, path)
            for path in (source.ca_file, source.certificate, source.private_key)
        )
        try:
            context = ssl.create_default_context(cafile=authority)
            if certificate:
                # An empty password makes an encrypted key fail, where None would prompt for it.
                context.load_cert_chain(certificate, key, "")
        except OSError as error:
            raise InputError(f"ca_file, certificate or private_key: {error}") from None
        return context

    def _on_connect(self, client: paho.Client, _: Any, __: Any, code: ReasonCode, ___: Any) -> None:
        if code.is_failure:
            passing = str(code) in ("Server unavailable", "Server busy")
            self._failure = (ConnectionError if passing else InputError)(f"refused: {code}")
        else:
            client.subscribe([(each.source.topic, 1) for each in self._subscribers])

    def _on_subscribe(self, _: Any, __: Any, ___: int, codes: list[ReasonCode], ____: Any) -> None:
        for each, code in zip(self._subscribers, codes, strict=False):
            if code.is_failure:
                refusal = f"not watched: the broker refuses {each.source.topic}: {code}"
                each.link.notices.alert("source_unusable", refusal)
            else:
                connected(each.link, self._source.url)

    def _read(self, client: paho.Client) -> MQTTErrorCode:
        """Each call of the client's reads one packet, or nothing if none is complete."""
        while True:
            count = len(self._inbox)
            status = client.loop_read()
            if status or len(self._inbox) in (count, MOST_AT_ONCE):
                return status

    def _dispatch(self) -> None:
        shares = defaultdict(list)
        for message in self._inbox:
            for subscriber in self._route(message.topic):
                shares[subscriber].append(message)
        self._inbox.clear()
        for subscriber, messages in shares.items():
            subscriber.take(messages)

    def _route(self, topic: str) -> list[Subscriber]:
        if topic not in self._routes:
            if len(self._routes) > 100 * len(self._subscribers):
                self._routes.clear()
            self._routes[topic] = [
                each
                for each in self._subscribers
                if topic == each.source.topic
                or (each.has_wildcard and paho.topic_matches_sub(each.source.topic, topic))
            ]
        return self._routes[topic]
