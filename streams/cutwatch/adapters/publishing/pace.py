"""Fit a stream's period to how often its source's values really arrive, and say what that costs."""

from collections.abc import Mapping

from cutwatch.adapters.publishing.notices import Notices
from cutwatch.model.signals import LONGEST_PERIOD_S
from cutwatch.traces.sampling.on_change import (
    PACE_SLACK,
    SLOW_PERIODS,
    is_too_slow_for,
    usual_period,
)

SLOWEST_PACE_S = PACE_SLACK * LONGEST_PERIOD_S
# A new period is a new stream, which costs the open cut. So the pace must be off by this factor.
DRIFT = 1.25


class PaceCheck:
    def __init__(self, notices: Notices, *, period_is_stated: bool = False) -> None:
        self._notices, self._period_is_stated = notices, period_is_stated
        # Of the source's sweeps; None until they have been measured.
        self.pace_s: float | None = None
        # Whether samples are being made at a period that nothing has borne out yet.
        self.is_assumed = False
        # The period of a source that is slower than was asked for. It lasts through reconnects.
        self._slow_period_s: float | None = None

    def expect(self, pace_s: float, asked_s: float) -> None:
        """Start at the pace that a server promises, until its own is measured."""
        if self.pace_s is None:
            self._fit(pace_s, asked_s)

    def period_for(self, sweep: tuple[str, float] | None, asked_s: float) -> float:
        """The stream's period, given the signal that sets the pace, with its own."""
        if sweep and sweep[1] != self.pace_s:
            known, (role, self.pace_s) = (self.pace_s, self._slow_period_s), sweep
            if self.pace_s <= SLOWEST_PACE_S:
                self._fit(self.pace_s, asked_s)
                if known[0] is None or known[1] != self._slow_period_s:
                    self._notices.tell(f"{_arrives(*sweep)}. {visible_at(self.pace_s)}")
                self._compare_with_settings(role, self.pace_s, asked_s)
        self.is_assumed = self.pace_s is None
        return self._slow_period_s or asked_s

    def too_slow(self, paces: Mapping[str, float], period_s: float) -> list[str]:
        """The signals that come too seldom to be watched, which it reports."""
        if self.pace_s is None or not paces:
            return []
        needed_s = LONGEST_PERIOD_S if self.pace_s > SLOWEST_PACE_S else max(period_s, self.pace_s)
        slow = [
            role
            for role, pace_s in paces.items()
            if pace_s > SLOWEST_PACE_S or is_too_slow_for(needed_s, pace_s)
        ]
        role = max(paces, key=paces.__getitem__)
        arrives = _arrives(role, paces[role])
        if slow:
            needed = f"cutwatch needs it every {needed_s * 1e3:.0f} ms"
            self._notices.alert("source_too_slow", f"not watched: {arrives}, and {needed}")
        else:
            self._notices.resolve("source_too_slow", f"{arrives}, which is fast enough again")
        return slow

    def _fit(self, pace_s: float, asked_s: float) -> None:
        if not (self._slow_period_s and 1 / DRIFT < pace_s / self._slow_period_s < DRIFT):
            self._slow_period_s = usual_period(pace_s) if is_too_slow_for(asked_s, pace_s) else None

    def _compare_with_settings(self, role: str, pace_s: float, asked_s: float) -> None:
        if self._period_is_stated and pace_s > SLOW_PERIODS * asked_s:
            self._notices.alert(
                "source_slow",
                f"{_arrives(role, pace_s)}, not every {asked_s * 1e3:g} ms: "
                f"set period_ms to match. {visible_at(pace_s)}",
            )


def _arrives(role: str, pace_s: float) -> str:
    return f"{role} arrives every {pace_s * 1e3:.0f} ms"


def visible_at(pace_s: float) -> str:
    """Only a change that outlasts two samples is sure to be seen whole by one of them."""
    return f"A change of load that lasts under {2 * pace_s * 1e3:.0f} ms can be missed."
