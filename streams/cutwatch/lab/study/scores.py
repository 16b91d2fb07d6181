"""Count a study's verdicts."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from cutwatch.lab.study.methods import SETTINGS, Setting
from cutwatch.lab.study.runs import GOOD
from cutwatch.model.cut import Verdict

Sources = tuple[str, ...]

SCENARIOS = {"one_source": "One source", "three_sources": "Three sources", "own": "Own references"}


@dataclass(frozen=True)
class RunOutcome:
    setting: Setting
    sources: Sources
    target: str
    label: str
    verdict: Verdict

    @property
    def scenario(self) -> str:
        if len(self.sources) > 1:
            return "three_sources"
        return "own" if self.target in self.sources else "one_source"


@dataclass(frozen=True)
class MethodScore:
    """A run that was not watched is neither found nor a false alarm, and is counted apart."""

    faulty: int
    found: int
    faulty_unmonitored: int
    good: int
    false_alarms: int
    good_unmonitored: int

    @property
    def found_text(self) -> str:
        return _share(self.found, self.faulty, self.faulty_unmonitored)

    @property
    def false_alarms_text(self) -> str:
        return _share(self.false_alarms, self.good, self.good_unmonitored)

    @property
    def worst_share(self) -> float:
        """Of the faulty or of the good runs, whichever has more wrong or unwatched."""
        missed = (self.faulty - self.found) / max(self.faulty, 1)
        return max(missed, (self.false_alarms + self.good_unmonitored) / max(self.good, 1))


def score(outcomes: Iterable[RunOutcome]) -> MethodScore:
    good: Counter[Verdict] = Counter()
    faulty: Counter[Verdict] = Counter()
    for outcome in outcomes:
        (good if outcome.label == GOOD else faulty)[outcome.verdict] += 1
    return MethodScore(
        faulty=faulty.total(),
        found=faulty["alarm"],
        faulty_unmonitored=faulty["unmonitored"],
        good=good.total(),
        false_alarms=good["alarm"],
        good_unmonitored=good["unmonitored"],
    )


def summary(outcomes: list[RunOutcome]) -> dict[Setting, dict[str, MethodScore]]:
    """Each setting's score in each of the `SCENARIOS`."""
    return {
        setting: {
            scenario: score(o for o in outcomes if o.setting is setting and o.scenario == scenario)
            for scenario in SCENARIOS
        }
        for setting in SETTINGS
    }


def matrix(outcomes: list[RunOutcome], setting: Setting) -> dict[Sources, dict[str, MethodScore]]:
    """One setting's score by sources, then by target."""
    cells: dict[Sources, dict[str, list[RunOutcome]]] = {}
    for outcome in outcomes:
        if outcome.setting is setting:
            cells.setdefault(outcome.sources, {}).setdefault(outcome.target, []).append(outcome)
    return {
        sources: {target: score(found) for target, found in row.items()}
        for sources, row in cells.items()
    }


def _share(count: int, total: int, unmonitored: int) -> str:
    if not total:
        return "-"
    return f"{count / total:.0%}" + (f" ({unmonitored} unmonitored)" if unmonitored else "")
