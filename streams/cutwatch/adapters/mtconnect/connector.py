"""Follow one device of an MTConnect agent: `probe`, `current`, then a streaming `sample`."""

import asyncio
import base64
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from pathlib import Path
from typing import Self
from urllib.parse import quote

import aiohttp

from cutwatch.adapters.connector import Connector
from cutwatch.adapters.mtconnect.settings import MTConnectSettings
from cutwatch.adapters.mtconnect.streams import (
    BufferPosition,
    DeviceReader,
    OutOfRangeError,
    read_position,
)
from cutwatch.adapters.publishing.link import Link
from cutwatch.errors import InputError
from cutwatch.settings.tls import tls_context
from cutwatch.traces.formats import safe_xml
from cutwatch.traces.formats.mtconnect import devices
from cutwatch.traces.formats.safe_xml import Element, local_name

HEARTBEAT_MS = 1000
# An agent that misses several heartbeats is taken for lost, before the monitor says so.
SILENT_S = 4.0
# A document costs much the same whatever it holds, so the more agents a process follows, the less
# often it asks each for one. The longest interval stays under the heartbeat's.
SHORTEST_INTERVAL_MS, INTERVAL_PER_AGENT_MS, LONGEST_INTERVAL_MS = 20, 2, 900
# A slow source's sweep is asked for this soon, so that its alarm does not wait for the next.
PROMPT_INTERVAL_MS = 100
MOST_OBSERVATIONS = 5000
LARGEST_DOCUMENT = 32 << 20
MOST_HEADER_LINES = 50


class MTConnectConnector(Connector[MTConnectSettings]):
    """A reconnect resumes by sequence, so loses nothing that the agent's buffer still holds."""

    def __init__(self, link: Link, source: MTConnectSettings, agents: int = 1) -> None:
        """`agents` is how many this process follows."""
        super().__init__(link, source)
        self._agent_url = agent_url(source)
        self._url = self._url_of(source.device)
        asked_ms = min(round(source.period_ms), PROMPT_INTERVAL_MS)
        crowded_ms = min(INTERVAL_PER_AGENT_MS * agents, LONGEST_INTERVAL_MS)
        self._interval_ms = max(asked_ms, SHORTEST_INTERVAL_MS, crowded_ms)
        # None until the device is probed, and whenever its agent has started again.
        self._device: DeviceReader | None = None
        self._instance = ""
        # None until the current values are known, and whenever some have been missed.
        self._position: BufferPosition | None = None

    @classmethod
    def for_machines(cls, machines: Sequence[tuple[Link, MTConnectSettings]]) -> list[Self]:
        return [cls(link, source, len(machines)) for link, source in machines]

    async def read(self) -> None:
        async with open_client(self.source, self.link.settings.home) as http:
            try:
                await self._resume(http)
                # The agent has just answered, so a new start needs no wait. A second one does.
                await self._resume(http)
            except InputError:
                # Resuming would bring the same document, for as long as the agent holds it.
                self._skip_to_current()
                raise
            except aiohttp.ClientConnectorCertificateError as error:
                raise InputError(f"its certificate is not trusted: {error}") from None

    async def _resume(self, http: aiohttp.ClientSession) -> None:
        """Follow the agent until the place in its buffer is lost."""
        try:
            if self._device is None:
                await self._probe(http)
            if self._position is None:
                self._take(await self._fetch(http, "current"))
            while self._position:
                await self._follow(http, self._position)
        except OutOfRangeError as error:
            # A new agent's buffer is short of any old sequence, and only the header tells.
            if not self._has_restarted(error.instance):
                self.link.notices.warn(
                    "range", "the agent's buffer no longer holds the next values (OUT_OF_RANGE)"
                )
                self._skip_to_current()

    def _has_restarted(self, instance: str) -> bool:
        if restarted := bool(instance and self._instance) and instance != self._instance:
            self.link.notices.warn("instance", "the agent has started again, with a new buffer")
            self._device = self._position = None
        return restarted

    def _url_of(self, device: str | None) -> str:
        return f"{self._agent_url}/{quote(device, safe='')}" if device else self._agent_url

    def _skip_to_current(self) -> None:
        if self._device:
            self._device.grid.cut_off()
        self._position = None

    async def _probe(self, http: aiohttp.ClientSession) -> None:
        source = self.source
        root = await self._fetch(http, "probe")
        if source.device and local_name(root) == "MTConnectError":
            # Up to version 1.4, an agent finds a device only by its name, and not by its uuid.
            self._url = self._agent_url
            root = await self._fetch(http, "probe")
        if local_name(root) == "MTConnectError":
            raise InputError(f"the agent answers: {' '.join(' '.join(root.itertext()).split())}")
        device = devices.pick_device(devices.read_devices(root), source.device)
        if source.device and self._url == self._agent_url:
            self._url = self._url_of(device.name)
        self._device = DeviceReader(
            device, source.map, source.period_ms / 1e3, source.hold_ms / 1e3
        )
        header = root.find("{*}Header")
        self._instance = "" if header is None else header.get("instanceId", "")

    async def _fetch(self, http: aiohttp.ClientSession, request: str) -> Element:
        async with http.get(f"{self._url}/{request}", allow_redirects=False) as response:
            return await whole_document(response)

    async def _follow(self, http: aiohttp.ClientSession, position: BufferPosition) -> None:
        query = {
            "from": position.next_sequence,
            "count": max(1, min(MOST_OBSERVATIONS, position.buffer_size - 1)),
            "interval": self._interval_ms,
            "heartbeat": HEARTBEAT_MS,
        }
        async with http.get(f"{self._url}/sample", params=query, allow_redirects=False) as response:
            if response.content_type.startswith("multipart/"):
                self.connected()
                async with aclosing(_parts(response.content)) as parts:
                    async for part in parts:
                        self._take_part(part)
                        if self._position is None:
                            return
                raise ConnectionError("the agent ended the stream")
            # An agent that cannot stream answers once, and is asked again.
            self._take(await whole_document(response))
            self.link.notices.resolve("connection", f"connected to {self._url} again")
        now = self._position
        if now and not position.next_sequence < now.next_sequence <= now.last_sequence:
            await asyncio.sleep(self._interval_ms / 1e3)

    def _take_part(self, part: bytes) -> None:
        try:
            self._take(safe_xml.parse(part))
        except InputError as error:
            self.link.notices.alert("bad_message", f"a document from {self._url}: {error}")
            self._skip_to_current()

    def _take(self, root: Element) -> None:
        assert self._device
        position = read_position(root)
        if self._has_restarted(position.instance):
            return
        self._instance = position.instance
        self._device.read(root, self._position.next_sequence if self._position else 0)
        self.link.resample(self._device.grid, self._device.by_speed)
        # Some agents' heartbeats name an earlier sequence than their last document did.
        if not self._position or position.next_sequence >= self._position.next_sequence:
            self._position = position


