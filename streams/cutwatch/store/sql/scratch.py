"""A throwaway copy of a plant's database, with only what further production depends on."""

import sqlite3
import tempfile
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from cutwatch.settings import Settings
from cutwatch.store.sql import tables
from cutwatch.store.sql.copying import copy_rows, hold_still
from cutwatch.store.sql.database import Database
from cutwatch.store.sql.tables import cut_samples, cuts, limit_versions, operations

# Each is more than a job looks back. Of a machine: the cuts that tell its health, and those whose
# samples calibrate it. Of an operation: the references, the candidates, and each other role.
RECENT_CUTS, RECENT_RECORDINGS, RECENT_MEMBERS = 10_000, 1000, 100
_WHOLE = (
    tables.machines,
    operations,
    tables.programs,
    tables.tool_changes,
    tables.wear_trends,
    tables.edges,
    tables.reaction_overrides,
)


@contextmanager
def scratch_copy(settings: Settings, machines: Collection[str]) -> Iterator[Database]:
    """Every machine's limits, and the recent cuts of `machines`. It is gone after the block."""
    with (
        tempfile.TemporaryDirectory(prefix="cutwatch-scratch-") as folder,
        Database(Settings(home=Path(folder))) as scratch,
    ):
        sa.event.listen(scratch.engine, "checkout", _never_wait_for_disk)
        with (
            Database(settings, create=False) as plant,
            plant.read() as source,
            scratch.write() as target,
        ):
            hold_still(source)
            _copy(source, target, machines)
        yield scratch


def drop_old_samples(connection: sa.Connection, machine: str) -> None:
    """Keep a scratch copy small, however long production runs on it."""
    column = cuts.c
    old = sa.select(column.id).where(
        column.machine == machine, ~column.awaits_limits, ~_needed(machine, RECENT_RECORDINGS)
    )
    connection.execute(sa.delete(cut_samples).where(cut_samples.c.cut.in_(old)))


def _copy(source: sa.Connection, target: sa.Connection, machines: Collection[str]) -> None:
    def copy(table: sa.Table, *only: sa.ColumnElement[bool]) -> None:
        deque(copy_rows(source, target, table, *only), maxlen=0)

    for table in _WHOLE:
        copy(table)
    copy(limit_versions, limit_versions.c.version.in_(sa.select(operations.c.limit_version)))
    # Limits that are out of date will be rebuilt, and may then be lent.
    outdated = source.scalars(sa.select(operations.c.machine).filter_by(stale=True).distinct())
    working = {*machines, *outdated}
    for machine in sorted(working):
        copy(cuts, cuts.c.machine == machine, _needed(machine, RECENT_CUTS))
        copy(tables.edge_cuts, tables.edge_cuts.c.machine == machine)
        recorded = sa.select(cuts.c.id).filter_by(machine=machine)
        recorded = recorded.where(_needed(machine, RECENT_RECORDINGS))
        copy(cut_samples, cut_samples.c.cut.in_(recorded))
    unrecorded = cuts.c.id.not_in(sa.select(cut_samples.c.cut))
    target.execute(sa.update(cuts).where(unrecorded).values(awaits_limits=False))
    idle = tables.machines.c.name.not_in(working)
    target.execute(sa.update(tables.machines).where(idle).values(health_due=False))


def _needed(machine: str, recent: int) -> sa.ColumnElement[bool]:
    """Whether a cut is among its machine's `recent` ones, or its operation's recent members."""
    own = cuts.alias().c
    newest = sa.select(own.id).where(own.machine == machine).order_by(own.time.desc(), own.id)
    rank = sa.func.row_number().over(
        partition_by=(own.operation, own.role), order_by=(own.time.desc(), own.id)
    )
    ranked = sa.select(own.id, rank.label("rank"))
    members = ranked.where(own.machine == machine, own.role.is_not(None)).subquery()
    kept = sa.select(members.c.id).where(members.c.rank <= RECENT_MEMBERS)
    return cuts.c.id.in_(sa.union(sa.select(newest.limit(recent).subquery()), kept))


def _never_wait_for_disk(connection: sqlite3.Connection, *_: Any) -> None:
    connection.execute("PRAGMA synchronous = OFF")
