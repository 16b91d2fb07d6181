"""Samples that carry their source's own counter, so need no resampling."""

from bisect import bisect_left
from collections import deque
from collections.abc import Mapping
from itertools import compress

import numpy as np

from cutwatch.adapters.resampling.angle import SpeedFromAngle
from cutwatch.adapters.resampling.blocks import (
    LEAP_S,
    MOST_PENDING,
    ReportedWork,
    Rewind,
    SampleBlock,
)
from cutwatch.model.roles import SPINDLES, spindle_drive, spindle_role
from cutwatch.model.signals import Floats

# The share by which times may drift towards the wall clock. It is ten times a poor crystal's
# error: enough to follow any drift, too little to show in a cut.
SLEW = 1e-3
# Times that stay this far from the wall clock, by the same amount for this long, are set to it.
WRONG_S, STEADY_S = 2.0, 10.0
# A PLC's integers, by their lowest value and how many they have.
WIDTHS = ((0, 2**15), (0, 2**16), (-(2**15), 2**16), (0, 2**31), (0, 2**32), (-(2**31), 2**32))
# A step from this near one end of an integer's range to this near the other is a wrap.
NEAR_END = 1024
_BEFORE_ALL = -(2**62)
_SPINDLE_ROLES = [
    (spindle_drive(number), spindle_role(number, "angle"), spindle_role(number, "speed"))
    for number in SPINDLES
]
_ANGLES = {angle for _, angle, _ in _SPINDLE_ROLES}


class Wraps:
    """Counts on where a counter goes from the top of its integer to the bottom."""

    def __init__(self) -> None:
        self._last: int | None = None
        self._added = self._span = 0

    def unwrapped(self, counters: list[int]) -> list[int]:
        before, self._last = counters[0] if self._last is None else self._last, counters[-1]
        if (
            not self._span
            and before - NEAR_END < min(counters) <= max(counters) < before + NEAR_END
        ):
            return counters
        counted = []
        for counter in counters:
            self._added += self._across(before, counter) if abs(counter - before) > NEAR_END else 0
            counted.append(counter + self._added)
            before = counter
        return counted

    def _across(self, before: int, after: int) -> int:
        bottom, top = sorted((before, after))
        for low, span in WIDTHS:
            if 0 <= bottom - low < NEAR_END and 0 < low + span - top <= NEAR_END:
                if after < before:
                    self._span = span
                    return span
                # A repeat from before the wrap.
                return -span if span == self._span else 0
        return 0


class Counted:
    """Drops repeats, leaves gaps where the counter skips, and starts anew when the source does."""

    def __init__(self, period_s: float) -> None:
        self.period_s = period_s
        self.newest: int | None = None
        self._pending: deque[tuple[int, ReportedWork]] = deque(maxlen=MOST_PENDING)
        self._rewind = Rewind()
        self._heard = self._epoch = 0.0
        self._start(0, 0.0, 0.0)

    def change(self, counter: int | None, work: ReportedWork) -> None:
        """From that sample on; with no counter, from the next."""
        self._pending.append((_BEFORE_ALL if counter is None else counter, work))

    def take(
        self, counters: list[int], signals: Mapping[str, Floats], now: float, wall: float
    ) -> SampleBlock:
        """`now` is a steady clock. Unix times follow from `wall`, the time of arrival."""
        first, last, period_s = counters[0], counters[-1], self.period_s
        if (
            self.newest is None
            or self._rewind.restarted(last, self.newest, now)
            or (first - self.newest) * period_s > now - self._heard + LEAP_S
        ):
            self._start(first, now, wall - (last - first) * period_s)
            self.newest = first - 1
        if first > self.newest and counters == [*range(first, first + len(counters))]:
            sequence = np.arange(first - self._origin, last + 1 - self._origin)
        else:
            new = counters > np.maximum.accumulate([self.newest, *counters[:-1]])
            counters, signals = [*compress(counters, new)], {x: v[new] for x, v in signals.items()}
            sequence = np.array(counters, np.int64) - self._origin
        if counters:
            error = wall - (self._epoch + (counters[-1] - self._origin) * period_s)
            most = min(SLEW * len(counters), 0.5) * period_s
            self._epoch += error if self._stays(error, now) else min(max(error, -most), most)
            self.newest, self._heard = counters[-1], now
        for drive, angle, speed in () if _ANGLES.isdisjoint(signals) else _SPINDLE_ROLES:
            if angle in signals and speed not in signals:
                from_angle = self._speeds.setdefault(drive, SpeedFromAngle(drive, self.period_s))
                signals = {**signals, speed: from_angle.rpm(sequence, signals[angle])}
        time = sequence.astype(float) * period_s + self._epoch
        return SampleBlock(self._run, period_s, sequence, time, signals, self._due(counters))

    def _start(self, origin: int, now: float, epoch: float) -> None:
        if self.newest is not None:
            # Their counters mean nothing now, and the work that they name has begun.
            waiting = [(origin, work) for _, work in self._pending]
            self._pending = deque(waiting, maxlen=MOST_PENDING)
        self._run = object()
        self._origin, self._heard, self._epoch = origin, now, epoch
        self._rewind = Rewind()
        self._speeds: dict[str, SpeedFromAngle] = {}
        self._error = (0.0, now)

    def _stays(self, error: float, now: float) -> bool:
        """Whether the times' error is steady: the counter paused, or this host's clock was set.

        While a backlog is worked off, the error keeps changing.
        """
        if abs(error) < WRONG_S or abs(error - self._error[0]) > WRONG_S / 2:
            self._error = (error, now)
        return now - self._error[1] >= STEADY_S

    def _due(self, counters: list[int]) -> list[tuple[int, ReportedWork]]:
        due = []
        while self._pending and counters and self._pending[0][0] <= counters[-1] + 1:
            counter, work = self._pending.popleft()
            due.append((bisect_left(counters, counter), work))
        return due
