"""Measure each machine's gain on the cuts that it shares with others."""

import time
from collections import defaultdict
from itertools import chain

import sqlalchemy as sa

from cutwatch.limits.transfer.similarity import fit_gains, shared_features, shared_levels
from cutwatch.model.cut import Signature
from cutwatch.model.program import Feature
from cutwatch.store.sql.archive import machines
from cutwatch.store.sql.database import Database, from_json
from cutwatch.store.sql.tables import operations

# A smaller change is not worth telling every monitor.
NOTICEABLE = 0.005
# A fit takes in the whole plant. While that goes on learning, fits get this share of the time.
TIME_SHARE = 0.05


class PacedGains:
    """Updates the gains at once in a small plant, and gathers a large one's changes."""

    def __init__(self, database: Database, *, is_outdated: bool = False) -> None:
        self._database = database
        self.is_outdated, self._rested = is_outdated, 0.0

    def work(self) -> None:
        if self.is_outdated and time.monotonic() >= self._rested:
            began = time.thread_time()
            update_gains(self._database)
            self.is_outdated = False
            self._rested = time.monotonic() + (time.thread_time() - began) / TIME_SHARE


def update_gains(database: Database) -> None:
    levelled = operations.c.level.is_not(None)
    shared = (
        sa.select(operations.c.scope)
        .where(levelled)
        .group_by("scope")
        .having(sa.func.count(operations.c.machine.distinct()) > 1)
    )
    columns = operations.c["scope", "machine", "signature", "feature", "level"]
    query = sa.select(*columns).where(levelled, operations.c.scope.in_(shared)).order_by("id")
    planned, others = defaultdict(list), defaultdict(list)
    with database.read() as connection:
        for scope, machine, signature, feature, level in connection.execute(query):
            if feature:
                planned[scope].append((machine, from_json(Feature, feature), level))
            else:
                others[scope].append((machine, from_json(Signature, signature), level))
    tables = [*map(shared_features, planned.values()), *map(shared_levels, others.values())]
    gains = fit_gains(chain.from_iterable(tables))

    with database.write() as connection:
        for machine in machines.every(connection):
            new = gains.get(machine.name)
            group, gain, scatter = (new.group, new.gain, new.scatter) if new else (None, 1.0, 0.0)
            moved = max(abs(gain - machine.gain), abs(scatter - machine.gain_scatter)) > NOTICEABLE
            if moved or group != machine.gain_group:
                machines.change(
                    connection, machine.name, gain_group=group, gain=gain, gain_scatter=scatter
                )
