"""Follow each operation's load from cut to cut. It speaks for tools of which no more is known."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from cutwatch.model.alarm import Alarm, alarm_context
from cutwatch.model.cut import Cut, WholeLife
from cutwatch.model.findings import FindingKind
from cutwatch.model.names import derive_id
from cutwatch.model.reasons import Why, code_of
from cutwatch.store.sql.database import Database
from cutwatch.store.sql.tools import edges, wear_trends
from cutwatch.store.sql.tools.tool_changes import record_tool_change
from cutwatch.store.sql.tools.wear_trends import ToolTrend
from cutwatch.telemetry import clock
from cutwatch.tools import taught_life, wear
from cutwatch.tools.edge import Edge
from cutwatch.tools.force_trend import SCALES


def follow_wear(database: Database, raise_alarm: Callable[[Alarm], None], *cuts: Cut) -> None:
    """Take in archived cuts. Taking one in again changes nothing.

    A warning is sent before the trend is stored: a crash between the two repeats it, same id.
    """
    waiting = [cut for cut in cuts if _counts(cut)]
    while waiting:
        waiting = _follow_some(database, raise_alarm, waiting)


def _follow_some(
    database: Database, raise_alarm: Callable[[Alarm], None], cuts: list[Cut]
) -> list[Cut]:
    """Returns the cuts that must wait until these are stored.

    A new tool or a warning concerns the tool's other trends, so it is its machine's only step.
    """
    with database.read() as connection:
        unfollowed = wear_trends.to_follow(connection, [cut.id for cut in cuts])
    steps, new_tools, later = [], [], []
    stepped: dict[str, set[str]] = defaultdict(set)
    stopped = set()
    for cut in (cut for cut in cuts if cut.id in unfollowed):
        operation, found, life = unfollowed[cut.id]
        if cut.machine in stopped or operation in stepped[cut.machine]:
            stopped.add(cut.machine)
            later.append(cut)
            continue
        before = found or _first(operation, cut)
        if not (trend := _followed(database, before.trend, cut, life)):
            continue
        replaced, warns = trend.cuts <= before.trend.cuts, trend.warned_at == trend.cuts
        if replaced or warns:
            stopped.add(cut.machine)
            if stepped[cut.machine]:
                later.append(cut)
                continue
        stepped[cut.machine].add(operation)
        since = cut.time if replaced else before.since
        steps.append((cut, replace(before, since=since, time=cut.time, trend=trend, life=life)))
        if (replaced or warns) and not life and _has_better_guide(database, cut):
            continue
        if replaced and before.tool:
            new_tools.append((cut.machine, before.tool, cut.time))
        if warns and not _already_warned(database, replace(before, life=life), cut):
            raise_alarm(_warning(trend, cut, life))
    if steps:
        with database.write() as connection:
            wear_trends.save(connection, steps)
            for change in sorted(new_tools):
                record_tool_change(connection, *change, told=False)
    return later


def _counts(cut: Cut) -> bool:
    loaded = cut.loaded and 0 < (cut.load or 0.0) < math.inf
    # After a breakage the load is low, which must not pass for a new tool.
    only_rose = all(
        (x.kind, x.severity) == (FindingKind.LOAD_ROSE, "warning") for x in cut.findings
    )
    sound = cut.verdict != "alarm" or (bool(cut.findings) and only_rose)
    return loaded and not cut.why_no_reference and sound


def _followed(
    database: Database, trend: wear.Trend, cut: Cut, life: WholeLife | None
) -> wear.Trend | None:
    """None if the cut does not count for this kind of trend."""
    load, why = cut.load or 0.0, code_of(cut.why_not_ok)
    slowed = why is Why.STRETCHED and load < max(trend.latest[-1:], default=0.0)
    if slowed or why is Why.OUT_OF_TURN:
        return None
    if not life:
        return None if cut.verdict == "alarm" else wear.follow(trend, load)
    after = taught_life.follow(trend, load, life)
    if after.warned_at == after.cuts and _is_only_hardness(_edge_of(database, cut)):
        return taught_life.follow(trend, load, life, may_warn=False)
    return after


def _is_only_hardness(edge: Edge | None) -> bool:
    """Whether an edge that was seen new has hardly risen, once the bar's hardness is taken out."""
    if not (edge and edge.from_fresh and edge.hardness is not None):
        return False
    return (edge.trend.rise or 0.0) < SCALES[edge.force].least_life


def _first(operation: str, cut: Cut) -> ToolTrend:
    return ToolTrend(
        operation=operation,
        machine=cut.machine,
        tool=cut.context.tool,
        program=cut.context.program,
        since=cut.time,
        time=cut.time,
    )


def _edge_of(database: Database, cut: Cut) -> Edge | None:
    with database.read() as connection:
        known = edges.of_machine(connection, cut.machine)
    return known.get((cut.context.channel, cut.context.tool))


def _has_better_guide(database: Database, cut: Cut) -> bool:
    """Whether the tool's edge, or a whole life of another of its operations, speaks for it."""
    edge, tool = _edge_of(database, cut), cut.context.tool
    with database.read() as connection:
        taught = tool and wear_trends.has_taught_life(connection, cut.time, cut.machine, tool)
    return bool(taught or (edge and edge.knows_more_than_load))


def _already_warned(database: Database, own: ToolTrend, cut: Cut) -> bool:
    """Whether another of the tool's current operations has warned of the same wear."""
    with database.read() as connection:
        others = wear_trends.select(connection, cut.time, machine=own.machine, tool=own.tool)
    warned = (each for each in others if each.trend.warned_at and each.time >= own.time)
    return bool(own.tool) and any(each.life or not own.life for each in warned)


def _warning(trend: wear.Trend, cut: Cut, life: WholeLife | None) -> Alarm:
    if life:
        level, limit = taught_life.level_of(trend, life), life.worn
        left = wear.describe_remaining(taught_life.remaining(trend, life))
        message = (
            f"{cut.context.tool or 'The tool'} is nearly due for changing: its load has made "
            f"{taught_life.share_of(level, life):.0%} of the rise of the life that was taught; "
            f"cuts left: {left}"
        )
    else:
        baseline = trend.baseline or trend.first[0]
        level = max(trend.level or 0.0, min(trend.latest[-wear.STEP_CUTS :]))
        level = level if trend.baseline else trend.latest[-1]
        left, limit = (
            wear.describe_remaining(wear.remaining(trend)),
            baseline * (1 + wear.LIMIT_RISE),
        )
        message = (
            f"load is {level / baseline - 1:.0%} above the tool's first cuts, after "
            f"{trend.cuts}; cuts left before the limits: {left}"
        )
    return Alarm(
        **alarm_context(cut.machine, cut.context),
        id=derive_id(cut.id, "wear"),
        category="wear",
        kind="wear_warning",
        severity="warning",
        message=message,
        time=cut.time,
        detected=clock.now(),
        value=level,
        limit=limit,
    )
