"""Remove a machine with all that it has, or one of its operations."""

from collections import Counter

import sqlalchemy as sa

from cutwatch.store.sql import tables
from cutwatch.store.sql.alarms import alarm_events
from cutwatch.store.sql.archive import machines
from cutwatch.store.sql.housekeeping.belongings import LINKS, owned_by


def hold_for_housekeeping(connection: sa.Connection, machine: str) -> None:
    """Take the locks in the order that everyone does, and have Redis filled anew afterwards.

    An update of the cache only writes records, so only a fill takes any away.
    """
    connection.execute(sa.update(tables.limit_cache).values(head=""))
    machines.lock(connection, machine)
    alarm_events.lock(connection)


def remove_machine(connection: sa.Connection, machine: str) -> Counter[str]:
    """Returns how many rows each table lost."""
    hold_for_housekeeping(connection, machine)
    owners = {tables.machines, *(owner for each in LINKS.values() for owner in each)}
    removed: Counter[str] = Counter()
    # Rows are found by their owners, so those go last.
    dependents_first = tables.metadata.sorted_tables[::-1]
    for table in sorted(dependents_first, key=owners.__contains__):
        for owned in owned_by(table, machine):
            removed[table.name] += connection.execute(sa.delete(table).where(owned)).rowcount
    return removed


def remove_operation(connection: sa.Connection, machine: str, operation: str) -> None:
    """Its limits, wear trend and overrides go. Its cuts stay in the archive, of no operation."""
    hold_for_housekeeping(connection, machine)
    unfiled = dict.fromkeys(("operation", "role", "admitted_by", "would_pass"))
    own = sa.update(tables.cuts).filter_by(operation=operation)
    connection.execute(own.values(**unfiled, awaits_limits=False))
    owned = tables.limit_versions, tables.wear_trends, tables.wear_cuts, tables.reaction_overrides
    for table in owned:
        connection.execute(sa.delete(table).filter_by(operation=operation))
    connection.execute(sa.delete(tables.operations).filter_by(id=operation))
