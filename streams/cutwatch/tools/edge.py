"""The edge in one pocket: how far it is through its life, when it is changed, and when to warn."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Literal

from cutwatch.tools.edge_cut import EdgeCut, Force, Pocket
from cutwatch.tools.force_trend import MEDIAN_CYCLES, SCALES, STEP_CYCLES, ForceTrend
from cutwatch.tools.pooling import Pooled
from cutwatch.tools.usual_life import KEPT_LIVES, SETTLED_LIVES, Life, UsualLife, usual_life

# It has cut more than is usual; it has risen more than is usual; it has passed the fixed limit.
Overdue = Literal["length", "rise", "fixed"]

# A usual life is well passed at this multiple of its length, or of its rise, which scatters more.
OVERDUE_LENGTH, OVERDUE_RISE = 1.18, 1.5
# Its length counts only with this share of the usual rise, as a change may have gone unnoticed.
CONFIRMING_RISE = 0.8
# A rise must pass its limit by this many times its scatter.
DOUBT_SIGMAS = 1.5
# No lives can raise the limit above this multiple of the fixed one.
MOST_LIMIT = 3.0
# An edge that goes within this share of its life after a warning went because of the warning.
OBEYED_SHARE = 0.1
# Thrust is followed unless its error is this many times the torque's, as it rises so much more.
# What is left of the hardness adds this much to either.
THRUST_ADVANTAGE, HARDNESS_ERROR = 3.0, 0.04
# After so many cycles a force counts as gone, and disturbed cuts as the way that things now are.
PATIENCE_CYCLES = 5
# Its pace is the median over so many parts, so that a pause or a broken-off part does not count.
PACE_PARTS = 7


@dataclass(frozen=True, kw_only=True)
class Cycle:
    """One that an edge's level was read in: when the edge began it, and what it had cut by then."""

    time: datetime
    length: float
    parts: int = 0


@dataclass(frozen=True, kw_only=True)
class Edge:
    channel: int
    tool: str | None
    # When it was put in, or first seen; and its latest cut.
    since: datetime
    time: datetime
    # Whether it was seen to be put in.
    from_fresh: bool = False
    length: float = 0.0
    # The cycles that it has cut in, what it cut in the latest, and the times between the last few.
    parts: int = 0
    part_length: float = 0.0
    part_times_s: tuple[float, ...] = ()
    forces: Mapping[Force, ForceTrend] = field(default_factory=dict)
    cycles: tuple[Cycle, ...] = ()
    # What the other tools last felt; None if there never were enough of them.
    hardness: float | None = None
    disturbed_cycles: int = 0
    # How many cycles were read since an alarm that may have cost the edge.
    since_damage: int | None = None
    overdue: Overdue | None = None
    # What it had cut when it became overdue.
    overdue_length: float = 0.0
    lives: tuple[Life, ...] = ()

    @property
    def pocket(self) -> Pocket:
        return self.channel, self.tool

    @cached_property
    def force(self) -> Force:
        """The one that shows its wear best."""

        def error(force: Force) -> float:
            own = self.forces.get(force)
            current = own and own.gauges and own.unread < PATIENCE_CYCLES
            return (
                math.hypot(own.error, own.scatter, HARDNESS_ERROR) if own and current else math.inf
            )

        def rise(force: Force) -> float:
            """The higher of late, so that a step down is looked for in the force that rose."""
            own = self.forces.get(force) or ForceTrend()
            return max(own.rise or 0.0, own.before(STEP_CYCLES).rise or 0.0)

        if error("thrust") >= THRUST_ADVANTAGE * error("torque"):
            return "torque"
        # Not every axis feels wear: one that a mill's cutter pulls along may even be relieved.
        torque_leads = rise("torque") - max(rise("thrust"), 0.0) > SCALES["torque"].least_worn
        return "torque" if torque_leads and error("torque") < math.inf else "thrust"

    @property
    def trend(self) -> ForceTrend:
        return self.forces.get(self.force) or ForceTrend()

    @property
    def usual(self) -> UsualLife | None:
        return usual_life(self.lives, self.force)

    @property
    def knows_more_than_load(self) -> bool:
        """Whether it has thrust, other tools or past lives to go by. If not, `wear.Trend` warns."""
        usual = self.usual
        settled = usual is not None and usual.lives >= SETTLED_LIVES
        thrust = self.forces.get("thrust")
        return (
            bool(thrust and thrust.gauges and thrust.unread < PATIENCE_CYCLES)
            or self.hardness is not None
            or settled
        )

    @property
    def life_share(self) -> float | None:
        """By what it has cut, where that is known from its beginning; else by its rise."""
        usual, rise = self.usual, self.trend.rise
        if usual and usual.length and self.from_fresh:
            return self.length / usual.length
        if usual and rise is not None and usual.rise >= SCALES[self.force].least_life:
            return max(rise, 0.0) / usual.rise
        return None

    @property
    def limit(self) -> tuple[Overdue, float]:
        """The rise at which it warns, whatever it has cut."""
        scale, usual = SCALES[self.force], self.usual
        if not (usual and usual.lives):
            return "fixed", scale.fixed_limit
        learned = max(OVERDUE_RISE * usual.rise, scale.least_worn)
        # One or two lives may both have been overruns.
        most = scale.fixed_limit * (MOST_LIMIT if usual.lives >= SETTLED_LIVES else 1.0)
        return ("rise", learned) if learned <= most else ("fixed", most)


