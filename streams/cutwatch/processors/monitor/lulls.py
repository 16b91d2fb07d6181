"""When a monitor does its chores: just after a burst of samples, so that no alarm waits. No I/O."""

# A burst is over once nothing has come for so long.
LULL_S = 0.001
# Where samples never pause, chores wait no longer than this.
PATIENCE_S = 0.02


class Lulls:
    def __init__(self) -> None:
        self._waiting_since: float | None = None

    def wait_s(self, idle_s: float) -> float:
        """How long to wait for the next message."""
        return idle_s if self._waiting_since is None else LULL_S

    def is_time(self, has_chores: bool, now: float, *, busy: bool) -> bool:
        """Call after each wait. `busy` says that it ended with a message."""
        since = now if self._waiting_since is None else self._waiting_since
        waits = has_chores and busy and now - since < PATIENCE_S
        self._waiting_since = since if waits else None
        return has_chores and not waits
