"""Tell two kinds of jitter apart, and take out the kind that is only in the timestamps.

A poller reads at uneven moments and stamps them truly. A gateway passes on values from a steady
clock, and stamps them as they reach it. Trusting its stamps would make a constant feed ragged.
A moving axis shows which it is: its steps either follow the timestamps' steps, or are all alike.
"""

import math
from collections import defaultdict
from statistics import fmean, median

from cutwatch.adapters.resampling.history import MOVED_MM

# A phase-locked loop that settles in about 100 samples, and passes on a twentieth of the jitter.
PHASE_GAIN = 0.05
PACE_GAIN = 0.001
PULL_IN = 0.02
MEASURED_STEPS = 64
# Stamps that have nothing to do with the loop's ticks are a quarter of a period off, on average.
LOCKED, UNLOCKED = 0.18, 0.23
SLIP_SHARE = 0.02
# Steps between timestamps that differ by less than this say nothing.
UNEVEN = 0.02
VOTE_SHARE = 0.03
CONVINCED = 0.25


class SourceClock:
    def __init__(self, period_s: float) -> None:
        self._steady = self._locked = False
        self._pace_s = period_s
        self._tick = self._stamp = -math.inf
        self._vote, self._slip = 0.0, 0.25
        self._steps: dict[str, list[float]] = defaultdict(list)
        # For each axis: its last timestamp and position, and the step in each that led there.
        self._moves: dict[str, tuple[float, float, float, float]] = {}

    def time_of(self, stamp: float) -> float:
        """When the value with this timestamp was sampled."""
        ticks = (stamp - self._tick) / self._pace_s
        if not abs(ticks) < 1000:
            self._tick = self._stamp = stamp
            return stamp
        tick = self._tick + round(ticks) * self._pace_s
        if stamp > self._stamp and ticks > 0.5:
            error = stamp - tick
            self._pace_s += PACE_GAIN * error / round(ticks)
            self._tick = tick = tick + PHASE_GAIN * error
            self._stamp = stamp
            self._slip += SLIP_SHARE * (abs(error) / self._pace_s - self._slip)
            self._locked = self._slip < (UNLOCKED if self._locked else LOCKED)
        return tick if self._steady and self._locked else stamp

    def weigh(self, axis: str, stamp: float, position: float) -> None:
        then, there, last_s, last_mm = self._moves.get(axis) or (stamp, position, 0.0, 0.0)
        step_s, step_mm = stamp - then, position - there
        self._moves[axis] = (stamp, position, step_s, step_mm)
        if last_s > 0 and abs(last_mm) > MOVED_MM and abs(step_mm) > MOVED_MM:
            longer, further = step_s / last_s, step_mm / last_mm
            if abs(longer - 1) > UNEVEN and 0.25 < longer < 4 and 0.25 < further < 4:
                alike = abs(further - 1) < abs(further - longer)
                self._vote += VOTE_SHARE * ((1 if alike else -1) - self._vote)
                self._steady = self._vote > (0 if self._steady else CONVINCED)
            self._measure(self._steps[axis], step_s)

    def _measure(self, steps: list[float], step_s: float) -> None:
        """The loop can lock only onto a pace that is near its own."""
        steps.append(step_s)
        if len(steps) == MEASURED_STEPS:
            longest = 1.75 * median(steps)
            single = [step for step in steps if 0 < step < longest]
            if single and abs((pace_s := fmean(single)) / self._pace_s - 1) > PULL_IN:
                self._pace_s = pace_s
            steps.clear()


class StampedValues:
    """The times of a signal that comes in blocks, each stamped with the time of its last value."""

    def __init__(self) -> None:
        self._end = -math.inf

    def times(self, stamp: float, count: int, rate: float) -> list[float]:
        """A block that is about where the last one ends follows it with no seam."""
        expected = self._end + count / rate
        follows = abs(stamp - expected) < 0.5 * count / rate
        end = expected + PHASE_GAIN * (stamp - expected) if follows else stamp
        step_s = (end - self._end) / count if follows else 1 / rate
        self._end = end
        return [end - back * step_s for back in range(count - 1, -1, -1)]
