"""Counts of what waits in the database, for metrics and for `cutwatch doctor`."""

import sqlalchemy as sa

from cutwatch.alarms.life_cycle import RANK
from cutwatch.store.sql.alarms import deliveries
from cutwatch.store.sql.database import Database
from cutwatch.store.sql.tables import alarms, operations, subscriptions


def waiting_deliveries(database: Database) -> dict[str, int]:
    with database.read() as connection:
        names = connection.scalars(sa.select(subscriptions.c.name))
        return dict.fromkeys(names, 0) | deliveries.backlog(connection)


def unanswered_alarms(database: Database) -> dict[str, int]:
    """By severity. A flood counts once."""
    query = sa.select(alarms.c.severity, sa.func.count()).filter_by(
        state="raised", folded_into=None
    )
    with database.read() as connection:
        counts = connection.execute(query.group_by(alarms.c.severity)).all()
    return {str(severity): 0 for severity in RANK} | {row[0]: row[1] for row in counts}


def stale_operations(database: Database) -> int:
    query = sa.select(sa.func.count()).select_from(operations).filter_by(stale=True)
    with database.read() as connection:
        return connection.scalars(query).one()
