"""Follow all of a machine's edges through one cycle, in which they cut the same workpiece."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from statistics import median

from cutwatch.model.names import name_key
from cutwatch.tools.edge import Edge, after_cycle, readable
from cutwatch.tools.edge_cut import EdgeCut, Force, Pocket
from cutwatch.tools.force_trend import SCALES, ForceTrend
from cutwatch.tools.pooling import Pooled, pool

# It takes so many other tools to tell the hardness, each with no more than this error.
FEWEST_WITNESSES, WITNESS_ERROR = 2, 0.12
# Hardness raises torque and thrust alike. Wear raises torque by this share of thrust's lead on it.
TORQUE_WEAR = 0.45
# No bar is further from the usual. Beyond this, tools that rise together are wearing together.
MOST_HARDNESS = 0.15
# A tool that has not cut for so long has no part in the job.
AT_WORK = timedelta(minutes=30)
# From so many cuts on, any operation that comes again ends the cycle, which bounds each cut's cost.
LONG_CYCLE_CUTS = 100


def spelled_alike(cuts: Sequence[EdgeCut], known: Iterable[Pocket]) -> list[EdgeCut]:
    """A tool that is named in another letter case or Unicode form keeps its edge."""
    spellings = {name_key(tool): tool for _, tool in known}
    tools = (spellings.setdefault(name_key(cut.tool), cut.tool) for cut in cuts)
    return [
        cut if tool == cut.tool else replace(cut, tool=tool)
        for cut, tool in zip(cuts, tools, strict=True)
    ]


def ends_cycle(cut: EdgeCut, so_far: Sequence[EdgeCut], edges: Iterable[Edge]) -> bool:
    """Whether a cut begins the next cycle.

    Controls seldom tell where a part begins, but an operation that comes again does, unless its
    tool is only repeating it between other tools' work, as in a row of holes.
    """
    own = cut.operation, cut.pocket
    same = [number for number, each in enumerate(so_far) if (each.operation, each.pocket) == own]
    if not same:
        return False
    others = [(n, each.channel) for n, each in enumerate(so_far) if each.pocket != cut.pocket]
    returned = any(n > same[0] and channel == cut.channel for n, channel in others)
    at_work = (edge.pocket for edge in edges if abs(cut.time - edge.time) < AT_WORK)
    alone = not others and all(pocket == cut.pocket for pocket in at_work)
    return returned or alone or len(so_far) >= LONG_CYCLE_CUTS


def follow_cycle(edges: Mapping[Pocket, Edge], cuts: Sequence[EdgeCut]) -> dict[Pocket, Edge]:
    """The edges that made these cuts, after them."""
    own: dict[Pocket, list[EdgeCut]] = defaultdict(list)
    for cut in cuts:
        own[cut.pocket].append(cut)
    # Cuts from before a change that a person told of were the last edge's.
    own = {
        pocket: later
        for pocket, made in own.items()
        if (later := [x for x in made if pocket not in edges or x.time >= edges[pocket].since])
    }
    before = {pocket: edges.get(pocket) or _first_seen(own[pocket][0]) for pocket in own}
    felt = [edge.hardness for edge in edges.values() if edge.hardness is not None]
    last = median(felt) if felt else 0.0
    levels = {pocket: _levels(before[pocket], own[pocket], last) for pocket in own}
    told = {pocket: _felt(before[pocket], levels[pocket]) for pocket in own}
    witnesses = {pocket: hardness for pocket, hardness in told.items() if hardness is not None}
    damaged = _damaged(cuts)
    return {
        pocket: after_cycle(
            edge,
            own[pocket],
            levels[pocket],
            _hardness(witnesses, pocket),
            damaged=pocket in damaged,
        )
        for pocket, edge in before.items()
    }


def _damaged(cuts: Sequence[EdgeCut]) -> set[Pocket]:
    """If several tools met nothing, the part was missing or already cut."""
    idle = {cut.pocket for cut in cuts if cut.mishap == "no_contact"}
    broken = {cut.pocket for cut in cuts if cut.mishap == "damage"}
    return broken - idle if len(idle) > 1 else broken | idle


def _first_seen(cut: EdgeCut) -> Edge:
    return Edge(channel=cut.channel, tool=cut.tool, since=cut.time, time=cut.time)


def _levels(edge: Edge, cuts: Sequence[EdgeCut], hardness: float) -> dict[Force, Pooled]:
    levels, usable = {}, readable(edge, cuts)
    for force in SCALES:
        trend = edge.forces.get(force, ForceTrend())
        if pooled := pool(
            trend.gauges, usable, force, hardness if trend.raw is None else trend.raw
        ):
            levels[force] = pooled
    return levels


def _felt(edge: Edge, levels: Mapping[Force, Pooled]) -> float | None:
    """The hardness by one tool: its torque, less the wear that its thrust shows."""
    clear = {
        force: pooled.level
        for force, pooled in levels.items()
        if pooled.error <= WITNESS_ERROR and edge.forces.get(force, ForceTrend()).is_steady(force)
    }
    if (torque := clear.get("torque")) is None:
        return None
    return torque - TORQUE_WEAR * (clear.get("thrust", torque) - torque)


def _hardness(witnesses: Mapping[Pocket, float], pocket: Pocket) -> float | None:
    others = [level for witness, level in witnesses.items() if witness != pocket]
    if len(others) < FEWEST_WITNESSES:
        return None
    return min(max(median(others), -MOST_HARDNESS), MOST_HARDNESS)
