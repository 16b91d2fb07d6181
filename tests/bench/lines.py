"""How whole parts fare, taught the first nine of a line, as a Markdown table.

python tests/bench/lines.py [LINE...]
"""

import csv
import sys
import tempfile
from collections import Counter, defaultdict

from common import DATA

from cutwatch.api import Plant, Run, read_run_list

LINES = ("bar", "forged", "moved", "meter")
TAUGHT = 9
GOOD = ("ok", "override", "override_turned", "hold", "optional_stop", "single_block")
# What the spindle alone cannot show, or what is no fault of one cut's tool.
UNBROKEN = ("chipped", "collision", "long_blank")
HEADER = (
    "| Line | Taught parts that alarm | Good parts that alarm | Their cutting time that is `ok` "
    "| Broken or missing: found | `unmonitored` | `ok` | Other faults found |\n|" + "---|" * 8
)


def rows_of(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def overlap(cut, start_s, end_s):
    return max(min(cut.end_s, end_s) - max(cut.start_s, start_s), 0.0)


def outcome(report, truth):
    """What became of the cut in which the fault began."""
    onset_s, until_s = float(truth["onset_s"]), float(truth["until_s"])
    slack_s = 2 * report.stream.context.period_s
    if any(onset_s - slack_s <= alarm.time_s <= until_s + slack_s for alarm in report.alarms):
        return "found"
    cut = max(report.cuts, key=lambda cut: overlap(cut, onset_s, until_s))
    return "ok" if cut.verdict == "ok" else "unmonitored"


def score(line, calibrated):
    folder = DATA / "whole-parts" / line
    runs, counts = read_run_list(folder / "runs.csv"), Counter()
    in_material = defaultdict(list)
    for row in rows_of(folder / "cuts.csv"):
        in_material[row["file"]].append((float(row["start_s"]), float(row["end_s"])))
    with tempfile.TemporaryDirectory() as home:
        plant = Plant(home)
        if calibrated:
            plant.calibrate([Run(folder / "parameterisation.parquet", runs[0].machine)])
        plant.learn(runs[:TAUGHT])
        reports = zip(rows_of(folder / "truth.csv"), plant.check(runs), strict=True)
        for number, (truth, report) in enumerate(reports):
            if number < TAUGHT:
                counts["taught"] += bool(report.alarms)
            elif truth["case"] not in GOOD:
                kind = "other" if truth["case"] in UNBROKEN else "broken"
                counts[kind] += 1
                counts[kind, outcome(report, truth)] += 1
            elif float(truth["rough_wear"]) <= 1:
                counts["good"] += 1
                counts["false"] += bool(report.alarms)
                watched = [cut for cut in report.cuts if cut.verdict == "ok"]
                for start_s, end_s in in_material[truth["file"]]:
                    counts["seconds"] += end_s - start_s
                    counts["watched"] += sum(overlap(cut, start_s, end_s) for cut in watched)
    return counts


def row(line, n):
    cells = (
        f"{n['taught']} of {TAUGHT}",
        f"{n['false']} of {n['good']}",
        f"{n['watched'] / n['seconds']:.0%}",
        f"{n['broken', 'found']} of {n['broken']}",
        n["broken", "unmonitored"],
        n["broken", "ok"],
        f"{n['other', 'found']} of {n['other']}",
    )
    return f"| {line} | {' | '.join(map(str, cells))} |"


if __name__ == "__main__":
    print(HEADER)
    for name in sys.argv[1:] or LINES:
        print(row(f"`{name}`", score(name, calibrated=False)))
    for name in (name for name in sys.argv[1:] or LINES if name != "meter"):
        print(row(f"`{name}`, calibrated", score(name, calibrated=True)))
