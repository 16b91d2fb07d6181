"""What every way of reaching a subscriber has in common."""

from abc import ABC, abstractmethod
from contextlib import AbstractAsyncContextManager, nullcontext

from cutwatch.alarms.life_cycle import AlarmEvent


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
