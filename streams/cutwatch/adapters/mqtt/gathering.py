"""How long a connection lets messages gather before it reads them. No I/O.

Kafka's cost is by the request, and a request holds what was read together. A source that holds its
samples back for 96 ms loses little by 8 more; one that sends each at once is not kept waiting.
"""

import math

# The share of the time that a message's samples span, and the bounds of the wait.
SHARE, SHORTEST_S, LONGEST_S = 1 / 12, 0.001, 0.008
# The quickest source sets the pace for at least so long after its last message.
REMEMBERED_S = 1.0


class Gathering:
    def __init__(self) -> None:
        # The shortest spans of the present stretch of time, and of the one before.
        self._shortest = self._earlier = math.inf
        self._since = -math.inf

    def note(self, span_s: float) -> None:
        """A message held so many seconds of samples. One that held none says nothing."""
        if 0 < span_s < self._shortest:
            self._shortest = span_s

    def wait_s(self, now: float) -> float:
        span_s = min(self._shortest, self._earlier)
        if now - self._since > REMEMBERED_S:
            self._earlier, self._shortest, self._since = self._shortest, math.inf, now
        return min(max(span_s * SHARE, SHORTEST_S), LONGEST_S)
