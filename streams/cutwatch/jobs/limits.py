"""Rebuild the limits of operations whose references changed, and judge what went unjudged."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import TypeVar

import sqlalchemy as sa

from cutwatch.clock import now
from cutwatch.method import references
from cutwatch.method.bank import warm_up
from cutwatch.method.margins import FEWEST_TO_ALARM, level_at_chip
from cutwatch.method.records import Alarm, Limits
from cutwatch.method.rerun import rerun
from cutwatch.method.sources import calibration_id
from cutwatch.store import alarms, cuts, machines, operations, tables, verdicts
from cutwatch.store.database import Database

log = logging.getLogger(__name__)

Result = TypeVar("Result")
Progress = Callable[[list[str]], Iterable[str]]

# Only the newest references count, which bounds the work for one operation.
MOST_REFERENCES = 50
LATE_BATCH = 100


@dataclass
class Rebuilt:
    operations: list[str] = field(default_factory=list)
    alarms: list[Alarm] = field(default_factory=list)


def rebuild_stale(database: Database, progress: Progress = iter) -> Rebuilt:
    with database.read() as connection:
        stale = list(connection.scalars(sa.select(tables.operations.c.id).filter_by(stale=True)))
    rebuilt = Rebuilt()
    if stale:
        warm_up()
    for name in progress(stale) if stale else ():
        with database.write() as connection:
            _rebuild(connection, name, rebuilt)
    return rebuilt


def judge_late(database: Database) -> list[Alarm]:
    """Judge the cuts that had no limits, wherever their operation has some now."""
    ready = sa.select(tables.operations.c.id).where(
        tables.operations.c.reference_count >= FEWEST_TO_ALARM,
        ~tables.operations.c.stale,
        tables.operations.c.id.in_(
            sa.select(tables.cuts.c.operation).filter_by(awaits_limits=True)
        ),
    )
    raised: list[Alarm] = []
    with database.read() as connection:
        names = list(connection.scalars(ready))
    for name in names:
        more = True
        while more:
            with database.write() as connection:
                more = _judge_batch(connection, name, raised)
    return raised


def level_of(limits: Limits) -> float | None:
    """The references' load, where it can be compared between machines."""
    profile = limits.profile
    if not (profile and limits.calibration and profile.references >= FEWEST_TO_ALARM):
        return None
    return level_at_chip(profile) if references.own_band(profile).visible else None


def _rebuild(connection: sa.Connection, name: str, rebuilt: Rebuilt) -> None:
    this = tables.operations.c.id == name
    machine = machines.claim(
        connection, connection.scalars(sa.select(tables.operations.c.machine).where(this)).one()
    )
    # Read under the machine's lock, so that of two jobs at once only one builds it.
    for operation in operations.select(connection, this, tables.operations.c.stale):
        calibration = machine.calibration_for(operation.context.load_role)
        recordings = cuts.recordings(
            connection,
            MOST_REFERENCES,
            tables.cuts.c.operation == name,
            tables.cuts.c.role == "reference",
        )
        vouched = verdicts.vouched(connection, name)
        built = _guarded(name, references.build, recordings, calibration, vouched)
        limits = Limits(
            operation=name,
            version=0,
            scope=operation.scope,
            machine=machine.name,
            signature=operation.signature,
            feature=operation.feature,
            calibration=calibration_id(calibration),
            sensitivity=operation.sensitivity,
            profile=built.profile if built else None,
        )
        used = [recording.cut.id for recording in built.used] if built else []
        version = operations.add_version(connection, limits, used, level_of(limits), now())
        rebuilt.operations.append(name)
        for outlier in built.outliers if built else ():
            cuts.change(connection, [str(outlier.cut)], role="outlier")
            _raise(connection, references.as_outlier(outlier), version, rebuilt.alarms)


def _judge_batch(connection: sa.Connection, name: str, raised: list[Alarm]) -> bool:
    """True if there may be more."""
    [limits] = operations.current_limits(connection, tables.operations.c.id == name)
    machine = machines.claim(connection, limits.machine)
    waiting = cuts.recordings(
        connection, LATE_BATCH, tables.cuts.c.operation == name, tables.cuts.c.awaits_limits
    )
    if not (waiting and limits.profile):
        return False
    calibration = machine.calibration_for(waiting[0].cut.context.load_role)
    if calibration_id(calibration) != limits.calibration:
        return False
    band = references.own_band(limits.profile, limits.sensitivity or machine.sensitivity)
    for recording in waiting:
        again = _guarded(name, rerun, recording, calibration, band)
        if again and again.alarm:
            cuts.change(
                connection,
                [recording.cut.id],
                verdict="alarm",
                reason=again.alarm.message,
                role=None,
            )
            _raise(connection, again.alarm, limits.version, raised)
    cuts.change(connection, [recording.cut.id for recording in waiting], awaits_limits=False)
    return len(waiting) == LATE_BATCH


def _guarded(name: str, step: Callable[..., Result], *arguments: object) -> Result | None:
    """One operation's damaged cuts leave it without limits; they must not stop the plant's job."""
    try:
        return step(*arguments)
    except Exception:
        log.exception("the cuts of operation %s cannot be used", name)
        return None


def _raise(connection: sa.Connection, alarm: Alarm, version: int, raised: list[Alarm]) -> None:
    alarm = replace(alarm, limit_version=version, detected=now())
    if alarms.add(connection, alarm, unsent=True):
        raised.append(alarm)
