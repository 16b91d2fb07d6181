"""Pool what each window says into one verdict."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cutwatch.cutter.familiar import Familiar
from cutwatch.cutter.learners import softmax
from cutwatch.cutter.recording import Verdict, unknown
from cutwatch.model.signals import Floats

FOREIGN = "the signal is unlike any that the model was trained on"
# No window is believed beyond this.
DOUBT = 0.01
# Between these novelties a verdict's confidence falls to chance. Beyond them there is no verdict.
USUAL_NOVELTY, FOREIGN_NOVELTY = 1.0, 1.9
# A window that is this sure of another state than most was cut before or after a change.
DISSENT = 0.9


@dataclass(frozen=True)
class Evidence:
    """The states' probabilities, a row a window. A foreign window's row is all 0."""

    probabilities: Floats
    sharpness: float = 1.0
    rpm: float | None = None
    # Where each window lies among the model's training runs, if it knows them.
    places: Floats | None = None
    familiar: Familiar | None = None

    def novelty(self) -> float:
        if self.familiar is None or self.places is None or not self.probabilities.any():
            return 0.0
        rows = self.probabilities
        others = np.delete(rows, rows.sum(axis=0).argmax(), axis=1)
        alike = rows.any(axis=1) & (others.max(axis=1) < DISSENT)
        return self.familiar.novelty(self.places[alike] if alike.any() else self.places)


def sharpened(means: Floats, sharpness: float) -> Floats:
    return softmax(sharpness * np.log(means + DOUBT))


def pool(evidence: Evidence, states: Sequence[str], novelty: float) -> Verdict:
    """By the mean, so that good and broken windows never add up to a worn cutter."""
    windows = evidence.probabilities
    known = windows[windows.any(axis=1)]
    if 2 * len(known) <= len(windows) or novelty >= FOREIGN_NOVELTY:
        return unknown(FOREIGN, len(windows))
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
