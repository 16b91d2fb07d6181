"""Learn from each choice of sources in a plant of its own, and judge the other runs there."""

import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

from cutwatch.jobs.check import check
from cutwatch.jobs.plant import OfflinePlant
from cutwatch.lab.paper.check import PaperCheck
from cutwatch.lab.study.examples import ShownRun, make_example
from cutwatch.lab.study.methods import SETTINGS, Methods
from cutwatch.lab.study.runs import CALIBRATION, Runs
from cutwatch.lab.study.scores import RunOutcome, Sources
from cutwatch.model.limits import FULL_SET
from cutwatch.settings import Settings
from cutwatch.store.sql.database import Database

# The paper pools the references of three machines.
POOL = 3
# Five machines have ten triples. A larger fleet gets as many, spread over its own.
MOST_POOLS = 10


@dataclass(frozen=True)
class Study:
    runs: Runs
    outcomes: list[RunOutcome]
    examples: list[ShownRun]


def source_sets(machines: list[str]) -> list[Sources]:
    """Each machine alone, then three at a time."""
    pools = list(combinations(machines, POOL))
    count = min(len(pools), MOST_POOLS)
    return [
        *((name,) for name in machines),
        *(pools[n * len(pools) // count] for n in range(count)),
    ]


def run_study(runs: Runs, progress: Callable[[list[Sources]], Iterable[Sources]] = iter) -> Study:
    """Works in a temporary folder, and reads no settings, so it reaches no real plant."""
    methods, outcomes, examples = Methods(), [], []
    sets = source_sets(runs.sources)
    # The first single source and the first pool: with the paper's names, its figures 7 and 10.
    shown = {sets[0], next((each for each in sets if len(each) == POOL), sets[0])}
    with TemporaryDirectory(prefix="cutwatch-study-") as folder:
        calibrated = Path(folder, "calibrated")
        OfflinePlant(Settings(home=calibrated)).calibrate(runs.streams(CALIBRATION))
        for number, sources in enumerate(progress(sets)):
            settings = Settings(home=shutil.copytree(calibrated, Path(folder, str(number))))
            share = FULL_SET // len(sources)
            OfflinePlant(settings).learn(
                each for name in sources for each in runs.references(name, share)
            )
            with Database(settings) as database:
                plant = PaperCheck(database)
                outcomes += _judge(runs, sources, plant, methods)
                if sources in shown:
                    examples.append(make_example(runs, sources, plant, methods))
    return Study(runs, outcomes, [example for example in examples if example])


def _judge(runs: Runs, sources: Sources, plant: PaperCheck, methods: Methods) -> list[RunOutcome]:
    # A single source is also its own target, as on the diagonal of the paper's figure 6.
    judged = [run for run in runs.judged if len(sources) == 1 or run.stream.machine not in sources]
    reports = check(plant.catalogue, (run.stream for run in judged), curves=False)
    return [
        RunOutcome(
            setting, sources, run.stream.machine, run.label, methods.verdict(setting, plant, report)
        )
        for run, report in zip(judged, reports, strict=True)
        for setting in SETTINGS
    ]
