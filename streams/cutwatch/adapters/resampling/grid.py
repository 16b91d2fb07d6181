"""Timestamped values, on change or with jitter, resampled onto a constant period."""

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from cutwatch.adapters.resampling.blocks import (
    LEAP_S,
    MOST_PENDING,
    REPEATS_S,
    SPEEDS,
    STANDING_RPM,
    ReportedWork,
    Rewind,
    SampleBlock,
)
from cutwatch.adapters.resampling.history import History
from cutwatch.adapters.resampling.jitter import SourceClock
from cutwatch.adapters.resampling.stuck import StuckStamps
from cutwatch.errors import InputError
from cutwatch.model.roles import (
    AXES,
    CHANNELS,
    POSITIONS,
    SPINDLES,
    channel_role,
    load_of,
    spindle_drive,
    spindle_role,
)
from cutwatch.model.signals import LONGEST_PERIOD_S, Floats
from cutwatch.traces.sampling.clock import Indices
from cutwatch.traces.sampling.on_change import LATE_SWEEPS, SAME_S, SLOW_S

# A signal that is NaN while the source says that none of the others can be trusted.
AVAILABLE = "available"
# A standing machine's samples are made this far behind the clock, in case changes are under way.
IDLE_DELAY_S = 1.0
# A standing machine's server answers at least this often; a longer silence is a gap.
LONGEST_IDLE_STEP_S = 6.0
# Samples within so many of a source's steps of lost values are left out too.
TEAR_STEPS = 1.5
# A clock that was set back by more than this starts a new stream instead of catching up.
REMEMBERED_S = 2 * REPEATS_S


