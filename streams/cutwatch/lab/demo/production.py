"""Teach the demo's machines, and keep them working."""

import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager

from cutwatch.adapters.replay import replay
from cutwatch.bus.kafka import Kafka
from cutwatch.bus.sender import Sender
from cutwatch.jobs.plant import OfflinePlant
from cutwatch.lab.demo import mill
from cutwatch.lab.demo.lathes import FORGING, NEWCOMER, TAUGHT, TEACHER, TWIN, DemoLathe
from cutwatch.lab.demo.obeying import ObeyingLathe
from cutwatch.lab.demo.plc import SimulatedPlc
from cutwatch.settings import Settings

INTRODUCTION = (
    f"Four simulated lathes turn whole parts, each starting once it is taught. {NEWCOMER.name} has "
    f"no references, and borrows {TEACHER.name}'s limits. {TWIN.name} has two turrets, and "
    f"{FORGING.name} turns forgings. The cutter of a mill, {mill.MACHINE}, wears and then chips. "
    f"All lathes but {FORGING.name} are armed, and obey a simulated PLC over Modbus TCP: a tool of "
    f"{TWIN.name} will break, the lathe will stop, and a sister tool will come in."
)
# The first alarm comes before teaching takes a core.
HEAD_START_S = 2.0
# How long teaching may keep the interpreter from the PLCs, which adds to every delay shown.
SWITCH_S = 0.0005


def calibrate(settings: Settings) -> None:
    """Add the lathes that lend and borrow to the plant."""
    OfflinePlant(settings).calibrate(lathe.parameterisation() for lathe in (TEACHER, NEWCOMER))


@contextmanager
def producing(
    settings: Settings, kafka: Kafka, plcs: Mapping[str, SimulatedPlc], stop: threading.Event
) -> Iterator[Callable[[], None]]:
    """Make parts in real time for the length of the block, on a plant that is ready.

    It is given a function to call now and then, which raises whatever has stopped production.
    """

    def produce(lathe: DemoLathe) -> None:
        if lathe.name not in plcs:
            replay(kafka, {lathe.name: lathe.production()}, 1.0, stop)
            return
        sender = Sender(kafka)
        sender.connect("samples")
        ObeyingLathe(lathe, plcs[lathe.name]).produce(sender, stop)
        sender.flush_unless_forgotten()

    def tend() -> None:
        for work in list(works):
            if work.done():
                work.result()

    def start_the_others() -> None:
        stop.wait(HEAD_START_S)
        for lathe in TAUGHT:
            if not stop.is_set():
                OfflinePlant(settings).learn(lathe.teach_in())
                works.append(pool.submit(produce, lathe))
        if not stop.is_set():
            mill.run_mill(settings, kafka, stop)

    sys.setswitchinterval(SWITCH_S)
    with ThreadPoolExecutor(len(TAUGHT) + 2) as pool:
        works: list[Future[None]] = [pool.submit(produce, NEWCOMER)]
        starting = pool.submit(start_the_others)
        works.append(starting)
        try:
            yield tend
        finally:
            stop.set()
            # It may be about to hand the pool a lathe, which a pool that is closing refuses.
            wait([starting])
