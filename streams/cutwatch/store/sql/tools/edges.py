"""Each pocket's edge in SQL, and the cuts that wait for their machine's cycle to end."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

import sqlalchemy as sa

from cutwatch.store.sql.database import from_json, insert_all_new, put_all, to_json
from cutwatch.store.sql.tables import cuts, edge_cuts, edges, tool_changes
from cutwatch.store.sql.tools.tool_changes import if_after, last_change
from cutwatch.tools.edge import Edge, replaced
from cutwatch.tools.edge_cut import EdgeCut, Pocket

_REPEATS = (edge_cuts.c.machine == cuts.c.machine, edge_cuts.c.operation == cuts.c.operation)
_UNTOLD = sa.select(cuts.c.id, cuts.c.operation, sa.exists().where(*_REPEATS)).where(
    cuts.c.id.in_(sa.bindparam("ids")),
    cuts.c.operation.is_not(None),
    ~sa.exists().where(edge_cuts.c.cut == cuts.c.id),
)
_OF_MACHINE = sa.select(edges.c.record).filter_by(machine=sa.bindparam("machine"))
_OPEN_CYCLE = sa.select(edge_cuts.c.record).filter_by(machine=sa.bindparam("machine"))
_CLOSE = (
    sa.update(edge_cuts)
    .where(edge_cuts.c.cut == sa.bindparam("closed"), edge_cuts.c.machine.is_not(None))
    .values(machine=sa.null(), operation=sa.null(), record=sa.null())
)
_LAST_TOLD = last_change(edges.c.machine, edges.c.tool, sa.bindparam("now"))
_WITH_CHANGES = sa.select(
    edges.c.machine, edges.c.record, _LAST_TOLD.where(tool_changes.c.told).scalar_subquery()
).order_by(*edges.primary_key)


def select(
    connection: sa.Connection, now: datetime, machine: str | None = None
) -> list[tuple[str, Edge]]:
    """Each machine's edges, or one's, after the changes that people have told of by `now`."""
    query = _WITH_CHANGES.where(edges.c.machine == machine) if machine else _WITH_CHANGES
    found = []
    for name, record, changed in connection.execute(query, {"now": now.astimezone(UTC)}):
        edge = from_json(Edge, record)
        time = if_after(changed, edge.since)
        found.append((name, replaced(edge, time) if time else edge))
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
        {"cut": cut.cut, "machine": machine, "operation": cut.operation, "record": to_json(cut)}
        for machine, cut in sorted(told, key=lambda each: each[0])
    ]
    insert_all_new(connection, edge_cuts, rows)


def close_cycle(
    connection: sa.Connection, machine: str, cycle: Sequence[EdgeCut], after: Iterable[Edge]
) -> bool:
    """Store the edges as the cycle left them. False if another worker has done so."""
    first, *rest = ({"closed": cut.cut} for cut in cycle)
    if not connection.execute(_CLOSE, first).rowcount:
        return False
    if rest:
        connection.execute(_CLOSE, rest)
    rows = [
        {"machine": machine, "channel": x.channel, "tool": x.tool or "", "record": to_json(x)}
        for x in after
    ]
    put_all(connection, edges, rows, "record")
    return True
