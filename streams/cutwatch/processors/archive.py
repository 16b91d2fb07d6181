"""Archive what the monitors report, and let a new operation find its references."""

import sqlalchemy as sa

from cutwatch.method import references
from cutwatch.method.margins import FULL_SET
from cutwatch.method.records import Alarm, Cut, CutSamples, Event, Machine, check_name
from cutwatch.method.verdict import JOINED, STANDING
from cutwatch.processors.alarms import archive_alarm
from cutwatch.store import cuts, machines, operations, tables
from cutwatch.store.database import Database

# The references are sought among this many of the latest candidates.
CANDIDATES = 2 * FULL_SET


def archive(database: Database, event: Event) -> None:
    """Store an event in one transaction. Storing it again changes nothing."""
    if isinstance(event, Alarm):
        archive_alarm(database, event)
        return
    check_name("machine", event.machine)
    with database.write() as connection:
        if isinstance(event, CutSamples):
            cuts.add_samples(connection, event)
        else:
            _archive_cut(connection, event)


def _archive_cut(connection: sa.Connection, cut: Cut) -> None:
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
    if operation and candidate:
        _promote(connection, operation, machine, cut)


def _promote(connection: sa.Connection, operation: str, machine: Machine, cut: Cut) -> None:
    """Make the first candidates that agree the operation's provisional references."""
    waiting = (tables.cuts.c.operation == operation, tables.cuts.c.role == "candidate")
    if len(cuts.newest(connection, FULL_SET, *waiting)) < FULL_SET:
        return
    candidates = cuts.recordings(connection, CANDIDATES, *waiting)
    chosen = references.first_agreeing(candidates, machine.calibration_for(cut.context.load_role))
    if chosen:
        connection.execute(sa.update(tables.cuts).where(*waiting).values(role=None))
        ids = [recording.cut.id for recording in chosen]
        cuts.change(connection, ids, role="reference", awaits_limits=False)
        operations.change(connection, operation, state="provisional")
