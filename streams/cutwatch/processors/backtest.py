"""Run recordings as production: the monitor, `process` and `recompute` in turn, with no servers."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

import numpy as np

from cutwatch.detection.engine import Engine
from cutwatch.detection.track import Event
from cutwatch.errors import InputError
from cutwatch.jobs.check import Report, report_of
from cutwatch.jobs.reactions.rehearsal import Rehearsal, WouldDo, with_stops
from cutwatch.jobs.recompute.passes import recompute
from cutwatch.model.alarm import Alarm
from cutwatch.model.cut import Cut
from cutwatch.model.frames import frames_of
from cutwatch.model.limits import Limits
from cutwatch.model.machine import Machine
from cutwatch.model.program import Program
from cutwatch.model.recording import Stream
from cutwatch.model.samples import CutSamples
from cutwatch.model.signals import Floats
from cutwatch.processors.agents.alarms import archive_alarm
from cutwatch.processors.agents.cuts import take_cuts
from cutwatch.settings.reactions import ReactionSettings
from cutwatch.store.sql.archive import machines, programs
from cutwatch.store.sql.archive.catalogue import StoredCatalogue
from cutwatch.store.sql.database import Database
from cutwatch.store.sql.reactions import overrides
from cutwatch.store.sql.scratch import drop_old_samples
from cutwatch.telemetry import clock
from cutwatch.traces import long_columns as long
from cutwatch.traces.sampling.clock import Indices

# Cuts and alarms take the time of their frame, so a frame is shorter than any cut.
FRAME_S = 0.1
# `process` and `recompute` run after each recording, and this often within a long one.
ROUND_S = 120.0
# A source's time past this, in 2001, is a date, which tells the pause between two recordings.
DATED_S = 1e9
# A report waits for the alarms of late judging, but for no more than this many recordings.
MOST_WAITING = 100
# Samples that no job will read again are dropped after so many of a machine's cuts.
TIDY_CUTS = 5000


def backtest(
    database: Database,
    streams: Iterable[Stream],
    reactions: Mapping[str, ReactionSettings] | None = None,
) -> Iterator[Report]:
    """A report for each stream, in order. It writes to `database`, so give it a scratch copy.

    A cut keeps the verdict that the monitor gave it. An alarm that late judging adds goes to its
    cut's report or, if that is out already, among the events of the report in hand.
    """
    plant = _Roles(database, reactions or {})
    waiting: deque[_Run] = deque()
    try:
        for stream in streams:
            run = plant.produce(stream)
            waiting.append(run)
            for alarm, would_do in plant.take_news():
                owner = next((each for each in reversed(waiting) if each.made(alarm)), None)
                (owner.judged if owner else run.events).append(alarm)
                (owner or run).reactions += would_do
            while waiting and (waiting[0].is_settled or len(waiting) > MOST_WAITING):
                yield waiting.popleft().report()
    except InputError:
        yield from (run.report() for run in waiting)
        raise
    yield from (run.report() for run in waiting)


@dataclass
class _Run:
    stream: Stream
    judged: list[Cut | Alarm] = field(default_factory=list)
    events: list[Alarm] = field(default_factory=list)
    reactions: list[WouldDo] = field(default_factory=list)
    # Of each part but its first.
    parts_began_s: list[float] = field(default_factory=list)

    @property
    def is_settled(self) -> bool:
        """Whether none of its cuts can be judged late, or become a reference."""
        cuts = (each for each in self.judged if isinstance(each, Cut))
        return not any(cut.learning or cut.watch in ("borrowed", "scaled") for cut in cuts)

    def made(self, alarm: Alarm) -> bool:
        return alarm.category == "cut" and any(each.id == alarm.cut for each in self.judged)

    def report(self) -> Report:
        reactions = with_stops(self.reactions, self.parts_began_s)
        return replace(report_of(self.stream, self.judged), events=self.events, reactions=reactions)


class _PublishedLimits:
    """What a monitor holds: the limits as the last pass of `recompute` left them."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._held = StoredCatalogue(database)

    def renew(self, *, limits_changed: bool) -> bool:
        """Whether anything was new."""
        latest = StoredCatalogue(self._database)
        if changed := limits_changed or latest.machines != self._held.machines:
            self._held = latest
        return changed

    def machine(self, name: str) -> Machine:
        return self._held.machine(name)

    def limits(self, scope: str) -> Mapping[str, Sequence[Limits]]:
        return self._held.limits(scope)

    def program(self, digest: str) -> Program | None:
        return self._held.program(digest)


