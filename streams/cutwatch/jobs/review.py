"""Judge archived cuts again: by the limits that they had, by today's, or by tighter ones."""

from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from cutwatch.alarms.life_cycle import OUTLIER
from cutwatch.detection.engine import Engine
from cutwatch.detection.replay import Replay
from cutwatch.errors import NotFoundError
from cutwatch.jobs.curves import Chart, chart_of, collision_chart
from cutwatch.jobs.recompute.limits import Basis, build
from cutwatch.limits.proof.replayer import Replayed
from cutwatch.model.alarm import Alarm
from cutwatch.model.cut import Verdict
from cutwatch.model.findings import FindingKind
from cutwatch.model.reasons import Reason, Why
from cutwatch.model.recording import Recording, Stream
from cutwatch.model.roles import channels_in
from cutwatch.model.ticks import LOG
from cutwatch.store.sql import tables
from cutwatch.store.sql.alarms import alarm_list, feedback
from cutwatch.store.sql.archive import cuts, versions
from cutwatch.store.sql.archive.catalogue import AlteredCatalogue, StoredCatalogue
from cutwatch.store.sql.database import Database

# A replay has raised the same alarm if its limit is within this share of the alarm's.
SAME_LIMIT = 0.05
# A collision's curve reaches at most this far before and after it.
AROUND_S = 2.0


@dataclass(frozen=True, kw_only=True)
class Redrawn:
    curve: Chart
    # What the limits that are drawn make of the cut.
    verdict: Verdict
    reason: str | None
    limit_versions: tuple[int, ...]
    note: str | None = None


@dataclass(frozen=True, kw_only=True)
class Previewed:
    cut: str
    time: datetime
    part: str | None
    was: Verdict
    called_good: bool | None
    would_be: Verdict
    reason: str | None


def redraw(database: Database, cut_id: str, *, current: bool) -> Redrawn:
    """Against the limit versions that judged the cut or, if `current`, those that hold now."""
    with database.read() as connection:
        found = cuts.recordings(connection, 1, tables.cuts.c.id == cut_id)
        if not (found and len(found[0].rows)):
            raise NotFoundError("the samples of this cut are not archived")
        cut = found[0].cut
        raised = alarm_list.select(connection, tables.alarms.c.cut == cut_id)
        ours = [each.alarm for each in raised if each.alarm.category == "cut"]
        alarm = min(ours, key=lambda alarm: alarm.kind == OUTLIER, default=None)
        numbers = cut.limit_versions or [alarm.limit_version if alarm else None]
        pinned = versions.select(connection, tables.limit_versions.c.version.in_(numbers))
    if cut.findings and cut.findings[-1].kind is FindingKind.LOAD_IN_RAPID:
        curve = _collision_curve(StoredCatalogue(database), found[0])
        return Redrawn(curve=curve, verdict=cut.verdict, reason=cut.reason, limit_versions=())
    only = None if current else [version.limits for version in pinned]
    again = _judge(Replay(AlteredCatalogue(database, only=only)), found[0])

    note = None
    if not current and pinned and not _same(alarm, again):
        note = (
            "The machine's sensitivity, calibration or gain has changed since, "
            "so these limits are not quite those that held."
        )
    shown = again.alarms if current or (again.alarms and not note) else [alarm] if alarm else []
    return Redrawn(
        curve=chart_of(again.ticks, cut.context, shown[0] if shown else None),
        verdict=again.cut.verdict,
        reason=again.cut.reason,
        limit_versions=again.cut.limit_versions,
        note=note,
    )


def preview(database: Database, operation: str, sensitivity: float, count: int) -> list[Previewed]:
    """What today's references, at this sensitivity, make of the operation's newest cuts."""
    with database.read() as connection:
        basis = Basis.read(connection, operation)
        recent = cuts.newest(connection, count, tables.cuts.c.operation == operation)
        calls = feedback.of(connection, [cut.id for cut in recent])
    basis = replace(basis, operation=replace(basis.operation, sensitivity=sensitivity))
    built = build(database, basis)
    limits = basis.limits(built.curve if built else None)
    replay = Replay(AlteredCatalogue(database, replaced=limits))
    previewed = []
    for cut in reversed(recent):
        # One at a time, as a long cut's samples are large.
        with database.read() as connection:
            [recording] = cuts.recordings(connection, 1, tables.cuts.c.id == cut.id)
        again = _judge(replay, recording).cut
        previewed.append(
            Previewed(
                cut=cut.id,
                time=cut.time,
                part=cut.context.part,
                was=cut.verdict,
                called_good=calls[cut.id].good if cut.id in calls else None,
                would_be=again.verdict,
                reason=again.reason,
            )
        )
    return previewed


def _collision_curve(catalogue: StoredCatalogue, recording: Recording) -> Chart:
    """A collision's limit needs no references, so the samples are simply watched again."""
    cut, finding = recording.cut, recording.cut.findings[-1]
    near = np.abs(recording.rows["sequence"] - finding.sequence) * cut.context.period_s < AROUND_S
    trace, context = Recording(cut, recording.rows[near]).trace(), cut.context
    channels = channels_in(context.signals)
    log = np.zeros((len(trace), len(channels)), LOG)
    engine = Engine(catalogue, lambda: cut.time)
    engine.watch(Stream(cut.machine, trace, replace(context, event="open")), log)
    own = log[:, channels.index(context.channel)]
    ends_tick = own["sequence"] > 0
    return collision_chart(own[ends_tick], trace.time[ends_tick], context, finding)


def _judge(replay: Replay, recording: Recording) -> Replayed:
    if again := replay.run(recording, logged=True):
        return again
    why = Reason(Why.SAMPLES_HOLD_NO_CUT)
    cut = replace(
        recording.cut, verdict="unmonitored", why_not_ok=why, findings=(), limit_versions=()
    )
    return Replayed(cut, [], np.zeros(0, LOG), np.zeros(0, np.intp), None)


def _same(alarm: Alarm | None, again: Replayed) -> bool:
    if alarm and alarm.limit is not None and again.alarms:
        return any(
            np.isclose(alarm.limit, each.limit or 0.0, rtol=SAME_LIMIT) for each in again.alarms
        )
    return bool(again.cut.limit_versions) and not (alarm or again.alarms)
