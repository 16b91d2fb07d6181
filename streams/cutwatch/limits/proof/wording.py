"""What a proof means, for people."""

from collections.abc import Collection

from cutwatch.limits.proof.visibility import FACTORS, LAST_REQUIRED, FaultKind
from cutwatch.model.limits import Flaw, Proof
from cutwatch.model.reasons import Reason, Why
from cutwatch.model.sight import blind_time, in_words

_OVERLOAD_SHARE = f"{FACTORS['overload'] - 1:.0%}"
_OVERLOAD = f"{_OVERLOAD_SHARE} more load"

_FLAWS: dict[Flaw, Reason] = {
    "unproved": Reason(Why.UNPROVED),
    "lone": Reason(Why.ONE_REFERENCE),
    "restless": Reason(Why.REFERENCES_DISAGREE),
    "clipped": Reason(Why.REFERENCES_CLIPPED),
    "too_light": Reason(Why.TOO_LIGHT),
    "partly_blind": Reason(Why.PARTLY_BLIND),
    "too_wide": Reason(Why.TOO_WIDE, (_OVERLOAD_SHARE,)),
}
_FAULTS: dict[FaultKind, str] = {
    "missing": "a missing tool",
    "loss": "a broken tool",
    "half_loss": "the loss of half the load",
    "overload": _OVERLOAD,
    "surge": "a sudden doubling of the load",
}


def reason_for_flaw(flaw: Flaw) -> Reason:
    return _FLAWS[flaw]


def describe_proof(proof: Proof | None) -> str:
    """What the limits were shown to find, and how fast, or why their cuts are unmonitored."""
    if proof is None:
        return f"unmonitored: {reason_for_flaw('unproved')}"
    seen = []
    losses = [(at, s) for at, s in zip(proof.places, proof.loss_s, strict=True) if s is not None]
    if losses:
        slowest = max([s for at, s in losses if at <= LAST_REQUIRED] or [losses[0][1]])
        reach = min(losses[-1][0], LAST_REQUIRED)
        seen.append(f"a break within {in_words(slowest)} in the first {reach:.0%} of the cut")
    if proof.missing_s is not None:
        seen.append(f"a missing tool within {in_words(proof.missing_s)}")
    if proof.overload_s is not None:
        seen.append(f"{_OVERLOAD} within {in_words(proof.overload_s)}")
    sees = f"sees {', '.join(seen)}" if seen else ""
    if proof.flaw is None:
        sees = sees or "sees a break too faintly for an alarm, and calls no such cut ok"
        sees += f", by {' and '.join(proof.signals)}" if proof.signals else ""
        if proof.coarse_period_s:
            sees += (
                f"; an event that is over within {blind_time(proof.coarse_period_s)} is too quick"
            )
        return sees
    return f"unmonitored: {reason_for_flaw(proof.flaw)}" + (f"; {sees}" if sees else "")


def faults_named(kinds: Collection[FaultKind]) -> str:
    """The gravest two, as in "a missing tool or a broken tool"."""
    return " or ".join([name for kind, name in _FAULTS.items() if kind in kinds][:2])
