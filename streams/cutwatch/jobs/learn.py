"""Archive the cuts of good traces as references."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import sqlalchemy as sa

from cutwatch.detection.engine import Engine
from cutwatch.detection.packing import pack
from cutwatch.detection.track import Event
from cutwatch.errors import InputError
from cutwatch.jobs.shelf import SampleShelf
from cutwatch.limits.naming import succession
from cutwatch.limits.naming.air_moves import POSITIONING_S
from cutwatch.limits.naming.rework import going_on
from cutwatch.limits.naming.sisters import sought_as
from cutwatch.limits.reference_set import Role
from cutwatch.limits.transfer.sources import Catalogue
from cutwatch.limits.whole_life import lives_of, shows_wear, with_life
from cutwatch.model.alarm import Alarm
from cutwatch.model.cut import Cut
from cutwatch.model.limits import Limits
from cutwatch.model.machine import Machine
from cutwatch.model.program import Program
from cutwatch.model.recording import Stream
from cutwatch.model.samples import CutSamples
from cutwatch.store.sql import tables
from cutwatch.store.sql.archive import cuts, machines, operations, programs, reference_sets, samples
from cutwatch.store.sql.archive.catalogue import StoredCatalogue
from cutwatch.store.sql.database import Database
from cutwatch.telemetry.clock import now

# How many of an operation's references are looked through for unlike layers.
MOST_LAYERED = 2000
# So many pieces of samples are in memory, and go into one statement.
PIECES_AT_ONCE = 200
# What is said of each of `Taught.unworn`.
NO_LIFE = "its load is too light or rose too little in these traces, so they teach it no life"


@dataclass(frozen=True)
class TeachIn:
    """What one trace has to teach."""

    name: str
    cuts: list[Cut]
    # By cut: where its pieces lie on the shelf.
    places: Mapping[str, Sequence[int]]
    shelf: SampleShelf
    # The cuts that were passed over, with their `why_no_reference`.
    skipped: list[Cut]
    collisions: list[Alarm]
    program: Program | None

    def pieces(self, cut: Cut) -> Iterator[CutSamples]:
        return (replace(self.shelf.get(at), cut=cut.id) for at in self.places.get(cut.id, ()))


@dataclass(frozen=True)
class Taught:
    operations: set[str]
    # The cuts that stay out of the references, as a person has called them bad.
    refused: set[str]
    # Of a whole life: the operations whose load did not rise over it.
    unworn: set[str]


@dataclass(frozen=True)
class _WithoutLimits:
    """A person has called these cuts good, so old limits have no say in them."""

    known: Catalogue

    def machine(self, name: str) -> Machine:
        machine = self.known.machine(name)
        return replace(machine, rework_until=None) if machine.rework_until else machine

    def limits(self, scope: str) -> Mapping[str, Sequence[Limits]]:
        return {}

    def program(self, digest: str) -> Program | None:
        return self.known.program(digest)


def read_teach_ins(catalogue: StoredCatalogue, streams: Iterable[Stream]) -> list[TeachIn]:
    """Find the cuts. Raises InputError if a trace holds none, or no trace a usable one."""
    engine = Engine(_WithoutLimits(catalogue), now)
    teach_ins: list[TeachIn] = []
    shelf = SampleShelf()
    unfound = "the cut signal is never on"
    for stream in streams:
        catalogue.include(stream.program)
        events: list[Event] = []
        places: dict[str, list[int]] = defaultdict(list)
        for event in engine.follow(stream):
            if isinstance(event, CutSamples):
                places[event.cut].append(shelf.put(event))
            else:
                events.append(event)
        collisions = [
            each for each in events if isinstance(each, Alarm) and each.kind == "collision"
        ]
        found = [event for event in events if isinstance(event, Cut)]
        if not teach_ins and stream.context.cut_signal_role not in stream.context.signals:
            unfound = "no load stands clear of the idle load"
        if not found and stream.context.by_path:
            raise InputError(f"{stream.name}: no cut found: no axis feeds")
        sound = [cut for cut in found if not cut.why_no_reference]
        usable = list({cut.id: cut for cut in succession.as_taught(sound)}.values())
        skipped = [cut for cut in found if cut.why_no_reference]
        teach_ins.append(
            TeachIn(stream.name, usable, places, shelf, skipped, collisions, stream.program)
        )
    if teach_ins and not any(teach_in.cuts for teach_in in teach_ins):
        first = teach_ins[0]
        cause = first.skipped[0].disturbance if first.skipped else unfound
        raise InputError(f"{first.name}: no cut can serve as a reference: {cause}")
    return teach_ins


def store(
    database: Database, teach_ins: Sequence[TeachIn], *, replace_old: bool, whole_life: bool = False
) -> Taught:
    """Archive all teach-ins or none. A `whole_life` runs from a new edge to a worn one."""
    taught: dict[str, list[str]] = defaultdict(list)
    refused: set[str] = set()
    unworn: set[str] = set()
    with database.write() as connection:
        names = sorted({cut.machine for teach_in in teach_ins for cut in teach_in.cuts})
        claimed = {name: machines.claim(connection, name) for name in names}
        teach_ins = [_with_free_ids(connection, teach_in) for teach_in in teach_ins]
        for program in {teach_in.program for teach_in in teach_ins if teach_in.program}:
            programs.add(connection, program)
        # All operations first, so that each cut is filed under the one that will judge its like.
        # A numbered sister finds its type's only if they are there before it.
        every = [cut for teach_in in teach_ins for cut in teach_in.cuts]
        for cut in sorted(every, key=lambda cut: len(sought_as(cut.context, ()))):
            operations.operation_of(connection, cut, create=True)
        for teach_in in teach_ins:
            pieces = (pack(piece) for cut in teach_in.cuts for piece in teach_in.pieces(cut))
            while some := list(islice(pieces, PIECES_AT_ONCE)):
                samples.add(connection, *some)
            for cut in teach_in.cuts:
                operation = operations.operation_of(connection, cut, create=False)
                assert operation
                taught[operation].append(cut.id)
                cuts.add_taught(
                    connection, cuts.as_taught(cut), claimed[cut.machine], teach_in.name
                )
        touched = set(taught)
        for operation, ids in sorted(taught.items()):
            before = reference_sets.load(connection, operation, ids)
            after = before.teach(ids, replace_old=replace_old)
            reference_sets.save(connection, before, after)
            refused |= set(ids) - after.having(Role.REFERENCE)
            own = (tables.cuts.c.operation == operation, tables.cuts.c.role == Role.REFERENCE)
            members = cuts.newest(connection, MOST_LAYERED, *own)
            touched.update(operations.split_layers(connection, operation, members))
        if whole_life or replace_old:
            life = [cut for cut in every if whole_life and cut.id not in refused]
            unworn = _note_lives(connection, touched, life, replace_old=replace_old)
        unfinished = going_on(_parts(connection, teach_ins))
        for operation in sorted(touched):
            operations.note_going_on(connection, operation, goes_on=operation in unfinished)
    return Taught(touched, refused, unworn if whole_life else set())


def _note_lives(
    connection: sa.Connection, names: set[str], life: Sequence[Cut], *, replace_old: bool
) -> set[str]:
    """Store what these cuts show of each operation's wear. Returns those that they show none of."""
    loads: dict[str, list[float]] = defaultdict(list)
    tools: dict[str, tuple[str, str | None]] = {}
    for cut in {cut.id: cut for cut in life if shows_wear(cut)}.values():
        operation = connection.scalar(sa.select(tables.cuts.c.operation).filter_by(id=cut.id))
        loads[str(operation)].append(cut.load or 0.0)
        tools[str(operation)] = cut.machine, cut.context.tool
    lives = dict.fromkeys(names) | lives_of(loads, tools)
    for name, taught in sorted(lives.items()):
        known = None if replace_old else operations.signature_of(connection, name).life
        operations.note_life(connection, name, with_life(known, taught) if taught else known)
    return {name for name, taught in lives.items() if not taught}


def _with_free_ids(connection: sa.Connection, teach_in: TeachIn) -> TeachIn:
    ids = {cut.id: cuts.free_id(connection, cut) for cut in teach_in.cuts}
    return replace(
        teach_in,
        cuts=[x if ids[x.id] == x.id else replace(x, id=ids[x.id]) for x in teach_in.cuts],
        places={ids[cut]: places for cut, places in teach_in.places.items() if cut in ids},
    )


def _parts(connection: sa.Connection, teach_ins: Sequence[TeachIn]) -> Iterator[list[str]]:
    """The operations of each trace and channel in their order, but for moves that may be air."""
    column = tables.cuts.c
    for teach_in in teach_ins:
        by_channel = defaultdict(list)
        for cut in teach_in.cuts:
            if cut.loaded or cut.end_s - cut.start_s >= POSITIONING_S:
                operation = connection.scalar(sa.select(column.operation).filter_by(id=cut.id))
                by_channel[cut.context.channel].append(str(operation))
        yield from by_channel.values()
