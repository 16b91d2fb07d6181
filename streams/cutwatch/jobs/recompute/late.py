"""Judge the cuts that had no limits, once there are some: their machine's own or another's."""

import logging
from collections import defaultdict
from dataclasses import replace
from datetime import datetime, timedelta

import sqlalchemy as sa

from cutwatch.detection.replay import Replay
from cutwatch.errors import ServerError
from cutwatch.limits.proof.replayer import Replayed
from cutwatch.model.alarm import Alarm
from cutwatch.model.cut import Cut
from cutwatch.store.sql import tables
from cutwatch.store.sql.alarms import alarms
from cutwatch.store.sql.archive import cuts, machines, operations
from cutwatch.store.sql.archive.catalogue import StoredCatalogue
from cutwatch.store.sql.database import Database
from cutwatch.telemetry.clock import now

log = logging.getLogger(__name__)

# Cuts that are judged at a time, as their samples are large.
BATCH = 100


def judge_late(database: Database) -> list[Alarm]:
    """Returns the alarms that this raised, each as it ended."""
    with database.read() as connection:
        due = operations.due_for_late_judging(connection)
    by_machine: dict[str, dict[str, int]] = defaultdict(dict)
    for name, machine, newest_version in due:
        by_machine[machine][name] = newest_version
    raised: dict[str, Alarm] = {}
    if due:
        replay = Replay(StoredCatalogue(database))
        for machine, newest_versions in by_machine.items():
            _judge_machine(database, replay, machine, newest_versions, raised)
    return list(raised.values())


def _judge_machine(
    database: Database,
    replay: Replay,
    machine: str,
    newest_versions: dict[str, int],
    raised: dict[str, Alarm],
) -> None:
    """Its waiting cuts, in their order. An operation whose cuts must go on waiting is not tried
    again until there is a newer version than that in `newest_versions`.
    """
    column = tables.cuts.c
    query = sa.select(column.id, column.operation).order_by(column.time, column.id)
    query = query.where(column.awaits_limits, column.operation.in_(newest_versions))
    with database.read() as connection:
        waiting = connection.execute(query).all()
    unfinished: set[str] = set()
    without_limits: set[str] = set()
    for start in range(0, len(waiting), BATCH):
        judged: dict[str, Replayed | None] = {}
        for name, operation in waiting[start : start + BATCH]:
            if operation in without_limits:
                continue
            again = _replayed(database, replay, name)
            if again and again.cut.learning and not again.alarms:
                unfinished.add(operation)
                without_limits.update(() if again.cut.limit_versions else [operation])
            else:
                judged[name] = again
        if judged:
            with database.write() as connection:
                if not machines.lock(connection, machine):
                    return
                # One may have become a reference meanwhile, or been judged by another job.
                waited = [x for name, x in judged.items() if cuts.stop_waiting(connection, name)]
                _store(connection, list(filter(None, waited)), raised)
    if unfinished:
        with database.write() as connection:
            machines.lock(connection, machine)
            for operation in unfinished:
                operations.note_tried(connection, operation, newest_versions[operation])


def _replayed(database: Database, replay: Replay, name: str) -> Replayed | None:
    with database.read() as connection:
        recordings = cuts.recordings(connection, 1, tables.cuts.c.id == name)
    try:
        return replay.run(recordings[0]) if recordings else None
    except ServerError:
        raise
    except Exception:
        log.exception("cut %s cannot be judged late", name)
        return None


def _store(connection: sa.Connection, judged: list[Replayed], raised: dict[str, Alarm]) -> None:
    cuts.judge_again(connection, [_with_verdict(connection, again) for again in judged])
    for alarm in (alarm for again in judged for alarm in again.alarms):
        alarm = replace(alarm, late=True, detected=now(), sent=_sent_by(connection, alarm))
        if alarms.add(connection, alarm, unsent=True) or alarm.id in raised:
            raised[alarm.id] = alarm


def _sent_by(connection: sa.Connection, alarm: Alarm) -> datetime | None:
    """Its time, less what the control's clock is known to be ahead. None if it is not."""
    for newest in cuts.newest(connection, 1, tables.cuts.c.machine == alarm.machine):
        if (ahead := newest.time - now()) > timedelta():
            return alarm.time - ahead
    return None


def _with_verdict(connection: sa.Connection, again: Replayed) -> Cut:
    [cut] = cuts.newest(connection, 1, tables.cuts.c.id == again.cut.id)
    verdict = ("verdict", "why_not_ok", "findings", "watch", "learning")
    limits = ("limit_versions", "source_machines", "feature", "operation")
    found = {name: getattr(again.cut, name) for name in (*verdict, *limits)}
    context = replace(cut.context, program_digest=again.cut.context.program_digest)
    return replace(cut, context=context, **found)
