"""Probes an MTConnect agent, and listens to every sample and event of one device."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping
from urllib.parse import quote

import aiohttp

from cutwatch.adapters.discovery.heard import Heard
from cutwatch.adapters.discovery.source import Discovery, Entry, Request, checked, map_of, period_ms
from cutwatch.adapters.mtconnect.connector import (
    MOST_OBSERVATIONS,
    agent_url,
    open_client,
    whole_document,
)
from cutwatch.adapters.mtconnect.settings import MTConnectSettings
from cutwatch.adapters.mtconnect.streams import BufferPosition, OutOfRangeError, read_position
from cutwatch.adapters.plain_samples import unix_time
from cutwatch.adapters.resampling.jitter import StampedValues
from cutwatch.errors import InputError
from cutwatch.traces.formats.mtconnect import devices
from cutwatch.traces.formats.mtconnect.devices import UNAVAILABLE, DataItemSignal
from cutwatch.traces.formats.safe_xml import Element

# Values carry their own times, so asking more often would show nothing more.
_ASK_EVERY_S = 0.25


class MTConnectDiscovery(Discovery):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self._section = {**request.adapter, "protocol": "mtconnect", "url": request.address}
        self._source = checked(MTConnectSettings, self._section)
        self._items: list[DataItemSignal] = []
        self._by_item: dict[str, list[int]] = defaultdict(list)
        self._series: dict[int, StampedValues] = defaultdict(StampedValues)

    async def listen(self) -> None:
        async with open_client(self._source, self.request.home) as http:
            url = await self._probe(http)
            position = None
            while True:
                try:
                    position = await self._next(http, url, position)
                except OutOfRangeError:
                    position = None
                if position is None or position.next_sequence > position.last_sequence:
                    await asyncio.sleep(_ASK_EVERY_S)

    def heard(self) -> Heard:
        signals = [each.signal for each in self._items]
        # The adapter tells the working spindle by the speeds.
        return Heard(signals, self.recorder.values(), self.recorder.words(), reported=["spindle"])

    def entry(self, heard: Heard, roles: Mapping[str, int], pace_s: float) -> Entry:
        return {
            "adapter": {"period_ms": period_ms(pace_s), **self._section, **map_of(heard, roles)}
        }

    async def _probe(self, http: aiohttp.ClientSession) -> str:
        """The URL of the device's documents."""
        url, wanted = agent_url(self._source), self._source.device
        offered = devices.read_devices(await _get(http, f"{url}/probe"))
        try:
            device = devices.pick_device(offered, wanted)
        except InputError as error:
            raise InputError(f"{error} with --device") from None
        self.name, self._uuid = device.name, device.uuid
        self._items = devices.signals_of(device.items)
        for index, each in enumerate(self._items):
            self._by_item[each.item.id].append(index)
        self.is_listening = True
        return f"{url}/{quote(device.name, safe='')}" if len(offered) > 1 else url

    async def _next(
        self, http: aiohttp.ClientSession, url: str, position: BufferPosition | None
    ) -> BufferPosition:
        if position is None:
            root = await _get(http, f"{url}/current")
        else:
            count = max(1, min(MOST_OBSERVATIONS, position.buffer_size - 1))
            root = await _get(http, f"{url}/sample?from={position.next_sequence}&count={count}")
        now = read_position(root)
        if position and position.instance != now.instance:
            raise ConnectionError("the agent has started again")
        for stream in root.iter("{*}DeviceStream"):
            if stream.get("uuid", self._uuid) == self._uuid:
                for element in stream.iter():
                    for index in self._by_item.get(element.get("dataItemId"), ()):
                        self._observe(index, element)
        return now

    def _observe(self, index: int, element: Element) -> None:
        described, text = self._items[index], (element.text or "").strip()
        if text in ("", UNAVAILABLE):
            return
        time, item = unix_time(element.get("timestamp", "")), described.item
        if not item.time_series:
            sampled = item.category == "SAMPLE"
            self.recorder.add(index, time, described.value(text) if sampled else text)
        elif rate := devices.positive(element.get("sampleRate")) or item.sample_rate:
            values = [described.value(each) for each in text.split()]
            self.recorder.extend(index, self._series[index].times(time, len(values), rate), values)


async def _get(http: aiohttp.ClientSession, url: str) -> Element:
    async with http.get(url, allow_redirects=False) as response:
        return await whole_document(response)


DISCOVERY = MTConnectDiscovery
