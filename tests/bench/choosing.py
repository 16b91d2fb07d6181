"""What it costs to find a cut's limits, by how many machines use its tool and material."""

import tempfile
import time
from dataclasses import replace

from common import faced, teach_one_lathe

from cutwatch.api import Plant
from cutwatch.limits.transfer.sources import calibration_id, choose

OPERATIONS = 20


class Fleet:
    """Each machine has the same passes, and a drive of its own. `new` has made no part."""

    def __init__(self, machine, limits, size):
        self.machines, self.scope = {}, {}
        [fitted] = machine.calibrations
        for number, name in enumerate(["new", *(f"lathe-{n}" for n in range(size))]):
            taps = tuple(tap * (1 + number * 1e-5) for tap in fitted.inertia_taps)
            calibration = replace(fitted, inertia_taps=taps)
            self.machines[name] = replace(machine, name=name, calibrations=(calibration,))
            own = replace(limits, machine=name, calibration=calibration_id(calibration))
            if number:
                self.scope[name] = [
                    replace(own, operation=f"{name}-{n}", feature=moved(limits.feature, n))
                    for n in range(OPERATIONS)
                ]

    def machine(self, name):
        return self.machines[name]

    def limits(self, scope):
        return self.scope


def moved(feature, mm):
    x, y, z = feature.start
    return replace(feature, start=(x, y, z - mm))


def main():
    with tempfile.TemporaryDirectory() as home:
        machine, limits, _ = teach_one_lathe(Plant(home))
    context = faced("ok", 0).context
    known = moved(limits.feature, OPERATIONS // 2)
    cases = {
        "own": ("lathe-0", known),
        "borrowed": ("new", known),
        "scaled": ("new", replace(known, feed_mm_rev=known.feed_mm_rev * 1.3)),
    }
    for size in (10, 100, 1000, 10_000):
        fleet, costs = Fleet(machine, limits, size), {}
        for watch, (name, feature) in cases.items():
            cut = (fleet.machine(name), context, limits.signature, False, feature)
            assert choose(fleet, *cut).watch == watch
            began = time.process_time()
            for _ in range(3):
                choose(fleet, *cut)
            costs[watch] = f"{(time.process_time() - began) / 3 * 1000:.2f} ms"
        print(f"{size} machines:", costs, flush=True)


if __name__ == "__main__":
    main()
