"""Two JSON objects go out, `actions` and `signals`. The machine sends `echo` and `reset`."""

import json
import logging
import secrets
from collections import deque
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any

from pydantic import TypeAdapter, ValidationError

from cutwatch.bus import mqtt
from cutwatch.model.reactions import Action
from cutwatch.reactions.mqtt.settings import MqttSettings
from cutwatch.reactions.plc import ANSWER_S, Caller, Value
from cutwatch.settings.reactions import DETAILS, SIGNALS
from cutwatch.settings.tls import tls_context

log = logging.getLogger(__name__)

KEEPALIVE_S = 5
# Changes of reset that are kept until they are read, so that a short press is not missed.
MOST_LEVELS = 4
NOTHING_SET: dict[str, Value] = {
    **{action.value: False for action in Action},
    **dict.fromkeys(DETAILS, 0),
    "tool_name": "",
}
_OBJECT = TypeAdapter(dict[str, Any])
_LEVEL = TypeAdapter(bool)


class MqttPlc:
    details: tuple[str, ...] = DETAILS

    def __init__(self, link: mqtt.MqttPublisher, settings: MqttSettings, caller: Caller) -> None:
        self._link, self._settings, self._caller = link, settings, caller
        self._topic = settings.topic_of(caller.machine)
        self._actions = dict(NOTHING_SET)
        self._signals: dict[str, Value] = dict.fromkeys(SIGNALS, False)
        self._heard = {"actions": dict(NOTHING_SET), "echo": dict(NOTHING_SET)}
        self._heartbeat = False
        self._levels = deque([False], maxlen=MOST_LEVELS)

    async def begin(self) -> None:
        """Take up the actions that the broker has retained, which only a reset may clear."""
        for name in self._heard:
            await self._link.subscribe(f"{self._topic}/{name}", partial(self._hear, name))
        await self._link.subscribe(f"{self._topic}/reset", self._hear_reset)
        # The answer to this follows what was retained.
        await self._link.subscribe(f"{self._topic}/signals", self._hear_signals)
        self._actions = dict(self._heard["actions"])

    async def write(self, values: Mapping[str, Value]) -> None:
        actions = {name: values.get(name, value) for name, value in self._actions.items()}
        if actions != self._actions:
            await self._publish("actions", actions, retain=True)
            self._actions = actions
        if values.keys() & SIGNALS:
            self._signals = {name: values.get(name, self._signals[name]) for name in SIGNALS}
            self._heartbeat = bool(self._signals["heartbeat"])
            await self._publish("signals", self._signals, retain=False)

    async def read(self) -> dict[str, Value | None]:
        self._link.need_connection()
        back = self._heard["echo" if self._settings.echo else "actions"]
        confirmed = {name: x if back[name] == x else None for name, x in self._actions.items()}
        return {**confirmed, **self._signals, "heartbeat": self._heartbeat}

    async def read_reset(self) -> bool:
        if len(self._levels) > 1:
            self._levels.popleft()
        return self._levels[0]

    async def _publish(self, name: str, values: dict[str, Value], *, retain: bool) -> None:
        topic, payload = f"{self._topic}/{name}", json.dumps(values)
        self._caller.check_turn()
        if denial := await self._link.publish(topic, payload, retain=retain, timeout_s=ANSWER_S):
            raise ConnectionError(f"publishing to {topic}: {denial}")

    def _hear(self, name: str, payload: bytes, retained: bool) -> None:
        # A retained echo may be of a PLC that is long off.
        if name == "echo" and retained:
            return
        try:
            said = _OBJECT.validate_json(payload or b"{}")
        except ValidationError:
            log.warning("%s/%s: %.60r is no JSON object", self._topic, name, payload)
            return
        self._heard[name] = {key: said.get(key, value) for key, value in NOTHING_SET.items()}

    def _hear_signals(self, payload: bytes, retained: bool) -> None:
        """So that a second writer's heartbeat shows, as it does in a PLC."""
        with suppress(ValidationError):
            self._heartbeat = bool(_OBJECT.validate_json(payload).get("heartbeat"))

    def _hear_reset(self, payload: bytes, retained: bool) -> None:
        try:
            level = _LEVEL.validate_python(payload.strip() or False)
        except ValidationError:
            log.warning("%s/reset: %.60r is neither true nor false", self._topic, payload)
            return
        if retained:
            self._levels = deque([level], maxlen=MOST_LEVELS)
        elif level != self._levels[-1]:
            self._levels.append(level)


@asynccontextmanager
async def connect(settings: MqttSettings, caller: Caller) -> AsyncIterator[MqttPlc]:
    files = settings.ca_file, settings.certificate, settings.private_key
    tls = tls_context(caller.home, *files) if settings.url.startswith("mqtts") else None
    name = f"cutwatch-{secrets.token_hex(7)}"
    dial = partial(mqtt.connect, settings.url, name, settings, caller.home, tls, KEEPALIVE_S)
    async with mqtt.publishing(dial) as link:
        plc = MqttPlc(link, settings, caller)
        await plc.begin()
        yield plc
