"""Which rows belong to a machine. The columns' names tell, so a new table needs no entry here."""

from collections.abc import Iterator

import sqlalchemy as sa

from cutwatch.store.sql import tables

# A column with one of these names holds the id of a row of these tables.
LINKS = {
    "operation": (tables.operations,),
    "cut": (tables.cuts,),
    "alarm": (tables.alarms,),
    "subject": (tables.cuts, tables.alarms),
}


def machine_column(table: sa.Table) -> sa.Column[str] | None:
    return table.c.name if table is tables.machines else table.c.get("machine")


def owned_by(table: sa.Table, machine: str) -> Iterator[sa.ColumnElement[bool]]:
    """Each way in which a row may be the machine's; none for a table of the whole plant."""
    own = machine_column(table)
    if own is not None:
        yield own == machine
    for name, owners in LINKS.items() if own is None or own.nullable else ():
        for owner in owners if name in table.c else ():
            ids = sa.select(owner.c.id).where(owner.c.machine == machine)
            yield table.c[name].in_(ids)


def naming_tables() -> list[tuple[sa.Table, sa.Column[str]]]:
    """Those that have a machine's name in a column, each before any that refers to it."""
    found = ((table, machine_column(table)) for table in tables.metadata.sorted_tables)
    return [(table, column) for table, column in found if column is not None]


def is_known(connection: sa.Connection, machine: str) -> bool:
    """A machine may have alarms or a cutter's state, and yet no row of its own."""
    return any(
        connection.scalar(sa.select(sa.exists().where(column == machine)))
        for table, column in naming_tables()
        # That still tells of a machine that was removed.
        if table is not tables.changes
    )
