"""Follow each edge through its life, a cycle at a time, and warn once when it is overdue."""

import math
from collections.abc import Callable

from cutwatch.model.alarm import Alarm, alarm_context
from cutwatch.model.cut import Cut
from cutwatch.model.names import derive_id
from cutwatch.store.sql import tables
from cutwatch.store.sql.archive import cuts as archived
from cutwatch.store.sql.database import Database
from cutwatch.store.sql.tools import edges, wear_trends
from cutwatch.store.sql.tools.tool_changes import record_tool_change
from cutwatch.telemetry import clock
from cutwatch.tools.cycles import ends_cycle, follow_cycle, spelled_alike
from cutwatch.tools.edge import Edge
from cutwatch.tools.edge_cut import EdgeCut, edge_cut


def follow_edges(
    database: Database, raise_alarm: Callable[[Alarm], None], cuts: list[Cut]
) -> tuple[list[Cut], list[Cut]]:
    """Take in archived cuts. Taking one in again changes nothing.

    Only a machine's first may end a cycle. Returns the cuts taken, and those that must come again.
    A warning is sent before the edge is stored: a crash between the two repeats it, same id.
    """
    with database.read() as connection:
        untold = edges.untold(connection, [cut.id for cut in cuts])
    taken: list[Cut] = []
    later: list[Cut] = []
    told, operations, begun, stopped, ended = [], set(), set(), set(), set()
    for cut in cuts:
        operation, repeats = untold.get(cut.id, (None, False))
        own = edge_cut(cut, operation) if operation else None
        if own and (own.loads or own.mishap) and cut.machine not in stopped:
            repeats &= cut.machine not in ended
            if cut.machine in begun and (repeats or operation in operations):
                stopped.add(cut.machine)
            else:
                if repeats and _end_cycle_before(database, raise_alarm, cut.machine, own):
                    ended.add(cut.machine)
                told.append((cut.machine, own))
                operations.add(operation)
        begun.add(cut.machine)
        (later if cut.machine in stopped else taken).append(cut)
    if told:
        with database.write() as connection:
            edges.add_to_cycles(connection, told)
    return taken, later


def _end_cycle_before(
    database: Database, raise_alarm: Callable[[Alarm], None], machine: str, cut: EdgeCut
) -> bool:
    """False if the cut is one of the open cycle."""
    with database.read() as connection:
        cycle = edges.open_cycle(connection, machine)
        if not cycle:
            return True
        before = {x.pocket: x for _, x in edges.select(connection, cycle[-1].time, machine)}
    *cycle, cut = spelled_alike([*cycle, cut], before)
    if not ends_cycle(cut, cycle, before.values()):
        return False
    after = follow_cycle(before, cycle)
    known = [(before[pocket], edge) for pocket, edge in after.items() if pocket in before]
    for edge in (edge for old, edge in known if edge.overdue and not old.overdue):
        last = [each.cut for each in cycle if each.pocket == edge.pocket]
        with database.read() as connection:
            found = archived.newest(connection, 1, tables.cuts.c.id.in_(last))
            taught = wear_trends.has_taught_life(connection, edge.time, machine, edge.tool)
        for each in () if taught else found:
            raise_alarm(_warning(edge, each))
    with database.write() as connection:
        if edges.close_cycle(connection, machine, cycle, after.values()):
            for old, edge in known:
                if edge.tool and edge.since != old.since and edge.knows_more_than_load:
                    record_tool_change(connection, machine, edge.tool, edge.since, told=False)
    return True


def _warning(edge: Edge, cut: Cut) -> Alarm:
    rise, usual, share = math.expm1(edge.trend.rise or 0.0), edge.usual, edge.life_share
    seen = f"its {edge.force} is {rise:.0%} above " + (
        "a fresh edge's" if edge.from_fresh else "where it was first seen"
    )
    if usual and edge.overdue != "fixed":
        seen += f" (it is usually changed at {math.expm1(usual.rise):.0%})"
    verdict = "is probably worn"
    if edge.overdue == "length":
        verdict = f"is overdue for changing, at {share:.0%} of its usual life"
    where = alarm_context(cut.machine, cut.context)
    for own in [x for x in edge_cut(cut, "").loads if x.force == edge.force][:1]:
        limit = own.load * math.exp(edge.limit[1]) / (1 + rise)
        where |= {"signal": own.signal or where["signal"], "value": own.load, "limit": limit}
    return Alarm(
        **where,
        id=derive_id(cut.id, "wear"),
        category="wear",
        kind="wear_warning",
        severity="warning",
        message=f"{edge.tool or 'The tool'} {verdict}: {seen}",
        time=cut.time,
        detected=clock.now(),
    )
