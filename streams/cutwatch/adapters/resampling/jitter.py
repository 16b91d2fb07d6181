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
# The loop is set to the measured pace if it is off by more than this share, which it cannot mend.
PULL_IN = 0.02
MEASURED_STEPS = 64
# A step that is this many times the median has a sample missing in it.
DOUBLE_STEP = 1.75
# After a pause of so many ticks the loop has lost its phase, and starts at the next stamp.
LONGEST_PAUSE_TICKS = 1000
# Stamps that have nothing to do with the loop's ticks are a quarter of a period off, on average.
# The loop is locked below the first of these, and stays so up to the second.
RANDOM_SLIP, LOCKED, UNLOCKED = 0.25, 0.18, 0.23
# The weight of each stamp in that average, which so spans about 50.
SLIP_SHARE = 0.02
# Steps between timestamps that differ by less than this say nothing.
UNEVEN = 0.02
# Nor do steps that differ by this factor: the axis paused, or changed its feed.
UNRELATED = 4
# Each step votes +1 for a steady clock or -1 against. The stamps are smoothed once the running
# mean, in which a step has this weight, passes CONVINCED, and until it falls to zero.
VOTE_SHARE = 0.03
CONVINCED = 0.25


class SourceClock:
    def __init__(self, period_s: float) -> None:
        self._steady = self._locked = False
        self._pace_s = period_s
        self._tick = self._stamp = -math.inf
        self._vote, self._slip = 0.0, RANDOM_SLIP
        self._steps: dict[str, list[float]] = defaultdict(list)
        # For each axis: its last timestamp and position, and the step in each that led there.
        self._moves: dict[str, tuple[float, float, float, float]] = {}

    def time_of(self, stamp: float) -> float:
        """When the value with this timestamp was sampled."""
        ticks = (stamp - self._tick) / self._pace_s
        if not abs(ticks) < LONGEST_PAUSE_TICKS:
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
        """Take an axis's step as evidence of which kind of jitter the source has."""
        then, there, last_s, last_mm = self._moves.get(axis) or (stamp, position, 0.0, 0.0)
        step_s, step_mm = stamp - then, position - there
        self._moves[axis] = (stamp, position, step_s, step_mm)
        if last_s > 0 and abs(last_mm) > MOVED_MM and abs(step_mm) > MOVED_MM:
            longer, further = step_s / last_s, step_mm / last_mm
            related = 1 / UNRELATED < longer < UNRELATED and 1 / UNRELATED < further < UNRELATED
            if abs(longer - 1) > UNEVEN and related:
                alike = abs(further - 1) < abs(further - longer)
                self._vote += VOTE_SHARE * ((1 if alike else -1) - self._vote)
                self._steady = self._vote > (0 if self._steady else CONVINCED)
            self._measure(self._steps[axis], step_s)

    def _measure(self, steps: list[float], step_s: float) -> None:
        """The loop can lock only onto a pace that is near its own."""
        steps.append(step_s)
        if len(steps) == MEASURED_STEPS:
            longest = DOUBLE_STEP * median(steps)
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
