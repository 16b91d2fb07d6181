"""The console of `up` and `demo`. Monitoring goes on if it is slow to start, or fails."""

import logging
import socket
from contextlib import AbstractContextManager

from cutwatch.errors import InputError
from cutwatch.host.roles import RoleProcess
from cutwatch.settings import Settings

log = logging.getLogger(__name__)

LOOPBACK = "127.0.0.1"
DEFAULT_PORT = 8640
# After so many starts in a row that fail, the plant goes on without its console.
RESTARTS = 5


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        raise InputError(f"cannot listen on {host}, port {port}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket, scheme: str = "http") -> str:
    host, port = listener.getsockname()[:2]
    return f"{scheme}://[{host}]:{port}/" if ":" in host else f"{scheme}://{host}:{port}/"


class Console(AbstractContextManager["Console"]):
    """It holds the port from the start, so a browser that comes early only has to wait."""

    def __init__(self, settings: Settings, port: int | None) -> None:
        """With no port: the default one or, if that is taken, any."""
        try:
            self._listener = listen(LOOPBACK, DEFAULT_PORT if port is None else port)
        except InputError:
            if port is not None:
                raise
            self._listener = listen(LOOPBACK, 0)
        self.address = address_of(self._listener)
        self._settings = settings
        self._role: RoleProcess | None = None
        self._restarts = 0

    def start(self) -> None:
        number = self._listener.fileno()
        self._role = RoleProcess(
            self._settings, "serve", "--socket", str(number), inherits=(number,)
        )

    def tend(self) -> None:
        if self._role and (status := self._role.process.poll()) is not None:
            self._role.stop()
            self._restarts = 0 if self._role.ready.is_set() else self._restarts + 1
            if self._restarts < RESTARTS:
                log.warning("the console ended with status %d; starting it again", status)
                self.start()
            else:
                log.warning("the console cannot start; the machines are still watched")
                self.stop()

    def stop(self) -> None:
        self._listener.close()
        if role := self._role:
            self._role = None
            if not role.ready.is_set():
                # It has served nothing yet, and would first finish its imports.
                role.process.kill()
            role.stop()

    def __exit__(self, *_: object) -> None:
        self.stop()