class Grid:
    """Put one message's values in, then `take` the samples that they complete.

    No sample is made across more than `hold_s` in which no signal was heard from, as a frozen
    source would then look like a steady machine. The exceptions are those in which nothing need
    change: all spindles stand, or the loads are in whole percent and the axes have not gone on.
    """

    def __init__(self, roles: Iterable[str], period_s: float, hold_s: float) -> None:
        self.asked_s = self.period_s = period_s
        # How much later than the source's sweep its server may pass values on.
        self.delay_s = 0.0
        self.stuck = StuckStamps()
        self._least_hold_s = hold_s
        self._signals = {role: History(role, period_s, hold_s) for role in roles}
        self._positions = [each for role, each in self._signals.items() if role in POSITIONS]
        self._speeds = [self._signals[role] for role in SPEEDS if role in self._signals]
        # Each spindle's watched load, with its speed.
        self._loads: dict[str, History] = {}
        for spindle in SPINDLES:
            speed, angle = spindle_role(spindle, "speed"), spindle_role(spindle, "angle")
            load = load_of(spindle_drive(spindle), self._signals)
            if load and speed in self._signals:
                self._loads[load] = self._signals[speed]
            elif not self._speeds or (load and angle in self._signals):
                raise InputError(f"this source needs a {speed}; an angle cannot be resampled")
        axes = ([channel_role(channel, axis) for axis in AXES] for channel in CHANNELS)
        self._axes = [[role for role in roles if role in self._signals] for roles in axes]
        # The signals whose pace decides what can be seen.
        self._timed = [*(role for roles in self._axes for role in roles), *self._loads]
        self._pending: deque[tuple[float, ReportedWork]] = deque(maxlen=MOST_PENDING)
        self._stamps: set[float] = set()
        self._clock = SourceClock(period_s)
        # The moments at which the source was heard, from the last before the next sample on.
        self._heard: list[float] = []
        self._start()

    def observe(self, role: str, time: float, value: float) -> None:
        """A value that holds until its next change."""
        self.stuck.note(role, time)
        if role in POSITIONS:
            self._clock.weigh(role, time, value)
        time, signal = self._clock.time_of(time), self._signals[role]
        if self._steps_back(signal, time) and value != signal.values[-1]:
            self._tear(signal.times[-1], signal.pace_s)
        at_rest = role in self._loads and abs(_speed_at(self._loads[role], time)) < STANDING_RPM
        signal.observe(time, value, at_rest=at_rest)
        self._stamps.add(time)

    def observe_untimed(self, role: str, stamp: float, value: float) -> None:
        """A value that another clock than the source's may have stamped, so that it sets no time.

        It takes effect within a period of the last that was heard.
        """
        if (latest := max(self._stamps, default=self._newest)) is not None:
            latest = max(latest, self._newest or latest)
            on_time = latest - self.period_s / 2 < stamp < latest + self.period_s
            stamp = stamp if on_time else latest + self.period_s
            self._signals[role].observe(stamp, value, at_rest=True)

    def record(self, stamps: Sequence[float], signals: Mapping[str, Sequence[float]]) -> None:
        """Whole samples, in the order of their arrival."""
        self.stuck.note("the samples", stamps[-1])
        axes = [(role, values) for role, values in signals.items() if role in POSITIONS]
        times, kept = [], self._rising(list(zip(stamps, *signals.values(), strict=True)))
        for row in kept:
            for role, values in axes:
                self._clock.weigh(role, stamps[row], values[row])
            times.append(self._clock.time_of(stamps[row]))
        # Jitter of over half a period can put two samples on one tick.
        ticks, rows = np.unique(times, return_index=True)
        for role, values in signals.items():
            self.extend(role, ticks.tolist(), [values[kept[row]] for row in rows.tolist()])

    def report(self, stamps: Sequence[float], signals: Mapping[str, Sequence[float]]) -> None:
        """Every signal's value at each moment at which a source that sends on change was heard."""
        latest = max(self._stamps, default=self._newest or -math.inf)
        for row, stamp in enumerate(stamps):
            self._stamps.add(stamp)
            # An earlier one is a repeat. If the clock was set back, `take` soon starts anew.
            if stamp >= latest:
                latest = stamp
                for role, values in signals.items():
                    if self._signals[role].values[-1:] != [values[row]]:
                        self.observe(role, stamp, values[row])

    def extend(self, role: str, times: Sequence[float], values: Sequence[float]) -> None:
        """Part of a series, with the times at which it was truly sampled."""
        signal = self._signals[role]
        if times and self._steps_back(signal, times[0]):
            self._tear(signal.times[-1], signal.pace_s)
        signal.extend(times, values)
        self._stamps.update(times)

    def change(self, time: float, work: ReportedWork) -> None:
        self._pending.append((time, work))

    def lose(self, role: str) -> None:
        self._signals[role].lose()

    def cut_off(self) -> None:
        """Values were missed. The stream goes on, after a gap, once every signal is known again."""
        for signal in self._signals.values():
            signal.times, signal.values = [], []
        self._heard, self.stuck = [], StuckStamps()

    def follow(self, period_s: float) -> None:
        """Go on at this period, in a new stream if it is another."""
        if period_s != self.period_s:
            self.period_s, self._clock = period_s, SourceClock(period_s)
            self._run, self._next = object(), 0
            self._origin = self._heard[0] if self._heard else math.nan
            for signal in self._signals.values():
                signal.follow(period_s, self._hold_s)

    @property
    def stands(self) -> bool:
        return self._stands(math.inf)

    def sweep(self, paces: Mapping[str, float]) -> tuple[str, float] | None:
        """Of `paces`, the one that a stream must follow: the axes', or the first load's if slower.

        With no axes, a steady load's shortest steps are all that shows the source's sweeps.
        """
        axes = sorted((pace_s, role) for role, pace_s in paces.items() if role in POSITIONS)
        found = axes[:1]
        for load in list(self._loads)[:1]:
            shortest_s = None if self._positions else self._signals[load].shortest_s
            if load in paces:
                found.append((paces[load], load))
            elif shortest_s and shortest_s <= LONGEST_PERIOD_S:
                found.append((shortest_s, load))
        return max(found)[::-1] if found else None

    def paces(self) -> dict[str, float]:
        """How often the axes and the watched loads really arrive, as far as that is known."""
        self._measure()
        paces = {role: pace for role in self._timed if (pace := self._signals[role].pace_s)}
        # An axis that only steps in between passes changes seldom, however fast its source is.
        for axes in self._axes:
            held = [role for role in axes if role in paces and not self._signals[role].regular]
            # One that has stood since another was measured says nothing of the source as it is now.
            since = max((self._signals[role].measured_since for role in held), default=0.0)
            held.sort(key=lambda role: (self._signals[role].stepped_at < since, paces[role]))
            for role in held[1:]:
                del paces[role]
        return paces

    def take(self, now: float) -> SampleBlock:
        """Call it for every message, keep-alives included. `now` is a steady clock."""
        if not self._advance(now) and self._newest is not None and self._idles(self._newest):
            self._idle_until = self._newest + now - self._newest_at - self._idle_delay_s
            if self._idle_until > max(self._heard[-1:], default=self._newest):
                self._heard.append(self._idle_until)
        self._measure()

        sequence, until = np.empty(0, np.int64), -math.inf
        if self._heard:
            until = min(each.known_until(self._heard[-1]) for each in self._signals.values())
            sequence = self._untorn(self._due(until), until)
        time = self._origin + sequence * self.period_s
        signals = {
            role: each.at(time) if len(time) else time for role, each in self._signals.items()
        }
        if (available := signals.pop(AVAILABLE, None)) is not None:
            signals = {role: np.where(available == 1, v, np.nan) for role, v in signals.items()}
        for signal in self._signals.values():
            signal.forget(until - self.period_s)
        return SampleBlock(
            self._run, self.period_s, sequence, time, signals, self._changes(time, until)
        )

    @property
    def _hold_s(self) -> float:
        return max(self._least_hold_s, LATE_SWEEPS * self._sweep_s)

    @property
    def _sweep_s(self) -> float:
        """What a slow source adds to every wait; a fast one's sweeps are within the margins."""
        return self.period_s if self.period_s > SLOW_S else 0.0

    @property
    def _idle_delay_s(self) -> float:
        return IDLE_DELAY_S + self._sweep_s + self.delay_s

    @property
    def _longest_idle_step_s(self) -> float:
        return LONGEST_IDLE_STEP_S + self._sweep_s + self.delay_s

    def _measure(self) -> None:
        for role, signal in self._signals.items():
            if signal.regular or role in POSITIONS or role in self._loads:
                signal.measure()

    def _start(self) -> None:
        self._run = object()
        self._rewind = Rewind()
        self._origin, self._next = math.nan, 0
        self._newest: float | None = None
        self._newest_at = 0.0
        self._idle_until = -math.inf
        self._heard = []
        # Where values were lost to a clock that stepped back, and how far to either side.
        self._tears: dict[float, float] = {}
        self._recorded: deque[tuple[float, ...]] = deque(maxlen=int(REMEMBERED_S / self.period_s))

    def _rising(self, samples: Sequence[tuple[float, ...]]) -> list[int]:
        """The rows that are later than all before them. Any other tears, unless it is a repeat."""
        kept, known = [], None
        for row, sample in enumerate(samples):
            stamp, latest = sample[0], self._recorded[-1][0] if self._recorded else -math.inf
            if stamp > latest:
                kept.append(row)
                self._recorded.append(sample)
                known = None
            elif stamp < latest - self.period_s / 2:
                self._stamps.add(stamp)
                known = known or set(self._recorded)
                if stamp >= min(self._recorded[0][0], latest - REPEATS_S) and sample not in known:
                    self._tear(latest, self._speeds[0].pace_s)
        return kept

    def _steps_back(self, signal: History, time: float) -> bool:
        return bool(signal.times) and time < signal.times[-1] - self.period_s / 2

    def _tear(self, time: float, pace_s: float | None) -> None:
        """Leave a gap where the clock stepped back. Without one, the axes would seem to jump."""
        self._tears[max([time, *self._heard[-1:]])] = TEAR_STEPS * max(pace_s or 0.0, self.period_s)

    def _untorn(self, sequence: Indices, until: float) -> Indices:
        for time, reach_s in list(self._tears.items()):
            sequence = sequence[np.abs(self._origin + sequence * self.period_s - time) > reach_s]
            if until > time + reach_s:
                del self._tears[time]
        return sequence

    def _advance(self, now: float) -> bool:
        """Take in the message's timestamps; true if any is later than all before it."""
        stamps, self._stamps = sorted(self._stamps), set()
        if not stamps:
            return False
        if self._newest is not None and self._clock_was_set(stamps, self._newest, now):
            self._start()
            for signal in self._signals.values():
                signal.rebase(stamps[-1])
            waiting = [(-math.inf, work) for _, work in self._pending]
            self._pending = deque(waiting, maxlen=MOST_PENDING)
            stamps = stamps[-1:]
        if self._newest is not None and stamps[-1] <= self._newest:
            return False
        self._newest, self._newest_at, self._idle_until = stamps[-1], now, -math.inf
        if not self._heard:
            # A source opens with each signal's last change, however long ago that was.
            first = max((s.times[0] for s in self._signals.values() if s.times), default=stamps[-1])
            self._origin = first if math.isnan(self._origin) else self._origin
            self._heard = [first]
        last = self._heard[-1]
        self._heard += [stamp for stamp in stamps if stamp > last]
        return True

    def _clock_was_set(self, stamps: list[float], newest: float, now: float) -> bool:
        if self._rewind.restarted(stamps[-1], newest, now):
            return True
        if stamps[-1] <= newest:
            return False
        first = next(stamp for stamp in stamps if stamp > newest)
        if self._idle_until > newest and self._heard:
            # Over a weekend, the source's clock drifts away from the one that stood in for it.
            return not 0 < first - self._idle_until < self._longest_idle_step_s
        return self._next > 0 and first - newest > now - self._newest_at + LEAP_S

    def _stands(self, time: float) -> bool:
        """Whether every spindle stood then, of those whose speed is known and comes on change."""
        known = [abs(rpm) for each in self._speeds if not math.isnan(rpm := _speed_at(each, time))]
        on_change = not any(each.regular for each in self._speeds)
        return on_change and max(known, default=math.inf) < STANDING_RPM

    def _idles(self, newest: float) -> bool:
        """Whether nothing need change: the spindles stand, or the axes were seen to stand."""
        if self.stands:
            return True
        moved = (each.times[-1] if each.times else newest for each in self._positions)
        return self._loads_may_rest and max(moved, default=newest) < newest - self.period_s / 2

    def _was_steady(self, since: float) -> bool:
        """Whether a silence that began then was the machine's, and not a frozen source's."""
        if self._stands(since):
            return True
        return self._loads_may_rest and not any(a.leapt_after(since) for a in self._positions)

    @property
    def _loads_may_rest(self) -> bool:
        return all(self._signals[load].is_coarse for load in self._loads)

    def _due(self, until: float) -> Indices:
        """The numbers of the samples up to then, without those that fall in a silence."""
        heard = np.array(self._heard)
        starts, ends = [self._heard[0]], []
        for index in np.flatnonzero(np.diff(heard) > self._hold_s).tolist():
            earlier, later = self._heard[index : index + 2]
            if later - earlier > self._longest_idle_step_s or not self._was_steady(earlier):
                ends.append(earlier)
                starts.append(later)
        ends.append(self._heard[-1])
        parts = [np.empty(0, np.int64)]
        for start, end in zip(starts, ends, strict=True):
            first = max(math.ceil((start - SAME_S - self._origin) / self.period_s), self._next)
            last = math.floor((min(end, until) + SAME_S - self._origin) / self.period_s)
            if end > start and last >= first:
                parts.append(np.arange(first, last + 1))
                self._next = last + 1
        del self._heard[: max(int(heard.searchsorted(until, "right")) - 1, 0)]
        return np.concatenate(parts)

    def _changes(self, time: Floats, until: float) -> list[tuple[int, ReportedWork]]:
        due = []
        # A change that is stamped by another clock, far ahead, must not wait for ever.
        soon = max(self._heard[-1:], default=math.inf) + 2 * self._idle_delay_s
        while self._pending and not until + SAME_S < self._pending[0][0] < soon:
            moment, work = self._pending.popleft()
            due.append((int(time.searchsorted(moment - SAME_S)), work))
        return due


def _speed_at(speed: History, time: float) -> float:
    index = bisect_left(speed.times, time + SAME_S) - 1
    return speed.values[index] if index >= 0 else math.nan
