"""A week of unattended nights on twenty simulated lathes, by `backtest`: the stops, as Markdown.

python tests/bench/nights.py FOLDER                  # all that FOLDER does not hold yet
python tests/bench/nights.py FOLDER --minutes 20     # begin no further night after so long
python tests/bench/nights.py FOLDER --minutes 0 --list    # only the tables, and what went wrong

FOLDER keeps each taught lathe and each night's result. Every lathe's first night comes before any
second one. After a change of the method, the policy or the simulator, give a new folder.
"""

import argparse
import json
import math
import shutil
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import tee
from pathlib import Path

import common  # noqa: F401
from lines import print_table

from cutwatch import sim
from cutwatch.api import Plant
from cutwatch.processors.backtest import backtest
from cutwatch.store.sql.scratch import scratch_copy
from line_scores import LineScore
from night_scores import score_night
from production_lines import SIMULATED_LINES, TAUGHT, scored_part

KINDS = ("bar", "forged", "twin", "driven", "sisters")
# No seed from here on was in view while the method was designed.
FIRST_SEED = 2000
# About two a night on each lathe: more than a plant would bear, so that there are enough to count.
FAULT_RATE = 0.005


class Lathe:
    def __init__(self, number, folder):
        self.kind, self.seed = KINDS[number % len(KINDS)], FIRST_SEED + number
        self.name, self._folder = f"{self.kind}-{self.seed}", folder

    def result(self, night, hours):
        return self._folder / f"{self.name}, night {night + 1} of {hours:g} h.json"

    def parts(self, first, count):
        of_job, of_line = SIMULATED_LINES[self.kind]
        job, centre = sim.random_job(self.seed, **of_job), sim.random_centre(self.seed)
        # Nobody is there to turn a knob.
        line = sim.LineOptions(fault_rate=FAULT_RATE, operator_rate=0.0, **of_line)
        planned = sim.plan_line(job, first + count, seed=self.seed, line=line)
        for number, conditions in enumerate(planned[first:], first):
            made = sim.make_part(centre, job, conditions)
            yield scored_part(self.name, job, None, made, str(number))

    def taught(self):
        home, unfinished = self._folder / self.name, self._folder / f"{self.name}.new"
        if not home.exists():
            shutil.rmtree(unfinished, ignore_errors=True)
            Plant(unfinished).learn([part.run for part in self.parts(0, TAUGHT)])
            unfinished.rename(home)
        return Plant(home)

    def run(self, night, hours):
        """The line goes on from night to night. The plant begins each as it was taught."""
        started, plant = time.process_time(), self.taught()
        count = math.ceil(3600 * hours / next(self.parts(0, 1)).run.trace.time[-1])
        parts, again = tee(self.parts(TAUGHT + night * count, count))
        # `Plant.backtest` would hold the whole night's samples in memory.
        with scratch_copy(plant.settings, [self.name]) as database:
            reports = backtest(database, (part.run for part in again))
            score = score_night(zip(parts, reports, strict=True), f"{self.name}, night {night + 1}")
        score.counts.update(nights=1, disturbed=bool(score.counts["false"]))
        score.counts["cpu seconds"] = time.process_time() - started
        unfinished = self.result(night, hours).with_suffix(".new")
        unfinished.write_text(json.dumps({"counts": score.counts, "notes": score.notes}))
        unfinished.rename(self.result(night, hours))


def run_unless_over(lathe, night, hours, deadline):
    if time.time() < deadline and not lathe.result(night, hours).exists():
        lathe.run(night, hours)


def kept_score(path):
    kept = json.loads(path.read_text())
    return LineScore(Counter(kept["counts"]), kept["notes"])


def stops_row(score):
    n = score.counts
    return {
        "Nights": n["nights"],
        "Parts": f"{n['parts']:,}",
        "Stops needed": n["needed"],
        "Made": n["made"],
        "Within the faulty cut": n["in its cut"],
        "False stops": n["false"],
        "Nights with one": n["disturbed"],
        "Stops on an edge past its life": n["worn out"],
        "Good parts rejected": n["good rejected"],
        "Chipped edges changed or stopped for": f"{n['changed']} of {n['chipped']}",
    }


def report(lathes, given):
    scores = {}
    for lathe in lathes:
        paths = (lathe.result(night, given.hours) for night in range(given.nights))
        kept = map(kept_score, filter(Path.exists, paths))
        scores[f"`{lathe.kind}`"] = sum(kept, scores.get(f"`{lathe.kind}`", LineScore()))
    total = sum(scores.values(), LineScore())
    n = total.counts
    print_table(scores | {"All": total}, stops_row)
    causes = sorted(key.split()[1] for key in n if key.startswith("needed "))
    print("Made:", ", ".join(f"`{x}` {n[f'made {x}']} of {n[f'needed {x}']}" for x in causes))
    print(f"Of the {n['missed']} not made, {n['missed, yet rejected']} rejected their part.")
    print(
        f"{n['nights']} of {len(lathes) * given.nights} nights: {n['seconds'] / 3600:.0f} hours "
        f"and {n['cuts']:,} cuts, simulated, in {n['cpu seconds'] / 60:.1f} minutes of CPU."
    )
    for what, text in sorted(total.notes) if given.list else ():
        print(f"{what.upper()}  {text}")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--lathes", type=int, default=20)
    parser.add_argument("--nights", type=int, default=7)
    parser.add_argument("--hours", type=float, default=8.0, help="of a night")
    parser.add_argument("--minutes", type=float, default=math.inf, help="to work for")
    parser.add_argument("--processes", type=int, default=1)
    parser.add_argument("--list", action="store_true", help="each false stop, and each one missed")
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    lathes = [Lathe(number, given.folder) for number in range(given.lathes)]
    deadline = time.time() + 60 * given.minutes
    with ProcessPoolExecutor(given.processes) as pool:
        # A night at a time, so that no two processes teach one lathe.
        for night in range(given.nights):
            runs = [pool.submit(run_unless_over, x, night, given.hours, deadline) for x in lathes]
            for each in runs:
                each.result()
    report(lathes, given)


if __name__ == "__main__":
    main()
