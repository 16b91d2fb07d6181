"""Gather a period's figures into a report."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import median

import sqlalchemy as sa

from cutwatch.admin.places import CAUSES, place_of
from cutwatch.admin.reports import records
from cutwatch.admin.reports.records import Figures, PeriodReport
from cutwatch.errors import NotFoundError
from cutwatch.ledger.rules import EXPLANATIONS
from cutwatch.model.reasons import Why, in_general
from cutwatch.model.shifts import Calendar, Period
from cutwatch.store.sql import tables
from cutwatch.store.sql.archive import operations
from cutwatch.store.sql.database import Database
from cutwatch.store.sql.housekeeping.belongings import is_known
from cutwatch.store.sql.ledger import ledger
from cutwatch.store.sql.reactions import stops
from cutwatch.store.sql.reports import cut_totals, edge_lives
from cutwatch.store.sql.reports.alarm_counts import Count, PeriodAlarms
from cutwatch.store.sql.reports.cut_totals import WATCHED, Total
from cutwatch.telemetry.clock import now

# More than anyone can see to in a week.
MOST_CRYING_WOLF = 20


@dataclass
class _Facts:
    """Of one machine, or of several."""

    totals: list[Total] = field(default_factory=list)
    counts: list[Count] = field(default_factory=list)
    answers_s: list[float] = field(default_factory=list)
    # Each hole's reason, and its length within the period.
    holes: list[tuple[str, float]] = field(default_factory=list)
    stopped: list[stops.Stops] = field(default_factory=list)


def reports_on(
    database: Database, calendar: Calendar, periods: Sequence[Period], machine: str | None = None
) -> list[PeriodReport]:
    """Of the plant, or of one machine. Raises NotFoundError."""
    with database.read() as connection:
        if machine and not is_known(connection, machine):
            raise NotFoundError(f"the plant has no machine {machine[:40]!r}")
        return [_report(connection, calendar, period, machine) for period in periods]


def _report(
    connection: sa.Connection, calendar: Calendar, period: Period, machine: str | None
) -> PeriodReport:
    alarms = PeriodAlarms(connection, period.start, period.end, machine)
    by_machine = _facts(connection, period, machine, alarms)
    whole = _Facts()
    for facts in by_machine.values():
        for name, found in vars(facts).items():
            vars(whole)[name] += found
    total = _figures(None, whole)
    lives = edge_lives.ended(connection, period.start, period.end, machine)
    return PeriodReport(
        period=period.name,
        by=period.unit,
        time_zone=str(calendar.zone),
        start=period.start.astimezone(calendar.zone),
        end=period.end.astimezone(calendar.zone),
        finished=period.end <= now(),
        total=total,
        machines=sorted((_figures(*each) for each in by_machine.items()), key=_least_watched),
        unwatched=_unwatched(whole.totals, total.cutting_s),
        holes=_holes(whole.holes),
        causes=_causes(whole.counts),
        other_events=[
            records.EventCount(kind=kind, events=count)
            for kind, count in Counter(alarms.other_events()).most_common()
        ],
        crying_wolf=_crying_wolf(connection, alarms),
        edges=[records.EdgeYield(**each) for each in lives],
    )


def _facts(
    connection: sa.Connection, period: Period, machine: str | None, alarms: PeriodAlarms
) -> dict[str, _Facts]:
    start, end, time = period.start, period.end, now()
    found: dict[str, _Facts] = defaultdict(_Facts)
    for total in cut_totals.between(connection, start, end, machine):
        found[total.machine].totals.append(total)
    for count in alarms.by_machine_and_cause():
        found[count.machine].counts.append(count)
    for name, waits in alarms.answers_s().items():
        found[name].answers_s = waits
    only = [machine] if machine else None
    for hole in ledger.entries(
        connection, time, machines=only, since=start, before=end, holes_only=True
    ):
        within = min(hole.end or time, end) - max(hole.start, start)
        found[hole.machine].holes.append((hole.finding, within.total_seconds()))
    for name, stopped in stops.count(connection, start, end, machine).items():
        found[name].stopped.append(stopped)
    return found


def _figures(machine: str | None, facts: _Facts) -> Figures:
    cutting_ms = sum(each.ms for each in facts.totals)
    watched_ms = sum(each.ms for each in facts.totals if each.outcome == WATCHED)
    return Figures(
        machine=machine,
        cuts=sum(each.cuts for each in facts.totals),
        cutting_s=cutting_ms / 1000,
        watched_s=watched_ms / 1000,
        watched_share=watched_ms / cutting_ms if cutting_ms else None,
        hole_s=sum(seconds for _, seconds in facts.holes),
        alarms=sum(each.alarms for each in facts.counts),
        called_false=sum(each.called_false for each in facts.counts),
        answered=len(facts.answers_s),
        unanswered=sum(each.unanswered for each in facts.counts),
        median_answer_s=median(facts.answers_s) if facts.answers_s else None,
        slowest_answer_s=max(facts.answers_s, default=None),
        stops=sum(each.made for each in facts.stopped),
        would_have_stopped=sum(each.would_have for each in facts.stopped),
        stood_s=sum(each.stood_s for each in facts.stopped),
    )


def _least_watched(figures: Figures) -> tuple[float, str]:
    return figures.watched_s - figures.cutting_s - figures.hole_s, figures.machine or ""


def _unwatched(totals: Iterable[Total], cutting_s: float) -> list[records.UnwatchedCuts]:
    cuts: Counter[str] = Counter()
    ms: Counter[str] = Counter()
    for total in totals:
        if total.outcome != WATCHED:
            cuts[total.outcome] += total.cuts
            ms[total.outcome] += total.ms
    return [
        records.UnwatchedCuts(
            reason=reason,
            words=in_general(Why(reason)),
            cuts=cuts[reason],
            cutting_s=own_ms / 1000,
            share=own_ms / 1000 / cutting_s if own_ms else 0.0,
        )
        for reason, own_ms in ms.most_common()
    ]


def _holes(holes: Sequence[tuple[str, float]]) -> list[records.Holes]:
    found = [
        records.Holes(reason=reason, words=words, holes=len(own), hole_s=sum(own))
        for reason, words in EXPLANATIONS.items()
        if (own := [seconds for cause, seconds in holes if cause == reason])
    ]
    return sorted(found, key=lambda each: -each.hole_s)


def _causes(counts: Sequence[Count]) -> list[records.CauseCount]:
    found = [
        records.CauseCount(
            cause=cause,
            words=words,
            alarms=sum(each.alarms for each in own),
            called_true=sum(each.called_true for each in own),
            called_false=sum(each.called_false for each in own),
        )
        for cause, words in (*CAUSES.items(), ("unknown", "no likely cause"))
        if cause and (own := [each for each in counts if each.cause == cause])
    ]
    return sorted(found, key=lambda each: -each.alarms)


def _crying_wolf(connection: sa.Connection, alarms: PeriodAlarms) -> list[records.FalseAlarms]:
    worst = alarms.most_often_false(MOST_CRYING_WOLF)
    named = tables.operations.c.id.in_([name for name, _, _ in worst])
    known = {each.id: each for each in operations.select(connection, named)}
    return [
        records.FalseAlarms(
            operation=name,
            words=known[name].title,
            machine=known[name].machine,
            program=known[name].context.program,
            tool=place_of(known[name]).tool,
            alarms=count,
            called_false=called_false,
        )
        for name, count, called_false in worst
        if name in known
    ]
