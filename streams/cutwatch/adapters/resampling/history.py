"""One signal's recent values with their timestamps, and its value at any moment between them."""

import math
from bisect import bisect_right
from collections import deque
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from cutwatch.model.roles import POSITIONS
from cutwatch.model.signals import Floats
from cutwatch.traces.sampling.on_change import (
    CONSECUTIVE,
    CONVINCING_SHARE,
    FEWEST_STEPS,
    SAME_S,
    SLOW_S,
    glided,
    held,
    own_poll,
    polling_steps,
    shows_poll,
)

# A standing axis flickers by less than this, at random moments.
MOVED_MM = 0.005
# The pace is measured on this many of the latest steps, and again after each quarter of them.
STEPS_KEPT = 64
STEPS_PER_MEASURE = STEPS_KEPT // 4
# So many values are kept from before the one in force, for the speed at which an axis went.
EARLIER_KEPT = 2
# A series that comes in blocks is waited for this many blocks' time, so that one may be late.
PATIENT_BLOCKS = 2.5
# A series whose steps are under this share of the period has about two values for each sample.
AVERAGED_BELOW = 0.6


class History:
    """A signal either comes on change and holds in between, or is `regular` and never holds."""

    def __init__(self, role: str, period_s: float, hold_s: float) -> None:
        self.times: list[float] = []
        self.values: list[float] = []
        self.regular = False
        # The period at which values really arrive; None until they show one.
        self.pace_s: float | None = None
        # The shortest step that recurs, which the source's sweeps cannot be longer than.
        self.shortest_s: float | None = None
        # Whether all its values were whole numbers, as a load meter's, which may well stay put.
        self.is_coarse = True
        # When it last took a step, and when it had before those that were last measured.
        self.stepped_at = self.measured_since = self._measured_at = -math.inf
        self._role = role
        self.follow(period_s, hold_s)
        self._steps: deque[float] = deque(maxlen=STEPS_KEPT)
        # For each step of what is no position: whether it says how often that is read.
        self._showing: deque[bool] = deque(maxlen=STEPS_KEPT)
        self._unmeasured = 0
        self._batch_s = 0.0

    def follow(self, period_s: float, hold_s: float) -> None:
        self._period_s = period_s
        # The longest that a move can have taken. A slow source's sweep is known, and is its period.
        self._longest_step_s = period_s if period_s > SLOW_S else hold_s

    def observe(self, time: float, value: float, *, at_rest: bool = False) -> None:
        """A change, which counts even if its timestamp steps back.

        A drive that is `at_rest` changes its load only now and then, which is not its pace.
        """
        self.is_coarse = self.is_coarse and not value % 1 > 0
        if self.times:
            if (step := time - self.times[-1]) <= SAME_S:
                self.values[-1] = value
                return
            flicker = MOVED_MM if self._role in POSITIONS else -1.0
            if abs(value - self.values[-1]) > flicker and not at_rest:
                self._steps.append(step)
                self._unmeasured += 1
                self.stepped_at = time
                if self._role not in POSITIONS:
                    earlier = self.values[-2] if len(self.values) > 1 else math.nan
                    self._showing.append(shows_poll(earlier, self.values[-1], value))
        self.times.append(time)
        self.values.append(value)

    def extend(self, times: Sequence[float], values: Sequence[float]) -> None:
        """Regular values, with rising times. Those that repeat earlier ones are dropped."""
        self.regular, self.is_coarse = True, False
        new = bisect_right(times, self.times[-1] + SAME_S) if self.times else 0
        if new == len(times):
            return
        self._batch_s = times[-1] - times[0]
        self.times += times[new:]
        self.values += values[new:]
        recent = self.times[-min(len(times) - new, STEPS_KEPT) - 1 :]
        self._steps.extend(later - earlier for earlier, later in pairwise(recent))
        self._unmeasured += len(recent) - 1

    def measure(self) -> None:
        """The pace is the shortest step that keeps recurring; longer ones are unchanged values."""
        if self._unmeasured < (1 if self._wants_measure else STEPS_PER_MEASURE):
            return
        self._unmeasured = 0
        self.measured_since, self._measured_at = self._measured_at, self.stepped_at
        moving = self._role in POSITIONS
        short = polling_steps(self._steps, regular=self.regular, moving=moving)
        if len(short) >= FEWEST_STEPS:
            self.shortest_s = pace_s = sum(short) / len(short)
            if not (moving or self.regular):
                self.pace_s = own_poll(self._steps, self._showing)
            # A slower pace is believed only if most steps show it; a faster one always.
            elif len(short) >= CONVINCING_SHARE * len(self._steps) or pace_s < (self.pace_s or 0.0):
                self.pace_s = pace_s

    def leapt_after(self, time: float) -> bool:
        """Whether an axis that moved until then is next seen further on than one step takes it."""
        at = bisect_right(self.times, time + SAME_S) - 1
        if not 0 <= at < len(self.times) - 1 or self.times[at] < time - self._period_s / 2:
            return False
        *strides, leap = np.abs(np.diff(self.values[max(at - EARLIER_KEPT, 0) : at + 2]))
        return not leap <= CONSECUTIVE * max(strides, default=0.0)

    def known_until(self, newest: float) -> float:
        """Up to when samples can be made. A signal that was changing just now is waited for."""
        if not self.times:
            return newest
        paced = self.regular or (self._role in POSITIONS and self._steps)
        patience = CONSECUTIVE * max(self._step_s if paced else 0.0, self._period_s)
        patience += PATIENT_BLOCKS * self._batch_s
        last = self.times[-1] - (self._period_s / 2 if self._averaged else 0.0)
        return last if newest - self.times[-1] < patience else newest

    def at(self, moments: Floats) -> Floats:
        """By the rule of `on_change`, but a series that is faster than the period is averaged."""
        if not self.times:
            return np.full(len(moments), np.nan)
        times, values = np.array(self.times), np.array(self.values, np.float64)
        before = times.searchsorted(moments + SAME_S, "right") - 1
        after = np.minimum(before + 1, len(times) - 1)
        start, end = times[before], times[after]
        between = moments - start > SAME_S
        apart = end - start > CONSECUTIVE * max(self._step_s, self._period_s)
        if self._role in POSITIONS:
            found = glided(times, values, moments, self._period_s, self._step_s)
        elif self._averaged:
            found = self._means(times, values, moments)
        else:
            found = held(times, values, moments, self._period_s)
        unknown = before < 0
        if self.regular:
            unknown |= between & (apart | (after == before))
        found[unknown] = np.nan
        return found

    def forget(self, until: float) -> None:
        """Keep only the value in force at that moment, a few before it, and those after it."""
        if (old := bisect_right(self.times, until) - 1 - EARLIER_KEPT) > 0:
            del self.times[:old], self.values[:old]

    def rebase(self, time: float) -> None:
        """The source's clock was set: of all that it has sent, only a held value still stands."""
        self.values = [] if self.regular else self.values[-1:]
        self.times = [time] * len(self.values)
        self.stepped_at = self.measured_since = self._measured_at = -math.inf

    def lose(self) -> None:
        """Changes went missing, so the value is unknown from its last one until the next."""
        if self.times:
            self.times.append(self.times[-1] + 2 * SAME_S)
            self.values.append(math.nan)

    @property
    def _step_s(self) -> float:
        if self.regular:
            return self.pace_s or self._period_s
        return min(self.pace_s or math.inf, self._longest_step_s)

    @property
    def _wants_measure(self) -> bool:
        """A steady load never shows a pace, so it is not asked at each step for ever."""
        return self.pace_s is None and len(self._steps) < STEPS_KEPT

    @property
    def _averaged(self) -> bool:
        faster = self.regular and self._step_s < AVERAGED_BELOW * self._period_s
        return faster and not self._role.endswith("cut_signal")

    def _means(self, times: Floats, values: Floats, moments: Floats) -> Floats:
        low, high = (
            times.searchsorted(moments + side * self._period_s / 2 + SAME_S) for side in (-1, 1)
        )
        bounds = np.stack((low, high), axis=1).ravel()
        sums = np.add.reduceat(np.append(values, np.nan), bounds)[::2]
        return np.where(high > low, sums / np.maximum(high - low, 1), np.nan)
