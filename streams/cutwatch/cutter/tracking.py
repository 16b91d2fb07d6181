"""Follow one cutter from window to window, so that its state changes seldom and for a reason."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cutwatch.cutter.evidence import LEAST_PROBABILITY, USUAL_NOVELTY, Evidence, pool
from cutwatch.cutter.reasons import FOREIGN, Blindness
from cutwatch.cutter.recording import STATES, UNKNOWN, Verdict

# Counts of windows. FEW, about 4 s of cutting, can show that the cutter got worse. Any other
# verdict waits for MANY, about 30 s.
FEW, MANY = 6, 45
# Unusual windows may be new damage or another size of cutter. Telling which takes so many, and
# more where the cutter has no verdict yet.
UNUSUAL_WINDOWS, FIRST_UNUSUAL_WINDOWS = 2 * FEW, 4 * FEW
# The mean probability that FEW windows must reach, and the confidence that any change needs.
CLEAR = 0.8
CONFIDENT = 0.7


@dataclass(frozen=True, kw_only=True)
class Belief:
    """`state` is None until there is a verdict, and stands while the cutter cannot be judged."""

    state: str | None = None
    confidence: float = 0.0
    # Why the signal is not being judged now, if it is not.
    blind: Blindness | None = None
    # The latest windows' probabilities, and how the model that gave them pools them.
    windows: tuple[tuple[float, ...], ...] = ()
    sharpness: float = 1.0
    # The latest windows' coordinates among the model's training runs.
    places: tuple[tuple[float, ...], ...] = ()
    # Their distance from those runs; and the same without the last FEW, if that is less.
    novelty: float = 0.0
    novelty_before: float = 0.0


def with_evidence(belief: Belief, evidence: Evidence) -> Belief:
    rows = tuple(map(tuple, evidence.probabilities.round(4).tolist()))
    windows = (belief.windows + rows)[-MANY:]
    belief = replace(belief, windows=windows, sharpness=evidence.sharpness)
    if evidence.places is None:
        return belief
    measured = evidence.places[evidence.probabilities.any(axis=1)]
    known = np.array([row for row in belief.windows if any(row)])
    places = belief.places + tuple(map(tuple, measured.round(2).tolist()))
    if not (count := min(len(known), len(places))):
        return belief
    said, where = known[-count:], np.array(places[-count:])
    novelty = before = replace(evidence, probabilities=said, places=where).novelty()
    if count >= 2 * FEW:
        earlier = replace(evidence, probabilities=said[:-FEW], places=where[:-FEW])
        before = min(earlier.novelty(), novelty)
    return replace(belief, places=places[-count:], novelty=novelty, novelty_before=before)


def afresh(belief: Belief) -> Belief:
    """The same verdict without its windows, for another stream or model."""
    return Belief(state=belief.state, confidence=belief.confidence, blind=belief.blind)


def review(
    belief: Belief, states: Sequence[str], *, ending: bool, cause: Blindness | None
) -> Belief:
    """The belief that its windows now support. `cause` is why the latest could not be measured.

    A cutter gets worse at once, but better only by a change of tool, so that takes more to show.
    """
    if not belief.windows:
        return belief
    windows = np.array(belief.windows)
    few = windows[-FEW:]
    # New damage may be unlike any in training, so novelty is taken from the windows before it.
    recent = pool(Evidence(few, belief.sharpness), states, belief.novelty_before)
    clear = len(few) == FEW and few.mean(axis=0).max() >= CLEAR
    enough = UNUSUAL_WINDOWS if belief.state else FIRST_UNUSUAL_WINDOWS
    known = belief.novelty_before <= USUAL_NOVELTY or len(windows) >= enough
    if (
        clear
        and known
        and recent.confidence >= CONFIDENT
        and _rank(recent.state) > _rank(belief.state)
    ):
        # What was seen before the change says nothing of the cutter as it is now.
        return replace(_settled(belief, recent), windows=belief.windows[-FEW:])
    if not (ending or len(windows) == MANY):
        return belief
    whole = pool(Evidence(windows, belief.sharpness), states, belief.novelty)
    if whole.state == UNKNOWN:
        return replace(belief, blind=cause or FOREIGN)
    # The older windows must not overrule the newest, which may show a fresh breakage.
    believable = _rank(whole.state) > _rank(belief.state) or recent.state == whole.state
    if whole.state == belief.state or (believable and whole.confidence >= CONFIDENT):
        return _settled(belief, whole)
    unusual = belief.novelty > USUAL_NOVELTY or belief.blind == FOREIGN
    if unusual and whole.confidence < CONFIDENT:
        return replace(belief, blind=FOREIGN)
    # The state stands, but is no surer than the windows now make it.
    return replace(belief, blind=None, confidence=whole.probabilities.get(belief.state or "", 0.0))


def _settled(belief: Belief, verdict: Verdict) -> Belief:
    # Many stretches of FEW windows are tested, so one that passes is never taken as certain.
    confidence = min(verdict.confidence, 1 - LEAST_PROBABILITY)
    return replace(belief, state=verdict.state, confidence=confidence, blind=None)


def _rank(state: str | None) -> int:
    return STATES.index(state) if state in STATES else -1
