"""Samples that carry their source's own counter, so need no resampling."""

from collections import deque
from collections.abc import Mapping

import numpy as np

from cutwatch.adapters.resampling.blocks import LEAP_S, Rewind, SampleBlock, Work
from cutwatch.errors import InputError
from cutwatch.model.signals import Floats
from cutwatch.traces.sampling.clock import Indices
from cutwatch.traces.sampling.spindle_speed import wraps_each_turn

# Ten times a poor crystal's error: enough to follow any drift, too little to show in a cut.
SLEW = 1e-3
MOST_PENDING = 10_000
LONGEST_WRAPPED_PERIOD_S = 0.01
# Times that stay this far from the wall clock, by the same amount for this long, are set to it.
WRONG_S, STEADY_S = 2.0, 10.0
# A PLC's integers, by their lowest value and how many they have.
WIDTHS = ((0, 2**15), (0, 2**16), (-(2**15), 2**16), (0, 2**31), (0, 2**32), (-(2**31), 2**32))
NEAR_END = 1024


class Wraps:
    """Counts on where a counter goes from the top of its integer to the bottom."""

    def __init__(self) -> None:
        self._last: int | None = None
        self._added = self._span = 0

    def undone(self, counters: Indices) -> Indices:
        before, self._last = self._last, int(counters[-1])
        counted: Indices = counters + self._added
        if before is not None and np.abs(counters - before).max() < NEAR_END:
            return counted
        steps = np.diff(counters, prepend=counters[0] if before is None else before)
        added = np.zeros_like(steps)
        for row in np.flatnonzero(np.abs(steps) > NEAR_END).tolist():
            added[row] = self._across(int(counters[row] - steps[row]), int(counters[row]))
        self._added += int(added.sum())
        counted += added.cumsum()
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
        self._pending: deque[tuple[int, Work]] = deque(maxlen=MOST_PENDING)
        self._rewind = Rewind()
        self._heard = self._epoch = 0.0
        self._start(0, 0.0, 0.0)

    def change(self, counter: int | None, work: Work) -> None:
        """From that sample on; with no counter, from the next."""
        self._pending.append((-(2**62) if counter is None else counter, work))

    def take(
        self, counters: Indices, signals: Mapping[str, Floats], now: float, wall: float
    ) -> SampleBlock:
        """`now` is a steady clock. Unix times follow from `wall`, the time of arrival."""
        first, last = int(counters[0]), int(counters[-1])
        if (
            self.newest is None
            or self._rewind.restarted(last, self.newest, now)
            or (first - self.newest) * self.period_s > now - self._heard + LEAP_S
        ):
            self._start(first, now, wall - (last - first) * self.period_s)
            self.newest = first - 1
        reached = np.maximum.accumulate(np.concatenate(((self.newest,), counters)))
        if not (new := counters > reached[:-1]).all():
            counters, signals = counters[new], {role: v[new] for role, v in signals.items()}
        sequence = counters - self._origin
        if len(counters):
            error = wall - (self._epoch + int(sequence[-1]) * self.period_s)
            most = min(SLEW * len(counters), 0.5) * self.period_s
            self._epoch += error if self._stays(error, now) else min(max(error, -most), most)
            self.newest, self._heard = int(counters[-1]), now
        if "spindle_speed" not in signals:
            signals = {**signals, "spindle_speed": self._speed(sequence, signals["spindle_angle"])}
        time = self._epoch + sequence * self.period_s
        return SampleBlock(self._run, self.period_s, sequence, time, signals, self._due(counters))

    def _start(self, origin: int, now: float, epoch: float) -> None:
        if self.newest is not None:
            # Their counters mean nothing now, and the work that they name has begun.
            waiting = [(origin, work) for _, work in self._pending]
            self._pending = deque(waiting, maxlen=MOST_PENDING)
        self._run = object()
        self._origin, self._heard, self._epoch = origin, now, epoch
        self._rewind = Rewind()
        self._last_angle = (-2, np.nan)
        self._wrapped = True
        self._error = (0.0, now)

    def _stays(self, error: float, now: float) -> bool:
        """The counter paused, or this host's clock was set. A backlog's error keeps changing."""
        if abs(error) < WRONG_S or abs(error - self._error[0]) > WRONG_S / 2:
            self._error = (error, now)
        return now - self._error[1] >= STEADY_S

    def _due(self, counters: Indices) -> list[tuple[int, Work]]:
        due = []
        while self._pending and len(counters) and self._pending[0][0] <= counters[-1] + 1:
            counter, work = self._pending.popleft()
            due.append((int(np.searchsorted(counters, counter)), work))
        return due

    def _speed(self, sequence: Indices, angle: Floats) -> Floats:
        """Signed rpm. The first sample after a gap has none."""
        if not np.isfinite(angle).any():
            return np.full(len(angle), np.nan)
        steps = np.diff(angle, prepend=self._last_angle[1])
        steps[np.diff(sequence, prepend=self._last_angle[0]) != 1] = np.nan
        self._last_angle = (int(sequence[-1]), float(angle[-1]))
        self._wrapped = self._wrapped and wraps_each_turn(angle)
        if self._wrapped:
            if self.period_s > LONGEST_WRAPPED_PERIOD_S and (np.abs(steps) > 180).any():
                raise InputError(
                    f"spindle_angle wraps, and at {self.period_s * 1e3:g} ms the number of turns "
                    "between two samples is ambiguous; send spindle_speed"
                )
            steps = (steps + 180) % 360 - 180
        elif len(known := steps[np.isfinite(steps)]):
            # An angle that counts many turns wraps too, now and then.
            usual = np.sort(known)[len(known) // 2]
            steps[np.abs(steps - usual) > 180] = usual
        return steps / (6 * self.period_s)
