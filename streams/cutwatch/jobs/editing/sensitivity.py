"""Set how narrow limits are. Rebuild afterwards."""

import sqlalchemy as sa

from cutwatch.model.changes import Author, ChangeKind
from cutwatch.store.sql.archive import changes, machines, operations, versions


def set_operation_sensitivity(
    connection: sa.Connection, operation: str, value: float | None, author: Author
) -> None:
    """With no value, it has its machine's again."""
    machine = versions.get_operation(connection, operation).machine
    machines.lock(connection, machine)
    operations.change(connection, operation, sensitivity=value)
    kind = ChangeKind.SENSITIVITY if value else ChangeKind.MACHINES_SENSITIVITY
    changes.record(connection, author, kind, machine, operation, value=value or 0.0)


def set_machine_sensitivity(
    connection: sa.Connection, machine: str, value: float, author: Author
) -> None:
    machines.change(connection, machine, sensitivity=value)
    operations.outdate(connection, machine)
    changes.record(connection, author, ChangeKind.SENSITIVITY, machine, value=value)
