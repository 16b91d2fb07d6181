"""Try again after a failure, and report it. Both decorators take plain and async functions."""

import asyncio
import math
import random
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar, cast

import tenacity

from cutwatch.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])
Report = Callable[[Exception], None]

# A connection that lasted this long was sound, so its loss begins a new series of waits.
STABLE_S = 5.0
# Each wait is cut to a random share, at least this, so that clients do not return all at once.
LEAST_SHARE = 0.5


@dataclass(frozen=True)
class Backoff:
    """Waits that double from `first_s` up to `longest_s`."""

    first_s: float
    longest_s: float

    def __call__(self, retry_state: tenacity.RetryCallState) -> float:
        doubled = tenacity.wait_exponential(self.first_s, self.longest_s)(retry_state)
        return doubled * random.uniform(LEAST_SHARE, 1.0)


def retrying(
    errors: type[Exception] | tuple[type[Exception], ...] | Callable[[BaseException], bool],
    backoff: Backoff,
    report: Report = lambda _: None,
    within_s: float = math.inf,
) -> Callable[[Function], Function]:
    """Call again while it raises `errors`, given as types or a test. After `within_s`, raise."""
    wanted = (
        tenacity.retry_if_exception_type(errors)
        if isinstance(errors, type | tuple)
        else tenacity.retry_if_exception(errors)
    )
    decorator = tenacity.retry(
        retry=wanted,
        wait=backoff,
        stop=tenacity.stop_after_delay(within_s),
        before_sleep=partial(_report, report),
        reraise=True,
    )
    return cast(Callable[[Function], Function], decorator)


def restarting(
    backoff: Backoff,
    report: Report,
    *,
    refused: Backoff | None = None,
    stop: threading.Event | asyncio.Event | None = None,
) -> Callable[[Function], Function]:
    """Call again whenever it returns or raises, until cancelled or until `stop` is set.

    After InputError, which only a person can mend, the waits are those of `refused`. Setting
    `stop` cuts a wait short, and the function is then called once more, to finish its work.
    """
    began, last = 0.0, backoff

    def begin(_: object) -> None:
        nonlocal began
        began = time.monotonic()

    def wait(state: tenacity.RetryCallState) -> float:
        nonlocal last
        pace = refused if refused and isinstance(_failure(state), InputError) else backoff
        if pace is not last or (pace is backoff and time.monotonic() - began > STABLE_S):
            state.attempt_number = 1
        last = pace
        return pace(state)

    options: dict[str, Any] = {}
    if stop:
        sleep = partial(wait_for, stop) if isinstance(stop, asyncio.Event) else stop.wait
        options = {"sleep": sleep, "stop": lambda _: stop.is_set()}
    decorator = tenacity.retry(
        retry=tenacity.retry_if_exception_type() | tenacity.retry_if_result(lambda _: True),
        before=begin,
        after=partial(_report, report),
        wait=wait,
        retry_error_callback=lambda _: None,
        **options,
    )
    return cast(Callable[[Function], Function], decorator)


async def wait_for(event: asyncio.Event, seconds: float) -> None:
    """Return when the event is set, or after so long."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()


def _failure(state: tenacity.RetryCallState) -> BaseException | None:
    return state.outcome.exception() if state.outcome else None


def _report(report: Report, state: tenacity.RetryCallState) -> None:
    if isinstance(error := _failure(state), Exception):
        report(error)