def readable(edge: Edge, cuts: Sequence[EdgeCut]) -> list[EdgeCut]:
    """The cuts of one cycle whose loads tell of wear."""
    if any(cut.mishap for cut in cuts):
        return []
    lasting = edge.disturbed_cycles >= PATIENCE_CYCLES
    return [cut for cut in cuts if lasting or not cut.disturbed]


def after_cycle(
    edge: Edge,
    cuts: Sequence[EdgeCut],
    levels: Mapping[Force, Pooled],
    hardness: float | None,
    *,
    damaged: bool,
) -> Edge:
    """The edge after its cuts of one cycle, or the one that these show to have replaced it."""
    began = Cycle(time=cuts[0].time, length=edge.length, parts=edge.parts)
    length = sum(cut.length for cut in cuts if cut.loads)
    disturbed = all(cut.disturbed for cut in cuts)
    edge = replace(
        edge,
        time=cuts[-1].time,
        length=edge.length + length,
        parts=edge.parts + 1,
        part_length=edge.part_length if any(cut.mishap for cut in cuts) else length,
        part_times_s=_part_times(edge, cuts[-1].time),
        disturbed_cycles=edge.disturbed_cycles + 1 if disturbed else 0,
        since_damage=0 if damaged else edge.since_damage,
        hardness=edge.hardness if hardness is None else hardness,
    )
    if not levels:
        return edge
    forces = {
        force: edge.forces.get(force, ForceTrend()).read(levels.get(force), edge.hardness or 0.0)
        for force in sorted({*edge.forces, *levels})
    }
    recent = edge.since_damage is not None and edge.since_damage < 2 * STEP_CYCLES
    edge = replace(
        edge,
        forces=forces,
        cycles=(*edge.cycles, began)[-STEP_CYCLES:],
        since_damage=(edge.since_damage or 0) + 1 if recent else None,
    )
    if _was_changed(edge):
        return _renewed(edge, edge.cycles[0], STEP_CYCLES)
    if edge.knows_more_than_load and not edge.overdue and (overdue := _overdue(edge)):
        return replace(edge, overdue=overdue, overdue_length=edge.length)
    return edge


def replaced(edge: Edge, time: datetime) -> Edge:
    """The edge that a person says was put in at this time."""
    first = Cycle(time=time, length=edge.length, parts=edge.parts)
    if time < edge.time:
        # It has cut since, and nobody knows how much.
        return replace(_renewed(edge, first, 0), lives=edge.lives)
    return _renewed(edge, first, 0)


