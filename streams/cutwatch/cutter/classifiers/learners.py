"""Trained learners as plain arrays, applied with numpy alone."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from cutwatch.cutter.classifiers.arrays import Array, Indices
from cutwatch.model.signals import Floats


def softmax(scores: Floats) -> Floats:
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    shares: Floats = weights / weights.sum(axis=-1, keepdims=True)
    return shares


@dataclass(frozen=True, kw_only=True)
class Network:
    """Sigmoid hidden layers under a softmax. With no hidden layer, a logistic regression."""

    kind: Literal["network"] = "network"
    weights: tuple[Array, ...]
    biases: tuple[Array, ...]

    def probabilities(self, inputs: Floats) -> Floats:
        for weights, biases in zip(self.weights[:-1], self.biases[:-1], strict=True):
            inputs = 0.5 + 0.5 * np.tanh((inputs @ weights + biases) / 2)
        scores = inputs @ self.weights[-1] + self.biases[-1]
        # For two states there is one output: the second's score against the first's.
        return softmax(np.pad(scores, ((0, 0), (1, 0))) if scores.shape[1] == 1 else scores)


@dataclass(frozen=True, kw_only=True)
class Forest:
    """Decision trees in one table of nodes. A leaf leads to itself."""

    kind: Literal["forest"] = "forest"
    roots: Indices
    feature: Indices
    threshold: Array
    left: Indices
    right: Indices
    shares: Array

    def probabilities(self, inputs: Floats) -> Floats:
        nodes = np.tile(self.roots, (len(inputs), 1))
        rows = np.arange(len(inputs))[:, None]
        for _ in range(len(self.feature)):
            below = inputs[rows, self.feature[nodes]] <= self.threshold[nodes]
            nodes, before = np.where(below, self.left[nodes], self.right[nodes]), nodes
            if np.array_equal(nodes, before):
                break
        shares: Floats = self.shares[nodes].mean(axis=1)
        return shares


@dataclass(frozen=True, kw_only=True)
class SelfOrganisingMap:
    """A self-organising map: an input takes the states' shares of its nearest node."""

    kind: Literal["map"] = "map"
    nodes: Array
    shares: Array

    def probabilities(self, inputs: Floats) -> Floats:
        shares: Floats = self.shares[nearest(self.nodes, inputs)]
        return shares


def nearest(nodes: Floats, inputs: Floats) -> Indices:
    indices: Indices = np.argmin(np.sum(nodes**2, axis=1) - 2 * inputs @ nodes.T, axis=1)
    return indices
