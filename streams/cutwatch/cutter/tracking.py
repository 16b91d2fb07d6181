"""Follow one cutter from window to window, so that its state changes seldom and for a reason."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cutwatch.cutter.evidence import DOUBT, Evidence, pool
from cutwatch.cutter.recording import STATES, UNKNOWN, Verdict

# Windows: about 4 s of cutting, which can show a turn for the worse, and about 30 s.
FEW, MANY = 6, 45
# The mean probability that so few windows need, and the confidence that a verdict of many needs.
CLEAR = 0.8
CONFIDENT = 0.7


@dataclass(frozen=True, kw_only=True)
class Belief:
    """`state` is None until there is a verdict, and stands while the cutter cannot be judged."""

    state: str | None = None
    confidence: float = 0.0
    # Why the signal is not being judged now, if it is not.
    blind: str | None = None
    # The latest windows' probabilities, and how the model that gave them pools them.
    windows: tuple[tuple[float, ...], ...] = ()
    sharpness: float = 1.0


def with_evidence(belief: Belief, evidence: Evidence) -> Belief:
    rows = tuple(map(tuple, evidence.probabilities.round(4).tolist()))
    return replace(belief, windows=(belief.windows + rows)[-MANY:], sharpness=evidence.sharpness)


def review(belief: Belief, states: Sequence[str], *, ending: bool, cause: str | None) -> Belief:
    """The belief that its windows now support. `cause` is why the latest could not be measured.

    A cutter gets worse at once, but better only by a change of tool, so that takes more to show.
    """
    if not belief.windows:
        return belief
    windows = np.array(belief.windows)
    few = windows[-FEW:]
    recent = pool(Evidence(few, belief.sharpness), states)
    clear = len(few) == FEW and few.mean(axis=0).max() >= CLEAR
    if clear and _rank(recent.state) > _rank(belief.state):
        # What was seen before the change says nothing of the cutter as it is now.
        return replace(_settled(belief, recent), windows=belief.windows[-FEW:])
    if not (ending or len(windows) == MANY):
        return belief
    whole = pool(Evidence(windows, belief.sharpness), states)
    if whole.state == UNKNOWN:
        return replace(belief, blind=cause or whole.reason)
    # The older windows must not overrule the newest, which may show a fresh breakage.
    believable = _rank(whole.state) > _rank(belief.state) or recent.state == whole.state
    if whole.state == belief.state or (believable and whole.confidence >= CONFIDENT):
        return _settled(belief, whole)
    # The state stands, but is no surer than the windows now make it.
    return replace(belief, blind=None, confidence=whole.probabilities.get(belief.state or "", 0.0))


def _settled(belief: Belief, verdict: Verdict) -> Belief:
    # A few clear windows are the best of many that were tried, and prove less than they seem to.
    confidence = min(verdict.confidence, 1 - DOUBT)
    return replace(belief, state=verdict.state, confidence=confidence, blind=None)


def _rank(state: str | None) -> int:
    return STATES.index(state) if state in STATES else -1
