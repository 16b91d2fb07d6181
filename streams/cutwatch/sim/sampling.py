"""The step at which the physics is worked out, for a given sample period."""

import math

from cutwatch.errors import InputError
from cutwatch.model.signals import LONGEST_PERIOD_S, SHORTEST_PERIOD_S

# Short against the quickest speed loop, which has a time constant of 9 ms.
LONGEST_STEP_S = 0.002


def integration_step_s(period_s: float, longest_s: float = LONGEST_STEP_S) -> float:
    """The longest usable step that divides the sample period."""
    if not SHORTEST_PERIOD_S <= period_s <= LONGEST_PERIOD_S:
        raise InputError(
            f"the sample period must be {SHORTEST_PERIOD_S:g} to {LONGEST_PERIOD_S:g} s, "
            f"not {period_s:g} s"
        )
    return period_s / math.ceil(round(period_s / longest_s, 6))
