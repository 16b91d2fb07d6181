"""Measure each machine's gain on the cuts that it shares with others."""

from collections import defaultdict

import sqlalchemy as sa

from cutwatch.method.records import Signature
from cutwatch.method.similarity import fit_gains, shared_levels
from cutwatch.store import machines
from cutwatch.store.database import Database, from_json
from cutwatch.store.tables import operations

# A smaller change is not worth telling every monitor.
NOTICEABLE = 0.005


def update_gains(database: Database) -> None:
    levelled = operations.c.level.is_not(None)
    shared = (
        sa.select(operations.c.scope)
        .where(levelled)
        .group_by("scope")
        .having(sa.func.count(operations.c.machine.distinct()) > 1)
    )
    query = sa.select(*operations.c["scope", "machine", "signature", "level"]).order_by("id")
    scopes = defaultdict(list)
    with database.read() as connection:
        for row in connection.execute(query.where(levelled, operations.c.scope.in_(shared))):
            scopes[row.scope].append((row.machine, from_json(Signature, row.signature), row.level))
    gains = fit_gains(levels for cuts in scopes.values() for levels in shared_levels(cuts))

    with database.write() as connection:
        for machine in machines.every(connection):
            new = gains.get(machine.name)
            group, gain, scatter = (new.group, new.gain, new.scatter) if new else (None, 1.0, 0.0)
            moved = max(abs(gain - machine.gain), abs(scatter - machine.gain_scatter)) > NOTICEABLE
            if moved or group != machine.gain_group:
                machines.change(
                    connection, machine.name, gain_group=group, gain=gain, gain_scatter=scatter
                )
