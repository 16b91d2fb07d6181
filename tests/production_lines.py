"""Lines of whole parts with their truth: the shared data set's, and the simulator's own."""

import csv
from collections import defaultdict
from dataclasses import dataclass, field, replace

from cutwatch import sim
from cutwatch.api import Run, Stream, describe, read_run_list
from cutwatch.traces.plans import program_from_text

TAUGHT = 9
SHARED_LINES = ("bar", "forged", "twin", "moved", "meter", "log")
# The options of each kind's job, and of its line.
SIMULATED_LINES = {
    "bar": ({}, {}),
    "forged": ({"forged": True}, {}),
    "twin": ({"turrets": 2}, {}),
    "driven": ({"driven_tool": True}, {}),
    "sisters": ({}, {"sisters": True}),
    "moved": ({}, {}),
}
# Lines of bar work that are read from load meters, and their periods.
METERED_LINES = {"meter": 0.1, "quick_meter": 0.02, "sweep": 0.35, "log": 1.0}
SIMULATED_LINES |= dict.fromkeys(METERED_LINES, ({}, {}))
# The shared lines' faults that are no break.
SHARED_CAUSES = {
    "no_part": "no_contact",
    "small_drill_missing": "no_contact",
    "long_blank": "overload",
    "chipped": "chipping",
    "collision": "collision",
}
# A moved job's new lathe, and the job that it knows, have a seed this far from the line's.
OTHER_SEED = 1000


@dataclass(frozen=True)
class Fault:
    cause: str
    tool: str
    onset_s: float
    until_s: float
    tool_done_s: float


@dataclass(frozen=True)
class Part:
    run: Run | Stream
    case: str
    fault: Fault | None
    # Each cut's start and end in the material, and its tool.
    cuts: list[tuple[float, float, str]]
    # In lives, for the tools whose age is known.
    ages: dict[str, float]
    rougher: str

    @property
    def is_good(self):
        return self.fault is None and max(self.ages.values()) <= 1


@dataclass(frozen=True)
class Line:
    name: str
    taught: list[Run | Stream]
    parts: list[Part]
    parameterisation: list[Run | Stream] = field(default_factory=list)
    # Its machine has never made the job, and is judged by borrowed limits alone.
    moved: bool = False


def shared_line(data, name, *, parts=None, program=False, calibrated=False):
    """A line of the data set `whole-parts`. `parts` counts the taught ones too."""
    folder = data / "whole-parts" / name
    runs = read_run_list(folder / "runs.csv")[:parts]
    if program and (folder / "part.mpf").exists():
        runs = [replace(run, program=folder / "part.mpf") for run in runs]
    cuts = defaultdict(list)
    for row in _rows(folder / "cuts.csv"):
        cuts[row["file"]].append((float(row["start_s"]), float(row["end_s"]), row["tool"]))
    # Facing comes first, by the roughing insert.
    rougher = cuts[runs[0].name][0][2]
    made = []
    for run, row in zip(runs, _rows(folder / "truth.csv"), strict=False):
        fault = None
        if row["onset_s"]:
            times = (float(row[key] or 0) for key in ("onset_s", "until_s", "tool_done_s"))
            fault = Fault(SHARED_CAUSES.get(row["case"], "breakage"), row["tool"], *times)
        ages = {rougher: float(row["rough_wear"])}
        made.append(Part(run, row["case"], fault, cuts[row["file"]], ages, rougher))
    if name == "moved":
        options = {"parts": TAUGHT, "program": program, "calibrated": calibrated}
        return _moved(name, [shared_line(data, x, **options) for x in ("bar", "forged")], made)
    idle = [Run(folder / "parameterisation.parquet", runs[0].machine)] if calibrated else []
    return Line(name, runs[:TAUGHT], made[TAUGHT:], idle)


def simulated_line(kind, seed, parts, *, fault_rate=0.08, program=False, calibrated=False):
    """A random job on a random lathe. `parts` counts the taught ones too."""
    of_job, of_line = SIMULATED_LINES[kind]
    name, options = f"{kind} {seed}", sim.LineOptions(fault_rate=fault_rate, **of_line)

    def make(lathe_seed, job, count, line_seed):
        machine, centre = f"lathe-{lathe_seed}", sim.random_centre(lathe_seed)
        plan = program_from_text(job.program(1), f"{job.name}.mpf") if program else None
        recording = None
        if kind in METERED_LINES:
            recording = sim.RecordingOptions(METERED_LINES[kind], meters=sim.random_meters(seed))
        simulated = sim.production(
            centre, job, count, seed=line_seed, line=options, options=recording
        )
        made = [scored_part(machine, job, plan, x, f"{n:04}") for n, x in enumerate(simulated)]
        idle = [sim.centre_parameterisation_run(centre, job, seed=0)] if calibrated else []
        return made, [Stream(machine, trace, describe(trace)) for trace in idle]

    def line(lathe_seed, job, count):
        made, idle = make(lathe_seed, job, count, lathe_seed)
        return Line(name, [part.run for part in made[:TAUGHT]], made[TAUGHT:], idle)

    job, other = sim.random_job(seed, **of_job), seed + OTHER_SEED
    if kind != "moved":
        return line(seed, job, parts)
    known = [line(seed, job, TAUGHT), line(other, sim.random_job(other, forged=True), TAUGHT)]
    return _moved(name, known, make(other, job, parts, other + 1)[0])


def _moved(name, known, parts):
    taught = [run for line in known for run in line.taught]
    idle = [run for line in known for run in line.parameterisation]
    return Line(name, taught, parts, idle, moved=True)


def scored_part(machine, job, plan, part, name):
    named = {"program": f"{job.name}.mpf", "program_digest": plan.digest} if plan else {}
    context = describe(part.trace, material="steel", simulated=True, **named)
    fault = None
    if true := part.fault:
        ends = [cut.end_s for cut in part.cuts if cut.tool == true.tool]
        fault = Fault(true.cause, true.tool, true.onset_s, true.until_s, max(ends, default=0.0))
    cuts = [(cut.start_s, cut.end_s, cut.tool) for cut in part.cuts if cut.state == "sound"]
    rougher = part.conditions.reported_name(job.tools[0])
    stream = Stream(machine, part.trace, context, name, plan)
    return Part(stream, part.case, fault, cuts, dict(part.ages_lives), rougher)


def _rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))
