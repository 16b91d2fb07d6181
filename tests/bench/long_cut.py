"""The most memory that is allocated while one cut is watched, by how long the cut lasts."""

import tracemalloc
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
from common import JOB

from cutwatch.detection.engine import Engine
from cutwatch.model.cut import Cut
from cutwatch.model.frames import frames_of
from cutwatch.model.machine import Machine
from cutwatch.telemetry.clock import now
from parts import part, with_rows

SAMPLES_A_SECOND = 125
MM_A_SAMPLE = 0.04
NEW_PLANT = SimpleNamespace(
    machine=lambda name: Machine(name=name), limits=lambda _: {}, program=lambda _: None
)


def peak_bytes(seconds):
    stream = part("A1", job=JOB)
    engine = Engine(NEW_PLANT, now)
    engine.apply("long", stream.context)
    second = with_rows(stream, slice(SAMPLES_A_SECOND)).trace
    slots = np.array([engine.slot("long")])
    tracemalloc.start()
    for elapsed in range(seconds):
        sequence = np.arange(SAMPLES_A_SECOND) + SAMPLES_A_SECOND * elapsed
        feeding = {**second.signals, "x": np.zeros(SAMPLES_A_SECOND), "z": sequence * MM_A_SAMPLE}
        trace = replace(second, sequence=sequence, signals=feeding)
        for event in engine.feed(frames_of(trace, stream.context.stream, 0.0), slots):
            assert not isinstance(event, Cut), "it must stay one cut"
        assert engine.is_cutting("long")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


if __name__ == "__main__":
    # Loads the kernel first, so that its memory is not counted.
    peak_bytes(1)
    for minutes in (1, 100):
        print(f"{minutes} min: {peak_bytes(60 * minutes) // 1000} kB")
