"""Judge archived cuts again: by the limits that they had, by today's, or by tighter ones."""

from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
import sqlalchemy as sa

from cutwatch.alarms.life_cycle import OUTLIER
from cutwatch.detection.engine import Engine
from cutwatch.detection.replay import Replay
from cutwatch.detection.track import Event, Snapshot
from cutwatch.errors import NotFoundError
from cutwatch.jobs.curves import Chart, chart_of, collision_chart
from cutwatch.jobs.recompute.limits import Basis, build
from cutwatch.limits.proof.replayer import Replayed
from cutwatch.limits.transfer.sources import calibration_id
from cutwatch.model.alarm import Alarm
from cutwatch.model.cut import Cut, Verdict
from cutwatch.model.findings import FindingKind
from cutwatch.model.limits import Limits
from cutwatch.model.machine import Machine
from cutwatch.model.reasons import Reason, Why
from cutwatch.model.recording import Recording, Stream
from cutwatch.model.roles import channels_in
from cutwatch.model.samples import CutSamples
from cutwatch.model.ticks import LOG
from cutwatch.store.sql import tables
from cutwatch.store.sql.alarms import alarm_list, feedback
from cutwatch.store.sql.archive import cuts, machines, samples, versions
from cutwatch.store.sql.archive.catalogue import AlteredCatalogue, StoredCatalogue
from cutwatch.store.sql.database import Database

# A replay has raised the same alarm if its limit is within this share of the alarm's.
SAME_LIMIT = 0.05
# A collision's curve reaches at most this far before and after it.
AROUND_S = 2.0
RECALIBRATED = "The calibration has changed since, so these limits are not quite those that held."
NOT_REPEATED = (
    "These limits are not quite those that held. Something that they follow has changed since: "
    "the machine's sensitivity, or what cutwatch has learned of how machines compare."
)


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
    return _redraw(database, found[0], current=current)


def redraw_unfinished(database: Database, alarm: Alarm, snapshot: Snapshot | None) -> Redrawn:
    """An alarm's cut as far as it came. Its last samples are only in its monitor's `snapshot`."""
    events: list[Event] = []
    if snapshot:
        engine = Engine(StoredCatalogue(database), lambda: alarm.time)
        events += engine.restore(alarm.machine, snapshot)
        events += engine.apply(alarm.machine, replace(snapshot.context, event="end"))
    ended = [each for each in events if isinstance(each, Cut) and each.id == alarm.cut]
    pieces = [each for each in events if isinstance(each, CutSamples)]
    with database.read() as connection:
        found = samples.recordings(connection, ended, pieces)
    if not (found and len(found[0].rows)):
        raise NotFoundError("the cut never reached the archive, and no monitor holds it")
    return _redraw(database, found[0], current=False)


def _redraw(database: Database, recording: Recording, *, current: bool) -> Redrawn:
    cut = recording.cut
    if cut.findings and cut.findings[-1].kind is FindingKind.LOAD_IN_RAPID:
        curve = _collision_curve(StoredCatalogue(database), recording)
        return Redrawn(curve=curve, verdict=cut.verdict, reason=cut.reason, limit_versions=())
    with database.read() as connection:
        raised = alarm_list.select(connection, tables.alarms.c.cut == cut.id)
        ours = [each.alarm for each in raised if each.alarm.category == "cut"]
        alarm = min(ours, key=lambda alarm: alarm.kind == OUTLIER, default=None)
        held = [] if current else _limits_that_held(connection, cut, alarm)
        carried = [_under_present_calibration(connection, each, cut) for each in held]
    catalogue = AlteredCatalogue(database, only=None if current else carried)
    again = _judge(Replay(catalogue), recording)

    note = None
    if held and not _same(alarm, again):
        note = RECALIBRATED if carried != held else NOT_REPEATED
    shown = again.alarms if current or (again.alarms and not note) else [alarm] if alarm else []
    return Redrawn(
        curve=chart_of(again.ticks, cut.context, shown[0] if shown else None),
        verdict=again.cut.verdict,
        reason=again.cut.reason,
        limit_versions=again.cut.limit_versions,
        note=note,
    )


def _limits_that_held(connection: sa.Connection, cut: Cut, alarm: Alarm | None) -> list[Limits]:
    numbers = cut.limit_versions or [alarm.limit_version if alarm else None]
    pinned = versions.select(connection, tables.limit_versions.c.version.in_(numbers))
    if cut.watch != "scaled" or not pinned:
        return [each.limits for each in pinned]
    # Limits are scaled from one cut, but by a law that all the others of its kind have taught.
    others = versions.newest_at(
        connection, pinned[0].limits.scope, max(cut.time, pinned[0].created)
    )
    return [each.limits for each in (*others, *pinned) if each.limits.operation != cut.operation]


def _under_present_calibration(connection: sa.Connection, limits: Limits, cut: Cut) -> Limits:
    """The engine would refuse limits of an earlier one, and production refines it unasked."""
    machine = machines.find(connection, limits.machine) or Machine(name=limits.machine)
    spindle = calibration_id(machine.calibration_for(cut.context.load_role))
    return replace(limits, calibration=spindle, axes=calibration_id(machine.axes))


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
    if again := replay.run(recording, logged=LOG.names or ()):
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
