"""The plant's simulated machines and their parts. Two parts in three have a fault."""

from dataclasses import replace
from functools import cache

from cutwatch import sim
from cutwatch.model.recording import Stream, describe
from parts import good_parts, parameterisation, part

# Lathes with one channel, by the simulated lathe that each is a copy of.
LATHES = {f"lathe-{number}": f"A{number % 3 + 1}" for number in range(18)}
CASES = ("breakage", "ok", "groove", "missing", "hold", "collision", "inclusion", "ok", "breakage")
PART_S = 4.4

# A turning centre whose two channels cut at the same time, each on a spindle of its own.
TWIN = "twin"
# Each case, and the channel whose tool it befalls.
TWIN_CASES = (("breakage", 2), ("ok", None), ("missing_tool", 1))
TWIN_CASES += (("missing_tool", 2), ("ok", None), ("missing_tool", 1))
CENTRE = sim.random_centre(1)

MACHINES = (*LATHES, TWIN)
REFERENCES = 9
# Parts that are judged have seeds from here on, so none is a reference.
FIRST_SEED = 100


def _twin_job():
    """Of a whole part only the facing and the drilling of its back, so it takes about `PART_S`."""
    whole = sim.random_job(1, turrets=2)
    on_sub_spindle = [use for use in whole.uses if use.spindle == 2]
    return replace(whole, stages=((whole.uses[0], on_sub_spindle[-1]),))


TWIN_JOB = _twin_job()


@cache
def _twin_part(seed, case="ok", channel=None):
    tool = channel and TWIN_JOB.uses[channel - 1].tool.name
    made = sim.make_part(CENTRE, TWIN_JOB, sim.PartConditions(seed=seed, case=case, tool=tool))
    # The trace itself names each channel's tool.
    names = {"program": TWIN_JOB.name, "program_digest": TWIN_JOB.name}
    context = describe(made.trace, material=TWIN_JOB.material, simulated=True, **names)
    return Stream(TWIN, made.trace, context)


def nth_part(machine, number, case=None):
    """A machine goes through its cases in turn. `case` overrides a lathe's."""
    if machine == TWIN:
        turn = number % len(TWIN_CASES)
        return _twin_part(FIRST_SEED + turn, *TWIN_CASES[turn])
    turn = number % len(CASES)
    return part(LATHES[machine], case or CASES[turn], FIRST_SEED + turn, machine=machine)


def teach(plant, lathes=LATHES):
    """Calibrate these lathes and the twin, and give each limits of its own."""
    runs = [parameterisation(LATHES[name], name) for name in lathes]
    idle = sim.centre_parameterisation_run(CENTRE, TWIN_JOB, seed=0)
    plant.calibrate([*runs, Stream(TWIN, idle, describe(idle))])
    good = [s for name in lathes for s in good_parts(LATHES[name], REFERENCES, machine=name)]
    plant.learn([*good, *map(_twin_part, range(REFERENCES))])
