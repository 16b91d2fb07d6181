"""Read alarms as they stand: one, a page, or all that are open."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from cutwatch.alarms.life_cycle import Standing, Status
from cutwatch.errors import InputError
from cutwatch.model.alarm import Alarm
from cutwatch.store.sql.alarms.alarm_events import stored_time
from cutwatch.store.sql.archive.part_names import PartSearch
from cutwatch.store.sql.database import from_json
from cutwatch.store.sql.tables import alarms

OPEN = ("raised", "acknowledged", "shelved")


class NoSuchAlarmError(InputError):
    """No alarm has this id."""


@dataclass(frozen=True, kw_only=True)
class AlarmFilter:
    """An alarm must meet every field that is set, and any one value of a sequence."""

    machines: Sequence[str] = ()
    categories: Sequence[str] = ()
    # An escalated alarm is also of the kind of its first warning.
    kinds: Sequence[str] = ()
    severities: Sequence[str] = ()
    states: Sequence[str] = ()
    cuts: Sequence[str] = ()
    part: str | None = None
    parts: PartSearch | None = None
    acknowledged: bool | None = None
    # False gives a flood as one alarm with its count.
    folded: bool | None = None
    folded_into: str | None = None
    since: datetime | None = None
    before: datetime | None = None

    def conditions(self) -> list[Any]:
        among = {
            "machine": self.machines,
            "category": self.categories,
            "severity": self.severities,
            "state": self.states,
            "cut": self.cuts,
        }
        found: list[Any] = [alarms.c[name].in_(values) for name, values in among.items() if values]
        lead = alarms.c.folded_into
        if self.kinds:
            found.append(alarms.c.kind.in_(self.kinds) | alarms.c.warned_kind.in_(self.kinds))
        if self.part:
            found.append(alarms.c.part == self.part)
        if self.parts:
            found.append(self.parts.finds(alarms.c.part))
        if self.acknowledged is not None:
            found.append(alarms.c.acknowledged == self.acknowledged)
        if self.folded is not None:
            found.append(lead.is_not(None) if self.folded else lead.is_(None))
        if self.folded_into:
            found.append(lead == self.folded_into)
        if self.since:
            found.append(alarms.c.time >= self.since.astimezone(UTC))
        if self.before:
            found.append(alarms.c.time < self.before.astimezone(UTC))
        return found


@dataclass(frozen=True)
class StandingPage:
    alarms: list[Standing]
    # Where to go on from. An empty page repeats the cursor that it was given.
    cursor: int | None
    more: bool


def page(
    connection: sa.Connection,
    only: AlarmFilter | None = None,
    *,
    cursor: int | None = None,
    limit: int = 100,
    newest_first: bool = False,
) -> StandingPage:
    """The alarms past `cursor`, in the order of their arrival or against it.

    Oldest first, the last page's cursor later yields exactly the alarms that have come or
    escalated since, whoever writes meanwhile. An answered alarm keeps its place:
    `alarm_events.since` gives those changes.
    """
    number = alarms.c.number
    only = only or AlarmFilter()
    query = sa.select(alarms).where(*only.conditions())
    if cursor is not None:
        query = query.where(number < cursor if newest_first else number > cursor)
    elif only.before if newest_first else only.since:
        # Sorted as a sum, the span is sought by its time, and not from the archive's end.
        order = -number if newest_first else number + 0
        first = query.with_only_columns(number).order_by(order).limit(limit + 1)
        query = sa.select(alarms).where(number.in_(first.correlate(None)))
    query = query.order_by(number.desc() if newest_first else number).limit(limit + 1)
    rows = connection.execute(query).mappings().all()
    shown = rows[:limit]
    last = shown[-1]["number"] if shown else cursor
    return StandingPage([_standing_of(row) for row in shown], last, len(rows) > limit)


def find(connection: sa.Connection, alarm_id: str) -> Standing | None:
    return next(iter(select(connection, alarms.c.id == alarm_id)), None)


def get(connection: sa.Connection, alarm_id: str) -> Standing:
    """Raises NoSuchAlarmError."""
    if not (alarm_id.isprintable() and (found := find(connection, alarm_id))):
        raise NoSuchAlarmError(f"no alarm has the id {alarm_id[:40]!r}")
    return found


def by_id(connection: sa.Connection, ids: Collection[str]) -> dict[str, Standing]:
    found = select(connection, alarms.c.id.in_(ids)) if ids else []
    return {each.alarm.id: each for each in found}


def flood_of(connection: sa.Connection, alarm_id: str) -> list[Standing]:
    """The alarm and all that share a flood with it. Raises NoSuchAlarmError."""
    lead = get(connection, alarm_id).status.folded_into or alarm_id
    return select(connection, in_flood(lead))


def in_flood(lead: str) -> sa.ColumnElement[bool]:
    return (alarms.c.id == lead) | (alarms.c.folded_into == lead)


def warned_kinds(connection: sa.Connection, ids: Collection[str]) -> dict[str, str]:
    """The kind of the first warning, for those of these alarms that escalated from one."""
    query = sa.select(alarms.c.id, alarms.c.warned_kind).where(alarms.c.id.in_(ids))
    return {name: kind for name, kind in connection.execute(query) if kind}


def machines(connection: sa.Connection) -> Sequence[str]:
    """Those that have any alarm. It steps through the index from one name to the next."""
    first = sa.select(sa.func.min(alarms.c.machine).label("name")).cte(recursive=True)
    following = sa.select(sa.func.min(alarms.c.machine)).where(alarms.c.machine > first.c.name)
    names = first.union_all(sa.select(following.scalar_subquery()).where(first.c.name.is_not(None)))
    return connection.scalars(sa.select(names.c.name).where(names.c.name.is_not(None))).all()


def open_alarms(connection: sa.Connection, machines: Sequence[str] = ()) -> list[Standing]:
    """What is not cleared, each flood as one alarm: of these machines, or else of all."""
    return select(
        connection, *AlarmFilter(machines=machines, states=OPEN, folded=False).conditions()
    )


def select(connection: sa.Connection, *conditions: Any) -> list[Standing]:
    rows = connection.execute(sa.select(alarms).where(*conditions)).mappings()
    # Sorted here: asked to, SQLite would pick the index that gives the order, not the rows.
    return [_standing_of(row) for row in sorted(rows, key=lambda row: row["number"])]


def _standing_of(row: sa.RowMapping) -> Standing:
    alarm = from_json(Alarm, row["record"])
    status = Status(
        state=row["state"],
        acknowledged=row["acknowledged"],
        shelved_until=row["shelved_until"] and stored_time(row["shelved_until"]),
        folded_into=row["folded_into"],
        count=row["count"],
    )
    return Standing(alarm=alarm, status=status, latest=stored_time(row["latest"] or alarm.detected))
