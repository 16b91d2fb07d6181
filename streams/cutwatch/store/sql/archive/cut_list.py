"""Read archived cuts as they stand: one, a page, or each machine's last."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa

from cutwatch.errors import InputError, NotFoundError
from cutwatch.limits.proof.visibility import FaultKind
from cutwatch.limits.reference_set import Role
from cutwatch.model.cut import Cut, Verdict
from cutwatch.store.sql.alarms import feedback
from cutwatch.store.sql.alarms.alarm_events import stored_time
from cutwatch.store.sql.alarms.feedback import Feedback
from cutwatch.store.sql.archive.part_names import PartSearch
from cutwatch.store.sql.database import from_json
from cutwatch.store.sql.tables import cuts, machines

EPOCH = datetime.fromtimestamp(0, UTC)
MICROSECOND = timedelta(microseconds=1)
# The cuts of more machines than this are soon met among the newest of the plant.
FEW_MACHINES = 20


@dataclass(frozen=True, kw_only=True)
class Archived:
    """A cut with its present verdict and operation, its role in the limits, and any feedback."""

    cut: Cut
    role: Role | None
    call: Feedback | None
    # It came from `learn`, and is no production.
    taught: bool
    # The name of the trace that it was taught from.
    file: str | None
    admitted_by: str | None
    # While it is held: the faults that limits which hold it would pass.
    would_pass: tuple[FaultKind, ...]


@dataclass(frozen=True, kw_only=True)
class CutFilter:
    machine: str | None = None
    # Those that a search by a piece of their name has found.
    machines: Sequence[str] = ()
    parts: PartSearch | None = None
    channel: int | None = None
    operation: str | None = None
    part: str | None = None
    verdict: Verdict | None = None
    role: str | None = None
    since: datetime | None = None
    before: datetime | None = None
    # By default, taught cuts are listed only among an operation's.
    taught: bool | None = None

    def conditions(self) -> list[Any]:
        names = ("machine", "operation", "part", "verdict", "role")
        narrowest = {"part"} if self.part else {"operation", "role"} if self.operation else names
        if self.parts and self.parts.few:
            narrowest = {"part"}
        # SQLite keeps no statistics, and might search every ok cut for one part's. It takes no
        # index for an expression.
        found: list[Any] = [
            (cuts.c[name] if name in narrowest else cuts.c[name].concat("")) == value
            for name in names
            if (value := getattr(self, name))
        ]
        if self.machines:
            few = "machine" in narrowest and len(self.machines) <= FEW_MACHINES
            found.append((cuts.c.machine if few else cuts.c.machine.concat("")).in_(self.machines))
        if self.parts:
            found.append(self.parts.finds(cuts.c.part))
        if self.taught is not None or not self.operation:
            found.append(cuts.c.taught if self.taught else ~cuts.c.taught)
        if self.channel:
            found.append(cuts.c.channel == self.channel)
        if self.since:
            found.append(cuts.c.time >= self.since.astimezone(UTC))
        if self.before:
            found.append(cuts.c.time < self.before.astimezone(UTC))
        return found


@dataclass(frozen=True)
class CutPage:
    cuts: list[Archived]
    # Where the next page begins; None after the last.
    cursor: str | None


def page(
    connection: sa.Connection, only: CutFilter, *, cursor: str | None = None, limit: int = 100
) -> CutPage:
    """Newest first."""
    query = sa.select(cuts).order_by(cuts.c.time.desc(), cuts.c.id.desc()).limit(limit + 1)
    if cursor:
        time, last = _place(cursor)
        query = query.where(cuts.c.time <= time, (cuts.c.time < time) | (cuts.c.id < last))
    if 1 < len(only.machines) <= FEW_MACHINES:
        # Each machine's newest by its own index, or all their cuts would be sorted.
        ids = query.with_only_columns(cuts.c.id)
        each = (ids.where(*replace(only, machines=[x]).conditions()) for x in only.machines)
        query = query.where(cuts.c.id.in_(sa.union_all(*(sa.select(x.subquery()) for x in each))))
    else:
        query = query.where(*only.conditions())
    rows = connection.execute(query).all()
    shown = rows[:limit]
    onward = None
    if len(rows) > limit:
        onward = f"{(stored_time(shown[-1].time) - EPOCH) // MICROSECOND}_{shown[-1].id}"
    return CutPage(_archived(connection, shown), onward)


def find(connection: sa.Connection, cut_id: str) -> Archived | None:
    rows = connection.execute(sa.select(cuts).filter_by(id=cut_id)).all()
    return next(iter(_archived(connection, rows)), None)


def get(connection: sa.Connection, cut_id: str) -> Archived:
    if not (found := find(connection, cut_id)):
        raise NotFoundError(f"no archived cut has the id {cut_id[:40]!r}")
    return found


def last_of_each(connection: sa.Connection, only: str | None = None) -> dict[str, Cut | None]:
    """Every machine or `only` one, with its newest cut in production."""
    own = cuts.alias()
    newest = sa.select(own.c.id).where(own.c.machine == machines.c.name, ~own.c.taught)
    newest = newest.order_by(own.c.time.desc()).limit(1).correlate(machines)
    query = sa.select(machines.c.name, *cuts.c["record", "operation"])
    joined = machines.outerjoin(cuts, cuts.c.id == newest.scalar_subquery())
    query = query.where(machines.c.name == only) if only else query
    rows = connection.execute(query.select_from(joined))
    return {row.name: _cut(row) if row.record else None for row in rows}


def operations_of(connection: sa.Connection, ids: list[str | None]) -> dict[str | None, str]:
    """The operation that each of these cuts is filed under now."""
    query = sa.select(cuts.c.id, cuts.c.operation).where(cuts.c.id.in_(ids))
    return dict(connection.execute(query).all())


def _archived(connection: sa.Connection, rows: Any) -> list[Archived]:
    calls = feedback.of(connection, [row.id for row in rows])
    return [
        Archived(
            cut=_cut(row),
            role=row.role and Role(row.role),
            call=calls.get(row.id),
            taught=row.taught,
            file=row.file,
            admitted_by=row.admitted_by,
            would_pass=tuple(row.would_pass or ()),
        )
        for row in rows
    ]


def _cut(row: sa.Row[Any]) -> Cut:
    return from_json(Cut, row.record | {"operation": row.operation})


def _place(cursor: str) -> tuple[datetime, str]:
    time, _, last = cursor.partition("_")
    try:
        return EPOCH + int(time) * MICROSECOND, last
    except (ValueError, OverflowError):
        raise InputError(f"{cursor[:40]!r} is not a cursor that a page of cuts gave") from None
