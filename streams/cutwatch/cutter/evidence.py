"""Pool what each window says into one verdict."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cutwatch.cutter.classifiers.learners import softmax
from cutwatch.cutter.classifiers.novelty import NoveltyModel
from cutwatch.cutter.reasons import FOREIGN
from cutwatch.cutter.recording import Verdict, unknown
from cutwatch.model.signals import Floats

# Added to each probability, so that no single window can rule a state out.
LEAST_PROBABILITY = 0.01
# Novelty is the distance from the training runs, 1 being usual among them. Between these two a
# verdict's confidence falls to chance, and beyond the second there is no verdict.
USUAL_NOVELTY, FOREIGN_NOVELTY = 1.0, 1.9
# A window this sure of another state than the majority's was cut before or after a change of
# state, so it does not count towards novelty.
DISSENT = 0.9


@dataclass(frozen=True)
class Evidence:
    """The states' probabilities, a row a window. All 0 for one unlike any in training."""

    probabilities: Floats
    sharpness: float = 1.0
    rpm: float | None = None
    # Each window's coordinates for `familiar`. None if the model keeps nothing of its runs.
    places: Floats | None = None
    familiar: NoveltyModel | None = None

    def novelty(self) -> float:
        if self.familiar is None or self.places is None or not self.probabilities.any():
            return 0.0
        rows = self.probabilities
        others = np.delete(rows, rows.sum(axis=0).argmax(), axis=1)
        alike = rows.any(axis=1) & (others.max(axis=1) < DISSENT)
        return self.familiar.novelty(self.places[alike] if alike.any() else self.places)


def sharpened(means: Floats, sharpness: float) -> Floats:
    return softmax(sharpness * np.log(means + LEAST_PROBABILITY))


def pool(evidence: Evidence, states: Sequence[str], novelty: float) -> Verdict:
    """Takes the windows' mean. Their product would make good and broken ones a worn cutter."""
    windows = evidence.probabilities
    known = windows[windows.any(axis=1)]
    if 2 * len(known) <= len(windows) or novelty >= FOREIGN_NOVELTY:
        return unknown(str(FOREIGN), len(windows))
    shares = sharpened(known.mean(axis=0), evidence.sharpness)
    chance = np.interp(novelty, (USUAL_NOVELTY, FOREIGN_NOVELTY), (0.0, 1.0))
    shares = (1 - chance) * shares + chance / len(states)
    return Verdict(
        state=states[int(shares.argmax())],
        confidence=float(shares.max()),
        probabilities=dict(zip(states, shares.tolist(), strict=True)),
        windows=len(windows),
        spindle_speed=evidence.rpm,
    )
