"""Each tool's life, wear trend and cutter state, as the console and `cutwatch tools` show them."""

import math
from dataclasses import dataclass, field, replace
from datetime import datetime

import sqlalchemy as sa

from cutwatch.errors import InputError
from cutwatch.model.names import check_name, name_key
from cutwatch.store.sql.archive import operations
from cutwatch.store.sql.tables import wear_cuts
from cutwatch.store.sql.tools import cutter_states, edges, wear_trends
from cutwatch.store.sql.tools.tool_changes import record_tool_change
from cutwatch.store.sql.tools.wear_trends import ToolTrend
from cutwatch.tools import taught_life, wear
from cutwatch.tools.edge import Edge
from cutwatch.tools.edge_cut import Force


@dataclass(frozen=True, kw_only=True)
class OperationWear:
    """`rise` is the load's share above the tool's first cuts; None while those are gathered."""

    operation: str
    program: str | None
    since: datetime
    last_cut: datetime
    cuts: int
    baseline: float | None
    rise: float | None
    warned: bool
    remaining: wear.Remaining | None
    # Of the rise of a whole life that was taught; None if none was.
    life_share: float | None = None


@dataclass(frozen=True, kw_only=True)
class EdgeLife:
    """Rises are shares of the fresh edge's `force`, with the bar's hardness taken out."""

    channel: int
    since: datetime
    last_cut: datetime
    # False for an edge that was in use when it was first seen, so that its rise is too low.
    seen_new: bool
    force: Force
    # None while its first cuts are gathered, and while they scatter too much to show wear.
    rise: float | None
    # The rise at which it warns, however little it has cut.
    limit: float
    # 1 where this tool's edges are usually changed; None until that has been seen.
    life_share: float | None
    usual_rise: float | None
    # The whole lives that the usual one rests on.
    lives: int
    warned: bool
    # False while the operations' trends warn in its place.
    decides: bool


@dataclass(frozen=True, kw_only=True)
class CutterHealth:
    """`state` is `unknown` with a reason while it is not judged; `last_state` is the last known."""

    state: str
    confidence: float | None
    reason: str | None
    last_state: str | None
    model: str | None
    last_waveform: datetime


@dataclass(frozen=True, kw_only=True)
class ToolHealth:
    machine: str
    tool: str | None
    cutter: CutterHealth | None = None
    wear: list[OperationWear] = field(default_factory=list)
    # One for each channel that holds a tool of this name.
    edges: list[EdgeLife] = field(default_factory=list)


def tool_health(
    connection: sa.Connection, now: datetime, machine: str | None = None
) -> list[ToolHealth]:
    """Every tool that has been heard of, or one machine's, by machine and tool."""
    tools = {}
    for each in cutter_states.select(connection, now, machine):
        belief = each.belief
        waiting = None if belief.state else "there is no verdict yet"
        reason = str(belief.blind) if belief.blind else waiting
        cutter = CutterHealth(
            state="unknown" if reason else str(belief.state),
            confidence=None if reason else belief.confidence,
            reason=reason,
            last_state=belief.state,
            model=each.model,
            last_waveform=each.time,
        )
        tools[each.machine, each.tool] = ToolHealth(
            machine=each.machine, tool=each.tool, cutter=cutter
        )
    for name, edge in edges.select(connection, now, machine):
        blank = ToolHealth(machine=name, tool=edge.tool)
        tools.setdefault((name, edge.tool), blank).edges.append(life_of(edge))
    for one in wear_trends.select(connection, now, **{"machine": machine} if machine else {}):
        blank = ToolHealth(machine=one.machine, tool=one.tool)
        tool = tools.setdefault((one.machine, one.tool), blank)
        if one.life:
            tool.edges[:] = [replace(edge, decides=False, warned=False) for edge in tool.edges]
        tool.wear.append(_wear_of(one, [edge.warned for edge in tool.edges if edge.decides]))
    return sorted(tools.values(), key=lambda each: (each.machine, each.tool or ""))


def _wear_of(one: ToolTrend, edges_warned: list[bool]) -> OperationWear:
    trend, life = one.trend, one.life
    own = OperationWear(
        operation=one.operation,
        program=one.program,
        since=one.since,
        last_cut=one.time,
        cuts=trend.cuts,
        baseline=trend.baseline,
        rise=trend.rise,
        warned=any(edges_warned) if edges_warned else trend.warned_at is not None,
        remaining=one.remaining,
    )
    if not (life and trend.latest):
        return own
    level = taught_life.level_of(trend, life)
    return replace(
        own,
        baseline=life.fresh,
        rise=level / life.fresh - 1.0,
        life_share=max(taught_life.share_of(level, life), 0.0),
    )


def life_of(edge: Edge) -> EdgeLife:
    rise, usual = edge.trend.rise, edge.usual
    return EdgeLife(
        channel=edge.channel,
        since=edge.since,
        last_cut=edge.time,
        seen_new=edge.from_fresh,
        force=edge.force,
        rise=math.expm1(rise) if rise is not None and edge.trend.is_steady(edge.force) else None,
        limit=math.expm1(edge.limit[1]),
        life_share=edge.life_share,
        usual_rise=math.expm1(usual.rise) if usual else None,
        lives=usual.lives if usual else 0,
        warned=edge.overdue is not None,
        decides=edge.knows_more_than_load,
    )


def replace_tool(
    connection: sa.Connection,
    machine: str,
    tool: str | None,
    time: datetime,
    *,
    any_tool: bool = False,
) -> None:
    """Record a change that a person reports, in whichever letter case they name the tool.

    Unless `any_tool`, one that was never seen or taught raises InputError: a misspelt name would
    leave the real tool's trend running.
    """
    machine = check_name("machine", machine)
    known = {each.tool for each in tool_health(connection, time, machine)}
    known |= operations.tools_of(connection, machine)
    spellings = {each for each in known if tool and name_key(each) == name_key(tool)}
    if not (known or any_tool):
        raise InputError(f"no tool has been seen on a machine {machine!r}")
    if tool is not None and not (spellings or any_tool):
        names = ", ".join(n if n.isprintable() else repr(n) for n in sorted(filter(None, known)))
        raise InputError(f"{machine} has no tool {tool!r}; its tools are {names or 'unnamed'}")
    for spelling in spellings or {tool}:
        record_tool_change(connection, machine, spelling, time)


def load_history(connection: sa.Connection, operation: str, limit: int = 500) -> list[float]:
    """The mean loads of an operation's latest cuts, oldest first, across changes of tool."""
    query = sa.select(wear_cuts.c.load).filter_by(operation=operation)
    return list(connection.scalars(query.order_by(wear_cuts.c.time.desc()).limit(limit)))[::-1]
