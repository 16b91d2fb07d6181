"""What every way of reaching a subscriber has in common."""

import ssl
from abc import ABC, abstractmethod
from contextlib import AbstractAsyncContextManager, nullcontext
from pathlib import Path

from cutwatch.alarms.life_cycle import AlarmEvent
from cutwatch.errors import InputError


class Transport(ABC):
    timeout_s = 15.0

    def opened(self) -> AbstractAsyncContextManager[None]:
        """Entered while this worker delivers to the subscriber, reachable or not."""
        return nullcontext()

    @abstractmethod
    async def send(self, event: AlarmEvent) -> None:
        """Return once the subscriber has it, or raise UndeliveredError."""

    def notice(self) -> None:  # noqa: B027
        """There are new events, whether or not the subscriber wants them."""


def tls_context(home: Path, ca_file: Path | None) -> ssl.SSLContext:
    """Trust the system's authorities, or else only the one named."""
    path = ca_file and home / ca_file.expanduser()
    try:
        return ssl.create_default_context(cafile=path)
    except OSError as error:
        raise InputError(f"{path}: not a usable ca_file: {error.strerror}") from None
