"""What each step of the method buys on the shared `bar` and `forged` lines, as a Markdown table.

python tests/bench/line_steps.py [PARTS]
"""

import sys
from unittest.mock import patch

from common import DATA
from lines import cuts_row, print_table

from cutwatch.detection import levels
from cutwatch.limits import drive_limits, envelope
from cutwatch.limits.allowances import Allowance
from cutwatch.model.machine import Machine
from cutwatch.model.ticks import SPINDLE
from line_scores import LineScore, score_line
from production_lines import shared_line

COLUMNS = (
    "False alarms in good cuts",
    "Cuts watched",
    "Good parts `ok`",
    "Faults found",
    "Broken or missing, yet `ok`",
)
NO_ALLOWANCE = Allowance(rises=(0.0,) * 4, falls=(0.0,) * 4)


def stepping_only(wanted):
    drives_of = Machine.drives_of

    def fewer(machine, context):
        return tuple(each for each in drives_of(machine, context) if each[0] in wanted)

    return patch.object(Machine, "drives_of", fewer)


def alterations():
    return {
        "No step detector": stepping_only(()),
        "No steps in the feed axes": stepping_only((SPINDLE,)),
        "An axis's warmth taken as known": patch.object(drive_limits, "AXIS_WARMTH_ERROR", 0.0),
        "No allowance for chips and batches": patch.object(
            envelope, "allowance_for", lambda _: NO_ALLOWANCE
        ),
        "No sliding level": patch.object(levels, "recent_level", lambda *_: None),
    }


def row_of(score):
    return {name: cell for name, cell in cuts_row(score).items() if name in COLUMNS}


if __name__ == "__main__":
    parts, scores = int(sys.argv[1]) if sys.argv[1:] else None, {}
    for name, alteration in alterations().items():
        with alteration:
            lines = (shared_line(DATA, line, parts=parts) for line in ("bar", "forged"))
            scores[name] = sum(map(score_line, lines), LineScore())
    print_table(scores, row_of)
