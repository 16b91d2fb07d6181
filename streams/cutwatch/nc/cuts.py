"""From a run of feed moves to a planned cut: its feeds, speeds, length and time."""

import math
from itertools import pairwise

from cutwatch.nc.model import PlannedCut
from cutwatch.nc.toolpath.geometry import TINY_MM, X
from cutwatch.nc.toolpath.machine import rpm_at
from cutwatch.nc.toolpath.moves import Conditions, FeedMove, FeedRun
from cutwatch.nc.unknown import Unknown, known, reasons

_DIGITS = 6


def planned_cut(run: FeedRun) -> PlannedCut:
    first = run.moves[0]
    lengths = [sum([math.hypot(*step) for step in move.steps]) for move in run.moves]
    conditions = _main_conditions(run.moves, lengths)
    points = [first.points[0], *(point for move in run.moves for point in move.points[1:])]
    placed = known(*map(sum, points))

    feed = _positive(conditions.feed, "the feed is zero")
    speed = _positive(conditions.speed, "the spindle speed is zero")
    radius = abs(points[0][X])
    if conditions.constant_cutting_speed:
        cutting_speed, rpm = speed, rpm_at(radius, speed, conditions.speed_limit)
        rpm = _positive(rpm, "on the axis, the machine's own limit sets the speed")
    else:
        turned = conditions.turning and run.feature != "drilling"
        cutting_speed, rpm = speed * radius * math.tau / 1000 if turned else math.nan, speed
    per_revolution = feed if conditions.per_revolution else feed / rpm
    per_minute = feed * rpm if conditions.per_revolution else feed

    why = [] if conditions.tool else [conditions.no_tool]
    why += reasons(feed, speed, rpm, conditions.speed_limit or 0.0, run.depth or 0.0)
    if first.tag.unexpanded:
        why.append(first.tag.unexpanded)
    elif not placed:
        why += reasons(*(value for point in points for value in point)) or ["the path is not known"]
    numbers = [first.block, *(move.running_block for move in run.moves)]
    return PlannedCut(
        line=first.line,
        block=first.block,
        blocks=tuple(number for number in dict.fromkeys(numbers) if number is not None),
        feature=run.feature,
        tool=conditions.tool,
        feed_mm_rev=_shown(per_revolution),
        feed_mm_min=_shown(per_minute),
        cutting_speed_m_min=_shown(cutting_speed),
        speed_rpm=_shown(rpm),
        constant_cutting_speed=conditions.constant_cutting_speed,
        speed_limit_rpm=_shown(conditions.speed_limit),
        depth_mm=_shown(run.depth),
        path=tuple(points) if placed and not first.tag.unexpanded else (),
        length_mm=_shown(sum(lengths)),
        duration_s=_shown(60 * sum(map(_minutes, run.moves, lengths))),
        unknown=tuple(dict.fromkeys(_with_line(reason, first.line) for reason in why)),
        first_after_rapid=run.after_rapid,
        in_air=run.in_air,
        cycle=first.tag.cycle,
    )


def _with_line(reason: str, line: int) -> str:
    return reason if reason.startswith("line ") else f"line {line}: {reason}"


def _shown(value: float | None) -> float | None:
    return round(value, _DIGITS) or None if value is not None and 0 < value < math.inf else None


def _positive(value: float, otherwise: str) -> float:
    return value if isinstance(value, Unknown) or 0 < value < math.inf else Unknown(otherwise)


def _main_conditions(moves: list[FeedMove], lengths: list[float]) -> Conditions:
    if len(moves) == 1:
        return moves[0].conditions
    reach: dict[Conditions, float] = {}
    for move, length in zip(moves, lengths, strict=True):
        reach[move.conditions] = reach.get(move.conditions, 0.0) + (length if length > 0 else 0)
    return max(reach, key=reach.__getitem__)


def _minutes(move: FeedMove, length: float) -> float:
    conditions = move.conditions
    feed, speed, limit = conditions.feed, conditions.speed, conditions.speed_limit
    if not feed > 0:
        return math.nan
    if not conditions.per_revolution:
        return length / feed
    if not (speed > 0 and length > 0 and (limit is None or limit > 0)):
        return math.nan
    if not conditions.constant_cutting_speed:
        return length / feed / speed
    rpm_times_radius = 1000 * speed / math.tau
    knee = rpm_times_radius / limit if limit else 0.0
    swept = sum(
        math.hypot(*step) * _mean_radius(a[X], b[X], knee)
        for step, (a, b) in zip(move.steps, pairwise(move.points), strict=True)
    )
    return swept / feed / rpm_times_radius


def _mean_radius(start: float, end: float, knee: float) -> float:
    """`knee` is the radius inside which the speed limit holds, so that a turn gets no shorter."""

    def integral(x: float) -> float:
        return knee * x if abs(x) <= knee else math.copysign((x * x + knee * knee) / 2, x)

    if abs(end - start) < TINY_MM:
        return max(abs(start), knee)
    return (integral(end) - integral(start)) / (end - start)
