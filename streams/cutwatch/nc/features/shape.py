"""The length, direction and ends of a run of feed moves, from which its feature is told."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby

from cutwatch.nc.model import Point
from cutwatch.nc.toolpath.geometry import X, Y, Z, turn_between
from cutwatch.nc.toolpath.moves import FeedRun
from cutwatch.nc.unknown import known

# A facing pass may stop this far from the axis, by its tool's nose radius.
CENTRE_MM = 1.0
# A run goes along an axis if _MOSTLY of its length is this nearly parallel to it.
_PARALLEL = math.cos(math.radians(0.25))
_MOSTLY = 0.8
# After a turn this sharp, the tool goes back the way it came.
_REVERSAL = math.radians(175)


class Shape:
    def __init__(self, run: FeedRun) -> None:
        self.run = run
        first = run.moves[0]
        self.conditions, self.tag = first.conditions, first.tag
        self.points = [first.points[0], *(p for move in run.moves for p in move.points[1:])]
        self.start, self.end = self.points[0], self.points[-1]
        self.first_step, self.last_step = first.first_step, run.moves[-1].last_step
        self.length = 0.0
        travel, parallel = [0.0, 0.0, 0.0], [0.0, 0.0, 0.0]
        for move in run.moves:
            for step in move.steps:
                length = math.hypot(*step)
                self.length += length
                for axis in (X, Y, Z):
                    travel[axis] += step[axis]
                    if abs(step[axis]) >= _PARALLEL * length:
                        parallel[axis] += length
            if move.tag.feature == "threading":
                self.tag = move.tag
        self.travel: Point = (travel[0], travel[1], travel[2])
        self.axis = next((a for a in (X, Y, Z) if parallel[a] >= _MOSTLY * self.length), None)
        """The axis along which most of it runs."""
        self.placed = known(*self.start, *self.end, self.length) and not self.tag.unexpanded

    @property
    def reaches_axis(self) -> bool:
        return abs(self.end[X]) <= CENTRE_MM or self.end[X] * self.start[X] < 0

    def reverses(self, before: "Shape") -> bool:
        """Whether it goes back the way that the other came, and so meets nothing new."""
        return turn_between(before.last_step, self.first_step) > _REVERSAL


Chain = list[Shape]
"""Runs with only corners between them."""


def chains_by_tool(runs: Sequence[FeedRun]) -> Iterator[list[Chain]]:
    for _, same_tool in groupby(runs, lambda run: run.moves[0].conditions.tool):
        chains: list[Chain] = []
        for run in same_tool:
            if not (chains and run.joined):
                chains.append([])
            chains[-1].append(Shape(run))
        yield chains
