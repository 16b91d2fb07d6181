"""What it costs to find a cut's limits, by how many machines use its tool and material."""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import common  # noqa: F401

from cutwatch import sim
from cutwatch.limits.transfer.sources import calibration_id, choose
from cutwatch.settings import VARIABLES
from cutwatch.store.sql.archive import operations
from cutwatch.store.sql.archive.catalogue import StoredCatalogue
from cutwatch.store.sql.database import Database
from parts import good_parts, parameterisation, planned
from sites import open_site

JOB = sim.facing(3)
OPERATIONS = 20


class Fleet:
    """Each machine has the same passes, and a drive of its own. `new` has made no part."""

    def __init__(self, machine, limits, size):
        self.machines, self.scope = {}, {}
        for number, name in enumerate(["new", *(f"lathe-{n}" for n in range(size))]):
            taps = tuple(tap * (1 + number * 1e-5) for tap in machine.calibration.inertia_taps)
            calibration = replace(machine.calibration, inertia_taps=taps)
            self.machines[name] = replace(machine, name=name, calibration=calibration)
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
    with (
        tempfile.TemporaryDirectory() as home,
        open_site(Path(home), dict.fromkeys(VARIABLES)) as site,
    ):
        plant = site.plant
        plant.calibrate([parameterisation("A1")])
        streams = [planned(each, JOB.program) for each in good_parts("A1", job=JOB)]
        plant.learn(streams)
        with Database(plant.settings) as database, database.read() as connection:
            machine = StoredCatalogue(database).machine("A1")
            [limits] = operations.current_limits(connection)
    known = moved(limits.feature, OPERATIONS // 2)
    cases = {
        "own": ("lathe-0", known),
        "borrowed": ("new", known),
        "scaled": ("new", replace(known, feed_mm_rev=known.feed_mm_rev * 1.3)),
    }
    for size in (10, 100, 1000, 10_000):
        fleet, costs = Fleet(machine, limits, size), {}
        for watch, (name, feature) in cases.items():
            cut = (fleet.machine(name), streams[0].context, limits.signature, False, feature)
            assert choose(fleet, *cut).watch == watch
            began = time.process_time()
            for _ in range(3):
                choose(fleet, *cut)
            costs[watch] = f"{(time.process_time() - began) / 3 * 1000:.2f} ms"
        print(f"{size} machines:", costs, flush=True)


if __name__ == "__main__":
    main()
