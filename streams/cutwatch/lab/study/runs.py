"""The runs that a study is made of: simulated, or read from a labelled list."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from cutwatch import sim
from cutwatch.errors import InputError
from cutwatch.model.limits import FULL_SET
from cutwatch.model.recording import Stream, describe
from cutwatch.traces import Run, read_run_list

CALIBRATION, REFERENCE, GOOD = "calibration", "reference", "ok"

# The program's digest, the tool and the material: what the paper calls a cutting condition.
Condition = tuple[str | None, str | None, str | None]


@dataclass(frozen=True)
class Labelled:
    stream: Stream
    label: str


@dataclass(frozen=True)
class Runs:
    # Where the runs come from, in words.
    origin: str
    labelled: list[Labelled]

    @property
    def simulated(self) -> bool:
        return any(run.stream.context.simulated for run in self.labelled)

    @property
    def judged(self) -> list[Labelled]:
        return [run for run in self.labelled if run.label not in (CALIBRATION, REFERENCE)]

    @property
    def sources(self) -> list[str]:
        return sorted({stream.machine for stream in self.streams(REFERENCE)})

    @property
    def targets(self) -> list[str]:
        return sorted({run.stream.machine for run in self.judged})

    def streams(self, label: str) -> list[Stream]:
        return [run.stream for run in self.labelled if run.label == label]

    def references(self, machine: str, count: int) -> list[Stream]:
        """A machine's first references of each condition."""
        by_condition: dict[Condition, list[Stream]] = defaultdict(list)
        for stream in self.streams(REFERENCE):
            if stream.machine == machine:
                by_condition[condition_of(stream)].append(stream)
        return [stream for streams in by_condition.values() for stream in streams[:count]]


def condition_of(stream: Stream) -> Condition:
    return stream.context.program_digest, stream.context.tool, stream.context.material


def simulated_runs(seed: int, conditions: Iterable[int] = sim.CONDITIONS) -> Runs:
    """The paper's five lathes: for each condition nine references, a good and a grooved run."""
    jobs = [sim.facing(condition) for condition in conditions]
    labels = (*[REFERENCE] * FULL_SET, GOOD, "groove")
    labelled = []
    for lathe in sim.build_fleet(seed):
        idle = sim.parameterisation_run(lathe, seed=seed)
        stream = Stream(lathe.name, idle, describe(idle, simulated=True))
        labelled.append(Labelled(stream, CALIBRATION))
        labelled += [
            Labelled(_machine_part(lathe, job, label, part), label)
            for job in jobs
            for part, label in enumerate(labels)
        ]
    return Runs(f"simulated lathes, seed {seed}", labelled)


def listed_runs(path: Path, read: Callable[[list[Run]], Iterator[Stream]]) -> Runs:
    """Raises InputError, before any trace is read, if the list cannot make a study."""
    runs = read_run_list(path)
    labels = [run.extra.get("label", "").strip().casefold() for run in runs]
    choices = f"{CALIBRATION}, {REFERENCE}, {GOOD} or a fault's name"
    if "label" not in runs[0].extra:
        raise InputError(f"{path}: a study needs a column 'label', with {choices}")
    if "" in labels:
        raise InputError(f"{path}: {runs[labels.index('')].name} has no label; give {choices}")
    if REFERENCE not in labels:
        raise InputError(f"{path}: no run is labelled {REFERENCE}")
    if set(labels) <= {CALIBRATION, REFERENCE}:
        raise InputError(f"{path}: there is no run to judge; label some {GOOD} or as a fault")
    labelled = [Labelled(stream, label) for stream, label in zip(read(runs), labels, strict=True)]
    return Runs(f"the runs of {path.name}", labelled)


def _machine_part(lathe: sim.Lathe, job: sim.Job, label: str, part: int) -> Stream:
    trace = sim.simulate(lathe, job, GOOD if label == REFERENCE else label, seed=part).trace
    context = describe(
        trace,
        program=job.name,
        program_digest=job.name,
        tool=job.tool,
        material=job.material,
        simulated=True,
    )
    return Stream(lathe.name, trace, context, f"{job.name}, part {part + 1}")
