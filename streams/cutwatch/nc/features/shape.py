"""The measures of a run by which it is named."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby

from cutwatch.nc.geometry import X, Y, Z, turn_between
from cutwatch.nc.model import Point
from cutwatch.nc.moves import FeedRun
from cutwatch.nc.unknown import known

CENTRE_MM = 1.0
_PARALLEL = math.cos(math.radians(0.25))
_MOSTLY = 0.8
_REVERSAL = math.radians(175)


class Shape:
    def __init__(self, run: FeedRun) -> None:
        self.run = run
        first = run.strokes[0]
        self.conditions, self.tag = first.conditions, first.tag
        self.points = [first.points[0], *(p for stroke in run.strokes for p in stroke.points[1:])]
        self.start, self.end = self.points[0], self.points[-1]
        self.first_step, self.last_step = first.first_step, run.strokes[-1].last_step
        self.length = 0.0
        travel, parallel = [0.0, 0.0, 0.0], [0.0, 0.0, 0.0]
        for stroke in run.strokes:
            for step in stroke.steps:
                length = math.hypot(*step)
                self.length += length
                for axis in (X, Y, Z):
                    travel[axis] += step[axis]
                    if abs(step[axis]) >= _PARALLEL * length:
                        parallel[axis] += length
            if stroke.tag.feature == "threading":
                self.tag = stroke.tag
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
    for _, same_tool in groupby(runs, lambda run: run.strokes[0].conditions.tool):
        chains: list[Chain] = []
        for run in same_tool:
            if not (chains and run.joined):
                chains.append([])
            chains[-1].append(Shape(run))
        yield chains
