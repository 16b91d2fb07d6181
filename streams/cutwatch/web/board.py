"""A summary of every machine. It is worked out at most once a second, however many are looking."""

import math
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import sqlalchemy as sa

from cutwatch.alarms.urgency import urgency
from cutwatch.bus.codec import Checkpoint
from cutwatch.model.cut import Cut
from cutwatch.model.roles import channels_in
from cutwatch.store.sql import tables
from cutwatch.store.sql.alarms import alarm_events, alarm_list, open_alarms
from cutwatch.store.sql.alarms.open_alarms import OpenAlarms
from cutwatch.store.sql.archive import changes, cut_list
from cutwatch.store.sql.database import Database
from cutwatch.web.activity import Activity, activity_of
from cutwatch.web.reports import MonitorReport, Reports

FRESH_S = 1.0
# A channel that made no cut this long before its machine's last one is not in use.
CHANNEL_IN_USE = timedelta(hours=1)
BEHIND = "its alarms cannot be shown, as `cutwatch process` is stopped or behind"
ONLY_CUTTER = "no samples come from it; only its cutter is judged, from waveforms"
NO_ALARMS = OpenAlarms(0, 0, 0, None)
# The least watched first.
ORDER: tuple[Activity, ...] = ("unwatched", "learning", "cutting", "idle")


@dataclass(frozen=True, kw_only=True)
class ChannelSummary:
    channel: int
    activity: Activity
    reason: str | None
    # What it works on, while a monitor has its stream.
    spindle: int | None
    program: str | None
    tool: str | None


@dataclass(frozen=True, kw_only=True)
class MachineSummary:
    """`activity` is that of its least watched channel. `program` and `tool` are the first's."""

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
    channels: list[ChannelSummary]
    # The roles that its stream has, or else that its last cut had.
    signals: tuple[str, ...]


class Board:
    def __init__(self, database: Database, reports: Reports) -> None:
        self._database = database
        self._reports = reports
        self._lock = threading.Lock()
        self._summaries: dict[str, MachineSummary] = {}
        # Those that were made one by one, and when.
        self._single: dict[str, tuple[float, MachineSummary]] = {}
        self._alarms: dict[str, OpenAlarms] = {}
        # By machine: each channel's last cut, the newest first.
        self._last_cuts: dict[str, dict[int, Cut]] = {}
        self._head = (-1, -1)
        self._made = -math.inf

    def summaries(self) -> dict[str, MachineSummary]:
        """Alarms first, the most urgent leading; then what is not watched; then the rest."""
        with self._lock:
            if time.monotonic() - self._made > FRESH_S:
                self._summaries = self._make()
                self._made = time.monotonic()
            return self._summaries

    def names(self) -> list[str]:
        """Every machine's, at far less cost than their summaries."""
        with self._database.read() as connection:
            stored = connection.scalars(sa.select(tables.machines.c.name)).all()
            alarmed = alarm_list.machines(connection)
        return sorted({*stored, *alarmed, *self._reports.latest.copy()})

    def summary(self, machine: str) -> MachineSummary | None:
        """One machine's, without the work of all the others'."""
        if not machine:
            return None
        made, summary = self._single.get(machine, (-math.inf, None))
        if time.monotonic() - made > FRESH_S and (summary := self._make(machine).get(machine)):
            self._single[machine] = time.monotonic(), summary
        return summary

    def signals_of(self, machine: str) -> tuple[str, ...]:
        """As its summary has them."""
        report = self._reports.latest.get(machine)
        if report and report.checkpoint and (snapshot := report.checkpoint.snapshot):
            return snapshot.context.signals
        with self._database.read() as connection:
            last = cut_list.last_of_each(connection, machine).get(machine)
        return last.context.signals if last else ()

    def expire(self) -> None:
        """So that a person sees at once what they have just done."""
        with self._lock:
            self._made, self._single = -math.inf, {}

    def _make(self, only: str | None = None) -> dict[str, MachineSummary]:
        cutter = tables.cutter_states.c.machine
        with self._database.read() as connection:
            last_cuts = {
                name: self._last_of_channels(connection, cut) if cut else {}
                for name, cut in cut_list.last_of_each(connection, only).items()
            }
            cutters = sa.select(cutter).where(cutter == only) if only else sa.select(cutter)
            with_cutter = set(connection.scalars(cutters))
            alarms = open_alarms.by_machine(connection, only) if only else self._open(connection)
        self._last_cuts = self._last_cuts | last_cuts if only else last_cuts
        reports, summaries = {*self._reports.latest.copy()}, []
        names = last_cuts.keys() | reports | alarms.keys() | with_cutter
        for name in names & {only} if only else names:
            last, own = last_cuts.get(name, {}), alarms.get(name, NO_ALARMS)
            summary = _summary(name, self._reports.news(name), last, own)
            if self._reports.archive_is_behind:
                summary = _unwatched(summary, BEHIND)
            elif name in with_cutter and name not in reports:
                summary = _unwatched(summary, ONLY_CUTTER)
            summaries.append(summary)
        return {summary.name: summary for summary in sorted(summaries, key=_position)}

    def _open(self, connection: sa.Connection) -> dict[str, OpenAlarms]:
        # Renaming or removing a machine changes its alarms with no event.
        if (head := (alarm_events.head(connection), changes.head(connection))) != self._head:
            self._alarms, self._head = open_alarms.by_machine(connection), head
        return self._alarms

    def _last_of_channels(self, connection: sa.Connection, newest: Cut) -> dict[int, Cut]:
        own = newest.context.channel
        if (known := self._last_cuts.get(newest.machine, {})).get(own) == newest:
            return known
        found = {own: newest}
        recent = cut_list.CutFilter(machine=newest.machine, since=newest.time - CHANNEL_IN_USE)
        for channel in set(channels_in(newest.context.signals)) - {own}:
            for each in cut_list.page(connection, replace(recent, channel=channel), limit=1).cuts:
                found[channel] = each.cut
        return found


