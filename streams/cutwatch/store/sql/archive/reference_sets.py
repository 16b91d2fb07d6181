"""Reference sets in SQL. Claim the operation's machine before one is loaded to be changed."""

from collections import defaultdict
from collections.abc import Collection

import sqlalchemy as sa

from cutwatch.limits.reference_set import Member, ReferenceSet, Role, Stage
from cutwatch.store.sql import tables
from cutwatch.store.sql.alarms import feedback
from cutwatch.store.sql.archive import cuts, operations


def load(connection: sa.Connection, operation: str, also: Collection[str] = ()) -> ReferenceSet:
    """With every cut that has a role in the operation, and `also` these."""
    column = tables.cuts.c
    query = sa.select(*column["id", "role", "admitted_by", "would_pass"])
    rows = [
        *connection.execute(query.where(column.operation == operation, column.role.in_(Role))),
        *connection.execute(query.where(column.id.in_(also))),
    ]
    calls = feedback.of(connection, [row.id for row in rows if row.role != Role.CANDIDATE])
    members = {
        row.id: Member(
            row.role and Role(row.role),
            calls[row.id].good if row.id in calls else None,
            row.admitted_by,
            tuple(row.would_pass or ()),
        )
        for row in rows
    }
    return ReferenceSet(operation, Stage(operations.state_of(connection, operation) or ""), members)


def save(connection: sa.Connection, before: ReferenceSet, after: ReferenceSet) -> bool:
    """Store what a step changed. True if that outdates the operation's limits."""
    changed: dict[Member, list[str]] = defaultdict(list)
    for cut, member in after.members.items():
        if member != before.members[cut]:
            changed[member].append(cut)
    for member, ids in changed.items():
        cuts.change(
            connection,
            ids,
            operation=after.operation,
            role=member.role,
            admitted_by=member.admitted_by,
            would_pass=member.would_pass or None,
            **({"awaits_limits": False} if member.role is Role.REFERENCE else {}),
        )
    if after.stage != before.stage:
        update = sa.update(tables.operations).filter_by(id=after.operation)
        connection.execute(update.values(state=after.stage, obstacle=None))
    confirmed = (before.stage, after.stage) == (Stage.PROVISIONAL, Stage.CONFIRMED)
    outdated = confirmed or before.basis != after.basis
    if outdated:
        operations.change(connection, after.operation)
    return outdated
