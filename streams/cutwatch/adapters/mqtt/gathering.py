"""How long a connection lets messages gather before it reads them. No I/O.

Kafka's cost is by the request, and a request holds what was read together. The wait is a share of
the time for which a source has itself held its samples back to fill a message. So one that sends
each sample at once is not kept waiting, and least of all a machine that may have to be stopped.
"""

import math

# Shares of the time that a message's samples span, and the longest waits.
SHARE, LONGEST_S = 1 / 3, 0.032
ARMED_SHARE, ARMED_LONGEST_S = 1 / 12, 0.004
SHORTEST_S = 0.001
# The most impatient source sets the pace for at least so long after its last message.
REMEMBERED_S = 1.0


class Gathering:
    def __init__(self) -> None:
        # The shortest waits asked for in the present stretch of time, and in the one before.
        self._shortest = self._earlier = math.inf
        self._since = -math.inf

    def note(self, span_s: float, *, armed: bool) -> None:
        """A message held so many seconds of samples. One that held none says nothing."""
        if span_s:
            share, longest_s = (ARMED_SHARE, ARMED_LONGEST_S) if armed else (SHARE, LONGEST_S)
            self._shortest = min(self._shortest, span_s * share, longest_s)

    def wait_s(self, now: float) -> float:
        wait_s = min(self._shortest, self._earlier)
        if now - self._since > REMEMBERED_S:
            self._earlier, self._shortest, self._since = self._shortest, math.inf, now
        return SHORTEST_S if wait_s == math.inf else max(wait_s, SHORTEST_S)
