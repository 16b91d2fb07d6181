"""The default method: features at orders of the rotation, judged by a blend of learners."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from cutwatch.cutter.classifiers.arrays import Array, Indices
from cutwatch.cutter.classifiers.learners import Forest, Network
from cutwatch.cutter.classifiers.novelty import NoveltyModel
from cutwatch.cutter.evidence import Evidence
from cutwatch.cutter.recording import Currents
from cutwatch.cutter.signals import spectra
from cutwatch.cutter.signals.features import FeatureLayout, features_of
from cutwatch.cutter.signals.spectra import Spectra
from cutwatch.model.signals import Floats

# Bounds the work for a long recording.
MOST_WINDOWS = 256
# A window is not judged if its STRANGEST most outlying features lie, on average, this many
# standard deviations outside their range in training.
FOREIGN_SPREADS = 2.0
STRANGEST = 3
# The least standard deviation of a feature's logarithm, however alike the training runs were.
LEAST_SPREAD = 0.3


def cutting_data(run: Spectra) -> Floats:
    """The logarithms of speed, feed and depth; NaN for one that is not known."""
    return np.log([run.rpm, run.cutting.feed or np.nan, run.cutting.depth or np.nan])


@dataclass(frozen=True, kw_only=True)
class EnsembleMember:
    name: str
    weight: float
    columns: Indices
    learner: Annotated[Network | Forest, Field(discriminator="kind")]


@dataclass(frozen=True, kw_only=True)
class Correction:
    """Brings features to the training runs' middle cutting data, as power laws."""

    # Which of speed, feed and depth it takes, and their logarithms' middle.
    uses: Indices
    middle: Array
    slopes: Array

    def apply(self, values: Floats, data: Floats) -> Floats:
        return values - (data[self.uses] - self.middle) @ self.slopes


@dataclass(frozen=True, kw_only=True)
class Ensemble:
    """A classifier for recordings that state certain cutting data."""

    correction: Correction
    centre: Array
    scale: Array
    members: tuple[EnsembleMember, ...]
    # Turns the windows' mean probabilities into those of a verdict.
    sharpness: float
    # The features by which a signal unlike any in training is told, and their range in training.
    sizes: Indices
    least: Array
    most: Array
    # None in a model from version 0.1.0, which kept nothing of its runs.
    familiar: NoveltyModel | None = None

    def places(self, corrected: Floats) -> Floats | None:
        inputs = (corrected - self.centre) / self.scale
        return self.familiar.places(inputs) if self.familiar else None

    def probabilities(self, corrected: Floats) -> Floats:
        inputs = (corrected - self.centre) / self.scale
        parts = [m.weight * m.learner.probabilities(inputs[:, m.columns]) for m in self.members]
        blend: Floats = np.sum(parts, axis=0)
        return blend

    def strangeness(self, corrected: Floats) -> Floats:
        sizes = corrected[:, self.sizes]
        beyond = np.maximum(self.least - sizes, sizes - self.most).clip(min=0)
        spreads = np.sort(beyond / np.maximum(self.scale[self.sizes], LEAST_SPREAD), axis=1)
        strangeness: Floats = spreads[:, -STRANGEST:].mean(axis=1)
        return strangeness


@dataclass(frozen=True, kw_only=True)
class OrdersModel:
    method: Literal["orders"] = "orders"
    states: tuple[str, ...]
    layout: FeatureLayout
    # The one that takes the most cutting data comes first, and the last takes only the speed.
    judges: tuple[Ensemble, ...]

    def evidence(self, recording: Currents) -> Evidence:
        """Raises UnjudgedError for a recording that cannot be measured."""
        layout, cutting = self.layout, recording.cutting
        signals = spectra.channels_of(recording, layout.channels, layout.rate_hz)
        rate_hz = spectra.rate_of(recording, layout.rate_hz)
        spectra.refuse_air(signals, rate_hz, layout.least_load)
        rpm = spectra.speed_of(signals, rate_hz, cutting, layout.usual_rpm)
        run = spectra.measure(signals, rate_hz, rpm, cutting, layout.least_load, MOST_WINDOWS)
        data = cutting_data(run)
        judge = next(each for each in self.judges if not np.isnan(data[each.correction.uses]).any())
        corrected = judge.correction.apply(features_of(run, layout).values, data)
        probabilities = judge.probabilities(corrected)
        probabilities[judge.strangeness(corrected) > FOREIGN_SPREADS] = 0.0
        return Evidence(
            probabilities, judge.sharpness, rpm, judge.places(corrected), judge.familiar
        )
