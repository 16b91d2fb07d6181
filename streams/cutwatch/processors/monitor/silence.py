"""Notice machines that have stopped delivering usable samples, by the time of arrival."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import compress

import numpy as np

from cutwatch.detection.channel import alarm_context
from cutwatch.detection.engine import Engine
from cutwatch.model.alarm import Alarm
from cutwatch.model.names import derive_id

SILENT_S = 5.0
QUIET_S = 1.0
# While its partition is out of reach, a machine's samples may only be waiting for a new leader.
UNREACHABLE_S = 60.0


@dataclass
class _Heard:
    # The stream and its last whole tick. Repeats, NaNs and heartbeats do not move it.
    mark: tuple[int, int]
    when: float
    # Since when it could have been heard.
    reachable: float


class Silence:
    """Raises one event when a machine's signal is lost, and one when it is back."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._heard: dict[str, _Heard] = {}
        self._marks = np.zeros((0, 2), np.int64)
        self._reviewed = 0.0
        self.silent: set[str] = set()
        # Those that are on their way to being silent.
        self.quiet: set[str] = set()

    def restore(self, machine: str) -> None:
        """The machine's loss has been reported. Call once the engine holds its state."""
        self.silent.add(machine)
        self._heard[machine] = _Heard(self._mark(machine), self._reviewed, self._reviewed)

    def returned(self, machine: str, now: datetime) -> Iterator[Alarm]:
        """Call before a context too: a stream may come and go between two reviews."""
        if machine in self.silent and (heard := self._heard.get(machine)):
            mark = self._mark(machine)
            if heard.mark != mark and mark[1] > 0:
                self.silent.remove(machine)
                # After a restart the old mark is blank, so the new one keeps the ids apart.
                apart = heard.mark if heard.mark[0] else (mark[0], round(now.timestamp()))
                yield self._event(machine, apart, "signal_restored", now)

    def review(
        self, seconds: float, now: datetime, unreachable: Collection[str] = ()
    ) -> Iterator[Alarm]:
        """`seconds` is a clock that runs only while the monitor has no backlog."""
        states, slots = self._engine.memory.states, self._engine.slots
        # A stream that signed off is not lost, unless samples come that no context announced.
        awaited = states["open"] | (states["strays"] > 0)
        marks = np.stack([states["stream"].view(np.int64), states["tick"]], axis=1)
        still = awaited & (marks == np.resize(self._marks, marks.shape)).all(axis=1)
        since, self._marks, self._reviewed = self._reviewed, marks, seconds
        self.quiet = set()
        self.silent = {machine for machine in self.silent if machine in slots}
        for machine in sorted(self.silent):
            yield from self.returned(machine, now)
        before, self._heard = self._heard, {}
        # The others are delivering, and nothing is kept of them but their marks.
        suspects = self.silent.union(compress(slots, still.take(list(slots.values())).tolist()))
        for machine in sorted(suspects):
            mark = self._mark(machine)
            heard = before.get(machine) or _Heard(mark, since, since)
            if heard.mark != mark and machine not in self.silent:
                heard = _Heard(mark, seconds, seconds)
            elif seconds - heard.when >= QUIET_S and machine not in self.silent:
                self.quiet.add(machine)
                if away := machine in unreachable:
                    heard.reachable = seconds
                if seconds - heard.reachable >= SILENT_S or seconds - heard.when >= UNREACHABLE_S:
                    self.silent.add(machine)
                    yield self._event(machine, mark, "signal_lost", now, away=away)
            self._heard[machine] = heard

    def _mark(self, machine: str) -> tuple[int, int]:
        s = self._engine.memory.states[self._engine.slots[machine]]
        return int(s["stream"]), int(s["tick"])

    def _event(
        self, machine: str, mark: tuple[int, int], kind: str, now: datetime, *, away: bool = False
    ) -> Alarm:
        track = self._engine.tracks.get(self._engine.slots[machine])
        lost = kind == "signal_lost"
        cause = f"no usable sample for {SILENT_S:.0f} s" if track else "its samples have no context"
        if away:
            cause = "its partition in Kafka cannot be reached"
        return Alarm(
            **(alarm_context(machine, track.context) if track else {"machine": machine}),
            id=derive_id(machine, *mark, kind),
            category="link",
            kind=kind,
            severity="warning" if lost else "info",
            message=f"not watched: {cause}" if lost else "watched again",
            time=now,
            detected=now,
        )
