"""How a role hears from the `up` that started it, and ends with it."""

import ctypes
import logging
import os
import signal
import sys
import threading
import time
from typing import TYPE_CHECKING

from cutwatch.errors import ServerError

if TYPE_CHECKING:
    from cutwatch.bus.kafka import Kafka

# Linux's prctl option that names the signal to get when the parent dies.
PR_SET_PDEATHSIG = 1
# How often a role that was started by hand checks that its `up` still runs.
LOOK_S = 1.0


def follow_parent(stop: threading.Event) -> None:
    """A byte on standard input asks for a clean stop. Its end means that the parent is dead.

    The role then ends at once, as it may at any moment: the embedded servers have gone with the
    parent, a clean stop would wait for them, and the next `up` would find its ports and locks held.
    """

    def listen() -> None:
        while os.read(sys.stdin.fileno(), 1):
            stop.set()
        if os.getpgrp() == os.getpid():
            # With any workers that it has started.
            os.killpg(0, signal.SIGKILL)
        os.kill(os.getpid(), signal.SIGKILL)

    if sys.platform == "linux":
        # A role that is suspended must wake, or it would never notice.
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGCONT)
    threading.Thread(target=listen, name="parent", daemon=True).start()


def end_with_broker(kafka: "Kafka", status: int) -> None:
    """For a role that was started by hand beside `up`, and would retry its old port for ever."""

    def look() -> None:
        try:
            while True:
                time.sleep(LOOK_S)
                kafka.need_running()
        except ServerError as error:
            logging.getLogger(__name__).error("%s", error)
            os._exit(status)

    if kafka.embedded:
        threading.Thread(target=look, name="broker", daemon=True).start()
