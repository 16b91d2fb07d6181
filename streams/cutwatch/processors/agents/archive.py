"""Archive what the monitors report, and let a new operation find its references."""

from collections.abc import Callable
from typing import NamedTuple

import sqlalchemy as sa

from cutwatch.detection.replay import Replay
from cutwatch.detection.verdict import MEANINGLESS
from cutwatch.limits import references
from cutwatch.limits.proof.prover import Prover
from cutwatch.limits.reference_set import Role, Stage, nominate
from cutwatch.limits.self_teaching import OVERDUE_CUTS, belies_references, obstacle, of_usual_length
from cutwatch.model.cut import Cut
from cutwatch.model.limits import FULL_SET
from cutwatch.model.machine import Machine
from cutwatch.model.names import check_name
from cutwatch.model.reasons import Why, code_of
from cutwatch.model.samples import PackedSamples
from cutwatch.store.sql import tables
from cutwatch.store.sql.archive import cuts, machines, operations, reference_sets, samples, versions
from cutwatch.store.sql.database import Database

# The references are sought among this many of the latest candidates.
CANDIDATES = 2 * FULL_SET
# It takes two layers of two cuts each to show that layers are unlike.
FEWEST_TO_SPLIT = 4
RETRY_CUTS = 3


def archive(
    database: Database,
    *events: Cut | PackedSamples,
    on_stored: Callable[[list[Cut]], None] = lambda cuts: None,
) -> None:
    """Store events as if one at a time. Storing one again changes nothing.

    They share one transaction. What follows a cut that teaches comes in a later one, as do machines
    that are new, or that a job has locked. `on_stored` gets the cuts of each, in order.
    """
    for machine in {event.machine for event in events}:
        check_name("machine", machine)
    while events:
        with database.write() as connection:
            claimed = machines.claim_some(connection, {event.machine for event in events})
            own = [event for event in events if event.machine in claimed]
            samples.add(connection, *(each for each in own if isinstance(each, PackedSamples)))
            turn = _name_turn(connection, [each for each in own if isinstance(each, Cut)])
            _add_cuts(connection, turn.judged, claimed)
            learning = _add_cuts(connection, turn.teaching, claimed)
            counts = cuts.count_candidates(connection, learning)
            ripe = [
                operation
                for operation, count in counts.items()
                if not _split(connection, operation, learning[operation], count)
                and count >= FULL_SET
            ]
        for operation in ripe:
            _promote(database, operation, learning[operation], counts[operation])
        on_stored([each.cut for each in (*turn.judged, *turn.teaching)])
        events = (*turn.later, *(event for event in events if event.machine not in claimed))


class _Named(NamedTuple):
    cut: Cut
    operation: str | None
    state: str | None


class _Turn(NamedTuple):
    """A machine's cuts that change no operation, then one that may, and those after that one."""

    judged: list[_Named]
    teaching: list[_Named]
    later: list[Cut]


def _name_turn(connection: sa.Connection, ended: list[Cut]) -> _Turn:
    states = operations.states_of(connection, {cut.operation for cut in ended if cut.operation})
    turn, seen, done = _Turn([], [], []), set(), set()
    for cut in ended:
        if cut.machine in done or cut.id in seen:
            done.add(cut.machine)
            turn.later.append(cut)
            continue
        seen.add(cut.id)
        operation = cut.operation if cut.operation in states else _name(connection, cut)
        if operation and operation not in states:
            states |= operations.states_of(connection, [operation])
        named = _Named(cut, operation, states[operation] if operation else None)
        if named.state == Stage.LEARNING or _unteaches(named):
            done.add(cut.machine)
        (turn.teaching if cut.machine in done else turn.judged).append(named)
    return turn


def _unteaches(named: _Named) -> bool:
    return named.state == Stage.PROVISIONAL and belies_references(named.cut)


