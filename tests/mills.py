"""Simulated milling runs, as the tests and the benchmark use them."""

from dataclasses import replace
from functools import cache

import numpy as np

from cutwatch import sim
from cutwatch.cutter.recording import Currents, Cutting, Example
from cutwatch.cutter.training.orders import train_orders
from cutwatch.model.signals import Trace
from cutwatch.traces import write_trace

THREE = ("good", "worn", "broken")
CUT = sim.MillCut(380, 110, 1.2)


def run(state, cutter="new", cut=CUT, seed=0, **options):
    trace = sim.simulate_mill(sim.build_cutter(cutter, state), cut, seed=seed, **options)
    recording = Currents(round(1 / trace.period_s), trace.signals, Cutting(**vars(cut)))
    return Example(f"{cutter}-{state}-{seed}.csv", recording, state, cutter)


@cache
def taught(states=THREE, cutters=8, seconds=2.0):
    """Each state on cutters of its own, at the corners of the paper's ranges."""
    return [
        run(state, f"{state}{number}", sim.MILL_CUTS[number % 8], seconds=seconds)
        for state in states
        for number in range(cutters)
    ]


def unseen(count, states=THREE, **options):
    """Other cutters, each with cutting data of its own from within those ranges."""
    return [
        run(states[number % len(states)], f"other{number}", sim.random_mill_cut(number), **options)
        for number in range(count)
    ]


def without(examples, *names):
    """The same runs with some of their cutting data not known."""
    blank = dict.fromkeys(names)
    return [
        replace(e, recording=replace(e.recording, cutting=replace(e.recording.cutting, **blank)))
        for e in examples
    ]


def with_current(recording, values):
    return replace(recording, signals={"spindle_current": values})


def save_runs(folder, examples, name="runs.csv"):
    """Write the runs as files; returns their list."""
    lines = ["file,state,tool,spindle_speed,feed,depth"]
    for each in examples:
        rows, rate_hz = np.arange(len(each.recording)), each.recording.rate_hz
        signals = {role: values.round(4) for role, values in each.recording.signals.items()}
        write_trace(Trace(1 / rate_hz, rows / rate_hz, rows, signals), folder / each.name)
        data = (str(value or "") for value in vars(each.recording.cutting).values())
        lines.append(",".join([each.name, each.state, each.tool, *data]))
    (folder / name).write_text("\n".join(lines) + "\n")
    return folder / name


@cache
def model():
    return train_orders(taught())
