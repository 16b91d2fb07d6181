"""Train the paper's perceptrons and self-organising maps."""

import warnings
from collections.abc import Sequence

import numpy as np
from minisom import MiniSom
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from cutwatch.cutter.classifiers.arrays import Indices
from cutwatch.cutter.classifiers.learners import Network, SelfOrganisingMap, nearest
from cutwatch.cutter.classifiers.paper import PaperModel, compressed, inputs_of
from cutwatch.cutter.methods import MAPS, NETWORKS, PERCEPTRONS
from cutwatch.cutter.recording import Example
from cutwatch.cutter.training.survey import WINDOWS_A_RUN, about, shared_channels, states_of
from cutwatch.model.signals import Floats

# The perceptrons are trained as the paper says.
LEARNING_RATE = 0.2
EPOCHS = 1000
# Passes over the windows, for a map of at most 64 nodes.
MAP_EPOCHS = 10
# An input that varies less is constant, and is divided by a number that makes it nothing.
LEAST_SCALE, SILENCING_SCALE = 1e-9, 1e30


def train_paper(examples: Sequence[Example], network: str = NETWORKS[0]) -> PaperModel:
    states = states_of(examples)
    channel = shared_channels(examples)[0]
    rate_hz = min(example.recording.rate_hz for example in examples)
    runs = []
    for example in examples:
        with about(example):
            points = compressed(example.recording, channel, rate_hz, WINDOWS_A_RUN)
        runs.append(inputs_of(points, example.recording.cutting))
    labels = np.repeat([states.index(each.state) for each in examples], [len(run) for run in runs])
    inputs = np.nan_to_num(np.vstack(runs))
    # An input that some run lacks, or that never varies, is scaled to nothing.
    centre, scale = inputs.mean(axis=0), inputs.std(axis=0)
    scale[np.isnan(np.vstack(runs)).any(axis=0) | (scale < LEAST_SCALE)] = SILENCING_SCALE
    inputs = (inputs - centre) / scale
    return PaperModel(
        states=states,
        network=network,
        channel=channel,
        rate_hz=rate_hz,
        centre=centre,
        scale=scale,
        learner=_perceptron(inputs, labels, PERCEPTRONS[network])
        if network in PERCEPTRONS
        else _map(inputs, labels, *MAPS[network]),
    )


def _perceptron(inputs: Floats, labels: Indices, layers: tuple[int, int]) -> Network:
    fitted = MLPClassifier(
        layers,
        activation="logistic",
        solver="sgd",
        learning_rate_init=LEARNING_RATE,
        max_iter=EPOCHS,
        n_iter_no_change=EPOCHS,
        random_state=0,
    )
    with (
        threadpool_limits(1),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        fitted.fit(inputs, labels)
    return Network(weights=tuple(fitted.coefs_), biases=tuple(fitted.intercepts_))


def _map(
    inputs: Floats, labels: Indices, rows: int, columns: int, supervised: bool
) -> SelfOrganisingMap:
    """Supervised, the states are further inputs in training, and weigh as much as the others."""
    width = inputs.shape[1]
    marks = np.eye(labels.max() + 1)[labels]
    seen = np.hstack([inputs, marks * np.sqrt(width)]) if supervised else inputs
    som = MiniSom(rows, columns, seen.shape[1], sigma=1.0, random_seed=0)
    som.random_weights_init(seen)
    som.train(seen, MAP_EPOCHS * len(seen), random_order=True)
    nodes = som.get_weights().reshape(rows * columns, -1)
    counts = np.zeros((len(nodes), marks.shape[1]))
    np.add.at(counts, nearest(nodes, seen), marks)
    used = counts.any(axis=1)
    return SelfOrganisingMap(
        nodes=nodes[used, :width], shares=counts[used] / counts[used].sum(axis=1)[:, None]
    )
