"""Calibrate the drives that want it from the air around their machine's newest cuts."""

import sqlalchemy as sa

from cutwatch.jobs.calibrate import fit_production, store_unless_better
from cutwatch.limits.production.schedule import FIRST_PIECES, MOST_CUTS, is_due
from cutwatch.model.recording import Recording
from cutwatch.model.samples import PIECE_SAMPLES
from cutwatch.store.sql import tables
from cutwatch.store.sql.archive import cuts, machines, samples
from cutwatch.store.sql.database import Database

# A long cut has millions of samples, so only this many are read at a time.
CUTS_AT_ONCE = 10

_UNTRIED = sa.select(*tables.machines.c["name", "uncalibrated_cuts", "tried_cuts"]).where(
    tables.machines.c.uncalibrated_cuts > tables.machines.c.tried_cuts
)


def calibrate_from_production(database: Database) -> list[str]:
    """Returns the machines whose calibrations changed. Their limits must then be rebuilt."""
    with database.read() as connection:
        counts = connection.execute(_UNTRIED).all()
    due = [(name, count) for name, count, tried in counts if is_due(count, tried)]
    return [name for name, count in due if _calibrate(database, name, count)]


def _calibrate(database: Database, name: str, count: int) -> bool:
    with database.read() as connection:
        machine, recordings = machines.find(connection, name), _newest_starts(connection, name)
    fitted = fit_production(machine, recordings) if machine else []
    changed = bool(fitted and store_unless_better(database, {name: fitted}, create=False))
    with database.write() as connection:
        connection.execute(sa.update(tables.machines).filter_by(name=name).values(tried_cuts=count))
    return changed


def _newest_starts(connection: sa.Connection, machine: str) -> list[Recording]:
    newest = cuts.newest(connection, MOST_CUTS, tables.cuts.c.machine == machine)
    newest.sort(key=lambda cut: (cut.time, cut.context.stream, cut.start_sequence))
    return [
        Recording(each.cut, each.rows[: FIRST_PIECES * PIECE_SAMPLES].copy())
        for start in range(0, len(newest), CUTS_AT_ONCE)
        for each in samples.recordings(connection, newest[start : start + CUTS_AT_ONCE])
    ]
