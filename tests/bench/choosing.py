"""What it costs a monitor to find a cut's limits, by how many machines use its tool and material.

Before every cut the limits of a lender have changed, and a borrower has never asked before.
"""

import statistics
import tempfile
import time
from dataclasses import replace

from common import faced, teach_one_lathe

from cutwatch.api import Plant
from cutwatch.limits.transfer.lenders import Scope
from cutwatch.limits.transfer.sources import calibration_id, choose

OPERATIONS = 20
CUTS = 30


class Fleet:
    """Each machine has the same passes, and a drive of its own. It is kept as a monitor's is."""

    def __init__(self, machine, limits, size):
        self._machine, self.machines, operations = machine, {}, {}
        passes = [moved(limits, n) for n in range(OPERATIONS)]
        for number in range(size):
            lathe = self.add(f"lathe-{number}", number / size)
            own = {"machine": lathe.name, "calibration": calibration_id(lathe.calibrations[0])}
            operations[lathe.name] = [
                replace(each, operation=f"{lathe.name}-{n}", **own) for n, each in enumerate(passes)
            ]
        self.scope = Scope()
        self.take(operations)

    def add(self, name, share):
        [fitted] = self._machine.calibrations
        taps = tuple(tap * (1 + 0.1 * share) for tap in fitted.inertia_taps)
        calibrations = (replace(fitted, inertia_taps=taps),)
        self.machines[name] = replace(self._machine, name=name, calibrations=calibrations)
        return self.machines[name]

    def take(self, operations):
        """What the thread that follows Redis does with new limits."""
        self.scope = self.scope.updated(operations, map(self.machine, operations))
        for name in operations:
            for pattern in self.scope.lenders.patterns(name):
                _ = pattern.engagement

    def machine(self, name):
        return self.machines[name]

    def limits(self, scope):
        return self.scope


def moved(limits, mm):
    (x, y, z), feature = limits.feature.start, limits.feature
    return replace(limits, feature=replace(feature, start=(x, y, z - mm), depth_mm=1.0))


def timed(step, *arguments):
    began = time.process_time()
    return step(*arguments), (time.process_time() - began) * 1000


def main():
    with tempfile.TemporaryDirectory() as home:
        machine, limits, _ = teach_one_lathe(Plant(home))
    context = faced("ok", 0).context
    known = moved(limits, OPERATIONS // 2).feature
    faster = replace(known, feed_mm_rev=known.feed_mm_rev * 1.3)
    for size in (10, 100, 1000, 10_000):
        fleet, costs = Fleet(machine, limits, size), {}
        for cut in range(CUTS):
            lender, new = f"lathe-{cut * size // CUTS}", fleet.add(f"new-{cut}", cut / CUTS)
            first, *rest = fleet.scope[lender]
            _, ms = timed(fleet.take, {lender: [replace(first, version=cut + 2), *rest]})
            costs.setdefault("a change, in its own thread", []).append(ms)
            cases = {
                "own": (fleet.machine(lender), known),
                "borrowed": (new, known),
                "scaled": (new, faster),
            }
            for watch, (target, feature) in cases.items():
                choice, ms = timed(choose, fleet, target, context, limits.signature, False, feature)
                assert choice.watch == watch
                costs.setdefault(watch, []).append(ms)
        shown = (f"{name} {statistics.median(x):.2f} ({max(x):.2f})" for name, x in costs.items())
        print(f"{size} machines, median (and most) ms:", "; ".join(shown), flush=True)


if __name__ == "__main__":
    main()
