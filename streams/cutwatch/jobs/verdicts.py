"""Take a person's word on a cut or an alarm into the references, and undo a change of limits."""

from dataclasses import dataclass

import sqlalchemy as sa

from cutwatch.errors import NotFoundError
from cutwatch.jobs.limits import level_of
from cutwatch.method.life_cycle import StateError, check_author
from cutwatch.method.margins import FEWEST_TO_ALARM
from cutwatch.method.records import Cut
from cutwatch.method.sources import calibration_id
from cutwatch.store import (
    cut_list,
    cuts,
    machines,
    operations,
    tables,
    verdicts,
    versions,
)
from cutwatch.store.verdicts import Call


@dataclass(frozen=True)
class Outcome:
    # What became of the references, for the person to read.
    message: str
    # The operation whose limits must now be rebuilt, if any.
    operation: str | None = None


def call_cut(connection: sa.Connection, cut_id: str, call: Call) -> Outcome:
    check_author(call.who, call.comment)
    machines.claim(connection, cut_list.get(connection, cut_id).cut.machine)
    # Read again under the machine's lock, as the archive may just have made it a reference.
    found = cut_list.get(connection, cut_id)
    verdicts.record(connection, cut_id, call)
    if call.good:
        if found.role == "reference" and found.call and found.call.good:
            return Outcome("The cut is a reference already.")
        return _admit(connection, found.cut)
    cuts.change(connection, [cut_id], role=None)
    if found.role != "reference" or not (operation := found.cut.operation):
        return Outcome("Noted. The cut is no reference, so the limits stay as they are.")
    operations.change(connection, operation)
    _learn_if_few(connection, operation)
    return Outcome("The cut is no longer a reference.", operation)


def roll_back(connection: sa.Connection, operation: str, version: int) -> None:
    """Make an earlier version current, with the references and the sensitivity that it had.

    So a later change builds on that version, and not on what was undone. A cut that has since
    been called bad stays out of the references, and so out of the next version.
    """
    known = versions.get_operation(connection, operation)
    machine = machines.claim(connection, known.machine)
    column = tables.limit_versions.c
    found = versions.select(connection, column.version == version, column.operation == operation)
    if not found:
        raise NotFoundError(f"the operation {operation} has no limit version {version}")
    limits, used = found[0].limits, found[0].cuts
    if limits.calibration != calibration_id(machine.calibration_for(known.context.load_role)):
        raise StateError(f"version {version} rests on a calibration that has been replaced")

    bad = {cut for cut, call in verdicts.of(connection, used).items() if not call.good}
    present = sa.update(tables.cuts).filter_by(operation=operation, role="reference")
    connection.execute(present.values(role=None))
    cuts.change(connection, [cut for cut in used if cut not in bad], role="reference")
    connection.execute(
        sa.update(tables.operations).filter_by(id=operation),
        {
            "limit_version": version,
            "reference_count": len(used),
            "sensitivity": limits.sensitivity,
            "level": level_of(limits),
            "stale": False,
            "published": False,
        },
    )
    _learn_if_few(connection, operation)


def _admit(connection: sa.Connection, cut: Cut) -> Outcome:
    if cut.disturbance:
        return Outcome(f"Noted, but the cut cannot be a reference: {cut.disturbance}.")
    if not connection.scalar(sa.select(sa.exists().where(tables.cut_samples.c.cut == cut.id))):
        return Outcome("Noted, but the cut cannot be a reference: its samples are not archived.")
    operation = cut.operation or operations.operation_of(connection, cut, create=True)
    assert operation
    cuts.change(connection, [cut.id], operation=operation, role="reference", awaits_limits=False)
    operations.change(connection, operation)
    return Outcome("The cut is now a reference, and the limits hold it.", operation)


def _learn_if_few(connection: sa.Connection, operation: str) -> None:
    """An operation that is left with too few references would otherwise stay blind for good."""
    count = sa.select(sa.func.count()).select_from(tables.cuts)
    left = connection.scalars(count.filter_by(operation=operation, role="reference")).one()
    if left < FEWEST_TO_ALARM:
        update = sa.update(tables.operations).filter_by(id=operation)
        connection.execute(update.values(state="learning"))
