"""An MQTT client that knows whether the broker took a message.

Only MQTT 5 tells: over 3.1.1 a broker acknowledges what its ACL denies, and drops it.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

import aiomqtt
from aiomqtt.exceptions import MqttConnectError
from paho.mqtt.client import MQTT_ERR_SUCCESS
from paho.mqtt.reasoncodes import ReasonCode

from cutwatch.mes.policy import UndeliveredError

ANSWER_S = 10.0
UNSUPPORTED_VERSION = 0x84


class MqttPublisher(aiomqtt.Client):
    """aiomqtt's own `publish` discards the reason code of the broker's acknowledgement."""

    def __init__(self, *arguments: Any, protocol: aiomqtt.ProtocolVersion, **options: Any) -> None:
        super().__init__(*arguments, protocol=protocol, **options)
        self.hears_denials = protocol == aiomqtt.ProtocolVersion.V5
        self._answers: dict[int, asyncio.Future[ReasonCode]] = {}

    async def hand_over(
        self, topic: str, payload: bytes | str, *, retain: bool = False, timeout: float = ANSWER_S
    ) -> None:
        """At QoS 1. Raises UndeliveredError if the broker denies it, MqttError if it is silent."""
        sent = self._client.publish(topic, payload, qos=1, retain=retain)
        if sent.rc != MQTT_ERR_SUCCESS:
            raise aiomqtt.MqttCodeError(sent.rc)
        self._answers[sent.mid] = answer = asyncio.get_running_loop().create_future()
        try:
            async with asyncio.timeout(timeout):
                reason = await answer
        except TimeoutError:
            raise aiomqtt.MqttError(f"no answer within {timeout:g} s") from None
        finally:
            self._answers.pop(sent.mid, None)
        if reason.is_failure:
            raise UndeliveredError(f"the broker denies publishing to {topic}: {reason}")

    def _on_publish(
        self,
        client: object,
        userdata: object,
        mid: int,
        reason_code: ReasonCode,
        properties: object,
    ) -> None:
        if (answer := self._answers.get(mid)) and not answer.done():
            answer.set_result(reason_code)


@asynccontextmanager
async def connected(make: Callable[..., MqttPublisher]) -> AsyncIterator[MqttPublisher]:
    """Over MQTT 5, or over 3.1.1 if the broker says that it does not know 5."""
    async with AsyncExitStack() as stack:
        try:
            client = await stack.enter_async_context(make(protocol=aiomqtt.ProtocolVersion.V5))
        except MqttConnectError as error:
            if error.rc != UNSUPPORTED_VERSION:
                raise
            client = await stack.enter_async_context(make(protocol=aiomqtt.ProtocolVersion.V311))
        yield client
