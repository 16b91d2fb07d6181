"""A lathe's ordinary production, and the drives that it calibrates."""

from dataclasses import replace
from functools import cache

from cutwatch import sim
from cutwatch.detection.engine import Engine
from cutwatch.jobs.calibrate import fit_teach_ins
from cutwatch.jobs.learn import read_teach_ins
from cutwatch.model.alarm import Alarm
from cutwatch.model.machine import Machine
from cutwatch.telemetry.clock import now
from parts import CENTRE, whole_part, with_signals

JOB = sim.random_job(2)


class OneMachine:
    """A catalogue with no limits."""

    def __init__(self, machine=None):
        self.known = machine or Machine(name="lathe")

    def machine(self, name):
        return self.known

    def limits(self, scope):
        return {}

    def program(self, digest):
        return None

    def include(self, program):
        assert program is None


def turned(case="ok", seed=100, job=JOB, **options):
    return whole_part(case, seed, None, job, machine="lathe", **options)


def ordinary_parts(count=5, **options):
    return [turned(seed=seed, **options) for seed in range(count)]


def cold_part(seed):
    made = sim.make_part(CENTRE, JOB, sim.PartConditions(seed=seed, coldness=1.0))
    return with_signals(replace(turned(), trace=made.trace))


def with_loads(stream, change):
    signals = stream.trace.signals
    loads = (role for role in signals if role.endswith(("torque", "current")))
    return with_signals(stream, **{role: change(signals[role]) for role in loads})


def calibrated_by(streams):
    catalogue = OneMachine()
    fitted = fit_teach_ins(catalogue, read_teach_ins(catalogue, streams))
    return catalogue.known.with_calibrations(fitted.get("lathe", ()))


@cache
def calibrated_lathe():
    return calibrated_by(ordinary_parts())


def collisions(machine, stream):
    events = Engine(OneMachine(machine), now).watch(stream)
    return [each for each in events if isinstance(each, Alarm) and each.kind == "collision"]