def _add_cuts(
    connection: sa.Connection, ended: list[_Named], claimed: dict[str, Machine]
) -> dict[str, Cut]:
    """Returns, by operation, the cuts that could become references."""
    rows, learning = [], {}
    for cut, operation, state in ended:
        role = _role(connection, cut, operation, state) if operation and state else None
        if operation and role:
            learning[operation] = cut
        awaits = cut.learning and cut.verdict != "alarm" and operation is not None
        machine = claimed[cut.machine]
        rows.append(cuts.row_of(cut, machine, operation=operation, role=role, awaits_limits=awaits))
    cuts.add_rows(connection, rows)
    for each in ended:
        if each.operation and each.cut.learning and each.state == Stage.LEARNING:
            _explain(connection, each.operation)
        elif each.operation and _unteaches(each):
            before = reference_sets.load(connection, each.operation)
            reference_sets.save(connection, before, before.start_again())
    if missed := {
        x.operation for x in ended if code_of(x.cut.why_not_ok) is Why.LIMITS_UNREACHABLE
    }:
        operations.try_again(connection, tables.operations.c.id.in_(missed))
    return learning


def _role(connection: sa.Connection, cut: Cut, operation: str, state: str) -> Role | None:
    if cut.loaded or not nominate(cut, state, part_felt=True):
        return nominate(cut, state)
    return nominate(cut, state, part_felt=cuts.felt_part_since_last(connection, cut, operation))


def _explain(connection: sa.Connection, operation: str) -> None:
    """Say why the operation is still learning, if that is overdue. Finishing clears it."""
    own = tables.cuts.c.operation == operation
    enough = sa.select(tables.cuts.c.id).where(own).offset(OVERDUE_CUTS - 1).limit(1)
    if connection.scalar(enough):
        candidates = cuts.count_candidates(connection, [operation]).get(operation, 0)
        latest = cuts.newest(connection, OVERDUE_CUTS, own)
        # These are from before it began to learn again.
        since = [cut for cut in latest if cut.learning or not (cut.operation or _was_taught(cut))]
        if why := obstacle(since, candidates):
            operations.note_obstacle(connection, operation, why)


def _was_taught(cut: Cut) -> bool:
    return code_of(cut.why_not_ok) is Why.TAUGHT


def _name(connection: sa.Connection, cut: Cut) -> str | None:
    if code_of(cut.why_no_reference) in (Why.JOINED, *MEANINGLESS):
        return None
    create = cut.learning or nominate(cut, Stage.LEARNING, part_felt=True) is not None
    return operations.operation_of(connection, cut, create=create)


def _split(connection: sa.Connection, operation: str, cut: Cut, candidates: int) -> bool:
    """Whether the operation has proved to be unlike layers. A planned cut has only one."""
    if cut.feature or candidates < FEWEST_TO_SPLIT:
        return False
    members = cuts.newest(connection, CANDIDATES, *_candidates(operation))
    return len(operations.split_layers(connection, operation, members)) > 1


def _promote(database: Database, operation: str, cut: Cut, count: int) -> None:
    """Make the first candidates that agree the operation's provisional references.

    Comparing long cuts takes seconds, so it holds no lock.
    """
    waiting = _candidates(operation)
    with database.read() as connection:
        alike = of_usual_length(cuts.newest(connection, CANDIDATES, *waiting))
        if len(alike) < FULL_SET or not _worth_comparing(count):
            return
        machine = machines.find(connection, cut.machine) or Machine(name=cut.machine)
        known = versions.get_operation(connection, operation)
        candidates = cuts.recordings(
            connection, CANDIDATES, tables.cuts.c.id.in_([each.id for each in alike])
        )
    prover = Prover(machine, known.limits(machine), Replay)
    if not (chosen := references.first_agreeing(prover, candidates)):
        return
    with database.write() as connection:
        if not (
            machines.lock(connection, cut.machine) and operations.state_of(connection, operation)
        ):
            return
        before = reference_sets.load(connection, operation)
        reference_sets.save(connection, before, before.choose(chosen))


def _worth_comparing(count: int) -> bool:
    """Comparing is costly, so once it has long failed it is done only at every third cut."""
    return count <= CANDIDATES or count % RETRY_CUTS == 0


def _candidates(operation: str) -> tuple[sa.ColumnElement[bool], ...]:
    return tables.cuts.c.operation == operation, tables.cuts.c.role == Role.CANDIDATE
