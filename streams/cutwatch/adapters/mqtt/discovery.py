"""Listens on an MQTT broker for the topic on which a machine publishes its samples."""

import asyncio
import secrets
import time
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import paho.mqtt.client as paho
from paho.mqtt.reasoncodes import ReasonCode

from cutwatch.adapters.detached import detached
from cutwatch.adapters.discovery.heard import Heard
from cutwatch.adapters.discovery.source import Discovery, Entry, Request, checked, map_of, period_ms
from cutwatch.adapters.mqtt.connector import dial
from cutwatch.adapters.mqtt.edge import header_of
from cutwatch.adapters.mqtt.gathering import SHORTEST_S
from cutwatch.adapters.mqtt.messages import objects_in
from cutwatch.adapters.mqtt.settings import MqttSettings
from cutwatch.adapters.mqtt.subscriber import Message
from cutwatch.adapters.mqtt.topics import EdgeTopics, PlainTopic
from cutwatch.bus import mqtt
from cutwatch.errors import InputError
from cutwatch.model.roles import SIGNALS
from cutwatch.traces.formats.edge.recorder import read_header

# Topics beyond so many are not listened to, and so many are named in a message.
MOST_TOPICS, _MOST_LISTED = 200, 20
# A key that is in fewer of the samples than this share is sent only when it changes.
_ALWAYS = 0.95
_CLOCKS = ("time", "sequence")


