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
from cutwatch.store.sql.tools.tool_changes import (
    changed_between,
    if_after,
    last_change,
    record_tool_change,
)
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
_OPEN_CYCLES = sa.select(*edge_cuts.c["machine", "record"]).where(
    among(edge_cuts.c.machine, "machines"), edge_cuts.c.machine.is_not(None)
)
_CLOSE = (
    sa.update(edge_cuts)
    .where(among(edge_cuts.c.cut, "ids"), edge_cuts.c.machine.is_not(None))
    .values(machine=sa.null(), operation=sa.null(), record=sa.null())
    .returning(edge_cuts.c.cut)
)
_LAST_TOLD = last_change(edges.c.machine, edges.c.tool, sa.bindparam("now"))
_CHANGED = _LAST_TOLD.where(tool_changes.c.told).scalar_subquery()
_WITH_CHANGES = sa.select(edges.c.machine, edges.c.record, edges.c.life_left, _CHANGED)
_OF_SOME = _WITH_CHANGES.where(among(edges.c.machine, "machines")).order_by(*edges.primary_key)
# Nobody has told of a change since its last part.
UNCHANGED = sa.func.coalesce(edges.c.last_cut > _CHANGED, sa.true())


class Outlook(NamedTuple):
    machine: str
    edge: Edge
    left: LifeLeft | None


class KnownEdge(NamedTuple):
    stored: Edge
    # After any change that a person has told of.
    current: Edge


class EndedCycle(NamedTuple):
    """Its edges as they are stored, as the cycle found them, and as it left those that cut."""

    machine: str
    cuts: list[EdgeCut]
    stored: dict[Pocket, Edge]
    before: dict[Pocket, Edge]
    after: dict[Pocket, Edge]


def select(
    connection: sa.Connection, now: datetime, machine: str | None = None
) -> list[tuple[str, Edge]]:
    """Each machine's edges, or one's, after the changes that people have told of by `now`."""
    only = [edges.c.machine == machine] if machine else []
    return [each[:2] for each in outlooks(connection, now, *only, order=list(edges.primary_key))]


def outlooks(
    connection: sa.Connection,
    now: datetime,
    *conditions: Any,
    order: Sequence[Any],
    limit: int | None = None,
) -> list[Outlook]:
    """As `select`, with what is left of each one's life."""
    query = _WITH_CHANGES.where(*conditions).order_by(*order).limit(limit)
    found = []
    for name, record, left, changed in connection.execute(query, {"now": now.astimezone(UTC)}):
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


def open_cycles(
    connection: sa.Connection, machines: Collection[str]
) -> dict[str, tuple[list[EdgeCut], list[KnownEdge]]]:
    """The cuts of each of these machines that has any, and its edges as of the last of those."""
    if not machines:
        return {}
    cycles: dict[str, tuple[list[EdgeCut], list[KnownEdge]]] = defaultdict(lambda: ([], []))
    for machine, record in connection.execute(_OPEN_CYCLES, {"machines": list(machines)}).all():
        cycles[machine][0].append(from_json(EdgeCut, record))
    for made, _ in cycles.values():
        made.sort(key=lambda cut: (cut.time, cut.cut))
    latest = {machine: made[-1].time.astimezone(UTC) for machine, (made, _) in cycles.items()}
    given = {"machines": list(latest), "now": max(latest.values(), default=None)}
    for machine, record, _, changed in connection.execute(_OF_SOME, given).all():
        stored = from_json(Edge, record)
        time = if_after(changed, stored.since)
        if time and time > latest[machine]:
            place = machine, stored.tool, stored.since, latest[machine]
            time = changed_between(connection, *place, only_told=True)
        cycles[machine][1].append(KnownEdge(stored, replaced(stored, time) if time else stored))
    return cycles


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


def close_cycles(connection: sa.Connection, ended: Sequence[EndedCycle]) -> None:
    """Store the edges as these cycles left them, unless another worker has done so."""
    ids = [cut.cut for each in ended for cut in each.cuts]
    closed = set(connection.scalars(_CLOSE, {"ids": ids}).all()) if ids else set()
    ended = sorted((x for x in ended if x.cuts[0].cut in closed), key=lambda x: x.machine)
    rows = [
        {"machine": each.machine, "channel": edge.channel, "tool": edge.tool or ""}
        | {"record": to_json(edge), "last_cut": edge.time.astimezone(UTC)}
        | {"life_left": left and to_json(left), "left_s": seconds_left(edge, left)}
        for each in ended
        for edge, left in _with_life_left(connection, each)
    ]
    put_all(connection, edges, rows, "record", "last_cut", "life_left", "left_s")
    for each in ended:
        _note_changes(connection, each)


def _note_changes(connection: sa.Connection, ended: EndedCycle) -> None:
    for pocket, edge in ended.after.items():
        if not (old := ended.stored.get(pocket)):
            continue
        # This cycle's part is one of the two edges'. A change shows only some parts later.
        parts = old.parts + 1 - edge.parts
        if old.from_fresh and old.since != edge.since and parts > 0:
            edge_lives.add(connection, ended.machine, pocket, edge.since, parts)
        if edge.tool and edge.since != ended.before[pocket].since and edge.knows_more_than_load:
            record_tool_change(connection, ended.machine, edge.tool, edge.since, told=False)


def _with_life_left(
    connection: sa.Connection, ended: EndedCycle
) -> list[tuple[Edge, LifeLeft | None]]:
    """Where a tool's past lives do not tell, the least that the trends of its cuts allow."""
    found = [(edge, life_left(edge)) for edge in ended.after.values()]
    if not (unknown := {edge.pocket for edge, left in found if not left}):
        return found
    by_trend: dict[Pocket, list[LifeLeft]] = defaultdict(list)
    a_part = Counter((cut.operation, cut.pocket) for cut in ended.cuts)
    pockets = dict(a_part.keys())
    for trend in wear_trends.select(connection, ended.cuts[-1].time, machine=ended.machine):
        pocket = pockets.get(trend.operation)
        if pocket in unknown and (cuts_left := trend.remaining):
            parts = cuts_left.cuts // a_part[trend.operation, pocket]
            by_trend[pocket].append(LifeLeft(parts, "trend"))
    return [(edge, left or min(by_trend[edge.pocket], default=None)) for edge, left in found]
