"""Fleets of lathes to transfer limits across, and the score of doing so."""

import statistics
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass

from cutwatch import sim
from cutwatch.api import Plant, Stream, describe
from parts import planned, stream_of

CASES = (*sim.GOOD_CASES, *sim.FAULT_CASES)
# A sample stands for the period before it, so it may show a fault that began just after its time.
ONSET_SLACK_S = 0.008


@dataclass(frozen=True)
class Trial:
    stream: Stream
    condition: int
    case: str = "ok"
    onset_s: float | None = None


@dataclass(frozen=True)
class Fleet:
    parameterisation: list
    references: list
    runs: list


def simulated(seed, period_s=0.008, *, programs=True):
    """Three lathes of one model, one of them stiff, and one each of two others."""
    lathes = sim.build_fleet(seed, ("A", "A", "A", "B", "C"))

    def trial(lathe, condition, case, number):
        job = sim.facing(condition)
        run = sim.simulate(lathe, job, case, seed=number, period_s=period_s)
        stream = stream_of(lathe.name, run.trace, job)
        return Trial(
            planned(stream, job.program) if programs else stream, condition, case, run.onset_s
        )

    runs = (sim.parameterisation_run(lathe, seed=seed, period_s=period_s) for lathe in lathes)
    cells = [(lathe, condition) for lathe in lathes for condition in sim.CONDITIONS]
    return Fleet(
        [Stream(lathe.name, run, describe(run)) for lathe, run in zip(lathes, runs, strict=True)],
        [trial(*cell, "ok", number) for cell in cells for number in range(9)],
        [trial(*cell, case, 100 + number) for cell in cells for number, case in enumerate(CASES)],
    )


class Score:
    """A good run must be ok, and a faulty one must alarm, but not before its fault began."""

    def __init__(self):
        self.tried, self.right, self.delays = Counter(), Counter(), defaultdict(list)

    def add(self, trial, report):
        self.tried[trial.case] += 1
        if trial.case in sim.GOOD_CASES:
            self.right[trial.case] += report.verdict == "ok"
        elif (
            report.alarms
            and (delay := report.raised_s(report.alarms[0]) - trial.onset_s) > -ONSET_SLACK_S
        ):
            self.right[trial.case] += 1
            self.delays[trial.case].append(delay * 1000)

    def transfer(
        self,
        fleet,
        *,
        sources=None,
        learned=sim.CONDITIONS,
        checked=sim.CONDITIONS,
        own=False,
        change=lambda s: s,
    ):
        """Learn from each source alone, and check the other machines, or with `own` itself."""
        for source in sources or [stream.machine for stream in fleet.parameterisation]:
            with tempfile.TemporaryDirectory() as home:
                plant = Plant(home)
                if not own:
                    plant.calibrate(fleet.parameterisation)
                if learned:
                    plant.learn(
                        t.stream
                        for t in fleet.references
                        if t.stream.machine == source and t.condition in learned
                    )
                trials = [
                    t
                    for t in fleet.runs
                    if (t.stream.machine == source) == own and t.condition in checked
                ]
                for trial, report in zip(
                    trials, plant.check(change(t.stream) for t in trials), strict=True
                ):
                    self.add(trial, report)
        return self

    def percent_right(self, case):
        return 100 * self.right[case] / self.tried[case]

    def row(self, name):
        shares = (f"{self.percent_right(case):.1f}" for case in CASES)
        delays = (
            f"{statistics.median(self.delays[case] or [float('nan')]):.0f}"
            for case in ("breakage", "collision")
        )
        return f"| {name} | {self.tried['ok']} | {' | '.join(shares)} | {' / '.join(delays)} |"


HEADER = f"| | Runs a case | {' | '.join(CASES)} | Delay (ms) |\n|{'---|' * (len(CASES) + 3)}"
