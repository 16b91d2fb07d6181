"""How whole parts fare, by `learn` on nine and `backtest` on the rest, as Markdown tables.

python tests/bench/lines.py                        # the shared lines
python tests/bench/lines.py bar twin --list        # two of them, and all that went wrong
python tests/bench/lines.py --seeds 1-8            # each kind of the simulator's lines, 8 times
python tests/bench/lines.py forged --seeds 3,5 --parts 80 --fault-rate 0.3 --list false,missed
"""

import argparse

from common import DATA

from line_scores import LineScore, score_line
from production_lines import SHARED_LINES, SIMULATED_LINES, shared_line, simulated_line

NOTES = (
    "false,early,missed,called ok,cause,unwatched,surplus,event,wear early,wear late,wear needless"
)
SIMULATED_PARTS = 200


def percent(score, part, whole):
    return f"{score.share(part, whole):.1%}" if score.counts[whole] else "-"


def worst_case(score):
    found = score.found_by_case()
    if not (missed := [case for case in found if found[case][0] < found[case][1]]):
        return "-"
    case = min(missed, key=lambda case: found[case][0] / found[case][1])
    return f"`{case}`, {found[case][0]} of {found[case][1]}"


def cuts_row(score):
    n = score.counts
    return {
        "False alarms in good cuts": f"{n['false']} in {n['cuts']:,}",
        "In 10,000": f"{10_000 * n['false'] / max(n['cuts'], 1):.1f}",
        "Good parts that alarm": f"{n['alarmed']} of {n['good']:,}",
        "Cuts watched": percent(score, "watched", "cuts"),
        "Good parts `ok`": percent(score, "ok", "good"),
        "Faults found": f"{n['found']} of {n['faults']}",
        "The worst kind": worst_case(score),
        "Broken or missing, yet `ok`": n["called ok"],
        "Right cause": f"{n['found'] - n['cause']} of {n['found']}",
        "Times real time": f"{n['seconds'] / n['cpu seconds']:.0f}",
    }


def wear_row(score):
    n = score.counts
    return {
        "Overruns warned of in time": f"{n['overrun'] - n['wear late']} of {n['overrun']}",
        "Edges warned of before half a life": f"{n['wear early']} of {n['edges']}",
        "Edges changed on time, yet warned of": f"{n['wear needless']} of {n['on time']}",
        "Other events": n["event"],
    }


def print_table(scores, row_of):
    rows = [{"Line": name, **row_of(score)} for name, score in scores.items()]
    print(f"| {' | '.join(rows[0])} |\n|{'---|' * len(rows[0])}")
    for row in rows:
        print(f"| {' | '.join(map(str, row.values()))} |")
    print()


def seeds(text):
    spans = ([int(end) for end in span.split("-")] for span in text.split(","))
    return [seed for span in spans for seed in range(span[0], span[-1] + 1)]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("lines", nargs="*", help=f"simulated: {', '.join(SIMULATED_LINES)}")
    parser.add_argument("--seeds", type=seeds, help="simulate the lines, once for each: 1-4,9")
    parser.add_argument("--parts", type=int, help=f"of a line; {SIMULATED_PARTS} if simulated")
    parser.add_argument("--fault-rate", type=float, default=0.08, help="of a simulated line")
    parser.add_argument("--program", action="store_true", help="give the NC program")
    parser.add_argument("--calibrated", action="store_true", help="give a parameterisation run")
    parser.add_argument("--list", nargs="?", const=NOTES, default="", help=f"each of: {NOTES}")
    given = parser.parse_args()
    aids = {"program": given.program, "calibrated": given.calibrated}

    def lines_of(name):
        if not given.seeds:
            yield shared_line(DATA, name, parts=given.parts, **aids)
        for seed in given.seeds or ():
            parts = given.parts or SIMULATED_PARTS
            yield simulated_line(name, seed, parts, fault_rate=given.fault_rate, **aids)

    names = given.lines or (SIMULATED_LINES if given.seeds else SHARED_LINES)
    scores = {f"`{name}`": sum(map(score_line, lines_of(name)), LineScore()) for name in names}
    total = sum(scores.values(), LineScore())
    scores |= {"All": total} if len(scores) > 1 else {}
    print_table(scores, cuts_row)
    print_table(scores, wear_row)
    print("Found:", ", ".join(f"`{x}` {n} of {of}" for x, (n, of) in total.found_by_case().items()))
    for wanted in given.list.split(","):
        for text in (text for what, text in total.notes if what == wanted):
            print(f"{wanted.upper()}  {text}")


if __name__ == "__main__":
    main()
