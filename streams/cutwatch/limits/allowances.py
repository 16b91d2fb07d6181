"""The least by which a sound cut's spindle load may differ from its references'.

The references show how much their cuts differ. They do not show what is rarer, such as a caught
chip, another heat of steel or a corrected offset.
"""

from dataclasses import dataclass, replace

from cutwatch.model.limits import BATCH_SHARE
from cutwatch.model.ticks import SPINDLE


@dataclass(frozen=True)
class Allowance:
    """Shares of the load: for each window around the cut's own level, and for that level."""

    rises: tuple[float, ...]
    falls: tuple[float, ...]
    level_rise: float = 0.0
    level_fall: float = 0.0
    fresh_edge_fall: float = 0.0

    def divided(self, sensitivity: float) -> "Allowance":
        rises, falls = (tuple(x / sensitivity for x in each) for each in (self.rises, self.falls))
        levels = (self.level_rise, self.level_fall, self.fresh_edge_fall)
        return Allowance(rises, falls, *(share / sensitivity for share in levels))

    def down_to(self, fresh_level: float) -> "Allowance":
        """Limits around a worn edge's load must also hold a new edge's, in a softer batch."""
        if fresh_level >= 1.0:
            return self
        fall = 1.0 - fresh_level * (1.0 - BATCH_SHARE)
        return replace(self, level_fall=max(self.level_fall, fall))

    def sliding(self, recent_level: float | None) -> "Allowance":
        """With the level of the tool's latest cuts, wear is no alarm and nor is a fresh edge."""
        if recent_level is None:
            return self
        rise = min(max(recent_level, 1.0) * (1.0 + PART_TO_PART_RISE), HIGHEST_LEVEL) - 1.0
        fall = max(self.level_fall, self.fresh_edge_fall)
        return replace(self, level_rise=max(self.level_rise, rise), level_fall=fall)


# A caught chip adds up to a third for a moment, and a hard spot more.
WITHOUT_STEPS = Allowance(rises=(0.33, 0.3, 0.0, 0.0), falls=(0.0, 0.0, 0.0, 0.0))
# A fresh edge draws less than a worn one. That is safe to allow only where a break shows as a step.
SPINDLE_ALONE = replace(WITHOUT_STEPS, fresh_edge_fall=0.45)
# Where a feed axis sees the cut, it tells of a damaged edge, and tool life of a worn one.
WITH_THRUST = Allowance((0.5, 0.5, 0.35, 0.3), (0.5, 0.4, 0.35, 0.3), 0.42, 0.55)
# Another heat of steel may be this much harder.
PART_TO_PART_RISE = 0.26
# The sliding limit never passes this multiple of the references.
HIGHEST_LEVEL = 2.2


def allowance_for(drives: set[int]) -> Allowance:
    """`drives` are those that the step detector watches."""
    if not drives:
        return WITHOUT_STEPS
    return WITH_THRUST if drives - {SPINDLE} else SPINDLE_ALONE
