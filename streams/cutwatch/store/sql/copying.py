"""Copy every table from one database to another, of either kind."""

from collections.abc import Callable, Iterator
from datetime import datetime

import sqlalchemy as sa

from cutwatch.store.sql import tables
from cutwatch.store.sql.alarms.alarm_events import stored_time
from cutwatch.store.sql.database import Database

# A row may hold a megabyte, so few are in memory at once.
BATCH = 200
# Starting any role puts rows in these, so they do not show that a database is in use.
_BOOKKEEPING = (tables.limit_cache, tables.subscriptions, tables.last_rounds)


def holds_data(connection: sa.Connection) -> bool:
    own = (table for table in tables.metadata.sorted_tables if table not in _BOOKKEEPING)
    return any(connection.scalar(sa.select(sa.exists().select_from(table))) for table in own)


def copy_all(
    source: Database, target: sa.Connection, advance: Callable[[int], None]
) -> dict[str, int]:
    """Replace the target's rows with the source's as they stand at one moment. Returns counts."""
    for table in reversed(tables.metadata.sorted_tables):
        target.execute(sa.delete(table))
    counts = dict.fromkeys(sorted(tables.metadata.tables), 0)
    with source.read() as connection:
        hold_still(connection)
        for table in tables.metadata.sorted_tables:
            for count in copy_rows(connection, target, table):
                counts[table.name] += count
                advance(count)
            _continue_numbering(target, table)
    # Whatever Redis holds is of another moment, so the next `recompute` must fill it anew.
    target.execute(sa.update(tables.limit_cache).values(head=""))
    target.execute(sa.update(tables.subscriptions).values(holder=None))
    return counts


def copy_rows(
    source: sa.Connection, target: sa.Connection, table: sa.Table, *only: sa.ColumnElement[bool]
) -> Iterator[int]:
    """Copy a batch at each step, and yield its size."""
    found = source.execute(sa.select(table).where(*only).execution_options(yield_per=BATCH))
    for batch in found.mappings().partitions():
        rows = [{name: portable(value) for name, value in row.items()} for row in batch]
        target.execute(sa.insert(table), rows)
        yield len(rows)


def hold_still(connection: sa.Connection) -> None:
    """From here on, the connection sees the database as it stands at one moment."""
    level = "" if connection.dialect.name == "sqlite" else " ISOLATION LEVEL REPEATABLE READ"
    connection.exec_driver_sql(f"BEGIN{level}")


def portable(value: object) -> object:
    return stored_time(value) if isinstance(value, datetime) else value


def _continue_numbering(connection: sa.Connection, table: sa.Table) -> None:
    """PostgreSQL's sequences take no notice of rows that bring their own number."""
    column = table.autoincrement_column
    if connection.dialect.name == "postgresql" and column is not None:
        sequence = sa.func.pg_get_serial_sequence(table.name, column.name)
        # Never backwards: a sequence is not rolled back with a restore that fails.
        following = sa.func.greatest(sa.func.max(column) + 1, sa.func.nextval(sequence))
        connection.execute(sa.select(sa.func.setval(sequence, following, False)))
