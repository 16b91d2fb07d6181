"""Readiness (this process does its work) and liveness (it needs no restart)."""

import math
import time
from collections.abc import Callable

# An outage of a server must not get a role restarted, and the longest wait for one is a minute.
STUCK_S = 180.0


class Health:
    """Written by the role's threads and read by the endpoint's, one assignment at a time."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._problems = {"start": "it is starting"}
        self._due = math.inf
        self.servers: dict[str, bool] = {}

    def report(self, topic: str, problem: str | None) -> None:
        """Say what keeps the role from its work, or with None that it no longer does."""
        if problem:
            self._problems[topic] = problem
        else:
            self._problems.pop(topic, None)

    def beat(self, next_within_s: float = 10.0) -> None:
        """Note that the role's main loop is running, and when it will next call this."""
        self._due = self._clock() + next_within_s

    def problems(self) -> list[str]:
        """Empty while it is ready."""
        overdue = self._clock() - self._due
        late = [f"its loop is {overdue:.0f} s overdue"] if overdue > 0 else []
        return [*self._problems.copy().values(), *late]

    def is_alive(self) -> bool:
        return self._clock() - self._due < STUCK_S


HEALTH = Health()
