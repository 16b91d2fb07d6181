"""The methods and settings that a study compares, and each one's verdict on a run."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

from cutwatch.jobs.check import Report
from cutwatch.lab.paper.check import PaperCheck
from cutwatch.lab.paper.clustering import Distances, is_anomaly
from cutwatch.lab.paper.judge import obstacle
from cutwatch.lab.paper.options import PaperOptions
from cutwatch.lab.paper.segments import Segment
from cutwatch.model.cut import Cut, Verdict


@dataclass(frozen=True)
class Setting:
    method: Literal["default", "paper", "dtw"]
    # DTW takes only `isolation` from these, and the default method nothing.
    options: PaperOptions
    # The per cent found and of false alarms that the paper's text gives for one real source.
    published: tuple[int | None, int | None] = (None, None)

    @property
    def name(self) -> str:
        name = {
            "default": "Default",
            "paper": f"Paper, C = {self.options.safety:g}, Q = {self.options.tolerance_ms:g} ms",
            "dtw": "DTW + DBSCAN",
        }[self.method]
        return name if self.options.isolation else f"{name}, no isolation"


DEFAULT = Setting("default", PaperOptions())
PAPER = Setting("paper", PaperOptions(), (97, 67))
DTW = Setting("dtw", PaperOptions(), (83, 69))
SETTINGS = (
    DEFAULT,
    PAPER,
    Setting("paper", PaperOptions(12.0, 60.0), (93, 35)),
    Setting("paper", PaperOptions(isolation=False), (None, 98)),
    Setting("paper", PaperOptions(12.0, 60.0, isolation=False), (None, 83)),
    DTW,
    Setting("dtw", PaperOptions(isolation=False)),
)


class Methods:
    """Judges on any of a study's plants. These share their cuts' ids, and so their distances."""

    def __init__(self) -> None:
        self.distances: dict[Setting, Distances] = defaultdict(Distances)

    def verdict(self, setting: Setting, plant: PaperCheck, default: Report) -> Verdict:
        if setting.method == "default":
            return default.verdict
        if setting.method == "paper":
            return plant.judge_again(default, setting.options).verdict
        verdicts = {self._clustered(setting, plant, default, cut) for cut in default.cuts}
        return "alarm" if "alarm" in verdicts else "ok" if verdicts == {"ok"} else "unmonitored"

    def _clustered(self, setting: Setting, plant: PaperCheck, default: Report, cut: Cut) -> Verdict:
        segments = comparable(setting, plant, default, cut)
        if not segments:
            return "unmonitored"
        return "alarm" if is_anomaly(self.distances[setting].matrix(segments)) else "ok"


def comparable(
    setting: Setting, plant: PaperCheck, default: Report, cut: Cut
) -> dict[str, Segment]:
    """A cut's references and, last, its own segment; nothing if they cannot be compared."""
    segment = plant.segment(default.stream, cut, setting.options)
    references = plant.references(cut, setting.options)
    if segment is None or obstacle(cut, segment, list(references.values())):
        return {}
    # A run may be listed as a reference too, and must not take its own place.
    return references | {f"judged {cut.id}": segment}
