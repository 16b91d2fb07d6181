"""Compare how often a source's values really arrive with what cutwatch needs."""

from collections.abc import Mapping

from cutwatch.adapters.publishing.notices import Notices
from cutwatch.model.signals import LONGEST_PERIOD_S

# A server that is asked for 100 ms measures a little over it.
SLOWEST_PACE_S = 1.15 * LONGEST_PERIOD_S
# From this many periods between values on, every third sample or more is only a repeat.
SLOW_PERIODS = 1.5


class PaceCheck:
    def __init__(self, notices: Notices) -> None:
        self._notices = notices
        # Of the slowest signal that matters; None until it has been measured.
        self.pace_s: float | None = None

    def too_slow(self, paces: Mapping[str, float], period_s: float) -> list[str]:
        """The signals that come too seldom to be watched. Reports those, and any that are slow."""
        if not paces:
            return []
        role = max(paces, key=paces.__getitem__)
        known, self.pace_s = self.pace_s, paces[role]
        arrives = f"{role} arrives every {self.pace_s * 1e3:.0f} ms"
        if self.pace_s > SLOWEST_PACE_S:
            needed = f"cutwatch needs it every {LONGEST_PERIOD_S * 1e3:.0f} ms"
            self._notices.alert("source_too_slow", f"not watched: {arrives}, and {needed}")
            return [role for role, pace_s in paces.items() if pace_s > SLOWEST_PACE_S]
        self._notices.resolve("source_too_slow", f"{arrives}, which is fast enough again")
        if self.pace_s > SLOW_PERIODS * period_s:
            self._notices.alert(
                "source_slow",
                f"{arrives}, not every {period_s * 1e3:g} ms: set period_ms to match. "
                + visible_at(self.pace_s),
            )
        elif known is None:
            self._notices.tell(f"{arrives}. {visible_at(self.pace_s)}")
        return []


def visible_at(pace_s: float) -> str:
    """Only a change that outlasts two samples is sure to be seen whole by one of them."""
    return f"A change of load that lasts under {2 * pace_s * 1e3:.0f} ms can be missed."
