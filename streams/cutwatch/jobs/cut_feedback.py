"""Take operator feedback on a cut into the references, and undo a change of limits."""

from dataclasses import dataclass

import sqlalchemy as sa

from cutwatch.alarms.life_cycle import StateError, check_author
from cutwatch.errors import NotFoundError
from cutwatch.jobs.recompute.limits import level_of
from cutwatch.limits.proof.prover import proved_sensitivity
from cutwatch.limits.proof.wording import describe_proof, faults_named
from cutwatch.limits.reference_set import Role
from cutwatch.limits.transfer.sources import rests_on
from cutwatch.model.cut import Cut
from cutwatch.store.sql import tables
from cutwatch.store.sql.alarms import feedback
from cutwatch.store.sql.alarms.feedback import Feedback
from cutwatch.store.sql.archive import cut_list, machines, operations, reference_sets, versions


@dataclass(frozen=True)
class FeedbackOutcome:
    # What became of the references, for the person to read.
    message: str
    # The operation whose limits must now be rebuilt, if any.
    operation: str | None = None
    # The cut that was offered as a reference. Only the rebuild tells whether it is one.
    offered: str | None = None


def call_cut(connection: sa.Connection, cut_id: str, call: Feedback) -> FeedbackOutcome:
    check_author(call.who, call.comment)
    found = _claimed(connection, cut_id)
    operation = found.cut.operation
    if call.good and found.role is not Role.REFERENCE:
        if why := _unfit(connection, found.cut):
            feedback.record(connection, cut_id, call)
            return FeedbackOutcome(f"Noted, but the cut cannot be a reference: {why}.")
        operation = operation or operations.operation_of(connection, found.cut, create=True)
    before = reference_sets.load(connection, operation, [cut_id]) if operation else None
    feedback.record(connection, cut_id, call)
    if before and reference_sets.save(connection, before, before.call(cut_id, good=call.good)):
        if call.good:
            return FeedbackOutcome("The cut is offered as a reference.", operation, cut_id)
        return FeedbackOutcome("The cut is no longer a reference.", operation)
    if call.good:
        return FeedbackOutcome("The cut is a reference already.")
    return FeedbackOutcome("Noted. The cut is no reference, so the limits stay as they are.")


def admit(connection: sa.Connection, cut_id: str, engineer: str) -> FeedbackOutcome:
    """Make a held cut a reference, whatever the limits then cease to see."""
    found = _claimed(connection, cut_id)
    if found.role is not Role.HELD or not (operation := found.cut.operation):
        raise StateError("only a cut that is held for an engineer can be admitted")
    before = reference_sets.load(connection, operation)
    reference_sets.save(connection, before, before.admit(cut_id, engineer))
    return FeedbackOutcome("The cut is admitted.", operation, cut_id)


def told(connection: sa.Connection, outcome: FeedbackOutcome) -> str:
    """The outcome of the feedback in words, once the limits have been rebuilt."""
    if not outcome.operation:
        return outcome.message
    operation = versions.get_operation(connection, outcome.operation)
    if operations.is_stale(connection, operation.id):
        why = f" ({operation.failure})" if operation.failure else ""
        return f"{outcome.message} The limits are not rebuilt yet{why}, and stay as they were."
    message = outcome.message
    if outcome.offered:
        offered = cut_list.get(connection, outcome.offered)
        if offered.role is Role.HELD:
            return (
                "Noted, but the limits stay as they are: to hold this cut, they would have to pass "
                f"{faults_named(offered.would_pass)}. An engineer can decide on the cut's page."
            )
        message = "The cut is now a reference."
    if operation.proof and operation.proof.flaw and operation.reference_count > 1:
        return f"{message} This operation's cuts are {describe_proof(operation.proof)}."
    return message


def roll_back(connection: sa.Connection, operation: str, version: int) -> None:
    """Go back to an earlier version, with the references and the sensitivity that it had.

    So a later change builds on that version, and not on what was undone. If it rests on a cut
    that has since been called bad, or its proof no longer holds, it is left to be rebuilt. An
    engineer's choices stay as they are.
    """
    known = versions.get_operation(connection, operation)
    machine = machines.claim(connection, known.machine)
    column = tables.limit_versions.c
    found = versions.select(connection, column.version == version, column.operation == operation)
    if not found:
        raise NotFoundError(f"the operation {operation} has no limit version {version}")
    limits, used = found[0].limits, found[0].cuts
    if not rests_on(limits, machine, known.context.load_role):
        raise StateError(f"version {version} rests on a calibration that has been replaced")

    before = reference_sets.load(connection, operation, used)
    taught = sa.exists().where(tables.cuts.c.id.in_(used), tables.cuts.c.taught)
    after = before.roll_back(used, taught=bool(connection.scalar(sa.select(taught))))
    reference_sets.save(connection, before, after)
    operations.change(connection, operation, sensitivity=limits.sensitivity)
    operations.try_again(connection, tables.operations.c.scope == known.scope)
    proof = limits.curve and limits.curve.proof
    proved = not used or (proof and proof.sensitivity == proved_sensitivity(machine, limits))
    if proved and limits.choices == known.choices and after.having(Role.REFERENCE) == set(used):
        operations.put_in_force(connection, limits, len(used), level_of(limits, known))


def _claimed(connection: sa.Connection, cut_id: str) -> cut_list.Archived:
    machines.claim(connection, cut_list.get(connection, cut_id).cut.machine)
    # Read again under the machine's lock, as the archive may just have made it a reference.
    return cut_list.get(connection, cut_id)


def _unfit(connection: sa.Connection, cut: Cut) -> str | None:
    archived = sa.exists().where(tables.cut_samples.c.cut == cut.id)
    return cut.disturbance or (
        None if connection.scalar(sa.select(archived)) else "its samples are not archived"
    )
