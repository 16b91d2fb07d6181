"""Simulated lathes whose signals have meaningless names, among others that a control offers."""

from collections import Counter

import numpy as np

from cutwatch import sim
from cutwatch.adapters.discovery.behaviour.observed import Observed
from cutwatch.model.roles import channel_role, drive_of
from cutwatch.sim.parts.machine.meters import random_meters
from cutwatch.traces.mapping.changes import stated_work
from cutwatch.traces.mapping.described import Signal
from cutwatch.traces.mapping.units import measure_of

# A period, whether loads come from meters, the turrets, and whether a tool is driven.
KINDS = {
    "torque, 8 ms": (0.008, False, 1, False),
    "two turrets, 8 ms": (0.008, False, 2, False),
    "driven tool, 8 ms": (0.008, False, 1, True),
    "meters, 20 ms": (0.02, True, 1, False),
    "meters, 100 ms": (0.1, True, 1, False),
    "two turrets, meters, 100 ms": (0.1, True, 2, False),
    "meters, 1 s": (1.0, True, 1, False),
}


def part_of(kind, seed):
    period_s, metered, turrets, driven = KINDS[kind]
    meters = random_meters(seed) if metered else None
    options = sim.RecordingOptions(period_s, blocks=True, meters=meters)
    job = sim.random_job(seed, turrets=turrets, driven_tool=driven)
    return next(sim.production(sim.random_centre(seed), job, 1, seed=seed, options=options)).trace


def columns_of(trace):
    """Each role's values, with the work as text or numbers in every row."""
    columns = dict(trace.signals)
    for change in trace.changes:
        for base, value in stated_work(change).items():
            role = channel_role(change.channel, base)
            value = f"{value}.MPF" if base == "program" else value
            start = "" if isinstance(value, str) else 0 if base == "block" else 1
            columns.setdefault(role, np.full(len(trace), start, object))[change.row :] = value
    return {role: v for role, v in columns.items() if role != "spindle" or len(set(v)) > 1}


def decoys_of(trace, random):
    time, signals = trace.time, trace.signals
    feed = 60 * np.hypot(*(np.gradient(signals[axis], time) for axis in "xz"))
    return {
        "feed": feed.round(),
        "warmth": (35 + time / 200 + random.normal(0, 0.05, len(time))).round(1),
        "bus voltage": random.normal(600, 3, len(time)).round(1),
        "override": np.where(time < time[-1] / 3, 100.0, 110.0),
        "clock": (time * 1000).round(),
        "parts": 417.0 + (time > 0.97 * time[-1]),
        "coolant": (np.abs(signals["spindle_speed"]) > 50) * 1.0,
        "state": np.where(time < 0.5, "READY", "ACTIVE").astype(object),
        "zero": np.zeros(len(time)),
    }


def observed_of(columns, period_s):
    values, words = {}, {}
    for index, column in enumerate(columns.values()):
        if isinstance(column[-1], str):
            words[index], column = np.unique(column.astype(str), return_inverse=True)
        values[index] = column.astype(float)
    return Observed(period_s, [Signal(name) for name in columns], values, words)


def scrambled(trace, seed, **more):
    """What is observed, and what each signal really is."""
    random = np.random.default_rng(seed)
    columns = columns_of(trace) | decoys_of(trace, random) | more
    truth = [str(name) for name in random.permutation(list(columns))]
    named = {f"tag_{chr(97 + n % 22)}{chr(97 + n // 22)}q": columns[r] for n, r in enumerate(truth)}
    return observed_of(named, trace.period_s), truth


def place_of(role):
    """A load's unit cannot be told from its values."""
    return f"{drive_of(role)} load" if measure_of(role) == "load" else role


def score(found, truth, trace):
    """How many of the true roles are right, missed and wrong. Blocks are not looked for."""
    true = {place_of(role) for role in columns_of(trace) if not role.endswith("block")}
    given = {place_of(role): place_of(truth[choice.signal]) for role, choice in found.roles.items()}
    counts = Counter({"missed": len(true - given.keys())})
    counts.update("right" if role == real else "wrong" for role, real in given.items())
    return counts, {
        role: given.get(role) for role in true | given.keys() if given.get(role) != role
    }
