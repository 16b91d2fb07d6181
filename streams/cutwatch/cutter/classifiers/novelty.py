"""How far a recording lies from the runs that a model was trained on.

Another size of cutter stays within the training range of every single feature, and shows only in
their combination. So the windows' mean is set against the nearest training run's, by Mahalanobis's
distance under the scatter within runs. Its unit is the usual distance from one training run to
the next.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from cutwatch.cutter.classifiers.arrays import Array
from cutwatch.model.signals import Floats

# The mean of few windows strays further than that of many, so each count has its own measure.
WINDOW_COUNTS = (1, 3, 6, 12, 24, 48, 64)
# The covariance is shrunk this far towards a diagonal one, as windows are few for so many features.
SHRINKAGE = 0.1
# This share of the variance between sound cutters is added, since their run-out differs widely.
SOUND_SHARE = 0.3
# Nine training runs in ten lie within the usual distance of another.
USUAL_QUANTILE = 0.9
# Keeps the unit of distance above zero.
LEAST_DISTANCE = 1e-6
# No feature counts as steadier than this, or as further out than so many spreads: a resampling or
# the mains' hum can move a single one far, and says nothing of the cutter.
LEAST_SCATTER, MOST_SPREADS = 0.03, 3.0


@dataclass(frozen=True, kw_only=True)
class NoveltyModel:
    # Turns standardised features into `places`, whose Euclidean distance is Mahalanobis's.
    whitening: Array
    # Each training run's mean place.
    runs: Array
    # For each of WINDOW_COUNTS: how far from its nearest neighbour a training run usually lies.
    usual: Array

    def places(self, inputs: Floats) -> Floats:
        return _bounded(inputs) @ self.whitening

    def novelty(self, places: Floats) -> float:
        """Up to about 1 for windows like those of training."""
        usual = np.interp(np.log(len(places)), np.log(WINDOW_COUNTS), self.usual)
        return float(_distances(places.mean(axis=0, keepdims=True), self.runs).min() / usual)


def fit_novelty(
    runs: Sequence[Floats], scale: Floats, states: Sequence[int], groups: Sequence[Hashable]
) -> NoveltyModel:
    """From each run's windows, standardised by `scale`. State 0 is the soundest.

    Runs of one group do not count as each other's neighbours.
    """
    runs = [_bounded(run) for run in runs]
    within = np.vstack([run - run.mean(axis=0) for run in runs])
    scatter = within.T @ within / len(within)
    even = SHRINKAGE * scatter.diagonal().mean() + (LEAST_SCATTER / scale) ** 2
    sound = [run.mean(axis=0) for run, state in zip(runs, states, strict=True) if state == 0]
    even += SOUND_SHARE * np.var(sound, axis=0)
    whitening = np.linalg.inv(np.linalg.cholesky((1 - SHRINKAGE) * scatter + np.diag(even))).T
    places = [run @ whitening for run in runs]
    means = np.array([each.mean(axis=0) for each in places])
    neighbours = [means[[other != group for other in groups]] for group in groups]
    usual = [
        np.quantile(
            [_nearest(*pair, count) for pair in zip(places, neighbours, strict=True)],
            USUAL_QUANTILE,
        )
        for count in WINDOW_COUNTS
    ]
    # The unit is at least half the distance between two states, as less changes no verdict.
    unlike = np.not_equal.outer(states, states)
    least = max(_distances(means, means)[unlike].min() / 2, LEAST_DISTANCE)
    return NoveltyModel(
        whitening=whitening.round(6), runs=means.round(4), usual=np.maximum(usual, least)
    )


def _bounded(inputs: Floats) -> Floats:
    return inputs.clip(-MOST_SPREADS, MOST_SPREADS)


def _nearest(places: Floats, others: Floats, count: int) -> float:
    """How far the mean of so many windows in a row typically lies from the nearest of `others`."""
    stretches = np.lib.stride_tricks.sliding_window_view(places, min(count, len(places)), axis=0)
    return float(np.median(_distances(stretches.mean(axis=2), others).min(axis=1)))


def _distances(rows: Floats, others: Floats) -> Floats:
    squares = (rows**2).sum(axis=1)[:, None] + (others**2).sum(axis=1) - 2 * rows @ others.T
    distances: Floats = np.sqrt(squares.clip(min=0))
    return distances
