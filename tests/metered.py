"""A simulated job on a lathe whose control shows only load meters."""

from functools import cache

from cutwatch import sim
from cutwatch.api import Stream, describe

MACHINE, ROUGHER = "lathe-1", "ROUGH"
CENTRE, JOB = sim.random_centre(24), sim.random_job(22)
METERS = sim.LoadMeters(lag_s=0.08, base_rpm=2000.0)


@cache
def made(period_s, seed, case="ok", **conditions):
    options = sim.RecordingOptions(period_s, meters=METERS)
    return sim.make_part(CENTRE, JOB, sim.PartConditions(seed, case, **conditions), options)


def stream_of(part):
    return Stream(MACHINE, part.trace, describe(part.trace, material="steel"))


def good_parts(period_s, count=9):
    return [stream_of(made(period_s, seed)) for seed in range(count)]
