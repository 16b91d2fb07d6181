"""One machine's MQTT messages, from their bytes to its link."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

from pydantic_core import from_json

from cutwatch.adapters.mqtt.edge import EdgeMessages, header_of
from cutwatch.adapters.mqtt.settings import MqttSettings
from cutwatch.adapters.mqtt.subscriber import Message
from cutwatch.adapters.plain_samples import PlainSamples
from cutwatch.adapters.publishing.link import Link

LARGEST_MESSAGE = 16 << 20


class MachineMessages:
    def __init__(self, link: Link, source: MqttSettings) -> None:
        self.link, self.source = link, source
        self.topic_filter = source.topic_filter
        self.has_wildcard = "+" in source.topic or "#" in source.topic
        self._decoder = (
            PlainSamples(link, source.period_ms / 1e3, source.map, on_change=source.on_change)
            if source.period_ms
            else EdgeMessages(link, source.map)
        )

    def take(self, messages: Sequence[Message]) -> None:
        """A message that cannot be used is reported, and costs no other."""
        parsed = [*map(self._parse, messages)]
        if len(parsed) == 1 or not self._decode([*chain(*parsed)]):
            # What was sent already is dropped as a repeat.
            for items in parsed:
                self._decode(items)

    def _parse(self, message: Message) -> list[dict[str, Any]]:
        try:
            return objects_in(message)
        except ValueError as error:
            self._refuse(error)
            return []

    def _decode(self, items: list[dict[str, Any]]) -> bool:
        try:
            self._decoder.take(items)
        except Exception as error:  # Nothing that one machine sends may cost the others their link.
            self._refuse(error)
            return False
        return True

    def _refuse(self, error: Exception) -> None:
        self.link.notices.alert("bad_message", f"a message on {self.source.topic}: {error}")


def objects_in(message: Message) -> list[dict[str, Any]]:
    """Raises ValueError."""
    if len(message.payload) > LARGEST_MESSAGE:
        raise ValueError(f"it is over the limit of {LARGEST_MESSAGE >> 20} MiB")
    content = from_json(message.payload.removeprefix(b"\xef\xbb\xbf") or b"[]")
    items = content if isinstance(content, list) else [content]
    if not {dict}.issuperset(map(type, items)):
        raise ValueError("it is neither a JSON object nor a list of those")
    if message.retain:
        # The broker kept it from some earlier time, so only a header is still true.
        return [{"Header": head, "Payload": []} for i in items if (head := header_of(i))]
    return items
