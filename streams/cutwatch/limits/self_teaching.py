"""Choose an operation's references from its live cuts, or say why there are none to choose."""

from collections import Counter
from collections.abc import Sequence
from statistics import median

from cutwatch.model.cut import Cut
from cutwatch.model.limits import FULL_SET
from cutwatch.model.reasons import Reason, Why, code_of

# From so many candidates on, cuts that scatter are taken as they are: the blank varies, and the
# proof will say what limits that wide can see. It leaves room for a few disturbed cuts in fifteen.
ENOUGH_TO_SCATTER = FULL_SET + 2
# An operation that is still learning after so many cuts says why.
OVERDUE_CUTS = 15
# A calibrated load of this share of the idle load is never too light to see.
PLAIN_LOAD_SHARE = 1.0
# Cuts are alike within this share of their median length.
ALIKE_LENGTH = 0.15
# As multiples of the median load: cuts that are alike, and those that a forging's stock explains.
# A broken or missing tool lies below both.
ALIKE_LOADS, SCATTERED_LOADS = (0.8, 1.2), (0.4, 1.9)


def of_usual_length(candidates: Sequence[Cut]) -> list[Cut]:
    """This needs no samples. Loads are not compared here, as a calibration may lie between them."""
    if candidates and candidates[0].context.by_place:
        return list(candidates)
    length = median(cut.length for cut in candidates) if candidates else 0.0
    return [cut for cut in candidates if abs(cut.length - length) <= ALIKE_LENGTH * length]


def within(loads: Sequence[float], shares: tuple[float, float]) -> list[int]:
    """The places of the loads that lie within these multiples of their median."""
    low, high = sorted(share * median(loads) for share in shares)
    return [place for place, load in enumerate(loads) if low <= load <= high]


def belies_references(cut: Cut) -> bool:
    """Whether a plainly loaded cut has references that show none, as a dry run would leave."""
    if not (cut.air and cut.air.friction_ratio is not None and cut.load):
        return False
    unloaded = code_of(cut.why_not_ok) in (Why.TOO_LIGHT, Why.UNLIKE_AIR_MOVE)
    return unloaded and not cut.shared_spindle and cut.load > PLAIN_LOAD_SHARE * abs(cut.air.load)


def obstacle(latest: Sequence[Cut], candidates: int) -> Reason | None:
    """Why an operation with these as its latest cuts is still learning; None if it is early."""
    if len(latest) < OVERDUE_CUTS:
        return None
    if candidates >= ENOUGH_TO_SCATTER:
        return Reason(Why.LEARNING_UNLIKE)
    hindrances = Counter(filter(None, map(_hindrance, latest))).most_common(1)
    return hindrances[0][0] if hindrances else Reason(Why.LEARNING_UNLIKE)


def _hindrance(cut: Cut) -> Reason | None:
    if why := cut.why_no_reference:
        return Reason(Why.LEARNING_DISTURBED, (why.code.value, *why.details))
    if cut.verdict == "alarm":
        return Reason(Why.LEARNING_ALARMED)
    return None if cut.loaded else Reason(Why.LEARNING_UNLOADED)
