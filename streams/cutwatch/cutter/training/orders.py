"""Train the default method. Every choice is made on folds of the training runs alone."""

import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from cutwatch.cutter.classifiers.arrays import Indices
from cutwatch.cutter.classifiers.learners import Forest, Network
from cutwatch.cutter.classifiers.novelty import fit_novelty
from cutwatch.cutter.classifiers.orders import (
    Correction,
    Ensemble,
    EnsembleMember,
    OrdersModel,
    cutting_data,
)
from cutwatch.cutter.evidence import sharpened
from cutwatch.cutter.recording import Example
from cutwatch.cutter.signals.features import ColumnKind, Features, features_of
from cutwatch.cutter.training.folds import split
from cutwatch.cutter.training.survey import states_of, survey
from cutwatch.model.signals import Floats

# The training runs are split so many ways to choose the blend of learners.
INNER_FOLDS = 4
# A forest's trees, fewer while blends are only tried, and a bound on the stored model's size.
TREES, TRIAL_TREES, MOST_LEAVES = 80, 24, 160
# The share of the features that each split of a tree may choose from.
SPLIT_FEATURES = 0.3
# Enough for standardised features.
LINEAR_ITERATIONS = 200
# A feature that varies less is not scaled up further.
LEAST_SCALE = 1e-3
# A feature's range in training, without its rarest outliers.
RANGE_QUANTILES = (0.002, 0.998)
# Kienzle's law: force goes with depth, and with feed a revolution to the power of about 0.8.
FORCE_EXPONENTS = np.array([-0.8, 0.8, 1.0])
# Those exponents count for as much as one run whose cutting data differs by 10%.
PRIOR_WEIGHT = 0.01
# Weights are tried in fifths. A learner that ends with less than LEAST_WEIGHT is left out.
BLEND_STEPS = 5
LEAST_WEIGHT = 0.05
# The exponents tried for calibrating a verdict's probabilities.
SHARPNESSES = np.geomspace(0.25, 8.0, 31)
# What mechanics says that wear and breakage must change.
CORE = ("level", "load above air", "tooth orders", "tooth imbalance", "peak", "overtone 2")
# A foreign signal is told by broad measures. A single order can leap when a tone falls on it.
BROAD = "level|above air|tooth orders|peak|periodic share|wavelet band"


@dataclass(frozen=True)
class Windows:
    """Standardised features, with each window's run and the number of its state."""

    inputs: Floats
    runs: Indices
    states: Indices

    def subset(self, runs: Sequence[int], columns: Sequence[int]) -> "Windows":
        rows = np.isin(self.runs, runs)
        return Windows(self.inputs[rows][:, columns], self.runs[rows], self.states[rows])

    def weights(self) -> Floats:
        """Weights by which all states count alike, and within a state all runs."""
        weights = 1 / np.bincount(self.runs)[self.runs]
        weights /= np.bincount(self.states, weights)[self.states]
        scaled: Floats = weights / weights.mean()
        return scaled


Fit = Callable[[Windows, int], Network | Forest]


def train_orders(examples: Sequence[Example]) -> OrdersModel:
    states = states_of(examples)
    layout, runs = survey(examples)
    features = [features_of(run, layout) for run in runs]
    data = np.array([cutting_data(run) for run in runs])
    labels = np.array([states.index(example.state) for example in examples])
    stated = np.flatnonzero(~np.isnan(data).any(axis=0))
    trials = [
        (train, held)
        for train, held in split([each.state for each in examples], _groups(examples), INNER_FOLDS)
        if len(set(labels[train])) == len(states)
    ]
    # On matrices this small, further threads only wait for each other, and starve the monitor.
    with threadpool_limits(1):
        judges = [
            _fit_ensemble(features, data, labels, uses, trials, _settings(examples))
            for uses in ([stated, stated[:1]] if len(stated) > 1 else [stated])
        ]
    return OrdersModel(states=states, layout=layout, judges=tuple(judges))


def _groups(examples: Sequence[Example]) -> Sequence[Hashable]:
    """Whole cutters are held out where every state has enough of them, and else runs."""
    tools = defaultdict(set)
    for example in examples:
        tools[example.state].add(example.tool)
    if all(len(names) >= INNER_FOLDS and None not in names for names in tools.values()):
        return [example.tool for example in examples]
    return range(len(examples))


def _settings(examples: Sequence[Example]) -> Sequence[Hashable]:
    """Groups for the usual distance between runs: by cutting data if it varies, and else by run."""
    settings = [example.recording.cutting for example in examples]
    return settings if len(set(settings)) >= INNER_FOLDS else range(len(examples))


def _fit_ensemble(
    features: Sequence[Features],
    data: Floats,
    labels: Indices,
    uses: Indices,
    trials: Sequence[tuple[list[int], list[int]]],
    settings: Sequence[Hashable],
) -> Ensemble:
    correction = _correction(features, data, labels, uses)
    corrected = np.vstack(
        [correction.apply(run.values, own) for run, own in zip(features, data, strict=True)]
    )
    centre, scale = corrected.mean(axis=0), np.maximum(corrected.std(axis=0), LEAST_SCALE)
    runs = np.repeat(np.arange(len(features)), [len(run.values) for run in features])
    windows = Windows((corrected - centre) / scale, runs, labels[runs])
    candidates = _candidates(features[0])
    weights, sharpness = _blend(windows, list(candidates.values()), trials)
    members = (
        EnsembleMember(
            name=name,
            weight=weight,
            columns=np.array(columns),
            learner=fit(windows.subset(range(len(features)), columns), TREES),
        )
        for (name, (fit, columns)), weight in zip(candidates.items(), weights, strict=True)
        if weight
    )
    sizes = np.flatnonzero([bool(re.search(BROAD, name)) for name in features[0].names])
    least, most = np.quantile(corrected[:, sizes], RANGE_QUANTILES, axis=0)
    by_run = [windows.inputs[runs == run] for run in range(len(features))]
    return Ensemble(
        correction=correction,
        centre=centre,
        scale=scale,
        members=tuple(members),
        sharpness=sharpness,
        sizes=sizes,
        least=least,
        most=most,
        familiar=fit_novelty(by_run, scale, labels.tolist(), settings),
    )


