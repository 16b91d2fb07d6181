"""Divide each machine's time into stretches, as a monitor judges it.

A stretch ends with a cut, or after a few seconds without one, but never within one: a cut that is
lost in a crash lies wholly after the last stretch. Times are those at which samples were sent,
so a backlog that is caught up leaves no trace. Nothing here runs for each sample.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

from cutwatch.detection.engine import Engine
from cutwatch.detection.track import Event
from cutwatch.ledger.rules import LONG_GAP
from cutwatch.ledger.stretches import Mark, Sequel, Stretch, Watched
from cutwatch.model.alarm import Alarm
from cutwatch.model.context import Context
from cutwatch.model.cut import Cut
from cutwatch.model.ticks import LONG_GAP_S

# The longest stretch without a cut. Just under the time between checkpoints, so each ends one.
STRETCH = timedelta(seconds=4)
# The shortest stretch. A burst of samples has one time of sending, and may hold several cuts.
LEAST = timedelta(microseconds=1)


@dataclass
class _Account:
    mark: Mark = field(default_factory=Mark)
    # The kernel's tick at the last look, and how many samples it had not had by then.
    tick: int | None = None
    missing: int | None = None
    heard: datetime | None = None
    # Whether the ledger has yet to learn that the machine delivers again.
    resumed: bool = False
    alarms: list[str] = field(default_factory=list)
    stretches: list[Stretch] = field(default_factory=list)


class Bookkeeper:
    def __init__(
        self, engine: Engine, clock: Callable[[], datetime], adapted: Collection[str] = ()
    ) -> None:
        """`adapted` are the machines that an adapter should follow for as long as they run."""
        self._engine, self._clock, self._adapted = engine, clock, adapted
        self._accounts: dict[str, _Account] = {}

    def mark(self, machine: str) -> Mark | None:
        return replace(account.mark) if (account := self._accounts.get(machine)) else None

    def restore(self, machine: str, mark: Mark | None) -> None:
        """Call once the engine holds the machine's restored state."""
        account = self._accounts[machine] = _Account(mark or Mark())
        if not (context := self._context(machine)):
            return
        progress = self._engine.progress(machine)
        if mark is None:
            self._begin_stream(account, context, self.time_of(progress.sent))
        elif progress.started and not mark.opened:
            account.tick, account.missing = progress.tick, progress.missing
            account.heard = self.time_of(progress.sent)

    def forget(self, machine: str) -> None:
        self._accounts.pop(machine, None)

    def note(self, event: Event) -> None:
        """Call with each event of the engine's, before it takes the next sample."""
        if isinstance(event, Alarm):
            alarms = self._look(event.machine).alarms
            alarms += [] if event.id in alarms else [event.id]
        elif isinstance(event, Cut):
            account = self._look(event.machine)
            finding: Watched = "cut_unmonitored" if event.verdict == "unmonitored" else "judged"
            self._write(event.machine, finding, account.heard, event.context.part, event.id)

    def apply(
        self,
        machine: str,
        context: Context,
        sent: datetime,
        *,
        overrun_since: datetime | None = None,
        stopping: bool = False,
    ) -> list[Event]:
        """Give the engine a context, and note its events.

        `overrun_since` is when the machine's partition began to lose samples, if it lately has.
        """
        account, before = self._look(machine), self._context(machine)
        mark, part = account.mark, self._part(machine)
        is_news = self._engine.begins_or_ends(machine, context)
        events = self._engine.apply(machine, context)
        for event in events:
            self.note(event)
        after = self._context(machine)
        carries_on = before is not None and before.stream == context.stream
        unannounced = not carries_on and (context.event != "open" or mark.end is None)
        if mark.sequel == "overrun" or (overrun_since and unannounced):
            # Only a context tells which part the samples since the overrun were of.
            mark.end = max(filter(None, (mark.end, overrun_since)), default=sent)
            mark.sequel, mark.opened, mark.live = "overrun", None, not context.recorded
            part = self._engine.completed(machine, context).part
            self._write(machine, "overrun", sent, None if context.event == "open" else part)
            mark.sequel, account.resumed = None, True
        elif not is_news:
            return events
        if context.event == "end":
            self._end_stream(machine, self._after_sign_off(machine, context, stopping), part, sent)
        elif is_news and after:
            if before and mark.sequel is None and not mark.opened:
                self._end_stream(machine, "samples_lost", part, sent)
            self._begin_stream(account, after, sent)
        return events

    def fall_silent(self, machine: str) -> None:
        """No hole is entered yet: a source that was only held up will deliver the rest."""
        account = self._look(machine)
        mark = account.mark
        if mark.sequel is None and not mark.opened and mark.end:
            self._write_air(machine)
        else:
            since = mark.opened or self._clock()
            mark.end = max(mark.end or since, since)
        if mark.sequel != "overrun":
            mark.sequel = "signal_lost"
            self._write(machine, None, None, self._part(machine))

    def overrun(self, machines: Iterable[str], until: datetime) -> None:
        """The samples that these machines sent since the last that were judged are gone."""
        for machine in filter(self._context, machines):
            account = self._look(machine)
            self._write_air(machine)
            account.mark.end = account.mark.end or account.mark.opened
            account.mark.sequel, account.mark.opened = "overrun", None
            self._write(machine, "overrun", until, self._part(machine))

    def take(self, machines: Iterable[str]) -> list[Stretch]:
        """These machines' stretches that have ended since the last call."""
        found: list[Stretch] = []
        for machine in filter(self._accounts.__contains__, machines):
            account = self._look(machine)
            end = account.mark.end
            if end and account.heard and account.heard - end >= STRETCH:
                self._write_air(machine)
            if account.resumed:
                self._write(machine, None, None, self._part(machine))
            found += account.stretches
            account.stretches = []
        return found

    def time_of(self, sent: float) -> datetime:
        """A time of sending; the present if the sender has no clock, or one that is ahead."""
        now = self._clock()
        return datetime.fromtimestamp(sent, UTC) if 0 < sent < now.timestamp() else now

    def _context(self, machine: str) -> Context | None:
        """The first channel's context; None if it has no open stream."""
        return next(iter(self._engine.contexts(machine)), None)

    def _part(self, machine: str) -> str | None:
        return context.part if (context := self._context(machine)) else None

    def _look(self, machine: str) -> _Account:
        """Take in what the kernel has had of the machine since the last look."""
        if (account := self._accounts.get(machine)) is None:
            account = self._accounts[machine] = _Account()
        if not (context := self._context(machine)):
            return account
        progress, mark = self._engine.progress(machine), account.mark
        if not progress.started or progress.tick == account.tick:
            return account
        sequence, period_s = progress.sequence, context.period_s
        account.heard = heard = self.time_of(progress.sent)
        # A sequence may begin at any number, so at the first look only the latest gap counts.
        lost = (
            progress.just_missed if account.missing is None else progress.missing - account.missing
        )
        account.tick, account.missing = progress.tick, progress.missing
        if mark.live and lost * period_s >= LONG_GAP_S:
            mark.lost = "signal_lost" if mark.sequel == "signal_lost" else "samples_lost"
        if mark.opened:
            waited_s = (heard - mark.opened).total_seconds()
            began = heard - timedelta(seconds=max(min((sequence + 1) * period_s, waited_s), 0.0))
            seamless = mark.end and mark.sequel == "samples_lost" and began - mark.end < LONG_GAP
            mark.end = mark.end if seamless else max(mark.end or began, began)
        if mark.opened or mark.sequel == "signal_lost":
            mark.opened, mark.sequel, account.resumed = None, None, True
        return account

    def _begin_stream(self, account: _Account, context: Context, sent: datetime) -> None:
        mark = account.mark
        mark.opened, mark.lost = sent, None
        mark.live, mark.simulated = not context.recorded, context.simulated
        # A recording holds the whole of its part, so a hole before it does not touch that part.
        mark.part = None if context.recorded and context.event == "open" else context.part
        account.tick = account.missing = account.heard = None

    def _end_stream(self, machine: str, sequel: Sequel, part: str | None, sent: datetime) -> None:
        account = self._accounts[machine]
        mark = account.mark
        if mark.sequel is None and not mark.opened:
            mark.sequel = sequel
            self._write(machine, "idle", account.heard, part)
        else:
            mark.end, mark.sequel = max(mark.end or sent, sent), sequel
            self._write(machine, None, None, part)
        mark.opened = account.heard = None

    def _after_sign_off(self, machine: str, context: Context, stopping: bool) -> Sequel:
        if stopping or (machine in self._adapted and not context.recorded):
            return "stopped"
        return "idle" if context.recorded else "signed_off"

    def _write_air(self, machine: str) -> None:
        account, context = self._accounts[machine], self._context(machine)
        idle = not self._engine.is_cutting(machine)
        if context and idle and account.heard and account.mark.sequel is None:
            self._write(machine, "idle", account.heard, context.part)

    def _write(
        self,
        machine: str,
        finding: Watched | None,
        end: datetime | None,
        part: str | None,
        cut: str | None = None,
    ) -> None:
        """End a stretch. With no finding it has no length, and only tells the mark's sequel."""
        account = self._accounts[machine]
        mark, alarms = account.mark, tuple(account.alarms) if finding else ()
        start = mark.end or mark.opened or end or self._clock()
        mark.end = start
        if finding and (cut or alarms or (end and end > start)):
            mark.end = max(end or start, start + LEAST)
            finding = "overrun" if mark.sequel == "overrun" else mark.lost or finding
            mark.lost, account.alarms = None, []
        account.stretches.append(
            Stretch(
                machine=machine,
                start=start,
                end=mark.end,
                finding=finding or "idle",
                sequel=mark.sequel,
                cut=cut,
                alarms=alarms,
                first_part=mark.part,
                last_part=part,
                live=mark.live,
                simulated=mark.simulated,
            )
        )
        mark.part, account.resumed = part, False
