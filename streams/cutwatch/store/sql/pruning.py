"""Remove what has aged out of the archive, a batch to a transaction, and never what is needed.

Each function yields the table and the number of rows after every batch, with no lock held. What
may go is decided under the machine's lock, so that no cut becomes a reference meanwhile.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from cutwatch.ledger.rules import EXPLANATIONS
from cutwatch.store.sql.alarms import alarm_events as event_log
from cutwatch.store.sql.archive import part_names
from cutwatch.store.sql.database import Database
from cutwatch.store.sql.reports import cut_totals
from cutwatch.store.sql.tables import (
    alarm_events,
    alarms,
    cut_samples,
    cuts,
    deliveries,
    edge_cuts,
    edge_lives,
    ledger,
    ledger_parts,
    limit_versions,
    machines,
    operations,
    reaction_outcomes,
    reaction_steps,
    subscriptions,
    verdicts,
    wear_cuts,
)

# Rows in one transaction, so that no lock is held for long.
BATCH = 500

Pruned = Iterator[tuple[str, int]]

_IS_UNNEEDED = sa.and_(
    cuts.c.verdict != "alarm",
    ~sa.exists().where(alarms.c.cut == cuts.c.id),
    sa.func.coalesce(cuts.c.role, "").not_in(("reference", "outlier")),
    ~sa.exists().where(verdicts.c.subject == cuts.c.id),
)
_IS_PENDING = cuts.c.role.is_not(None) | cuts.c.awaits_limits


class Foundations:
    """The cuts that limit versions rest on. They are read once, and then only what is new."""

    def __init__(self) -> None:
        self._cuts: set[str] = set()
        self._read_to: dict[str, int] = {}

    def free(self, connection: sa.Connection, page: Sequence[Any], *conditions: Any) -> list[str]:
        """Lock the page's machines, and name those of its cuts that nothing needs."""
        locked = _lock_idle(connection, page)
        version = limit_versions.c.version
        since = min((self._read_to.get(machine, 0) for machine in locked), default=0)
        unread = sa.select(limit_versions.c.cuts).where(
            version > since,
            operations.c.id == limit_versions.c.operation,
            operations.c.machine.in_(locked),
        )
        for used in connection.scalars(unread):
            self._cuts.update(used)
        # Whatever these machines get after the lock has a higher number than any there is now.
        newest = connection.scalar(sa.select(sa.func.max(version))) or 0
        self._read_to |= dict.fromkeys(locked, newest)
        ids = {row[0] for row in page if row.machine in locked}
        query = sa.select(cuts.c.id).where(cuts.c.id.in_(ids), _IS_UNNEEDED, *conditions)
        return [cut for cut in connection.scalars(query) if cut not in self._cuts]


def old_versions(database: Database, before: datetime, kept: int) -> Pruned:
    """All but the newest `kept` of an operation's older versions, its current, and an alarm's."""
    version, operation = limit_versions.c.version, limit_versions.c.operation
    place = sa.func.row_number().over(partition_by=operation, order_by=version.desc())
    old = sa.select(version, operation, place.label("place"))
    ranked = old.where(limit_versions.c.created < before).subquery()
    surplus = sa.select(ranked.c.version, operations.c.machine).where(
        ranked.c.place > kept, operations.c.id == ranked.c.operation
    )
    with database.read() as connection:
        rows = connection.execute(surplus).all()
        evidence = _versions_behind_alarms(connection) if rows else set()
    current = sa.exists().where(operations.c.id == operation, operations.c.limit_version == version)
    for start in range(0, len(rows), BATCH):
        page = [row for row in rows[start : start + BATCH] if row.version not in evidence]
        with database.write() as connection:
            locked = _lock_idle(connection, page)
            chosen = version.in_([row.version for row in page if row.machine in locked])
            done = _delete(connection, limit_versions, chosen, ~current)
        yield done


def old_samples(
    database: Database, foundations: Foundations, before: datetime, pending_before: datetime
) -> Pruned:
    """By when they were archived, as a machine's clock may be wrong. Those with no cut go too.

    A cut that may yet become a reference, or be judged, has until `pending_before`.
    """
    piece = cut_samples.c
    query = sa.select(piece.cut, cuts.c.machine, piece.stored, piece.first_sequence).outerjoin(
        cuts, cuts.c.id == piece.cut
    )
    key = (piece.stored, piece.cut, piece.first_sequence)
    overdue = sa.exists().where(piece.cut == cuts.c.id, piece.stored < pending_before)
    alarmed = sa.exists().where(alarms.c.cut == piece.cut)
    orphaned = ~alarmed & ~sa.exists().where(cuts.c.id == piece.cut) & (piece.stored < before)
    for page in _pages(database, query.where(piece.stored < before), key):
        with database.write() as connection:
            free = foundations.free(connection, page, ~_IS_PENDING | overdue)
            given_up = sa.update(cuts).where(cuts.c.id.in_(free), _IS_PENDING)
            connection.execute(given_up.values(role=None, awaits_limits=False))
            table, count = _delete(connection, cut_samples, piece.cut.in_(free))
            if orphans := {row.cut for row in page if row.machine is None}:
                count += _delete(connection, cut_samples, piece.cut.in_(orphans), orphaned)[1]
        yield table, count


