"""What a protocol implements to bring a control's signals in: see docs/contributing.md."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from importlib import import_module
from typing import Any, Generic, Self, TypeVar

from cutwatch.adapters.publishing.link import Link
from cutwatch.errors import InputError
from cutwatch.settings.adapters import PROTOCOLS, SourceSettings
from cutwatch.telemetry.retry import Backoff, restarting

Source = TypeVar("Source", bound=SourceSettings)

# The machine is not watched while an adapter waits, so the waits stay short.
RECONNECT = Backoff(first_s=0.1, longest_s=2.0)
# A refused password is tried rarely, as servers lock accounts.
AFTER_REFUSAL = Backoff(first_s=5.0, longest_s=60.0)


class Connector(ABC, Generic[Source]):
    """One connection to a control. It lasts through reconnects, so it may keep state across them.

    All connectors of a process share one event loop, so none may block.
    """

    def __init__(self, link: Link, source: Source) -> None:
        self.link, self.source = link, source
        # Every machine that this connection serves.
        self.links = [link]

    @classmethod
    def for_machines(cls, machines: Sequence[tuple[Link, Source]]) -> list[Self]:
        """The connectors for all of a process's machines with this protocol: by default, one each.

        Override it where machines share something, such as the connection to a broker.
        """
        return [cls(link, source) for link, source in machines]

    @abstractmethod
    async def read(self) -> None:
        """Connect, call `connected`, and pass samples to the link until the connection is lost.

        Raise InputError for what a person must mend, which raises an event. Any other error is
        only logged, as the monitor raises its own event if samples stay away.
        """

    async def keep_reading(self) -> None:
        """Call `read` again whenever it ends, until cancelled."""
        await restarting(RECONNECT, self._report, refused=AFTER_REFUSAL)(self.read)()

    def connected(self, link: Link | None = None) -> None:
        notices = (link or self.link).notices
        notices.tell(f"connected to {self.source.address}")
        notices.resolve("connection", f"connected to {self.source.address} again")

    def _report(self, error: Exception) -> None:
        cause = f"{self.source.address}: {str(error) or type(error).__name__}"
        for link in self.links:
            link.backlog.cut_off()
            if isinstance(error, InputError):
                link.notices.alert("source_unusable", f"not watched: {cause}")
            else:
                link.notices.warn("connection", f"{cause}; trying again")


def connector_of(protocol: str) -> type[Connector[Any]]:
    """Imported only now: a protocol's library can take a second and 50 MB to load."""
    connector: type[Connector[Any]] = import_module(f"{PROTOCOLS[protocol]}.connector").CONNECTOR
    return connector
