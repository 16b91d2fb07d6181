"""Calls that may never return, as on a share whose server has gone."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

Result = TypeVar("Result")


def detached(call: Callable[[], Result]) -> Future[Result]:
    """Run it in its own thread: in a pool it would hold up other machines' calls, and the exit."""
    future: Future[Result] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
