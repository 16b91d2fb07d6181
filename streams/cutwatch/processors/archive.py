"""Archive what the monitors report, and let a new operation find its references."""

import sqlalchemy as sa

from cutwatch.method import references
from cutwatch.method.margins import FULL_SET
from cutwatch.method.records import Cut, CutSamples, check_name
from cutwatch.method.verdict import JOINED, STANDING
from cutwatch.store import cuts, machines, operations, tables
from cutwatch.store.database import Database

# The references are sought among this many of the latest candidates.
CANDIDATES = 2 * FULL_SET


def archive(database: Database, event: Cut | CutSamples) -> None:
    """Store an event in one transaction. Storing it again changes nothing."""
    check_name("machine", event.machine)
    with database.write() as connection:
        if isinstance(event, CutSamples):
            cuts.add_samples(connection, event)
            return
        learning = _archive_cut(connection, event)
    if learning:
        _promote(database, learning, event)


def _archive_cut(connection: sa.Connection, cut: Cut) -> str | None:
    """Returns the cut's operation if the cut could become one of its references."""
    machine = machines.claim(connection, cut.machine)
    named = cut.disturbance not in (JOINED, STANDING)
    candidate = references.is_candidate(cut)
    operation = cut.operation
    state = operation and operations.state_of(connection, operation)
    if not state:
        create = named and (cut.learning or candidate)
        operation = operations.operation_of(connection, cut, create=create) if named else None
        state = operation and operations.state_of(connection, operation)
    candidate &= state == "learning"
    cuts.add(
        connection,
        cut,
        machine,
        operation=operation,
        role="candidate" if candidate else None,
        awaits_limits=cut.learning and cut.verdict != "alarm" and operation is not None,
    )
    if not (operation and candidate):
        return None
    members = cuts.newest(connection, CANDIDATES, *_candidates(operation))
    return operation if len(operations.split_layers(connection, operation, members)) == 1 else None


def _promote(database: Database, operation: str, cut: Cut) -> None:
    """Make the first candidates that agree the operation's provisional references.

    Comparing long cuts takes seconds, so it holds no lock.
    """
    waiting = _candidates(operation)
    with database.read() as connection:
        alike = references.alike(cuts.newest(connection, CANDIDATES, *waiting))
        if len(alike) < FULL_SET:
            return
        machine = machines.find(connection, cut.machine)
        candidates = cuts.recordings(
            connection, CANDIDATES, tables.cuts.c.id.in_([each.id for each in alike])
        )
    calibration = machine.calibration_for(cut.context.load_role) if machine else None
    if not (chosen := references.first_agreeing(candidates, calibration)):
        return
    with database.write() as connection:
        machines.claim(connection, cut.machine)
        if operations.state_of(connection, operation) == "learning":
            connection.execute(sa.update(tables.cuts).where(*waiting).values(role=None))
            ids = [recording.cut.id for recording in chosen]
            cuts.change(connection, ids, role="reference", awaits_limits=False)
            operations.change(connection, operation, state="provisional")


def _candidates(operation: str) -> tuple[sa.ColumnElement[bool], ...]:
    return tables.cuts.c.operation == operation, tables.cuts.c.role == "candidate"
