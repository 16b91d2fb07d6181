"""A paho client that takes a plant's messages off its socket many at a time.

paho makes four system calls and a dozen objects for each message, which is more than all else
that an adapter does with it. So this class reads the PUBLISH packets, and paho, which keeps the
session, is given all others.
"""

import asyncio
import io
import socket
import ssl
from contextlib import suppress
from typing import NamedTuple, cast

import paho.mqtt.client as paho

# The most bytes that are read before any message is passed on.
MOST_AT_ONCE = 4 << 20
_READ_SIZE = 1 << 16
# The keep-alive is tended at least this often.
_LONGEST_WAIT_S = 0.5


class Message(NamedTuple):
    topic: str
    payload: bytes
    retain: bool


class Subscriber(paho.Client):
    """For subscriptions of QoS 0 or 1. Call `begin` once it is connecting."""

    def begin(self) -> None:
        self.manual_ack_set(True)
        self._has_properties = self.protocol == paho.MQTTv5
        self._unread, self._for_paho = bytearray(), io.BytesIO()
        self._failure: Exception | None = None

    async def receive(self) -> list[Message]:
        """All that have come, after a short wait if none has. Raises OSError once it is lost."""
        if self._failure:
            raise self._failure
        if not self._read():
            await self._readable()
            self._read()
        messages: list[Message] = []
        try:
            self._split(messages)
        except ConnectionError as error:
            self._failure = error
        if status := self.loop_write() or self.loop_misc():
            self._fail(ConnectionError(paho.error_string(status).rstrip(".")))
        return messages

    def _fail(self, error: Exception) -> None:
        """It is raised by the next call, since what came before it must not be lost."""
        self._failure = self._failure or error

    def _read(self) -> bool:
        wire, size = cast(socket.socket, self.socket()), 0
        try:
            while size < MOST_AT_ONCE:
                if not (data := wire.recv(_READ_SIZE)):
                    raise ConnectionError("The connection was lost")
                self._unread += data
                size += len(data)
        except (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError):
            pass
        except OSError as error:
            self._fail(error)
        return bool(size or self._failure)

    async def _readable(self) -> None:
        loop, ready = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(number := cast(socket.socket, self.socket()).fileno(), ready.set)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(_LONGEST_WAIT_S):
                    await ready.wait()
        finally:
            loop.remove_reader(number)

    def _split(self, messages: list[Message]) -> None:
        unread, at = self._unread, 0
        while True:
            size, start = _number(unread, at + 1)
            if (end := start + size) > len(unread):
                break
            if unread[at] & 0xF0 == paho.PUBLISH:
                messages.append(self._message(unread[at], start, end))
            else:
                self._hand_over(bytes(unread[at:end]))
            at = end
        del unread[:at]

    def _message(self, flags: int, start: int, end: int) -> Message:
        unread = self._unread
        at = start + 2 + int.from_bytes(unread[start : start + 2])
        topic = unread[start + 2 : at].decode(errors="replace")
        if qos := flags >> 1 & 3:
            self.ack(int.from_bytes(unread[at : at + 2]), qos)
            at += 2
        if self._has_properties:
            at = sum(_number(unread, at))
        if at > end:
            raise ConnectionError("the broker sent a malformed message")
        return Message(topic, bytes(unread[at:end]), bool(flags & 1))

    def _hand_over(self, packet: bytes) -> None:
        self._for_paho = io.BytesIO(packet)
        if status := self.loop_read():
            self._fail(ConnectionError(paho.error_string(status).rstrip(".")))

    def _sock_recv(self, bufsize: int) -> bytes:
        if data := self._for_paho.read(bufsize):
            return data
        raise BlockingIOError


def _number(data: bytearray, at: int) -> tuple[int, int]:
    """MQTT's variable byte integer, and the place after it: past the end if it is unfinished."""
    number = 0
    for shift in (0, 7, 14, 21):
        if at >= len(data):
            return 0, at + 1
        byte, at = data[at], at + 1
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            return number, at
    raise ConnectionError("the broker sent a malformed length")
