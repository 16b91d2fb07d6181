"""Notice machines that have stopped delivering usable samples, by the time of arrival."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime

from cutwatch.detection.engine import Engine
from cutwatch.detection.memory import Marks
from cutwatch.model.alarm import Alarm, alarm_context
from cutwatch.model.names import derive_id

# A machine is silent after this long without a usable sample, which no block of samples lasts.
SILENT_S = 5.0
# It is quiet after this long, and the monitor starts to check whether Kafka is at fault.
QUIET_S = 1.0
# A slow source is given so many of its periods instead, as its adapter waits out a late sweep.
SILENT_PERIODS, QUIET_PERIODS = 5, 3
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
        self._marks: Marks | None = None
        self._reviewed = 0.0
        self.silent: set[str] = set()
        # Machines that are quiet, but not silent yet.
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
        stalled, self._marks = self._engine.stalled(self._marks)
        since, self._reviewed = self._reviewed, seconds
        self.quiet = set()
        self.silent = {machine for machine in self.silent if machine in self._engine.machines}
        for machine in sorted(self.silent):
            yield from self.returned(machine, now)
        before, self._heard = self._heard, {}
        # The others are delivering, and nothing is kept of them but their marks.
        for machine in sorted(self.silent | stalled):
            mark = self._mark(machine)
            heard = before.get(machine) or _Heard(mark, since, since)
            quiet_s, silent_s = self._patience_s(machine)
            if heard.mark != mark and machine not in self.silent:
                heard = _Heard(mark, seconds, seconds)
            elif seconds - heard.when >= quiet_s and machine not in self.silent:
                self.quiet.add(machine)
                if away := machine in unreachable:
                    heard.reachable = seconds
                if seconds - heard.reachable >= silent_s or seconds - heard.when >= UNREACHABLE_S:
                    self.silent.add(machine)
                    yield self._event(machine, mark, "signal_lost", now, away=away)
            self._heard[machine] = heard

    def _patience_s(self, machine: str) -> tuple[float, float]:
        """After how long it is quiet, and silent."""
        period_s = max((each.period_s for each in self._engine.contexts(machine)), default=0.0)
        return max(QUIET_S, QUIET_PERIODS * period_s), max(SILENT_S, SILENT_PERIODS * period_s)

    def _mark(self, machine: str) -> tuple[int, int]:
        progress = self._engine.progress(machine)
        return progress.stream, progress.tick

    def _event(
        self, machine: str, mark: tuple[int, int], kind: str, now: datetime, *, away: bool = False
    ) -> Alarm:
        context = next(iter(self._engine.contexts(machine)), None)
        lost = kind == "signal_lost"
        waited = f"no usable sample for {self._patience_s(machine)[1]:.0f} s"
        cause = waited if context else "its samples have no context"
        if away:
            cause = "its partition in Kafka cannot be reached"
        return Alarm(
            **(
                alarm_context(machine, context) | {"channel": None}
                if context
                else {"machine": machine}
            ),
            id=derive_id(machine, *mark, kind),
            category="link",
            kind=kind,
            severity="warning" if lost else "info",
            message=f"not watched: {cause}" if lost else "watched again",
            time=now,
            detected=now,
        )
