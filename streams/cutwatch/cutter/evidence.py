"""Pool what each window says into one verdict."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cutwatch.cutter.learners import softmax
from cutwatch.cutter.recording import Verdict, unknown
from cutwatch.signals import Floats

FOREIGN = "the signal is unlike any that the model was trained on"
# No window is believed beyond this.
DOUBT = 0.01


@dataclass(frozen=True)
class Evidence:
    """The states' probabilities, a row a window. A foreign window's row is all 0."""

    probabilities: Floats
    sharpness: float = 1.0
    rpm: float | None = None


def sharpened(means: Floats, sharpness: float) -> Floats:
    return softmax(sharpness * np.log(means + DOUBT))


def pool(evidence: Evidence, states: Sequence[str]) -> Verdict:
    """By the mean, so that good and broken windows never add up to a worn cutter."""
    windows = evidence.probabilities
    known = windows[windows.any(axis=1)]
    if 2 * len(known) <= len(windows):
        return unknown(FOREIGN, len(windows))
    shares = sharpened(known.mean(axis=0), evidence.sharpness)
    return Verdict(
        state=states[int(shares.argmax())],
        confidence=float(shares.max()),
        probabilities=dict(zip(states, shares.tolist(), strict=True)),
        windows=len(windows),
        spindle_speed=evidence.rpm,
    )
