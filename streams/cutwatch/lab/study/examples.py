"""One transfer in detail, for a study's figures."""

from dataclasses import dataclass

from cutwatch.jobs.check import Report, check
from cutwatch.lab.paper.check import PaperCheck
from cutwatch.lab.paper.clustering import map_distances
from cutwatch.lab.paper.segments import Segment
from cutwatch.lab.study.methods import DEFAULT, DTW, PAPER, Methods, Setting, comparable
from cutwatch.lab.study.runs import GOOD, Labelled, Runs, condition_of
from cutwatch.lab.study.scores import Sources
from cutwatch.model.cut import Verdict
from cutwatch.model.signals import Floats

# More points than this hide each other on a map.
MOST_MAPPED = 12


@dataclass(frozen=True)
class ClusterMap:
    """The MDS map of one condition: the references' points, then one for each run."""

    points: Floats
    runs: list[tuple[Labelled, Verdict]]


@dataclass(frozen=True)
class ShownRun:
    sources: Sources
    target: str
    # A good and a faulty run, as far as the target has them, each with curves by method.
    checks: list[tuple[Labelled, dict[Setting, Report]]]
    map: ClusterMap | None


def make_example(
    runs: Runs, sources: Sources, plant: PaperCheck, methods: Methods
) -> ShownRun | None:
    """The transfer to the last other machine, under its first condition."""
    others = [name for name in runs.targets if name not in sources]
    if not others and len(sources) > 1:
        return None
    target = (others or runs.targets)[-1]
    own = [run for run in runs.judged if run.stream.machine == target]
    alike = [run for run in runs.judged if condition_of(run.stream) == condition_of(own[0].stream)]
    pair = [
        next((run for run in alike if run.stream.machine == target and _is_good(run) == good), None)
        for good in (True, False)
    ]
    checks = []
    for run in filter(None, pair):
        [default] = check(plant.catalogue, [run.stream], curves=True)
        paper = plant.judge_again(default, PAPER.options, curves=True)
        checks.append((run, {DEFAULT: default, PAPER: paper}))
    mapped = [run for run in alike if run.stream.machine in (others or [target])]
    return ShownRun(sources, target, checks, _map(mapped, plant, methods))


def _is_good(run: Labelled) -> bool:
    return run.label == GOOD


def _map(runs: list[Labelled], plant: PaperCheck, methods: Methods) -> ClusterMap | None:
    """The first cut of each run that has the same references as the first such run."""
    references: dict[str, Segment] = {}
    judged: dict[str, Segment] = {}
    verdicts = []
    spread = runs[:: -(-len(runs) // MOST_MAPPED)]
    reports = check(plant.catalogue, (run.stream for run in spread), curves=False)
    for run, report in zip(spread, reports, strict=True):
        if not (report.cuts and (segments := comparable(DTW, plant, report, report.cuts[0]))):
            continue
        name, segment = segments.popitem()
        references = references or segments
        if references.keys() == segments.keys() and name not in judged:
            judged[name] = segment
            verdicts.append((run, methods.verdict(DTW, plant, report)))
    if not judged:
        return None
    return ClusterMap(map_distances(methods.distances[DTW].matrix(references | judged)), verdicts)
