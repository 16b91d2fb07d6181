"""How many roles `connect` finds by behaviour alone, on random simulated lathes.

python tests/bench/connect.py [LATHES]

Each lathe makes one part. Its signals have meaningless names, among nine that are no drive's. The
seeds are not those of the tests, on which the rules were worked out.
"""

import sys
from collections import Counter

import common  # noqa: F401

from cutwatch.adapters.discovery.behaviour.identify import identify
from scrambled import KINDS, part_of, score, scrambled

FIRST_SEED = 1000

if __name__ == "__main__":
    lathes = int(sys.argv[1]) if len(sys.argv) > 1 else 30
    print("| Source | Right | Left open | Wrong | Spindle's load right |")
    print("|---|---|---|---|---|")
    for kind in KINDS:
        counts, loads = Counter(), 0
        for seed in range(FIRST_SEED, FIRST_SEED + lathes):
            observed, truth = scrambled(trace := part_of(kind, seed), seed)
            own, differing = score(identify(observed, {}), truth, trace)
            counts += own
            loads += "spindle load" not in differing
        cells = (counts["right"], counts["missed"], counts["wrong"], f"{loads} of {lathes}")
        print("|", " | ".join(map(str, (kind, *cells))), "|")