def old_cuts(database: Database, foundations: Foundations, before: datetime) -> Pruned:
    """Only once their samples have gone."""
    bare = ~sa.exists().where(cut_samples.c.cut == cuts.c.id)
    query = sa.select(*cuts.c["id", "machine", "time", "part"]).where(cuts.c.time < before)
    for page in _pages(database, query, (cuts.c.time, cuts.c.id)):
        with database.write() as connection:
            free = foundations.free(connection, page, bare)
            _delete(connection, wear_cuts, wear_cuts.c.cut.in_(free))
            _delete(connection, edge_cuts, edge_cuts.c.cut.in_(free))
            done = _delete(connection, cuts, cuts.c.id.in_(free))
            part_names.forget_uncut(connection, (row.part for row in page))
        yield done


def old_totals(database: Database, before: datetime) -> Pruned:
    """A machine at a time. Reports then know nothing of that time."""
    with database.read() as connection:
        due = cut_totals.machines_before(connection, before)
    for row in due:
        with database.write() as connection:
            count = cut_totals.forget(connection, _lock_idle(connection, [row]), before)
        yield "cut_totals", count
    with database.write() as connection:
        done = _delete(connection, edge_lives, edge_lives.c.until < before)
    yield done


def old_events(database: Database, before: datetime) -> Pruned:
    """The whole history of a cleared alarm, once every subscriber has had it. The alarm stays."""
    event = alarm_events.c
    query = sa.select(alarms.c.id, alarms.c.number).where(
        alarms.c.state == "cleared",
        alarms.c.latest < before,
        sa.exists().where(event.alarm == alarms.c.id),
    )
    for page in _pages(database, query, (alarms.c.number,)):
        with database.write() as connection:
            event_log.lock(connection)
            # The newest event stays, or SQLite would give its number out again.
            newest = event_log.head(connection)
            reached = connection.scalar(sa.select(sa.func.min(subscriptions.c.position))) or 0
            queued = set(connection.scalars(sa.select(deliveries.c.event).distinct()))
            ids = {row.id for row in page}
            ids -= {
                step.alarm.id
                for number, step in event_log.of_alarms(connection, list(ids))
                if step.time >= before or number > reached or number == newest or number in queued
            }
            done = _delete(connection, alarm_events, event.alarm.in_(ids))
        yield done


def old_reactions(database: Database, before: datetime) -> Pruned:
    """Every step of a reaction that was decided by then, unless it still waits for its reset."""
    step = reaction_steps.c
    query = sa.select(step.reaction, step.alarm, step.number)
    query = query.where(step.kind == "decided", step.time < before, ~step.open)
    for page in _pages(database, query, (step.number,)):
        with database.write() as connection:
            done = _delete(connection, reaction_steps, step.reaction.in_([row[0] for row in page]))
            own = reaction_outcomes.c.alarm
            stepless = ~sa.exists().where(step.alarm == own)
            _delete(connection, reaction_outcomes, own.in_([row.alarm for row in page]), stepless)
        yield done


def old_ledger(database: Database, before: datetime) -> Pruned:
    """Entries that had ended by then. A hole stays while any cut of a part that it touches does."""
    entry, touched = ledger.c, ledger_parts.c
    old = sa.select(entry.finding, entry.end, entry.machine, entry.start).where(entry.end < before)
    needed = sa.exists().where(
        touched.machine == entry.machine, touched.start == entry.start, cuts.c.part == touched.part
    )
    for finding in ("judged", "idle", *EXPLANATIONS):
        query = old.where(entry.finding == finding)
        for page in _pages(database, query, (entry.end, entry.machine, entry.start)):
            # By its index, and with the end as a condition, as an entry may grow meanwhile.
            within = (entry.finding == finding, entry.end.between(page[0].end, page[-1].end))
            with database.write() as connection:
                done = _delete(connection, ledger, *within, ~needed)
            yield done


def _versions_behind_alarms(connection: sa.Connection) -> set[int]:
    named = sa.select(alarms.c.record["limit_version"].as_integer()).distinct()
    pinned = sa.select(cuts.c.record)
    alarmed = (cuts.c.verdict == "alarm", cuts.c.id.in_(sa.select(alarms.c.cut)))
    lists = (
        each["limit_versions"]
        for found in alarmed
        for each in connection.scalars(pinned.where(found))
    )
    return {*connection.scalars(named), *(number for each in lists for number in each)}


def _pages(database: Database, query: Any, key: Sequence[Any]) -> Iterator[Sequence[Any]]:
    """Each page goes on from the last one's key, so rows that stay are passed only once."""
    rest = query
    while True:
        with database.read() as connection:
            page = connection.execute(rest.order_by(*key).limit(BATCH)).all()
        if not page:
            return
        last = [sa.literal(getattr(page[-1], column.name), column.type) for column in key]
        # The first condition is the one that an index can use.
        rest = query.where(key[0] >= last[0], sa.tuple_(*key) > sa.tuple_(*last))
        yield page


def _lock_idle(connection: sa.Connection, page: Sequence[Any]) -> set[str]:
    """Lock the rows' machines. Waiting for a busy one could deadlock: it is left for next time."""
    query = sa.select(machines.c.name).where(machines.c.name.in_({row.machine for row in page}))
    return set(connection.scalars(query.with_for_update(skip_locked=True)))


def _delete(connection: sa.Connection, table: sa.Table, *conditions: Any) -> tuple[str, int]:
    return table.name, connection.execute(sa.delete(table).where(*conditions)).rowcount
