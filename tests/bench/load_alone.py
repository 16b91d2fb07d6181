"""What a load and nothing else can show, as Markdown tables.

python tests/bench/load_alone.py [lives] [parts]
"""

import sys
import tempfile
from collections import Counter

from common import DATA

from bare_loads import backtest_twin, first_warning_and_critical, insert_pairs, load_alone
from cutwatch.api import Plant
from production_lines import shared_line

PARTS = 110
# Faults that leave their tool no load.
LOSSES = ("breakage", "no_contact")
# A cut holds a fault if it has begun this soon after the fault's onset.
ONSET_SLACK_S = 0.3


def lives():
    print("| Insert | Passes taught | Twin warned at, mm | First critical alarm, mm | Passes ok |")
    print("|---|---|---|---|---|")
    for pair in insert_pairs(DATA):
        with tempfile.TemporaryDirectory() as home:
            reports = backtest_twin(pair, home)
        warned, critical = first_warning_and_critical(pair, reports)
        ok = f"{sum(each['verdict'] == 'ok' for each in reports)} of {len(reports)}"
        print(f"| {pair.insert} | {len(pair.taught)} | {warned} | {critical} | {ok} |")


def _count(count, part, report):
    gravest = {alarm.severity for alarm in report.alarms}
    ok = [cut for cut in report.cuts if cut.verdict == "ok"]
    if part.is_good:
        count.update(good=1, critical="critical" in gravest, warned=gravest == {"warning"})
        for start, end, _ in part.cuts:
            count["cutting"] += end - start
            count["ok"] += sum(max(min(end, x.end_s) - max(start, x.start_s), 0) for x in ok)
    elif part.fault and part.fault.cause in LOSSES:
        passed = any(x.start_s - ONSET_SLACK_S < part.fault.onset_s < x.end_s for x in ok)
        count.update(lost=1, found=bool(gravest), passed=passed or report.verdict == "ok")


def parts():
    print("| Line | Good parts | Warned | Critical | Cutting time ok | Tools lost | Alarm | ok |")
    print("|---|---|---|---|---|---|---|---|")
    for name in ("bar", "forged", "meter"):
        line, count = shared_line(DATA, name, parts=PARTS), Counter()
        with tempfile.TemporaryDirectory() as home:
            plant = Plant(home)
            plant.learn(map(load_alone, plant.streams(line.taught)))
            streams = map(load_alone, plant.streams(part.run for part in line.parts))
            for part, report in zip(line.parts, plant.check(streams), strict=True):
                _count(count, part, report)
        good = " | ".join(str(count[key]) for key in ("good", "warned", "critical"))
        lost = " | ".join(str(count[key]) for key in ("lost", "found", "passed"))
        print(f"| {name} | {good} | {count['ok'] / count['cutting']:.0%} | {lost} |")


if __name__ == "__main__":
    for table in sys.argv[1:] or ("lives", "parts"):
        {"lives": lives, "parts": parts}[table]()
