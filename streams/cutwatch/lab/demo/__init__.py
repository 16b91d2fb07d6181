"""A simulated plant in which tools fail, run through the same servers and roles as a real one."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count

from cutwatch import sim
from cutwatch.adapters.replay import replay
from cutwatch.bus.addresses import find_addresses
from cutwatch.bus.kafka import Kafka
from cutwatch.jobs.planning.programs import announce
from cutwatch.jobs.plant import OfflinePlant
from cutwatch.lab.demo import mill
from cutwatch.model.limits import FULL_SET
from cutwatch.model.recording import Stream, describe
from cutwatch.settings import Settings
from cutwatch.traces.plans import program_from_text

SEED = 1
FLEET = sim.build_fleet(SEED)
TEACHER, NEWCOMER = FLEET[0], FLEET[-1]
FACING = sim.facing(4)
OLD_SHAFT = sim.shaft(25.0, sim.CONDITIONS[1], [sim.Condition(0.3, 2.0, 180.0)] * 2, 16.0)
NEW_SHAFT = sim.shaft(22.0, sim.CONDITIONS[5], [sim.Condition(0.25, 1.5, 200.0)] * 2, 20.0)
PROGRAMS = {job: program_from_text(job.program, job.name) for job in (FACING, OLD_SHAFT, NEW_SHAFT)}
# The simulated case of each lathe's parts, in a cycle.
STORIES = (
    ("ok", "ok", "hold", "ok", "worn", "ok"),
    ("missing", "ok", "breakage", "ok", "slow", "ok", "ok", "ok"),
    ("cold", "groove", "ok", "ok", "ok", "ok", "ok", "ok"),
    ("ok", "fast", "collision", "ok", "ok", "ok", "ok"),
    ("ok", "breakage", "ok", "ok", "ok"),
)
INTRODUCTION = (
    f"{len(FLEET)} simulated lathes. Only {TEACHER.name} has references, and the others borrow its "
    f"limits. {NEWCOMER.name} makes a shaft that no machine has made before. "
    f"The cutter of a mill, {mill.MACHINE}, wears and then chips."
)


def calibrate(settings: Settings) -> None:
    """Add the lathes to the plant, before its roles start."""
    runs = ((lathe, sim.parameterisation_run(lathe, seed=SEED)) for lathe in FLEET)
    OfflinePlant(settings).calibrate(
        Stream(lathe.name, run, describe(run, simulated=True)) for lathe, run in runs
    )


@contextmanager
def producing(
    settings: Settings, kafka: Kafka, stop: threading.Event, wait_ready: Callable[[], object]
) -> Iterator[Callable[[], None]]:
    """Make parts in real time for the length of the block.

    It is given a function to call now and then, which raises whatever has stopped production.
    """
    shifts = {lathe.name: _shift(lathe, story) for lathe, story in zip(FLEET, STORIES, strict=True)}
    with ThreadPoolExecutor(2) as pool:
        jobs = (FACING, OLD_SHAFT)
        taught = [_part(TEACHER, job, "ok", n) for job in jobs for n in range(FULL_SET)]
        # Once the monitor has compiled the kernel, teaching need not do so too.
        wait_ready()
        OfflinePlant(settings).learn(taught)
        announce(settings, find_addresses(settings).redis, PROGRAMS.values())
        production = pool.submit(replay, kafka, shifts, 1.0, stop)
        milling = pool.submit(mill.run_mill, settings, kafka, stop)

        def tend() -> None:
            for work in (production, milling):
                if work.done():
                    work.result()

        try:
            yield tend
        finally:
            stop.set()


def _shift(lathe: sim.Lathe, story: tuple[str, ...]) -> Iterator[Stream]:
    for number in count():
        job = NEW_SHAFT if lathe is NEWCOMER else FACING
        yield _part(lathe, job, story[number % len(story)], FULL_SET + number)


def _part(lathe: sim.Lathe, job: sim.Job, case: str, number: int) -> Stream:
    trace = sim.simulate(lathe, job, case, seed=number).trace
    context = describe(
        trace,
        program=job.name,
        program_digest=PROGRAMS[job].digest,
        tool=job.tool,
        material=job.material,
        part=f"{lathe.name}-{number + 1:04}",
        simulated=True,
    )
    return Stream(lathe.name, trace, context, program=PROGRAMS[job])