class _Roles:
    """Every machine's time begins now, and advances as its recordings do."""

    def __init__(self, database: Database, reactions: Mapping[str, ReactionSettings]) -> None:
        self._database, self._start_s = database, clock.now().timestamp()
        # What is out of date in the plant is no news of these recordings.
        recompute(database)
        self._limits = _PublishedLimits(database)
        self._engine = Engine(self._limits, clock.now)
        # By machine: when its last recording ended, on this clock and on its own.
        self._ended: dict[str, tuple[float, float]] = {}
        self._announced: set[Program] = set()
        self._untidied: Counter[str] = Counter()
        self._news: list[tuple[Alarm, list[WouldDo]]] = []
        with database.read() as connection:
            self._rehearsal = Rehearsal(reactions, overrides.select(connection))

    def produce(self, stream: Stream) -> _Run:
        self._announce(stream)
        trace, run = stream.trace, _Run(stream)
        first = int(trace.sequence[0])

        def seconds(sequence: Indices) -> Floats:
            return (sequence - first + 1).astype(np.float64) * trace.period_s

        start_s = self._begin(stream, float(seconds(trace.sequence[-1:])[0]))
        for stretch in stream.stretches(_each(ROUND_S, seconds, trace.sequence)):
            sequence = stretch.trace.sequence
            breaks = [*_each(FRAME_S, seconds, sequence), *(row for row, _ in stretch.contexts)]
            frames = frames_of(stretch.trace, stream.context.stream, 0.0, breaks)
            heads = frames.heads
            heads["sent"] = start_s + seconds(sequence[heads["first_time"] + heads["count"] - 1])
            with clock.set_to(datetime.fromtimestamp(heads["sent"][-1], UTC)):
                self._process(
                    run, list(self._engine.play(stream.machine, frames, stretch.contexts))
                )
                rebuilt = recompute(self._database)
                if rebuilt.lacked_memory:
                    raise MemoryError
                for alarm in rebuilt.alarms:
                    self._raise(alarm)
                if self._limits.renew(limits_changed=bool(rebuilt.operations)):
                    self._process(run, self._engine.refresh())
        if self._untidied[stream.machine] >= TIDY_CUTS:
            del self._untidied[stream.machine]
            with self._database.write() as connection:
                drop_old_samples(connection, stream.machine)
        return run

    def take_news(self) -> list[tuple[Alarm, list[WouldDo]]]:
        """What `process` and `recompute` have raised since the last call."""
        news, self._news = self._news, []
        return news

    def _raise(self, alarm: Alarm) -> None:
        self._news.append((alarm, self._rehearsal.react(alarm)))

    def _count_part(self, run: _Run, cut: Cut) -> None:
        begins, unwatched = self._rehearsal.count(cut)
        if begins and any(isinstance(each, Cut) for each in run.judged):
            run.parts_began_s.append(cut.start_s)
        if unwatched:
            self._raise(unwatched)

    def _announce(self, stream: Stream) -> None:
        with self._database.write() as connection:
            machines.claim(connection, stream.machine)
            if not stream.program or stream.program in self._announced:
                return
            programs.add(connection, stream.program)
        self._announced.add(stream.program)
        self._limits.renew(limits_changed=True)

    def _begin(self, stream: Stream, seconds: float) -> float:
        """When a recording of this length begins: after the last, and any pause that they date."""
        ended_s, own_s = self._ended.get(stream.machine, (self._start_s, 0.0))
        first_s, last_s = stream.trace.time[[0, -1]].tolist()
        dated = DATED_S < own_s < first_s < self._start_s
        start_s = ended_s + (first_s - own_s if dated else 0.0)
        self._ended[stream.machine] = start_s + seconds, last_s
        return float(start_s)

    def _process(self, run: _Run, events: list[Event]) -> None:
        alarms = [each for each in events if isinstance(each, Alarm)]
        archived = [each for each in events if not isinstance(each, Alarm)]
        archive_alarm(self._database, *alarms)
        take_cuts(self._database, self._raise, *archived)
        for event in events:
            if isinstance(event, Cut):
                self._count_part(run, event)
            elif isinstance(event, Alarm):
                run.reactions += self._rehearsal.react(event)
            if not isinstance(event, CutSamples):
                run.judged.append(event)
        self._untidied.update(each.machine for each in archived if isinstance(each, Cut))


def _each(step_s: float, seconds: Callable[[Indices], Floats], sequence: Indices) -> list[int]:
    """The first row of each step but the first."""
    lasts = long.rows_where(
        lambda last, own: seconds(last) // step_s != seconds(own) // step_s,
        *(sequence[:-1], sequence[1:]),
    )
    rows: list[int] = (lasts + 1).tolist()
    return rows