def agent_url(source: MTConnectSettings) -> str:
    return source.url.rstrip("/").removesuffix("/probe").removesuffix("/current")


def open_client(source: MTConnectSettings, home: Path) -> aiohttp.ClientSession:
    headers = {"Accept": "application/xml"}
    if source.username:
        login = f"{source.username}:{source.read_password(home) or ''}"
        headers["Authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
    tls = tls_context(home, source.ca_file) if source.ca_file else True
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(ssl=tls),
        headers=headers,
        timeout=aiohttp.ClientTimeout(total=None, sock_connect=SILENT_S, sock_read=SILENT_S),
    )


async def whole_document(response: aiohttp.ClientResponse) -> Element:
    body = bytearray()
    async for chunk in response.content.iter_any():
        body += chunk
        _check_size(len(body))
    # An agent's error document comes with any status, and says more than that does.
    if response.status != 200 and b"MTConnectError" not in body:
        kind = ConnectionError if response.status >= 500 else InputError
        raise kind(f"HTTP {response.status} {response.reason} for {response.url.path}")
    return safe_xml.parse(bytes(body).strip())


async def _parts(content: aiohttp.StreamReader) -> AsyncGenerator[bytes, None]:
    """Each part as soon as it is whole. MIME readers wait for the boundary, which comes with the
    next part; the standard gives every part a Content-length instead."""
    length, lines = None, 0
    while line := await content.readline():
        name, _, value = line.partition(b":")
        lines += 1
        if name.strip().lower() == b"content-length" and value.strip().isdigit():
            length = _check_size(int(value))
        elif length is not None and not line.strip():
            yield (await content.readexactly(length)).strip()
            length, lines = None, 0
        elif lines > MOST_HEADER_LINES:
            raise InputError("a part of the agent's stream has no Content-length")


def _check_size(size: int) -> int:
    if size > LARGEST_DOCUMENT:
        raise InputError(f"a document is over the limit of {LARGEST_DOCUMENT >> 20} MiB")
    return size


CONNECTOR = MTConnectConnector
