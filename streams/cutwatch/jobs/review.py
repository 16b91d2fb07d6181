"""Judge archived cuts again: by the limits that they had, by today's, or by tighter ones."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from cutwatch.clock import now
from cutwatch.errors import NotFoundError
from cutwatch.jobs.curves import Curve, curve_of
from cutwatch.method.bank import assume_air
from cutwatch.method.layout import LOG, STARTED, Records
from cutwatch.method.life_cycle import OUTLIER
from cutwatch.method.records import Alarm, Cut, Event, Feature, Limits, Program, Verdict
from cutwatch.method.samples import Recording, Stream
from cutwatch.method.sources import Catalogue
from cutwatch.method.verdict import JOINED
from cutwatch.method.watcher import Watcher
from cutwatch.store import alarm_list, cuts, tables, verdicts, versions
from cutwatch.store.catalogue import StoredCatalogue
from cutwatch.store.database import Database


@dataclass(frozen=True, kw_only=True)
class Redrawn:
    curve: Curve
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
        late = cut.learning and alarm and alarm.late and alarm.limit_version
        numbers = (late,) if late else cut.limit_versions
        pinned = versions.select(connection, tables.limit_versions.c.version.in_(numbers))
    catalogue = _Altered(database)
    if not current:
        catalogue.pinned = [version.limits for version in pinned]
    again, new_alarm, ticks = _judge(catalogue, found[0])

    note = None
    if not current and pinned and not _same(alarm, new_alarm, again):
        note = (
            "The machine's sensitivity, calibration or gain has changed since, "
            "so these limits are not quite those that held."
        )
    curve = curve_of(ticks, cut.context, (new_alarm or alarm) if current else alarm)
    return Redrawn(
        curve=replace(curve, violation=None) if current and not new_alarm else curve,
        verdict=again.verdict,
        reason=again.reason,
        limit_versions=again.limit_versions,
        note=note,
    )


def preview(database: Database, operation: str, sensitivity: float, count: int) -> list[Previewed]:
    """What today's limits, at this sensitivity, make of the operation's newest cuts."""
    with database.read() as connection:
        versions.get_operation(connection, operation)
        recent = cuts.newest(connection, count, tables.cuts.c.operation == operation)
        calls = verdicts.of(connection, [cut.id for cut in recent])
    catalogue = _Altered(database)
    catalogue.sensitivities = {operation: sensitivity}
    previewed = []
    for cut in reversed(recent):
        # One at a time, as a long cut's samples are large.
        with database.read() as connection:
            [recording] = cuts.recordings(connection, 1, tables.cuts.c.id == cut.id)
        again, _, _ = _judge(catalogue, recording)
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


class _Altered(StoredCatalogue):
    """The stored limits, or only the `pinned` ones; some perhaps at another sensitivity."""

    pinned: Sequence[Limits] | None = None
    sensitivities: Mapping[str, float] = {}
    feature: Feature | None = None

    def program(self, digest: str) -> Program | None:
        """Only the cut at hand: with those before it gone, another pass might be taken for it."""
        return Program(digest=digest, features=(self.feature,)) if self.feature else None

    def limits(self, scope: str) -> Mapping[str, Sequence[Limits]]:
        if self.pinned is None:
            known = [each for own in super().limits(scope).values() for each in own]
        else:
            known = [each for each in self.pinned if each.scope == scope]
        by_machine = defaultdict(list)
        for each in known:
            sensitivity = self.sensitivities.get(each.operation, each.sensitivity)
            by_machine[each.machine].append(replace(each, sensitivity=sensitivity))
        return dict(by_machine)


class _Again(Watcher):
    """An archived lead-in may be too short to tare in, so the cut's own tare is used again."""

    def __init__(self, catalogue: Catalogue, cut: Cut) -> None:
        super().__init__(catalogue, now)
        self._cut = cut

    def _events(self, slot: int, raised: int) -> Iterator[Event]:
        if raised & STARTED:
            s, cut = self.bank.states[slot], self._cut
            s["joined"] = cut.disturbance == JOINED
            if cut.air:
                machine = self.tracks[slot].machine
                assume_air(s, cut.air, machine.calibration_for(cut.context.load_role))
        return super()._events(slot, raised)


def _judge(catalogue: _Altered, recording: Recording) -> tuple[Cut, Alarm | None, Records]:
    """The cut as it is judged now, its alarm, and its `layout.LOG` rows."""
    cut, rows = recording.cut, recording.rows
    catalogue.feature = cut.feature
    log = np.zeros(len(rows), LOG)
    context = replace(cut.context, event="open", recorded=True)
    stream = Stream(cut.machine, recording.trace(), context) if len(rows) else None
    events = _Again(catalogue, cut).watch(stream, log) if stream else []
    found = [event for event in events if isinstance(event, Cut) and event.signature]
    if not found:
        reason = "its archived samples hold no cut"
        return replace(cut, verdict="unmonitored", reason=reason, limit_versions=()), None, log[:0]
    again = max(found, key=lambda each: each.end_sequence - each.start_sequence)
    alarms = [event for event in events if isinstance(event, Alarm) and event.cut == again.id]
    within = (rows["sequence"] >= again.start_sequence) & (rows["sequence"] <= again.end_sequence)
    return again, next(iter(alarms), None), log[within & log["cutting"]]


def _same(alarm: Alarm | None, new_alarm: Alarm | None, again: Cut) -> bool:
    if alarm and new_alarm and alarm.limit is not None and new_alarm.limit is not None:
        return bool(np.isclose(alarm.limit, new_alarm.limit, rtol=0.05))
    return bool(again.limit_versions) and not (alarm or new_alarm)
