"""Lay a part's cycle out for its page: a row for each tool, and a lane for each load."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from cutwatch.jobs.job_view import CycleCut
from cutwatch.model.roles import SIGNALS, unit_of

# The axis has at most so many marks, which a phone has room for.
MOST_MARKS = 6
# A lane's top lies this far above the load that its cuts keep under for this share of their time.
HEADROOM, SHOWN_SHARE = 1.15, 0.98


@dataclass(frozen=True)
class Bar:
    """Places are in percent of the cycle."""

    cut: CycleCut
    left: float
    width: float


@dataclass(frozen=True)
class Lane:
    signal: str
    top: str
    # Each cut with its outline, in a box of 100 by 100.
    shapes: list[tuple[CycleCut, str]]


@dataclass(frozen=True)
class TimeLine:
    seconds: float
    # By channel and tool, in the order of their first cuts.
    rows: dict[tuple[int, str | None], list[Bar]]
    lanes: list[Lane]
    marks: list[tuple[float, str]]


def lay_out(cycle: Sequence[CycleCut]) -> TimeLine:
    seconds = max(cut.end_s for cut in cycle) or 1.0

    def across(time_s: float) -> float:
        return round(100 * time_s / seconds, 2)

    rows: dict[tuple[int, str | None], list[Bar]] = {}
    for cut in sorted(cycle, key=lambda cut: cut.channel):
        bar = Bar(cut, across(cut.start_s), across(cut.end_s - cut.start_s))
        rows.setdefault((cut.channel, cut.tool), []).append(bar)
    lanes = []
    for signal in sorted({role for cut in cycle for role in cut.loads}, key=_spindles_first):
        drawn = [cut for cut in cycle if cut.loads.get(signal)]
        if loads := sorted(load for cut in drawn for load in cut.loads[signal]):
            # Inertia makes brief peaks that would flatten every cut.
            top = HEADROOM * loads[int(SHOWN_SHARE * (len(loads) - 1))] or 1.0
            shapes = [(x, _outline([*map(across, x.times_s)], x.loads[signal], top)) for x in drawn]
            lanes.append(Lane(signal, f"{float(f'{top:.2g}'):g} {unit_of(signal)}", shapes))
    step = _step(seconds)
    marks = [(across(n * step), f"{n * step:g} s") for n in range(math.ceil(0.95 * seconds / step))]
    return TimeLine(seconds, rows, lanes, marks)


def _outline(places: Sequence[float], loads: Sequence[float], top: float) -> str:
    heights = (max(round(100 - 100 * load / top), 0) for load in loads)
    points = (f"{place:g},{height}" for place, height in zip(places, heights, strict=True))
    return f"{places[0]:g},100 {' '.join(points)} {places[-1]:g},100"


def _spindles_first(signal: str) -> tuple[bool, int]:
    return not signal.startswith("spindle"), SIGNALS.index(signal)


def _step(seconds: float) -> float:
    decade = 10.0 ** math.floor(math.log10(seconds / MOST_MARKS))
    return next(decade * n for n in (1, 2, 5, 10) if seconds / (decade * n) <= MOST_MARKS)
