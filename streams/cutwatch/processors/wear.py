"""Follow each tool's load from cut to cut, and warn once in its life."""

import math
from collections.abc import Callable
from dataclasses import replace

from cutwatch import clock
from cutwatch.method import wear
from cutwatch.method.follower import alarm_context
from cutwatch.method.records import Alarm, Cut, derive_id
from cutwatch.store import wear_trends
from cutwatch.store.database import Database
from cutwatch.store.tool_changes import record_tool_change
from cutwatch.store.wear_trends import ToolTrend


def follow_wear(database: Database, raise_alarm: Callable[[Alarm], None], cut: Cut) -> None:
    """Take in an archived cut. Taking it in again changes nothing.

    The warning is sent before the trend is stored: a crash between the two repeats it, same id.
    """
    load = cut.load or 0.0
    # After a breakage the load is low, which must not pass for a new tool.
    if not (cut.loaded and 0 < load < math.inf) or cut.disturbance or cut.verdict == "alarm":
        return
    with database.read() as connection:
        if (operation := wear_trends.operation_to_follow(connection, cut)) is None:
            return
        found = wear_trends.select(connection, cut.time, operation=operation)
    before = found[0] if found else _first(operation, cut)
    after = replace(before, time=cut.time, trend=wear.follow(before.trend, load))
    replaced = after.trend.cuts <= before.trend.cuts
    if replaced:
        after = replace(after, since=cut.time)
    elif after.trend.warned_at == after.trend.cuts and not _already_warned(database, before, cut):
        raise_alarm(_warning(after.trend, cut))
    with database.write() as connection:
        wear_trends.save(connection, after, cut)
        if replaced and after.tool:
            record_tool_change(connection, cut.machine, after.tool, cut.time, told=False)


def _first(operation: str, cut: Cut) -> ToolTrend:
    return ToolTrend(
        operation=operation,
        machine=cut.machine,
        tool=cut.context.tool,
        program=cut.context.program,
        since=cut.time,
        time=cut.time,
    )


def _already_warned(database: Database, own: ToolTrend, cut: Cut) -> bool:
    """Whether another operation that the tool is still doing has warned of the same wear."""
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
