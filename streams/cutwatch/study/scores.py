"""Count a study's verdicts."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from cutwatch.method.records import Verdict
from cutwatch.study.methods import SETTINGS, Setting
from cutwatch.study.runs import GOOD

Sources = tuple[str, ...]

SCENARIOS = {"one_source": "One source", "three_sources": "Three sources", "own": "Own references"}


@dataclass(frozen=True)
class Outcome:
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
class Score:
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


def score(outcomes: Iterable[Outcome]) -> Score:
    good: Counter[Verdict] = Counter()
    faulty: Counter[Verdict] = Counter()
    for outcome in outcomes:
        (good if outcome.label == GOOD else faulty)[outcome.verdict] += 1
    return Score(
        faulty=faulty.total(),
        found=faulty["alarm"],
        faulty_unmonitored=faulty["unmonitored"],
        good=good.total(),
        false_alarms=good["alarm"],
        good_unmonitored=good["unmonitored"],
    )


def summary(outcomes: list[Outcome]) -> dict[Setting, dict[str, Score]]:
    """Each setting's score in each of the `SCENARIOS`."""
    return {
        setting: {
            scenario: score(o for o in outcomes if o.setting is setting and o.scenario == scenario)
            for scenario in SCENARIOS
        }
        for setting in SETTINGS
    }


def matrix(outcomes: list[Outcome], setting: Setting) -> dict[Sources, dict[str, Score]]:
    """One setting's score by sources, then by target."""
    cells: dict[Sources, dict[str, list[Outcome]]] = {}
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
