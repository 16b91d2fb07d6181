"""Notice values that keep coming with one timestamp, as from a PLC that has no clock."""

from collections import Counter

# Longer than a clock that counts whole seconds stands still, and than a reconnect's repeats.
STUCK_S, STUCK_VALUES = 2.0, 3


class StuckStamps:
    def __init__(self) -> None:
        self._stamps: dict[str, float] = {}
        self._repeats = Counter[str]()
        self._since: dict[str, float] = {}
        # The roles that have repeated a timestamp since the last message.
        self._repeating: set[str] = set()

    def note(self, role: str, stamp: float) -> None:
        if self._stamps.get(role) == stamp:
            self._repeats[role] += 1
            self._repeating.add(role)
        else:
            self._stamps[role] = stamp
            if self._repeats.pop(role, 0):
                self._since.pop(role, None)
                self._repeating.discard(role)

    def roles(self, now: float) -> list[str]:
        """Those whose timestamps stand still. Ask after each message; `now` is a steady clock."""
        repeating, self._repeating = sorted(self._repeating), set()
        return [
            role
            for role in repeating
            if now - self._since.setdefault(role, now) >= STUCK_S
            and self._repeats[role] >= STUCK_VALUES
        ]
