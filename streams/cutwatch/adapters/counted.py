"""Samples that carry their source's own counter, so need no resampling."""

from collections import deque
from collections.abc import Mapping

import numpy as np

from cutwatch.adapters.blocks import LEAP_S, Block, Rewind, Work
from cutwatch.errors import InputError
from cutwatch.signals import Floats
from cutwatch.traces.clock import Indices
from cutwatch.traces.spindle import wraps_each_turn

# Ten times a poor crystal's error: enough to follow any drift, too little to show in a cut.
SLEW = 1e-3
MOST_PENDING = 10_000
LONGEST_WRAPPED_PERIOD_S = 0.01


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
    ) -> Block:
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
            self._epoch += min(max(error, -most), most)
            self.newest, self._heard = int(counters[-1]), now
        if "spindle_speed" not in signals:
            signals = {**signals, "spindle_speed": self._speed(sequence, signals["spindle_angle"])}
        time = self._epoch + sequence * self.period_s
        return Block(self._run, self.period_s, sequence, time, signals, self._due(counters))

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
