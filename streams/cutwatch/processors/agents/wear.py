"""Follow each operation's load from cut to cut. It speaks for tools of which no more is known."""

import math
from collections.abc import Callable
from dataclasses import replace

from cutwatch.model.alarm import Alarm, alarm_context
from cutwatch.model.cut import Cut
from cutwatch.model.names import derive_id
from cutwatch.store.sql.database import Database
from cutwatch.store.sql.tools import edges, wear_trends
from cutwatch.store.sql.tools.tool_changes import record_tool_change
from cutwatch.store.sql.tools.wear_trends import ToolTrend
from cutwatch.telemetry import clock
from cutwatch.tools import wear


def follow_wear(database: Database, raise_alarm: Callable[[Alarm], None], *cuts: Cut) -> None:
    """Take in archived cuts, at most one of each machine. Taking one in again changes nothing.

    A warning is sent before the trend is stored: a crash between the two repeats it, same id.
    """
    if not (counting := [cut for cut in cuts if _counts(cut)]):
        return
    with database.read() as connection:
        unfollowed = wear_trends.to_follow(connection, [cut.id for cut in counting])
    steps, new_tools = [], []
    for cut in (cut for cut in counting if cut.id in unfollowed):
        operation, found = unfollowed[cut.id]
        before = found or _first(operation, cut)
        trend = wear.follow(before.trend, cut.load or 0.0)
        replaced = trend.cuts <= before.trend.cuts
        since = cut.time if replaced else before.since
        steps.append((cut, replace(before, since=since, time=cut.time, trend=trend)))
        warns = trend.warned_at == trend.cuts
        if (replaced or warns) and _edge_knows_more(database, cut):
            continue
        if replaced and before.tool:
            new_tools.append((cut.machine, before.tool, cut.time))
        if warns and not _already_warned(database, before, cut):
            raise_alarm(_warning(trend, cut))
    if steps:
        with database.write() as connection:
            wear_trends.save(connection, steps)
            for change in sorted(new_tools):
                record_tool_change(connection, *change, told=False)


def _counts(cut: Cut) -> bool:
    loaded = cut.loaded and 0 < (cut.load or 0.0) < math.inf
    # After a breakage the load is low, which must not pass for a new tool.
    return loaded and not cut.why_no_reference and cut.verdict != "alarm"


def _first(operation: str, cut: Cut) -> ToolTrend:
    return ToolTrend(
        operation=operation,
        machine=cut.machine,
        tool=cut.context.tool,
        program=cut.context.program,
        since=cut.time,
        time=cut.time,
    )


def _edge_knows_more(database: Database, cut: Cut) -> bool:
    with database.read() as connection:
        edge = edges.of_machine(connection, cut.machine).get(
            (cut.context.channel, cut.context.tool)
        )
    return bool(edge and edge.knows_more_than_load)


def _already_warned(database: Database, own: ToolTrend, cut: Cut) -> bool:
    """Whether another of the tool's current operations has warned of the same wear."""
    with database.read() as connection:
        others = wear_trends.select(connection, cut.time, machine=own.machine, tool=own.tool)
    return bool(own.tool) and any(each.trend.warned_at and each.time >= own.time for each in others)


def _warning(trend: wear.Trend, cut: Cut) -> Alarm:
    assert trend.baseline
    level = max(trend.level or 0.0, min(trend.latest[-wear.STEP_CUTS :]))
    left = wear.describe_remaining(wear.remaining(trend))
    return Alarm(
        **alarm_context(cut.machine, cut.context),
        id=derive_id(cut.id, "wear"),
        category="wear",
        kind="wear_warning",
        severity="warning",
        message=f"load is {level / trend.baseline - 1:.0%} above the tool's first cuts, after "
        f"{trend.cuts}; cuts left before the limits: {left}",
        time=cut.time,
        detected=clock.now(),
        value=level,
        limit=trend.baseline * (1 + wear.LIMIT_RISE),
    )
