"""Listens to a source until it has shown a whole part."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from cutwatch.adapters.discovery.behaviour.cycle import has_seen_a_part
from cutwatch.adapters.discovery.heard import MOST_VALUES, Heard
from cutwatch.adapters.discovery.source import Discovery
from cutwatch.errors import InputError

# Few parts take longer, and a user who gives no time should not wait for ever.
LONGEST_S = 600.0
# What has been heard is looked at this often, and less often as it grows.
_LOOK_S, _LOOK_SHARE = 3.0, 0.1
_POLL_S = 0.1
# How long a source may take to sign off.
_CLOSE_S = 3.0


def listen(discovery: Discovery, seconds: float | None, tell: Callable[[str], None]) -> Heard:
    """For `seconds`, or else until a part has been seen. An interrupt ends it early."""
    try:
        with suppress(KeyboardInterrupt):
            asyncio.run(_listen(discovery, seconds, tell))
        return discovery.heard()
    except InputError as error:
        if not discovery.is_live:
            raise
        raise InputError(f"{discovery.request.address}: {error}") from None


async def _listen(discovery: Discovery, seconds: float | None, tell: Callable[[str], None]) -> None:
    listening = asyncio.create_task(discovery.listen())
    began, look_at, told = time.monotonic(), _LOOK_S, False
    try:
        while not (await asyncio.wait([listening], timeout=_POLL_S))[0]:
            if discovery.is_listening and not told:
                began, told = time.monotonic(), True
                tell("Listening: make a whole part now. Press Ctrl-C once it is done.")
            elapsed = time.monotonic() - began
            # Connecting and browsing have their own limits, and take nothing from a short time.
            if elapsed >= (seconds or LONGEST_S) and told:
                return
            if discovery.count >= MOST_VALUES:
                discovery.notes.append(f"listening ended at the limit of {MOST_VALUES:,} values")
                return
            if elapsed >= look_at and discovery.is_ready():
                heard = discovery.heard()
                if not seconds and await asyncio.to_thread(_has_seen_a_part, heard):
                    return
                look_at = time.monotonic() - began + max(_LOOK_S, _LOOK_SHARE * elapsed)
        listening.result()
    except InputError:
        raise
    # Each protocol's library has errors of its own, and all mean that the source failed.
    except Exception as error:
        if not discovery.is_live:
            raise
        cause = str(error) or type(error).__name__
        if not told:
            raise InputError(f"it cannot be read: {cause}") from None
        discovery.notes.append(f"listening ended early: {cause}")
    finally:
        listening.cancel()
        await asyncio.wait([listening], timeout=_CLOSE_S)


def _has_seen_a_part(heard: Heard) -> bool:
    return (observed := heard.observed()) is not None and has_seen_a_part(observed)
