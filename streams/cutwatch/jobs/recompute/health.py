"""Raise an event when a machine's idle friction or noise leaves its calibration."""

import sqlalchemy as sa

from cutwatch.limits.drive_health import QUICK_CUTS, Idle, diagnose, has_recovered
from cutwatch.model.alarm import Alarm
from cutwatch.model.names import derive_id
from cutwatch.store.sql import tables
from cutwatch.store.sql.alarms import alarms
from cutwatch.store.sql.archive import cuts, machines
from cutwatch.store.sql.database import Database
from cutwatch.telemetry.clock import now

# More than an hour of the shortest cuts.
HISTORY = 4000

_DUE = sa.select(tables.machines.c.name).where(tables.machines.c.health_due)


def review_health(database: Database) -> list[Alarm]:
    """Review the machines whose air was odd, or that are unhealthy. A change raises one event."""
    with database.read() as connection:
        due = list(connection.scalars(_DUE))
    raised = []
    for name in due:
        with database.write() as connection:
            if alarm := _review(connection, name):
                alarms.add(connection, alarm, unsent=True)
                raised.append(alarm)
    return raised


def _review(connection: sa.Connection, name: str) -> Alarm | None:
    if not (machine := machines.lock(connection, name)):
        return None
    update = sa.update(tables.machines).filter_by(name=name).values(health_due=False)
    since = connection.scalars(update.returning(tables.machines.c.calibrated)).one()
    roles = [calibration.load_role for calibration in machine.calibrations]

    def history(role: str, count: int) -> list[Idle]:
        return cuts.idle_history(connection, name, role, since, count)

    suspects = [role for role in roles if not has_recovered(history(role, QUICK_CUTS))]
    if not (suspects or machine.healthy):
        machines.change(connection, name, healthy=True)
    drifts = ((role, diagnose(history(role, HISTORY))) for role in suspects if machine.healthy)
    role, drift = next((each for each in drifts if each[1]), (None, None))
    if not drift:
        return None
    machines.change(connection, name, healthy=False)
    [cut] = cuts.newest(connection, 1, tables.cuts.c.machine == name, tables.cuts.c.signal == role)
    return Alarm(
        id=derive_id(cut.id, drift.kind),
        machine=name,
        category="health",
        kind=drift.kind,
        severity="warning",
        message=drift.message,
        time=cut.time,
        detected=now(),
        simulated=cut.context.simulated,
        signal=cut.context.load_role,
        value=drift.ratio,
        limit=drift.limit,
    )
