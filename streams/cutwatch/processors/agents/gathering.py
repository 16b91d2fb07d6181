"""How long cuts and ledger rounds gather in Kafka, so that many share each fetch and statement."""

from collections.abc import Iterable

GATHER_S = 2.0
# Cuts gather for this long for each machine that is cutting, so a small plant hardly waits.
MACHINE_S = 0.04
# A machine counts as cutting for one to two times this.
LATELY_S = 30.0


class Gathering:
    """A topic is fetched from each broker once in each turn of the clock. Alarms never wait."""

    def __init__(self) -> None:
        self._fetched: dict[tuple[int, str], float] = {}
        self._cutting: set[bytes | None] = set()
        self._were_cutting, self._counted = 0, 0.0

    def note_message(self, topic: str, key: bytes | None, now: float) -> None:
        if not topic.endswith(".cuts"):
            return
        if now - self._counted > LATELY_S:
            recent = now - self._counted < 2 * LATELY_S
            self._were_cutting = len(self._cutting) if recent else 0
            self._cutting, self._counted = set(), now
        self._cutting.add(key)

    def note_fetch(self, broker: int, topics: Iterable[str], now: float) -> None:
        self._fetched |= {(broker, topic): now for topic in topics}

    def wait_s(self, broker: int, topic: str, now: float) -> float:
        """0 if the topic is due."""
        turn_s, fetched = self._turn_s(topic), self._fetched.get((broker, topic))
        if not turn_s or fetched is None:
            return 0.0
        # By the clock, so that a round comes in the same fetch as the cuts that it names.
        return max((fetched // turn_s + 1) * turn_s - now, 0.0)

    def _turn_s(self, topic: str) -> float:
        if topic.endswith(".cuts"):
            return min(MACHINE_S * max(len(self._cutting), self._were_cutting), GATHER_S)
        return GATHER_S if topic.endswith(".ledger") else 0.0
