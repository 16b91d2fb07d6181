"""Every machine at a glance. It is worked out at most once a second, however many are looking."""

import math
import threading
import time
from dataclasses import dataclass, replace
from datetime import datetime

import sqlalchemy as sa

from cutwatch.alarms.life_cycle import RANK
from cutwatch.model.cut import Cut
from cutwatch.store.sql import tables
from cutwatch.store.sql.alarms import alarm_events, open_alarms
from cutwatch.store.sql.alarms.open_alarms import OpenAlarms
from cutwatch.store.sql.archive import cut_list
from cutwatch.store.sql.database import Database
from cutwatch.web.activity import Activity, activity_of
from cutwatch.web.reports import MonitorReport, Reports

FRESH_S = 1.0
BEHIND = "its alarms cannot be shown, as `cutwatch process` is stopped or behind"
ONLY_CUTTER = "no samples come from it; only its cutter is judged, from waveforms"
NO_ALARMS = OpenAlarms(0, 0, 0, None)
ORDER: tuple[Activity, ...] = ("unwatched", "learning", "cutting", "idle")


@dataclass(frozen=True, kw_only=True)
class MachineSummary:
    name: str
    activity: Activity
    # Why it is learning or unwatched.
    reason: str | None
    alarms: OpenAlarms
    program: str | None
    tool: str | None
    material: str | None
    order: str | None
    part: str | None
    simulated: bool
    last_cut: datetime | None


class Board:
    def __init__(self, database: Database, reports: Reports) -> None:
        self._database = database
        self._reports = reports
        self._lock = threading.Lock()
        self._summaries: dict[str, MachineSummary] = {}
        self._alarms: dict[str, OpenAlarms] = {}
        self._head = -1
        self._made = -math.inf

    def summaries(self) -> dict[str, MachineSummary]:
        """Alarms first, the most urgent leading; then what is not watched; then the rest."""
        with self._lock:
            if time.monotonic() - self._made > FRESH_S:
                self._summaries = self._make()
                self._made = time.monotonic()
            return self._summaries

    def expire(self) -> None:
        """So that a person sees at once what they have just done."""
        with self._lock:
            self._made = -math.inf

    def _make(self) -> dict[str, MachineSummary]:
        with self._database.read() as connection:
            last = cut_list.last_of_each(connection)
            heard = set(connection.scalars(sa.select(tables.cutter_states.c.machine)))
            if (head := alarm_events.head(connection)) != self._head:
                self._alarms, self._head = open_alarms.by_machine(connection), head
        reports = self._reports.latest.copy()
        summaries = (
            _summary(name, reports.get(name), last.get(name), self._alarms.get(name, NO_ALARMS))
            for name in last.keys() | reports.keys() | self._alarms.keys() | heard
        )
        only_heard = heard - reports.keys()
        summaries = (
            replace(g, reason=ONLY_CUTTER) if g.name in only_heard else g for g in summaries
        )
        if self._reports.archive_is_behind:
            summaries = (replace(each, activity="unwatched", reason=BEHIND) for each in summaries)
        return {summary.name: summary for summary in sorted(summaries, key=_place)}


def _summary(
    name: str, report: MonitorReport | None, last: Cut | None, alarms: OpenAlarms
) -> MachineSummary:
    checkpoint = report.checkpoint if report else None
    age_s = time.time() - report.written if report else math.inf
    activity, reason = activity_of(checkpoint, age_s, last)
    snapshot = checkpoint.snapshot if checkpoint else None
    context = snapshot.channels[0].track.context if snapshot else None
    names = ("program", "tool", "material", "order", "part")
    return MachineSummary(
        name=name,
        activity=activity,
        reason=reason,
        alarms=alarms,
        **{each: getattr(context, each, None) for each in names},
        simulated=context.simulated if context else bool(last and last.context.simulated),
        last_cut=last.time if last else None,
    )


def _place(summary: MachineSummary) -> tuple[int, int, int, str]:
    first = summary.alarms.first
    waiting = 2 if first is None else int(first.status.state != "raised")
    severity = -RANK[first.alarm.severity] if first else 0
    # Cutting and idle share a place, or tiles would jump with every cut.
    activity = 0 if first else min(ORDER.index(summary.activity), ORDER.index("cutting"))
    return waiting, severity, activity, summary.name
