"""Keep a Kafka reader running on whichever broker the plant has now."""

import logging
import threading
import time
from collections.abc import Callable

from confluent_kafka import KafkaException

from cutwatch.bus.addresses import Addresses, find_addresses
from cutwatch.errors import ServerError
from cutwatch.settings import Settings

log = logging.getLogger(__name__)

RETRY_S = 2.0

# Reads until the function that it is given returns false.
Reader = Callable[[Addresses, Callable[[], bool]], None]


def keep_reading(settings: Settings, reader: Reader, stop: threading.Event) -> None:
    """An `up` that starts, stops or restarts beside this server brings other embedded servers."""
    reported = None
    while not stop.is_set():
        try:
            if (addresses := find_addresses(settings)).kafka:
                reader(addresses, _while_valid(settings, addresses, stop))
        except Exception as error:
            # The pages say that they have no news; the thread must live to bring it again.
            if str(error) != reported:
                foreseen = isinstance(error, KafkaException | ServerError)
                log.warning("the console has no live data: %s", error, exc_info=not foreseen)
            reported = str(error)
        stop.wait(RETRY_S)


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
