"""The MQTT client, paho, for all who read from a broker or publish to one."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar, cast
from urllib.parse import urlsplit

import paho.mqtt.client as paho
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from cutwatch.errors import InputError
from cutwatch.settings.secrets import Login

Result = TypeVar("Result")

PORTS = {"mqtt": 1883, "mqtts": 8883}
# A broker answers in milliseconds. One that is silent this long is taken for lost.
ANSWER_S = 10.0


def connect(
    url: str,
    client_id: str,
    login: Login,
    home: Path,
    tls: ssl.SSLContext | None,
    keepalive_s: int,
    *,
    version: str = "5",
    will: tuple[str, str] | None = None,
    session: Properties | None = None,
    kind: type[paho.Client] = paho.Client,
) -> paho.Client:
    """Block until the request to connect is sent. The answer comes to the client's `on_connect`.

    `will` is a topic and the text to retain there if this client dies. With `session`, an MQTT 5
    broker resumes the client's last one. The client never reconnects by itself.
    Raises InputError for what only a person can mend, and otherwise OSError.
    """
    protocol = paho.MQTTv5 if version == "5" else paho.MQTTv311
    client = kind(
        CallbackAPIVersion.VERSION2, client_id, protocol=protocol, reconnect_on_failure=False
    )
    parts = urlsplit(url)
    if login.username:
        client.username_pw_set(login.username, login.read_password(home))
    if parts.scheme == "mqtts":
        client.tls_set_context(tls)
    if will:
        client.will_set(*will, qos=1, retain=True)
    options: dict[str, Any] = {}
    if session and version == "5":
        options = {"clean_start": False, "properties": session}
    try:
        client.connect(
            parts.hostname or "", parts.port or PORTS[parts.scheme], keepalive_s, **options
        )
    except ssl.SSLCertVerificationError as error:
        raise InputError(f"its certificate is not trusted: {error.verify_message}") from None
    # Or a message would wait up to 40 ms for the broker to acknowledge the one before.
    cast(socket.socket, client.socket()).setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return client


def refusal(code: ReasonCode) -> Exception:
    """The error for a refused connection: InputError, unless waiting may mend it."""
    passing = str(code) in ("Server unavailable", "Server busy")
    return (ConnectionError if passing else InputError)(f"refused: {code}")


class MqttPublisher:
    """Publishes from an event loop, and tells whether the broker took each message.

    Only MQTT 5 tells: over 3.1.1 a broker acknowledges what its ACL denies, and drops it.
    """

    def __init__(self, client: paho.Client) -> None:
        self.hears_denials = client.protocol == paho.MQTTv5
        self._client, self._loop = client, asyncio.get_running_loop()
        self._greeting: asyncio.Future[ReasonCode] = self._loop.create_future()
        self._lost: asyncio.Future[ReasonCode] = self._loop.create_future()
        self._answers: dict[int, asyncio.Future[ReasonCode]] = {}
        client.on_connect = lambda _c, _d, _f, code, _p: self._tell(lambda: self._greeting, code)
        client.on_disconnect = lambda _c, _d, _f, code, _p: self._tell(lambda: self._lost, code)
        client.on_publish = lambda _c, _d, mid, code, _p: self._tell(
            lambda: self._answers.get(mid), code
        )
        client.on_subscribe = lambda _c, _d, mid, codes, _p: self._tell(
            lambda: self._answers.get(mid), codes[0]
        )
        client.loop_start()

    async def greeting(self) -> ReasonCode:
        """The broker's answer to the request to connect."""
        return await self._answer(self._greeting, ANSWER_S)

    async def publish(
        self, topic: str, payload: bytes | str, *, retain: bool = False, timeout_s: float = ANSWER_S
    ) -> str | None:
        """At QoS 1. The broker's reason if it denies it. Raises ConnectionError with no answer."""
        sent = self._client.publish(topic, payload, qos=1, retain=retain)
        return await self._denial(sent.rc, sent.mid, timeout_s)

    async def subscribe(self, topic: str, take: Callable[[bytes, bool], None]) -> None:
        """`take` is called on the event loop with each payload, and whether it was retained."""

        def hear(_c: object, _d: object, message: paho.MQTTMessage) -> None:
            with suppress(RuntimeError):  # The loop is closed.
                self._loop.call_soon_threadsafe(take, bytes(message.payload), message.retain)

        self._client.message_callback_add(topic, hear)
        error, mid = self._client.subscribe(topic, qos=1)
        if denial := await self._denial(error, mid or 0, ANSWER_S):
            raise InputError(f"subscribing to {topic}: {denial}")

    def need_connection(self) -> None:
        if self._lost.done():
            raise ConnectionError("the connection was lost")

    async def _denial(self, error: MQTTErrorCode, mid: int, timeout_s: float) -> str | None:
        if error:
            raise ConnectionError(paho.error_string(error).rstrip("."))
        self._answers[mid] = answer = self._loop.create_future()
        try:
            code = await self._answer(answer, timeout_s)
        finally:
            self._answers.pop(mid, None)
        return str(code) if code.is_failure else None

    async def watch(self) -> None:
        """Raise ConnectionError once the connection is lost."""
        await self._answer(self._loop.create_future(), None)

    async def _answer(self, answer: asyncio.Future[Result], timeout_s: float | None) -> Result:
        either: list[asyncio.Future[Any]] = [answer, self._lost]
        await asyncio.wait(either, timeout=timeout_s, return_when=asyncio.FIRST_COMPLETED)
        if answer.done():
            return answer.result()
        self.need_connection()
        raise ConnectionError(f"no answer within {timeout_s:g} s")

    def _tell(
        self, find: Callable[[], asyncio.Future[ReasonCode] | None], code: ReasonCode
    ) -> None:
        """Called in paho's thread, where an answer can come before `publish` has noted its id."""

        def settle() -> None:
            if (future := find()) and not future.done():
                future.set_result(code)

        with suppress(RuntimeError):  # The loop is closed.
            self._loop.call_soon_threadsafe(settle)


@asynccontextmanager
async def publishing(dial: Callable[..., paho.Client]) -> AsyncIterator[MqttPublisher]:
    """Over MQTT 5, or else 3.1.1. `dial` is `connect`, given all but its `version`."""
    for version in ("5", "3.1.1"):
        client = await asyncio.to_thread(dial, version=version)
        try:
            publisher = MqttPublisher(client)
            if not (code := await publisher.greeting()).is_failure:
                yield publisher
                return
        finally:
            client.disconnect()  # This ends paho's thread too.
        if str(code) != "Unsupported protocol version":
            break
    raise refusal(code)
