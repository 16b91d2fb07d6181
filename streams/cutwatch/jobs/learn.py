"""Archive the cuts of good traces as references."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import sqlalchemy as sa

from cutwatch.clock import now
from cutwatch.errors import InputError
from cutwatch.method.records import Alarm, Cut, CutSamples, Limits, Machine, Program
from cutwatch.method.samples import Stream
from cutwatch.method.sources import Catalogue
from cutwatch.method.watcher import Watcher
from cutwatch.store import cuts, machines, operations, programs, tables
from cutwatch.store.catalogue import StoredCatalogue
from cutwatch.store.database import Database

# How many of an operation's references are looked through for unlike layers.
MOST_LAYERED = 2000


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


def store(database: Database, lessons: Sequence[Lesson], *, replace_old: bool) -> set[str]:
    """Archive all lessons or none; returns the operations that they touched."""
    touched: set[str] = set()
    with database.write() as connection:
        names = sorted({cut.machine for lesson in lessons for cut in lesson.cuts})
        claimed = {name: machines.claim(connection, name) for name in names}
        for program in {lesson.program for lesson in lessons if lesson.program}:
            programs.add(connection, program)
        for lesson in lessons:
            for samples in lesson.samples:
                cuts.add_samples(connection, samples)
            for cut in lesson.cuts:
                operation = operations.operation_of(connection, cut, create=True)
                assert operation
                if operation not in touched:
                    touched.add(operation)
                    _confirm(connection, operation, replace_old)
                good = replace(cut, verdict="ok", reason=None, learning=False)
                cuts.add(connection, good, claimed[cut.machine])
                cuts.change(
                    connection, [cut.id], operation=operation, role="reference", awaits_limits=False
                )
        for operation in sorted(touched):
            own = (tables.cuts.c.operation == operation, tables.cuts.c.role == "reference")
            members = cuts.newest(connection, MOST_LAYERED, *own)
            touched.update(operations.split_layers(connection, operation, members))
    return touched


def _confirm(connection: sa.Connection, operation: str, replace_old: bool) -> None:
    operations.change(connection, operation, state="confirmed")
    update = sa.update(tables.cuts).filter_by(operation=operation)
    if replace_old:
        connection.execute(update.values(role=None))
    else:
        connection.execute(update.filter_by(role="candidate").values(role=None))
        # More references may show that an outlier was not so odd after all.
        connection.execute(update.filter_by(role="outlier").values(role="reference"))
