"""The demo's lathes, and the whole parts that they make."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import count

from cutwatch import sim
from cutwatch.lab.demo.magazine import with_stations
from cutwatch.model.limits import FULL_SET
from cutwatch.model.recording import Stream, describe

# About one fault an hour on each lathe.
LINE = sim.LineOptions(fault_rate=0.02, operator_rate=0.1)
# So many parts at the start have no fault but those of the story.
STORY_PARTS = 15
# A line is planned for so many parts, which is a shift's; then another follows.
PLANNED_PARTS = 400


@dataclass(frozen=True)
class DemoLathe:
    name: str
    seed: int
    job: sim.PartJob
    # So that a visitor need not wait an hour: by a part's number, its case and its tool's.
    story: Mapping[int, tuple[str, int]] = field(default_factory=dict)

    @property
    def centre(self) -> sim.TurningCentre:
        return sim.random_centre(self.seed)

    def parameterisation(self) -> Stream:
        run = sim.centre_parameterisation_run(self.centre, self.job, seed=self.seed)
        return Stream(self.name, run, describe(run, simulated=True))

    def teach_in(self) -> list[Stream]:
        planned = sim.plan_line(self.job, FULL_SET, seed=self.seed, line=LINE)
        return [self.part(conditions, None) for conditions in planned]

    def production(self) -> Iterator[Stream]:
        """The parts of a lathe that nothing stops."""
        return (self.part(*order) for order in self.orders())

    def orders(self) -> Iterator[tuple[sim.PartConditions, str]]:
        """The conditions and the name of each part that follows the teach-in, without end."""
        numbers = count(1)
        for seed in count(self.seed):
            planned = sim.plan_line(self.job, PLANNED_PARTS, seed=seed, line=LINE)
            for conditions, number in zip(planned[FULL_SET:], numbers, strict=False):
                if number in self.story:
                    case, tool = self.story[number]
                    conditions = replace(conditions, case=case, tool=self.job.tools[tool].name)
                elif number <= STORY_PARTS:
                    conditions = replace(conditions, case="ok", tool=None)
                yield conditions, f"{self.name}-{number:04}"

    def part(self, conditions: sim.PartConditions, name: str | None) -> Stream:
        trace = sim.make_part(self.centre, self.job, conditions).trace
        context = describe(trace, material=self.job.material, part=name, simulated=True)
        return Stream(self.name, trace, context)


ROUGHER, LARGE_DRILL = 0, 1
PIN = with_stations(sim.random_job(2))
TEACHER = DemoLathe("L1", 1, PIN)
# A collision needs no limits, so this lathe raises the first alarm while the others are taught.
NEWCOMER = DemoLathe("L2", 7, PIN, {1: ("collision", ROUGHER)})
TWIN = DemoLathe(
    "L3", 3, with_stations(sim.random_job(3, turrets=2)), {1: ("breakage", LARGE_DRILL)}
)
FORGING = DemoLathe(
    "L4", 4, with_stations(sim.random_job(4, forged=True)), {4: ("chipping", ROUGHER)}
)
# The lathe whose tool breaks comes first, while the newcomer still stands after its collision.
TAUGHT = (TWIN, TEACHER, FORGING)
