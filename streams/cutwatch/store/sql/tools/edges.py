"""Each pocket's edge in SQL, and the cuts that wait for their machine's cycle to end."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from cutwatch.store.sql.database import from_json, insert_all_new, put_all, to_json
from cutwatch.store.sql.lists import among
from cutwatch.store.sql.reports import edge_lives
from cutwatch.store.sql.tables import cuts, edge_cuts, edges, tool_changes
from cutwatch.store.sql.tools import wear_trends
from cutwatch.store.sql.tools.tool_changes import if_after, last_change
from cutwatch.tools.edge import Edge, replaced
from cutwatch.tools.edge_cut import EdgeCut, Pocket
from cutwatch.tools.life_left import LifeLeft, life_left, seconds_left

_REPEATS = (edge_cuts.c.machine == cuts.c.machine, edge_cuts.c.operation == cuts.c.operation)
_UNTOLD = sa.select(cuts.c.id, cuts.c.operation, sa.exists().where(*_REPEATS)).where(
    among(cuts.c.id, "ids"),
    cuts.c.operation.is_not(None),
    ~sa.exists().where(edge_cuts.c.cut == cuts.c.id),
)
_OF_MACHINE = sa.select(edges.c.record).filter_by(machine=sa.bindparam("machine"))
_OPEN_CYCLE = sa.select(edge_cuts.c.record).filter_by(machine=sa.bindparam("machine"))
_CLOSE = (
    sa.update(edge_cuts)
    .where(among(edge_cuts.c.cut, "ids"), edge_cuts.c.machine.is_not(None))
    .values(machine=sa.null(), operation=sa.null(), record=sa.null())
)
_LAST_TOLD = last_change(edges.c.machine, edges.c.tool, sa.bindparam("now"))
_CHANGED = _LAST_TOLD.where(tool_changes.c.told).scalar_subquery()
_WITH_CHANGES = sa.select(edges.c.machine, edges.c.record, edges.c.life_left, _CHANGED)
_OF_ALL = _WITH_CHANGES.order_by(*edges.primary_key)
_OF_ONE = _OF_ALL.where(edges.c.machine == sa.bindparam("machine"))
# Nobody has told of a change since its last part.
UNCHANGED = sa.func.coalesce(edges.c.last_cut > _CHANGED, sa.true())


class Outlook(NamedTuple):
    machine: str
    edge: Edge
    left: LifeLeft | None


def select(
    connection: sa.Connection, now: datetime, machine: str | None = None
) -> list[tuple[str, Edge]]:
    """Each machine's edges, or one's, after the changes that people have told of by `now`."""
    query = _OF_ONE if machine else _OF_ALL
    return [each[:2] for each in _outlooks(connection, query, now, machine=machine)]


def outlooks(
    connection: sa.Connection,
    now: datetime,
    *conditions: Any,
    order: Sequence[Any],
    limit: int | None = None,
) -> list[Outlook]:
    """As `select`, with what is left of each one's life."""
    query = _WITH_CHANGES.where(*conditions).order_by(*order).limit(limit)
    return _outlooks(connection, query, now)


def _outlooks(connection: sa.Connection, query: Any, now: datetime, **given: Any) -> list[Outlook]:
    found, given = [], given | {"now": now.astimezone(UTC)}
    for name, record, left, changed in connection.execute(query, given):
        edge = from_json(Edge, record)
        if time := if_after(changed, edge.since):
            found.append(Outlook(name, new := replaced(edge, time), life_left(new)))
        else:
            found.append(Outlook(name, edge, from_json(LifeLeft, left) if left else None))
    return found


def of_machine(connection: sa.Connection, machine: str) -> dict[Pocket, Edge]:
    """As the last cycle left them."""
    found = (from_json(Edge, x) for x in connection.scalars(_OF_MACHINE, {"machine": machine}))
    return {edge.pocket: edge for edge in found}


def untold(connection: sa.Connection, ids: list[str]) -> dict[str, tuple[str, bool]]:
    """For each cut that no edge has been told of: its operation, and if the open cycle has that."""
    rows = connection.execute(_UNTOLD, {"ids": ids})
    return {cut: (operation, bool(repeats)) for cut, operation, repeats in rows}


def open_cycle(connection: sa.Connection, machine: str) -> list[EdgeCut]:
    found = (from_json(EdgeCut, x) for x in connection.scalars(_OPEN_CYCLE, {"machine": machine}))
    return sorted(found, key=lambda cut: (cut.time, cut.cut))


def add_to_cycles(connection: sa.Connection, told: Iterable[tuple[str, EdgeCut]]) -> None:
    """Each cut comes with its machine."""
    rows = [
        {
            "cut": cut.cut,
            "machine": machine,
            "operation": cut.operation,
            "record": to_json(cut),
        }
        for machine, cut in sorted(told, key=lambda each: each[0])
    ]
    insert_all_new(connection, edge_cuts, rows)


def close_cycle(
    connection: sa.Connection, machine: str, cycle: Sequence[EdgeCut], after: Collection[Edge]
) -> bool:
    """Store the edges as the cycle left them. False if another worker has done so."""
    if not connection.execute(_CLOSE, {"ids": [cut.cut for cut in cycle]}).rowcount:
        return False
    _note_ended_lives(connection, machine, after)
    rows = [
        {"machine": machine, "channel": edge.channel, "tool": edge.tool or ""}
        | {"record": to_json(edge), "last_cut": edge.time.astimezone(UTC)}
        | {"life_left": left and to_json(left), "left_s": seconds_left(edge, left)}
        for edge, left in _with_life_left(connection, machine, cycle, after)
    ]
    put_all(connection, edges, rows, "record", "last_cut", "life_left", "left_s")
    return True


def _note_ended_lives(connection: sa.Connection, machine: str, after: Iterable[Edge]) -> None:
    # An edge that was not seen to be put in has replaced none.
    renewed = [edge for edge in after if edge.from_fresh]
    stored = of_machine(connection, machine) if renewed else {}
    for edge in renewed:
        old = stored.get(edge.pocket)
        # This cycle's part is one of the two edges'. A change shows only some parts later.
        parts = old.parts + 1 - edge.parts if old else 0
        if old and old.from_fresh and old.since != edge.since and parts > 0:
            edge_lives.add(connection, machine, edge.pocket, edge.since, parts)


def _with_life_left(
    connection: sa.Connection, machine: str, cycle: Sequence[EdgeCut], after: Iterable[Edge]
) -> list[tuple[Edge, LifeLeft | None]]:
    """Where a tool's past lives do not tell, the least that the trends of its cuts allow."""
    found = [(edge, life_left(edge)) for edge in after]
    if all(left for _, left in found):
        return found
    by_trend: dict[Pocket, list[LifeLeft]] = defaultdict(list)
    a_part = Counter((cut.operation, cut.pocket) for cut in cycle)
    unknown = {edge.pocket for edge, left in found if not left}
    pockets = {name: pocket for name, pocket in dict(a_part.keys()).items() if pocket in unknown}
    for trend in wear_trends.select(connection, cycle[-1].time, machine=machine):
        if (pocket := pockets.get(trend.operation)) and (cuts_left := trend.remaining):
            parts = cuts_left.cuts // a_part[trend.operation, pocket]
            by_trend[pocket].append(LifeLeft(parts, "trend"))
    return [(edge, left or min(by_trend[edge.pocket], default=None)) for edge, left in found]
