"""Archive the cuts of good traces as references."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from cutwatch.clock import now
from cutwatch.errors import InputError
from cutwatch.method.records import Alarm, Cut, CutSamples, Limits, Machine, Program
from cutwatch.method.reference_set import Role
from cutwatch.method.samples import Stream
from cutwatch.method.sources import Catalogue
from cutwatch.method.watcher import Watcher
from cutwatch.store import cuts, machines, operations, programs, reference_sets, tables
from cutwatch.store.catalogue import StoredCatalogue
from cutwatch.store.database import Database

# How many of an operation's references are looked through for unlike layers.
MOST_LAYERED = 2000
TAUGHT = "taught as good, and not judged"
CALLED_BAD = "a person has called it bad"


@dataclass(frozen=True)
class Lesson:
    """What one trace has to teach."""

    name: str
    cuts: list[Cut]
    samples: list[CutSamples]
    # The cuts that were passed over, with their `disturbance`.
    skipped: list[Cut]
    collisions: list[Alarm]
    program: Program | None


@dataclass(frozen=True)
class Taught:
    operations: set[str]
    # The cuts that stay out of the references, as a person has called them bad.
    refused: set[str]


@dataclass(frozen=True)
class _WithoutLimits:
    """A person has called these cuts good, so old limits have no say in them."""

    known: Catalogue

    def machine(self, name: str) -> Machine:
        return self.known.machine(name)

    def limits(self, scope: str) -> Mapping[str, Sequence[Limits]]:
        return {}

    def program(self, digest: str) -> Program | None:
        return self.known.program(digest)


def read_lessons(catalogue: StoredCatalogue, streams: Iterable[Stream]) -> list[Lesson]:
    """Find the cuts. Raises InputError if a trace holds none, or no trace a usable one."""
    watcher = Watcher(_WithoutLimits(catalogue), now)
    lessons = []
    for stream in streams:
        catalogue.include(stream.program)
        events = watcher.watch(stream)
        collisions = [event for event in events if isinstance(event, Alarm) and not event.cut]
        found = [event for event in events if isinstance(event, Cut)]
        if not found and stream.context.by_path:
            raise InputError(f"{stream.name}: no cut found: no axis feeds while the spindle turns")
        usable = {cut.id: cut for cut in found if not cut.disturbance}
        samples = [each for each in events if isinstance(each, CutSamples) and each.cut in usable]
        skipped = [cut for cut in found if cut.disturbance]
        lessons.append(
            Lesson(stream.name, list(usable.values()), samples, skipped, collisions, stream.program)
        )
    if lessons and not any(lesson.cuts for lesson in lessons):
        first = lessons[0]
        cause = first.skipped[0].disturbance if first.skipped else "the cut signal is never on"
        raise InputError(f"{first.name}: no cut can serve as a reference: {cause}")
    return lessons


def store(database: Database, lessons: Sequence[Lesson], *, replace_old: bool) -> Taught:
    """Archive all lessons or none."""
    taught: dict[str, list[str]] = defaultdict(list)
    refused: set[str] = set()
    with database.write() as connection:
        names = sorted({cut.machine for lesson in lessons for cut in lesson.cuts})
        claimed = {name: machines.claim(connection, name) for name in names}
        for program in {lesson.program for lesson in lessons if lesson.program}:
            programs.add(connection, program)
        # All operations first, so that each cut is filed under the one that will judge its like.
        for lesson in lessons:
            for cut in lesson.cuts:
                operations.operation_of(connection, cut, create=True)
        for lesson in lessons:
            cuts.add_samples(connection, *lesson.samples)
            for cut in lesson.cuts:
                operation = operations.operation_of(connection, cut, create=False)
                assert operation
                taught[operation].append(cut.id)
                unjudged = replace(
                    cut, verdict="unmonitored", reason=TAUGHT, watch=None, learning=False
                )
                cuts.add_taught(connection, unjudged, claimed[cut.machine])
        touched = set(taught)
        for operation, ids in sorted(taught.items()):
            before = reference_sets.load(connection, operation, ids)
            after = before.teach(ids, replace_old=replace_old)
            reference_sets.save(connection, before, after)
            refused |= set(ids) - after.having(Role.REFERENCE)
            own = (tables.cuts.c.operation == operation, tables.cuts.c.role == Role.REFERENCE)
            members = cuts.newest(connection, MOST_LAYERED, *own)
            touched.update(operations.split_layers(connection, operation, members))
    return Taught(touched, refused)
