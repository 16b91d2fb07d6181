"""One simulated whole part, and variants of it, for the tests of how cuts are named."""

from dataclasses import replace

from cutwatch import sim
from cutwatch.model.recording import Stream, describe
from cutwatch.sim.job import ConstantRpm

PIN = sim.random_job(1)
CENTRE = sim.random_centre(1)


def tool_of(prefix, last=False):
    return [tool.name for tool in PIN.tools if tool.name.startswith(prefix)][-1 if last else 0]


def pin(seed=100, job=PIN, machine="lathe", centre=CENTRE, **conditions):
    """The part's stream, and its truth."""
    made = sim.make_part(centre, job, sim.PartConditions(seed=seed, **conditions))
    return Stream(machine, made.trace, describe(made.trace, material="steel", simulated=True)), made


def taught_pins(job=PIN, count=9, **options):
    return [pin(seed, job, **options)[0] for seed in range(count)]


def only(*prefixes, job=PIN):
    """The job with only these tools."""
    stages = (uses for uses in job.stages if uses[0].tool.name.startswith(prefixes))
    return replace(job, stages=tuple(stages))


def with_moves(job, prefix, change):
    """The job with `change` applied to each move of the tools whose names begin so."""

    def changed(use):
        own = use.tool.name.startswith(prefix)
        return replace(use, moves=tuple(map(change, use.moves))) if own else use

    return replace(job, stages=tuple(tuple(map(changed, uses)) for uses in job.stages))


def at_speed(job, prefix, rpm):
    return with_moves(job, prefix, lambda move: replace(move, speed=ConstantRpm(rpm)))


def judged(plant, stream):
    [report] = plant.check([stream])
    return report


def operations(report):
    return [cut.operation for cut in report.cuts]