class MqttDiscovery(Discovery):
    """A topic may follow the broker's address, as in mqtt://broker/plant/lathe-4."""

    def __init__(self, request: Request) -> None:
        mapping = {role: key for role, key in request.mapping.items() if role not in _CLOCKS}
        super().__init__(replace(request, mapping=mapping))
        self._mapping = request.mapping
        scheme, _, rest = request.address.partition("://")
        host, _, topic = rest.partition("/")
        self._section = {**request.adapter, "protocol": "mqtt", "url": f"{scheme}://{host}"}
        self._section["topic"] = topic or self._section.get("topic", "#")
        # An unknown format is checked as Edge's, which needs no period.
        unknown = {"format": "edge", "period_ms": None, "on_change": False}
        self._source = checked(MqttSettings, self._section | unknown)
        self._plain: dict[str, PlainTopic] = {}
        self._edges: dict[str, EdgeTopics] = {}
        self._passed_over: dict[str, str] = {}
        self._failure: Exception | None = None

    @property
    def count(self) -> int:
        plain = sum(each.recorder.count for each in self._plain.values())
        return plain + sum(each.recorder.count for each in self._edges.values())

    async def listen(self) -> None:
        name = f"cutwatch{secrets.token_hex(7)}"
        dialling = detached(lambda: dial(self._source, self.request.home, name, None))
        client = await asyncio.wrap_future(dialling)
        client.on_connect, client.on_subscribe = self._on_connect, self._on_subscribe
        try:
            while True:
                for message in await client.receive():
                    self.take(message)
                if self._failure:
                    raise self._failure
                await asyncio.sleep(SHORTEST_S)
        finally:
            client.disconnect()

    def heard(self) -> Heard:
        topic, found = self._only_machine()
        self.name = next((each for each in topic.split("/")[::-1] if each != "#"), self.name)
        if isinstance(found, EdgeTopics):
            return found.heard()
        return found.heard(self._mapping, self.request.time.period_s)

    def is_ready(self) -> bool:
        """Another topic may be chattering while the machine has yet to begin."""
        return bool(self._machines())

    def entry(self, heard: Heard, roles: Mapping[str, int], pace_s: float) -> Entry:
        topic, found = self._only_machine()
        section: Entry = self._section | {"topic": topic} | map_of(heard, roles)
        if isinstance(found, EdgeTopics):
            return {"adapter": section | {"format": "edge"}}
        if clocks := {role: key for role, key in found.clocks.items() if key != role}:
            section["map"] = section.get("map", {}) | clocks
        sent = [
            len(heard.values[at][0])
            for role, at in roles.items()
            if role in SIGNALS and at in heard.values
        ]
        if min(sent) < _ALWAYS * found.samples:
            section.setdefault("on_change", True)
        # A counter's step is the period, however seldom the values change.
        stated_s = heard.period_s if "sequence" in found.clocks else None
        period = float(f"{stated_s * 1e3:.6g}") if stated_s else period_ms(pace_s)
        return {"adapter": {"period_ms": period} | section}

    def _machines(self) -> dict[str, PlainTopic | EdgeTopics]:
        found: dict[str, PlainTopic | EdgeTopics] = {
            _covering(edge.topics): edge for edge in self._edges.values() if edge.recorder.count
        }
        return found | {topic: each for topic, each in self._plain.items() if each.has_signals}

    def _only_machine(self) -> tuple[str, PlainTopic | EdgeTopics]:
        found, asked = self._machines(), self._section["topic"]
        if len(found) == 1:
            return next(iter(found.items()))
        if found:
            listed = ", ".join(sorted(found)[:_MOST_LISTED])
            raise InputError(f"{len(found)} topics have samples; choose one with --topic: {listed}")
        causes = self._passed_over | {
            topic: "its values are in nested objects, and must be in one flat object"
            if each.is_nested
            else "it has no stream of numbers with a time or a counter"
            for topic, each in self._plain.items()
        }
        listed = "".join(f"\n  {t}: {c}" for t, c in sorted(causes.items())[:_MOST_LISTED])
        raise InputError(f"no samples came on {asked}{listed}")

    def _on_connect(self, client: paho.Client, _: Any, __: Any, code: ReasonCode, ___: Any) -> None:
        if code.is_failure:
            self._failure = mqtt.refusal(code)
        else:
            # Not as one of a shared group, which would take messages from its adapter.
            client.subscribe(self._source.topic_filter)

    def _on_subscribe(self, _: Any, __: Any, ___: int, codes: list[ReasonCode], ____: Any) -> None:
        self.is_listening = True
        if codes[0].is_failure:
            self._failure = InputError(f"it refuses {self._section['topic']}; give --topic")

    def take(self, message: Message) -> None:
        topic = message.topic
        known: list[Collection[str]] = [self._plain, self._edges, self._passed_over]
        if sum(map(len, known)) >= MOST_TOPICS and not any(topic in each for each in known):
            if not self.notes:
                self.notes.append(f"only the first {MOST_TOPICS} topics were heard; give --topic")
            return
        try:
            for item in objects_in(message):
                self._take_item(topic, item)
        except (InputError, ValueError) as error:
            self._passed_over[topic] = str(error)

    def _take_item(self, topic: str, item: Mapping[str, Any]) -> None:
        if isinstance(described := header_of(item), dict):
            header = read_header(described)
            if topic not in self._edges or self._edges[topic].header != header:
                self._edges[topic] = EdgeTopics(header)
                self._edges[topic].topics.add(topic)
        elif not any(key == "Payload" or key.startswith("HF") for key in item):
            self._plain.setdefault(topic, PlainTopic()).take(item, time.monotonic())
            return
        # A payload belongs to the header on its own topic, or else on one beside it.
        beside = [each for each in self._edges if _parent(each) == _parent(topic)]
        if topic not in self._edges and len(beside) != 1:
            raise InputError("Edge's Header has not come: restart the recording, or retain that")
        edge = self._edges[topic if topic in self._edges else beside[0]]
        edge.topics.add(topic)
        payload = item.get("Payload", item)
        for each in payload if isinstance(payload, list) else [payload]:
            if isinstance(each, dict):
                edge.take(each)


def _parent(topic: str) -> str:
    return topic.rpartition("/")[0]


def _covering(topics: set[str]) -> str:
    return min(topics) if len(topics) == 1 else f"{_parent(min(topics))}/#".lstrip("/")


DISCOVERY = MqttDiscovery
