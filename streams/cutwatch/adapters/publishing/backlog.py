"""Date the samples that waited at their source while this adapter was frozen or cut off.

Sent as if they were new, their alarms would stop a machine in some later cut.
"""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from cutwatch.model.signals import Floats

# A link is tended at least once a second, so after a longer pause its process has stood still.
STALL_S = 1.5
# Samples that are no older than this are on time. Older ones are dated in pieces this long.
ON_TIME_S = 0.5
# A backlog shrinks. A lag that has not for this long is a counter that paused, or a clock was set.
STEADY_S = 2.0


class Backlog:
    """Times are Unix seconds. A sample is never dated before the adapter began to be away."""

    def __init__(self) -> None:
        self._awake = self._away = math.inf
        # This host's clock less the source's, and when that was last seen of a sample on time.
        self._offset: float | None = None
        self._on_time = math.inf
        # The least lag so far, and when it was reached.
        self._least = (math.inf, 0.0)

    def tend(self, now: float) -> None:
        if now - self._awake > STALL_S:
            self.cut_off()
        self._awake = now

    def cut_off(self) -> None:
        """What comes next may have been waiting."""
        self._away, self._least = self._on_time, (math.inf, 0.0)

    def forget(self) -> None:
        """The source's clock starts anew."""
        self._offset, self._away = None, math.inf

    def pieces(self, times: Floats, now: float) -> Iterator[tuple[slice, float]]:
        """These rows in order, each piece with when its last sample would have been sent."""
        self.tend(now)
        if self._offset is None or self._away == math.inf:
            self._offset, self._on_time = now - times.item(-1), now
            yield slice(None), now
            return
        due = np.clip(times + self._offset, self._away, now)
        edges = np.flatnonzero(np.diff(due // ON_TIME_S)) + 1
        for first, end in pairwise([0, *edges.tolist(), len(due)]):
            yield slice(first, end), float(due[end - 1])
        lag = now - float(times[-1]) - self._offset
        if lag < self._least[0] - ON_TIME_S:
            self._least = lag, now
        if lag < ON_TIME_S or now - self._least[1] > STEADY_S:
            self._away, self._on_time = math.inf, now
