"""A simulated plant in which tools fail, run through the same servers and roles as a real one."""

import hashlib
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count

from cutwatch import sim
from cutwatch.adapters.replay import replay
from cutwatch.api import Plant
from cutwatch.host.plant import hosted
from cutwatch.method.margins import FULL_SET
from cutwatch.method.samples import Stream, describe
from cutwatch.settings import Settings

SEED = 1
FLEET = sim.build_fleet(SEED)
JOB = sim.facing(4)
TEACHER = FLEET[0]
# What befalls each lathe's parts, over and over. Only the first lathe has cut this job before.
STORIES = (
    ("ok", "ok", "hold", "ok", "worn", "ok"),
    ("breakage", "ok", "ok", "slow", "ok", "ok", "ok"),
    ("cold", "groove", "ok", "ok", "ok", "ok", "ok", "ok"),
    ("ok", "fast", "collision", "ok", "ok", "ok", "ok"),
    ("ok", "ok", "ok", "missing", "ok", "ok", "inclusion", "ok", "ok"),
)
INTRODUCTION = (
    f"{len(FLEET)} simulated lathes are facing a shaft. Only {TEACHER.name} has made it before; "
    "the others borrow its limits."
)


@contextmanager
def running(settings: Settings, stop: threading.Event) -> Iterator[Callable[[], None]]:
    """Make parts in real time for the length of the block, which must call what it is given."""
    plant = Plant(settings)
    runs = ((lathe, sim.parameterisation_run(lathe, seed=SEED)) for lathe in FLEET)
    plant.calibrate(Stream(lathe.name, run, describe(run, simulated=True)) for lathe, run in runs)
    shifts = {lathe.name: _shift(lathe, story) for lathe, story in zip(FLEET, STORIES, strict=True)}
    with hosted(settings) as host, ThreadPoolExecutor(1) as pool:
        plant.learn(_part(TEACHER, "ok", number) for number in range(FULL_SET))
        host.wait_ready(stop)
        production = pool.submit(replay, host.kafka, shifts, 1.0, stop)

        def tend() -> None:
            host.tend()
            if production.done():
                production.result()

        try:
            yield tend
        finally:
            stop.set()


def _shift(lathe: sim.Lathe, story: tuple[str, ...]) -> Iterator[Stream]:
    for number in count():
        yield _part(lathe, story[number % len(story)], FULL_SET + number)


def _part(lathe: sim.Lathe, case: str, number: int) -> Stream:
    trace = sim.simulate(lathe, JOB, case, seed=number).trace
    context = describe(
        trace,
        program=JOB.name,
        program_digest=hashlib.sha256(JOB.program.encode()).hexdigest(),
        tool=JOB.tool,
        material=JOB.material,
        part=f"{lathe.name}-{number + 1:04}",
        simulated=True,
    )
    return Stream(lathe.name, trace, context)
