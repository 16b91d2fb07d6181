"""Follow each edge through its life, a cycle at a time, and warn once when it is overdue."""

import math
from collections.abc import Callable, Iterator

import sqlalchemy as sa

from cutwatch.model.alarm import Alarm, alarm_context
from cutwatch.model.cut import Cut
from cutwatch.model.names import derive_id
from cutwatch.store.sql import tables
from cutwatch.store.sql.archive import cuts as archived
from cutwatch.store.sql.database import Database
from cutwatch.store.sql.tools import edges, wear_trends
from cutwatch.store.sql.tools.edges import EndedCycle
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
        own = {cut.id: edge_cut(cut, untold[cut.id][0]) for cut in cuts if cut.id in untold}
        telling = {name: each for name, each in own.items() if each.loads or each.mishap}
        firsts = {cut.machine: cut.id for cut in reversed(cuts)}
        repeating = {m: telling[x] for m, x in firsts.items() if x in telling and untold[x][1]}
        ended = _ended_cycles(connection, repeating)
        warnings = [warning for each in ended for warning in _warnings(connection, each)]
    for warning in warnings:
        raise_alarm(warning)
    taken: list[Cut] = []
    later: list[Cut] = []
    told, operations, stopped, begun = [], set(), set(), {each.machine for each in ended}
    for cut in cuts:
        if cut.id in telling and cut.machine not in stopped:
            operation, in_cycle = untold[cut.id]
            repeats = operation in operations or (in_cycle and cut.machine not in begun)
            if repeats and cut.id != firsts[cut.machine]:
                stopped.add(cut.machine)
            else:
                told.append((cut.machine, telling[cut.id]))
                operations.add(operation)
        (later if cut.machine in stopped else taken).append(cut)
    if told:
        with database.write() as connection:
            edges.close_cycles(connection, ended)
            edges.add_to_cycles(connection, told)
    return taken, later


def _ended_cycles(connection: sa.Connection, following: dict[str, EdgeCut]) -> list[EndedCycle]:
    """Of these machines' open cycles, those that the cut which follows each one ends."""
    ended = []
    for machine, (so_far, known) in edges.open_cycles(connection, following).items():
        before = {each.current.pocket: each.current for each in known}
        *cycle, cut = spelled_alike([*so_far, following[machine]], before)
        if ends_cycle(cut, cycle, before.values()):
            after = follow_cycle(before, cycle)
            stored = {each.stored.pocket: each.stored for each in known}
            ended.append(EndedCycle(machine, cycle, stored, before, after))
    return ended


def _warnings(connection: sa.Connection, ended: EndedCycle) -> Iterator[Alarm]:
    for pocket, edge in ended.after.items():
        if not (edge.overdue and pocket in ended.before) or ended.before[pocket].overdue:
            continue
        if not wear_trends.has_taught_life(connection, edge.time, ended.machine, edge.tool):
            own = tables.cuts.c.id.in_([each.cut for each in ended.cuts if each.pocket == pocket])
            yield from (_warning(edge, cut) for cut in archived.newest(connection, 1, own))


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
