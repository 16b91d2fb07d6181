"""Keep a Kafka reader running on whichever broker the plant has now."""

import logging
import threading
import time
from collections.abc import Callable

from confluent_kafka import KafkaException

from cutwatch.bus.addresses import Addresses, find_addresses
from cutwatch.errors import ServerError
from cutwatch.settings import Settings
from cutwatch.telemetry.retry import Backoff, restarting

log = logging.getLogger(__name__)

RETRY_S = 2.0

# Reads until the function that it is given returns false.
Reader = Callable[[Addresses, Callable[[], bool]], None]


def keep_reading(settings: Settings, reader: Reader, stop: threading.Event) -> None:
    """Until `stop`. It begins again after any failure, and when `up` brings new servers."""
    reported = None

    def report(error: Exception) -> None:
        nonlocal reported
        if str(error) != reported:
            foreseen = isinstance(error, KafkaException | ServerError)
            log.warning("the console has no live data: %s", error, exc_info=not foreseen and error)
        reported = str(error)

    @restarting(Backoff(RETRY_S, RETRY_S), report, stop=stop)
    def read() -> None:
        if not stop.is_set() and (addresses := find_addresses(settings)).kafka:
            reader(addresses, _while_valid(settings, addresses, stop))

    read()


def _while_valid(
    settings: Settings, addresses: Addresses, stop: threading.Event
) -> Callable[[], bool]:
    due = time.monotonic() + RETRY_S

    def valid() -> bool:
        nonlocal due
        if time.monotonic() > due:
            due = time.monotonic() + RETRY_S
            if find_addresses(settings) != addresses:
                return False
        return not stop.is_set()

    return valid