def _correction(
    features: Sequence[Features], data: Floats, labels: Indices, uses: Indices
) -> Correction:
    """Fitted within each state, so that heavier cuts by worn cutters do not bend it."""
    means, causes = np.array([run.values.mean(axis=0) for run in features]), data[:, uses]
    middle = causes.mean(axis=0)
    for label in set(labels):
        means[labels == label] -= means[labels == label].mean(axis=0)
        causes[labels == label] -= causes[labels == label].mean(axis=0)
    prior = np.outer(
        FORCE_EXPONENTS[uses], [kind is ColumnKind.FORCE for kind in features[0].kinds]
    )
    normal = causes.T @ causes + PRIOR_WEIGHT * np.eye(len(uses))
    slopes = prior + np.linalg.solve(normal, causes.T @ (means - causes @ prior))
    return Correction(uses=uses, middle=middle, slopes=slopes)


def _candidates(features: Features) -> dict[str, tuple[Fit, list[int]]]:
    every = list(range(len(features.names)))
    return {
        "linear, core features": (_linear, [i for i in every if features.names[i].endswith(CORE)]),
        "linear, all features": (_linear, every),
        "trees, ratios only": (_forest, features.of_kind(ColumnKind.RATIO, ColumnKind.SENSE)),
        "trees, all features": (_forest, every),
    }


def _blend(
    windows: Windows,
    candidates: Sequence[tuple[Fit, list[int]]],
    trials: Sequence[tuple[list[int], list[int]]],
) -> tuple[list[float], float]:
    """The candidates' weights and the verdict's sharpness that did best on held-out runs."""
    if not trials:
        return [1 / len(candidates)] * len(candidates), 1.0
    said, runs = [], []
    for train, held in trials:
        said.append(
            [
                fit(windows.subset(train, columns), TRIAL_TREES).probabilities(
                    windows.subset(held, columns).inputs
                )
                for fit, columns in candidates
            ]
        )
        runs.append(windows.runs[np.isin(windows.runs, held)])
    _, first, run, counts = np.unique(np.concatenate(runs), True, True, True)
    by_window = np.concatenate(said, axis=1)
    means = np.zeros((len(candidates), len(counts), by_window.shape[2]))
    for own, windows_said in zip(means, by_window, strict=True):
        np.add.at(own, run, windows_said / counts[run, None])
    states = windows.states[np.searchsorted(windows.runs, np.concatenate(runs)[first])]
    # As in Platt's scaling: a few runs, all judged rightly, do not prove certainty.
    count = means.shape[2]
    targets = (np.eye(count)[states] * len(states) + 1 / count) / (len(states) + 1)

    steps = product(range(BLEND_STEPS + 1), repeat=len(candidates))
    blends = np.array([each for each in steps if sum(each) == BLEND_STEPS]) / BLEND_STEPS
    pooled = np.tensordot(blends, means, 1)
    losses = np.array(
        [-(targets * np.log(sharpened(pooled, each))).sum(axis=(1, 2)) for each in SHARPNESSES]
    )
    # Blends are averaged by their likelihood: on few runs, the single best is partly luck.
    likelihood = np.exp(losses.min() - losses.min(axis=0))
    weights = likelihood @ blends / likelihood.sum()
    weights[weights < LEAST_WEIGHT] = 0.0
    weights /= weights.sum()
    chosen = np.tensordot(weights, means, 1)
    sharpness = min(SHARPNESSES, key=lambda s: -(targets * np.log(sharpened(chosen, s))).sum())
    return weights.tolist(), float(sharpness)


def _linear(windows: Windows, _: int) -> Network:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fitted = LogisticRegression(max_iter=LINEAR_ITERATIONS)
        fitted.fit(windows.inputs, windows.states, windows.weights())
    return Network(weights=(fitted.coef_.T,), biases=(fitted.intercept_,))


def _forest(windows: Windows, trees: int) -> Forest:
    fitted = ExtraTreesClassifier(
        trees, max_features=SPLIT_FEATURES, max_leaf_nodes=MOST_LEAVES, random_state=0
    )
    fitted.fit(windows.inputs, windows.states, windows.weights())
    return as_forest([each.tree_ for each in fitted.estimators_])


def as_forest(trees: Sequence[Any]) -> Forest:
    """From scikit-learn's `tree_` objects."""
    counts = [tree.node_count for tree in trees]
    roots = np.cumsum([0, *counts[:-1]])

    def joined(name: str) -> Any:
        return np.concatenate([getattr(tree, name) for tree in trees])

    leaf, own, offset = joined("children_left") < 0, np.arange(sum(counts)), roots.repeat(counts)
    return Forest(
        roots=roots,
        feature=joined("feature").clip(min=0),
        threshold=joined("threshold").round(6),
        left=np.where(leaf, own, joined("children_left") + offset),
        right=np.where(leaf, own, joined("children_right") + offset),
        shares=np.where(leaf[:, None], joined("value")[:, 0].round(4), 0.0),
    )