def _summary(
    name: str, report: MonitorReport | None, last_cuts: Mapping[int, Cut], alarms: OpenAlarms
) -> MachineSummary:
    checkpoint = report.checkpoint if report else None
    age_s = time.time() - report.written if report else math.inf
    snapshot = checkpoint.snapshot if checkpoint else None
    context = snapshot.channels[0].track.context if snapshot else None
    last = next(iter(last_cuts.values()), None)
    known = context or (last.context if last else None)
    signals = known.signals if known else ()
    channels = [
        _channel_summary(number, checkpoint, age_s, last_cuts)
        for number in channels_in(signals) or (1,)
    ]
    least = min(channels, key=lambda channel: ORDER.index(channel.activity))
    reason = least.reason
    if reason and any(channel.reason != reason for channel in channels):
        reason = f"channel {least.channel}: {reason}"
    names = ("program", "tool", "material", "order", "part")
    return MachineSummary(
        name=name,
        activity=least.activity,
        reason=reason,
        alarms=alarms,
        **{each: getattr(context, each, None) for each in names},
        simulated=bool(known and known.simulated),
        last_cut=last.time if last else None,
        channels=channels,
        signals=signals,
    )


def _channel_summary(
    number: int, checkpoint: Checkpoint | None, age_s: float, last_cuts: Mapping[int, Cut]
) -> ChannelSummary:
    context, status = None, None
    if checkpoint and (snapshot := checkpoint.snapshot):
        [own] = (each for each in snapshot.channels if each.track.context.channel == number)
        checkpoint = replace(checkpoint, snapshot=replace(snapshot, channels=(own,)))
        context, status = own.track.context, own.status
    last = last_cuts.get(number)
    activity, reason = activity_of(checkpoint, age_s, last)
    # A turret that the job leaves parked must not keep its machine learning for ever.
    if activity == "learning" and last_cuts and not (last or status):
        activity, reason = "idle", None
    work = {name: getattr(context, name, None) for name in ("spindle", "program", "tool")}
    return ChannelSummary(channel=number, activity=activity, reason=reason, **work)


def _unwatched(summary: MachineSummary, reason: str) -> MachineSummary:
    channels = [replace(each, activity="unwatched", reason=reason) for each in summary.channels]
    return replace(summary, activity="unwatched", reason=reason, channels=channels)


def _position(summary: MachineSummary) -> tuple[bool, tuple[int, ...], str]:
    if first := summary.alarms.first:
        return False, tuple(-each for each in urgency(first)), summary.name
    # Cutting and idle share a position, or tiles would jump with every cut.
    return True, (min(ORDER.index(summary.activity), ORDER.index("cutting")),), summary.name