def _part_times(edge: Edge, ended: datetime) -> tuple[float, ...]:
    """An edge that was changed just now has the time of its change, which is no part's end."""
    seconds = (ended - edge.time).total_seconds()
    if not edge.parts or seconds <= 0:
        return edge.part_times_s
    return (*edge.part_times_s, seconds)[-PACE_PARTS:]


def _was_changed(edge: Edge) -> bool:
    trend, scale = edge.trend, SCALES[edge.force]
    if len(edge.cycles) < STEP_CYCLES:
        return False
    damaged = edge.since_damage == STEP_CYCLES
    if trend.has_stepped_down(edge.force, from_fresh=edge.from_fresh, expected=damaged):
        return True
    # A young edge that broke shows no step. One that has warned must be able to warn again.
    as_new = (trend.rise or 0.0) < scale.least_step
    return as_new and ((damaged and edge.from_fresh) or _has_recovered(edge))


def _has_recovered(edge: Edge) -> bool:
    rise = edge.trend.before(STEP_CYCLES).rise
    least = SCALES[edge.force].least_step / 2
    return edge.overdue in ("rise", "fixed") and rise is not None and rise < least


def _renewed(edge: Edge, first: Cycle, cycles: int) -> Edge:
    """The next edge, which began with the cycle `first`, and has been read in so many."""
    life = _life(edge, first.length, cycles)
    if life and edge.from_fresh:
        life = replace(life, parts=first.parts)
    return Edge(
        channel=edge.channel,
        tool=edge.tool,
        since=first.time,
        time=max(edge.time, first.time),
        from_fresh=True,
        length=edge.length - first.length,
        parts=edge.parts - first.parts,
        part_length=edge.part_length,
        part_times_s=edge.part_times_s,
        forces={force: trend.renewed(cycles) for force, trend in edge.forces.items()},
        hardness=edge.hardness,
        disturbed_cycles=edge.disturbed_cycles,
        lives=(*edge.lives, life)[-KEPT_LIVES:] if life else edge.lives,
    )


def _life(edge: Edge, length: float, cycles: int) -> Life | None:
    """What an edge that has gone says of the usual life, if anything."""
    # To learn from an edge that was changed on a warning would move the next warning later.
    warned = edge.overdue in ("length", "rise")
    obeyed = warned and length <= (1 + OBEYED_SHARE) * edge.overdue_length
    if obeyed or edge.since_damage is not None:
        return None
    rises: dict[Force, float] = {}
    for force, trend in edge.forces.items():
        old, new = trend.before(cycles), trend.renewed(cycles)
        fresh = old.fresh if edge.from_fresh else new.fresh
        if old.fresh is not None and old.rise is not None and fresh is not None:
            rises[force] = old.fresh + old.rise - fresh
    # An edge that seems to have gone with no wear on it was more likely a change in the work.
    if not rises or (cycles and rises.get(edge.force, 0.0) < SCALES[edge.force].least_life):
        return None
    return Life(length=length if edge.from_fresh else None, rises=rises)


def _overdue(edge: Edge) -> Overdue | None:
    trend, usual = edge.trend, edge.usual
    if (rise := trend.rise) is None or trend.fresh is None:
        return None
    if len(trend.latest) < 2 * MEDIAN_CYCLES or not trend.is_steady(edge.force):
        return None
    # If its newest level is down, it may have been changed just now.
    scale = SCALES[edge.force]
    if trend.fresh + rise - trend.latest[-1] > max(rise / 2, scale.least_step):
        return None
    why, limit = edge.limit
    if rise - DOUBT_SIGMAS * trend.scatter >= limit:
        return why
    if not (usual and usual.length and edge.length >= OVERDUE_LENGTH * usual.length):
        return None
    if usual.lives < SETTLED_LIVES and rise < scale.least_worn:
        return None
    # A tool whose load hardly rises has its changes told, or no life would be known.
    confirmed = rise >= CONFIRMING_RISE * usual.rise or usual.rise < scale.least_life
    return "length" if confirmed else None
