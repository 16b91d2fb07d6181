"""As much of an MTConnect agent as a client meets: a buffer, `probe`, `current` and `sample`."""

import asyncio
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count, islice

from aiohttp import web

from cutwatch.lab.controls.ports import HOST

BOUNDARY = "a8e12eced4fb871ac096a99bf9728425"
_instances = count(int(time.time()))


def stamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="microseconds")[:-6] + "Z"


class SimulatedAgent:
    """`devices` is the content of the Devices element, and has one device."""

    def __init__(self, devices: str, name: str, uuid: str, buffer_size: int = 131_072) -> None:
        self._devices, self._name, self._uuid = devices, name, uuid
        # Each observation's group (Samples or Events) and its XML.
        self._buffer: deque[tuple[str, str]] = deque(maxlen=buffer_size)
        self._changed = asyncio.Event()
        self._streams: set[asyncio.Transport] = set()
        self._runner: web.AppRunner | None = None
        self.restart()

    def restart(self) -> None:
        """Forget everything and drop every client, as an agent does that is started again."""
        self.instance = next(_instances)
        self._next = 1
        self._buffer.clear()
        self._current: dict[str, tuple[str, tuple[str, str]]] = {}
        for transport in self._streams:
            transport.abort()

    def observe(
        self, group: str, tag: str, item: str, seconds: float, text: str, attributes: str = ""
    ) -> None:
        """An unchanged value is dropped, unless it has attributes, as a time series does."""
        if not attributes and item in self._current and self._current[item][0] == text:
            return
        marks = f'dataItemId="{item}" timestamp="{stamp(seconds)}" sequence="{self._next}"'
        self._buffer.append((group, f"<{tag} {marks}{attributes}>{text}</{tag}>"))
        self._current[item] = (text, self._buffer[-1])
        self._next += 1
        self._changed.set()
        self._changed.clear()

    async def listen(self, port: int) -> str:
        app = web.Application()
        for prefix in ("", "/{device}"):
            app.router.add_get(f"{prefix}/probe", self._probe)
            app.router.add_get(f"{prefix}/current", self._now)
            app.router.add_get(f"{prefix}/sample", self._sample)
        self._runner = web.AppRunner(app, shutdown_timeout=0.1, access_log=None)
        await self._runner.setup()
        await web.TCPSite(self._runner, HOST, port).start()
        return f"http://{HOST}:{self._runner.addresses[0][1]}"

    async def stop(self) -> None:
        if self._runner:
            await self._runner.cleanup()

    def streams(self, observations: Iterable[tuple[str, str]], next_sequence: int) -> str:
        groups: dict[str, list[str]] = {}
        for group, element in observations:
            groups.setdefault(group, []).append(element)
        body = "".join(f"<{group}>{''.join(each)}</{group}>" for group, each in groups.items())
        if body:
            component = f'component="Device" componentId="{self._uuid}"'
            body = (
                f'<DeviceStream name="{self._name}" uuid="{self._uuid}">'
                f"<ComponentStream {component}>{body}</ComponentStream></DeviceStream>"
            )
        position = (
            f' firstSequence="{self._first}" lastSequence="{self._next - 1}"'
            f' nextSequence="{next_sequence}"'
        )
        return self._document("Streams", f"<Streams>{body}</Streams>", position)

    def sample(self, start: int, most: int) -> tuple[str, int | None]:
        """A document, and the sequence after it; None if that was out of range."""
        if not self._first <= start <= self._next:
            cause = f"'from' must be from {self._first} to {self._next}"
            return self._error("OUT_OF_RANGE", cause), None
        found = list(islice(reversed(self._buffer), self._next - start))[::-1][:most]
        return self.streams(found, start + len(found)), start + len(found)

    def probe(self) -> str:
        return self._document("Devices", f"<Devices>{self._devices}</Devices>")

    @property
    def _first(self) -> int:
        return self._next - len(self._buffer)

    def _document(self, kind: str, body: str, position: str = "") -> str:
        return (
            f'<?xml version="1.0" encoding="UTF-8"?>\n'
            f'<MTConnect{kind} xmlns="urn:mtconnect.org:MTConnect{kind}:1.7">'
            f'<Header creationTime="{stamp(time.time())}" sender="cutwatch" version="1.7" '
            f'instanceId="{self.instance}" bufferSize="{self._buffer.maxlen}"{position}/>'
            f"{body}</MTConnect{kind}>"
        )

    def _error(self, code: str, cause: str) -> str:
        return self._document(
            "Error", f'<Errors><Error errorCode="{code}">{cause}</Error></Errors>'
        )

    async def _probe(self, request: web.Request) -> web.Response:
        if request.match_info.get("device", self._name) not in (self._name, self._uuid):
            return _xml(self._error("NO_DEVICE", "There is no such device"), 404)
        return _xml(self.probe())

    async def _now(self, _: web.Request) -> web.Response:
        return _xml(self.streams((each for _, each in self._current.values()), self._next))

    async def _sample(self, request: web.Request) -> web.StreamResponse:
        defaults = {"from": self._first, "count": 100, "interval": -1, "heartbeat": 10_000}
        try:
            start, most, interval, heartbeat = (
                int(request.query.get(name, default)) for name, default in defaults.items()
            )
        except ValueError:
            return _xml(self._error("INVALID_REQUEST", "A parameter is not a number"), 400)
        document, following = self.sample(start, most)
        if following is None or interval < 0:
            return _xml(document, 200 if following else 400)

        kind = f"multipart/x-mixed-replace;boundary={BOUNDARY}"
        response = web.StreamResponse(headers={"Content-Type": kind})
        transport = request.transport
        assert transport
        self._streams.add(transport)
        try:
            with suppress(ConnectionError):
                await response.prepare(request)
                while True:
                    await response.write(_part(document.encode()))
                    if following is None:
                        break
                    if self._next - following < most:
                        await asyncio.sleep(interval / 1e3)
                    if following == self._next:
                        with suppress(TimeoutError):
                            await asyncio.wait_for(self._changed.wait(), heartbeat / 1e3)
                    document, following = self.sample(following, most)
        finally:
            self._streams.discard(transport)
        return response


def _xml(document: str, status: int = 200) -> web.Response:
    return web.Response(text=document, status=status, content_type="text/xml")


def _part(body: bytes) -> bytes:
    head = f"--{BOUNDARY}\r\nContent-type: text/xml\r\nContent-length: {len(body)}\r\n\r\n"
    return head.encode() + body + b"\r\n"
