"""The most memory that is allocated while one cut is watched, by how long the cut lasts."""

import tracemalloc
from types import SimpleNamespace

import common  # noqa: F401
import numpy as np

from cutwatch import sim
from cutwatch.detection.engine import Engine
from cutwatch.model.machine import Machine
from cutwatch.model.recording import from_trace
from cutwatch.telemetry.clock import now
from parts import part

NEW_PLANT = SimpleNamespace(
    machine=lambda name: Machine(name=name), limits=lambda _: {}, program=lambda _: None
)


def peak_bytes(seconds):
    stream = part("A1", job=sim.facing(3))
    engine = Engine(NEW_PLANT, now)
    engine.apply("long", stream.context)
    second = from_trace(stream.trace, stream.context)[:125].copy()
    slots = np.zeros(len(second), np.intp)
    tracemalloc.start()
    for elapsed in range(seconds):
        second["sequence"] = np.arange(125) + 125 * elapsed
        second["x"], second["z"] = 0.0, second["sequence"] * 0.04
        for _ in engine.feed(second, slots):
            pass
    assert engine.tracks[0].cut.start_sequence < 125
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


if __name__ == "__main__":
    # Loads the kernel, which would count too.
    peak_bytes(1)
    for minutes in (1, 100):
        print(f"{minutes} min: {peak_bytes(60 * minutes) // 1000} kB")
