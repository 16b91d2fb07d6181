"""Keep a connection up, with back-off, and say why it is down."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable, Sequence

from cutwatch.adapters.publishing.link import Link
from cutwatch.errors import InputError

FIRST_WAIT_S = 0.1
LONGEST_WAIT_S = 5.0
# A refused password is tried rarely, as servers lock accounts.
LONGEST_REFUSED_WAIT_S = 60.0
STABLE_S = 5.0


async def keep_connected(
    links: Sequence[Link], address: str, session: Callable[[], Awaitable[None]]
) -> None:
    """Run `session` again whenever it ends. InputError is what only a person can mend.

    A lost connection is only logged: the monitor raises its one event if samples stay away.
    """
    wait_s = FIRST_WAIT_S
    while True:
        began, longest_s = time.monotonic(), LONGEST_WAIT_S
        try:
            await session()
        except InputError as error:
            longest_s, wait_s = LONGEST_REFUSED_WAIT_S, max(wait_s, LONGEST_WAIT_S)
            for link in links:
                link.notices.alert("source_unusable", f"not watched: {address}: {error}")
        except Exception as error:  # Whatever one machine sends, the others go on.
            cause = str(error) or type(error).__name__
            for link in links:
                link.notices.warn("connection", f"{address}: {cause}; trying again")
        if time.monotonic() - began > STABLE_S and longest_s == LONGEST_WAIT_S:
            wait_s = FIRST_WAIT_S
        # Spread out, so that a plant's machines do not all come back in the same instant.
        await asyncio.sleep(min(wait_s, longest_s) * random.uniform(0.5, 1.0))
        wait_s = min(2 * wait_s, longest_s)


def connected(link: Link, address: str) -> None:
    link.notices.tell(f"connected to {address}")
    link.notices.resolve("connection", f"connected to {address} again")
