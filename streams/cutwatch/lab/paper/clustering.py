"""The paper's offline reference: DTW between whole segments, DBSCAN on those, and an MDS map."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
from dtaidistance import dtw
from sklearn.cluster import DBSCAN
from sklearn.manifold import smacof

from cutwatch.lab.paper.segments import Segment
from cutwatch.model.signals import Floats

# How far DTW may warp, beyond a difference in length. The paper's machines differed by 0.08 s.
WARP_S = 0.25
# Counting the point itself: with three sources of three, a core point needs another machine.
MIN_SAMPLES = 4
# MDS finds a local optimum, so the best of several starts is taken.
MDS_STARTS = 8
NOISE = -1


def dtw_distance(one: Segment, other: Segment) -> float:
    """The root of the summed squared differences along the best warping path."""
    period_s = max(one.trace.period_s, other.trace.period_s)
    series = (one.at_period(period_s), other.at_period(period_s))
    window = round(WARP_S / period_s) + 1
    return float(dtw.distance_fast(*series, window=window, use_pruning=False))


class Distances:
    """Pairwise DTW that measures each pair once. A name must always mean the same segment."""

    def __init__(self) -> None:
        self._known: dict[frozenset[str], float] = {}

    def matrix(self, segments: Mapping[str, Segment]) -> Floats:
        matrix = np.zeros((len(segments), len(segments)))
        for (row, one), (column, other) in combinations(enumerate(segments), 2):
            if (pair := frozenset((one, other))) not in self._known:
                self._known[pair] = dtw_distance(segments[one], segments[other])
            matrix[row, column] = matrix[column, row] = self._known[pair]
        return matrix


def choose_eps(references: Floats, min_samples: int) -> float:
    """The least radius at which every reference is a core point, from their own distances."""
    return max(float(np.sort(references, axis=1)[:, min_samples - 1].max()), 1e-12)


def is_anomaly(distances: Floats) -> bool:
    """Whether DBSCAN leaves the last segment in no cluster. The others are the references."""
    min_samples = min(MIN_SAMPLES, len(distances) - 1)
    eps = choose_eps(distances[:-1, :-1], min_samples)
    labels = DBSCAN(eps, min_samples=min_samples, metric="precomputed").fit_predict(distances)
    return bool(labels[-1] == NOISE)


def map_distances(distances: Floats) -> Floats:
    """Metric MDS: a point in the plane for each segment, as far apart as they are by DTW."""
    points: Floats = smacof(distances, n_init=MDS_STARTS, eps=1e-6, random_state=0)[0]
    return points
