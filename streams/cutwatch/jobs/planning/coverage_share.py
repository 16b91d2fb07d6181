"""How much of a program has limits, for the command, the API and the console alike."""

from collections.abc import Sequence
from dataclasses import dataclass

from cutwatch.jobs.planning.coverage import CoveredCut


@dataclass(frozen=True)
class CoverageShare:
    cuts: int
    covered_cuts: int
    # Cuts whose duration the program does not give, such as cycles that the control works out.
    untimed_cuts: int
    # Of the whole cutting time. None where an untimed cut leaves that open: it may be the longest.
    of_time: float | None

    @classmethod
    def of(cls, cuts: Sequence[CoveredCut]) -> "CoverageShare":
        covered = [each for each in cuts if each.reason is None]
        untimed = sum(each.cut.duration_s is None for each in cuts)
        of_time = None
        if cuts and len(covered) in (0, len(cuts)):
            of_time = len(covered) / len(cuts)
        elif cuts and not untimed:
            of_time = _seconds(covered) / _seconds(cuts)
        return cls(len(cuts), len(covered), untimed, of_time)

    @property
    def summary(self) -> str:
        if not self.cuts:
            return "The program makes no cuts."
        counted = f"{self.covered_cuts} of {self.cuts} cut(s)"
        if self.of_time is not None:
            return f"Limits cover {_percent(self.of_time)} of the cutting time: {counted}."
        return (
            f"Limits cover {counted}. Their share of the cutting time is not known, "
            f"as the program has {self.untimed_cuts} cut(s) of unknown duration."
        )


def _seconds(cuts: Sequence[CoveredCut]) -> float:
    return sum(each.cut.duration_s or 0.0 for each in cuts)


def _percent(share: float) -> str:
    """Never rounded to all or to nothing."""
    return f"{min(max(share, 0.01), 0.99) if 0 < share < 1 else share:.0%}"
