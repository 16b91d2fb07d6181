"""Judge the cuts that had no limits, once there are some: their machine's own or another's."""

import logging
from collections import defaultdict
from dataclasses import replace

import sqlalchemy as sa

from cutwatch.clock import now
from cutwatch.method.records import Alarm, Cut
from cutwatch.method.replay import Replay, Replayed
from cutwatch.store import alarms, cuts, machines, operations, tables
from cutwatch.store.catalogue import StoredCatalogue
from cutwatch.store.database import Database

log = logging.getLogger(__name__)

BATCH = 100


def judge_late(database: Database) -> list[Alarm]:
    """Returns the alarms that this raised, each as it ended."""
    with database.read() as connection:
        due = operations.due_for_late_judging(connection)
    by_machine: dict[str, dict[str, int]] = defaultdict(dict)
    for name, machine, newest_version in due:
        by_machine[machine][name] = newest_version
    raised: dict[str, Alarm] = {}
    replay = Replay(StoredCatalogue(database)) if due else None
    for machine, waiting in by_machine.items():
        while replay and _judge_batch(database, replay, machine, waiting, raised):
            pass
    return list(raised.values())


def _judge_batch(
    database: Database,
    replay: Replay,
    machine: str,
    waiting: dict[str, int],
    raised: dict[str, Alarm],
) -> bool:
    """The machine's oldest waiting cuts, in their order. True if there may be more.

    An operation that still has no limits is taken out of `waiting`, until a newer version exists.
    """
    column = tables.cuts.c
    query = sa.select(column.id, column.operation).where(
        column.awaits_limits, column.operation.in_(waiting)
    )
    with database.read() as connection:
        batch = connection.execute(query.order_by(column.time, column.id).limit(BATCH)).all()
    judged: list[tuple[Cut, Replayed | None]] = []
    tried: dict[str, int] = {}
    for name, operation in batch:
        if operation in tried:
            continue
        with database.read() as connection:
            recordings = cuts.recordings(connection, 1, column.id == name)
        for recording in recordings:
            try:
                again = replay.run(recording)
            except Exception:
                log.exception("cut %s cannot be judged late", name)
                again = None
            if again and again.cut.learning and not again.alarms:
                tried[operation] = waiting.pop(operation)
            else:
                judged.append((recording.cut, again))
    with database.write() as connection:
        machines.claim(connection, machine)
        for operation, version in tried.items():
            operations.note_tried(connection, operation, version)
        for cut, again in judged:
            # It may have become a reference meanwhile, or been judged by another job.
            if cuts.stop_waiting(connection, cut.id) and again:
                _store(connection, cut, again, raised)
    return len(batch) == BATCH and bool(waiting)


def _store(connection: sa.Connection, cut: Cut, again: Replayed, raised: dict[str, Alarm]) -> None:
    verdict = ("verdict", "reason", "watch", "learning", "limit_versions", "source_machines")
    found = {name: getattr(again.cut, name) for name in (*verdict, "feature", "operation")}
    context = replace(cut.context, program_digest=again.cut.context.program_digest)
    cuts.judge_again(connection, replace(cut, context=context, **found))
    for alarm in again.alarms:
        alarm = replace(alarm, late=True, detected=now())
        if alarms.add(connection, alarm, unsent=True) or alarm.id in raised:
            raised[alarm.id] = alarm
