"""Machines in SQL."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa

from cutwatch.method.records import Calibration, Machine, check_name
from cutwatch.store.database import from_json, insert_new, to_json
from cutwatch.store.tables import machines, operations


def claim(connection: sa.Connection, name: str) -> Machine:
    """The machine, created if it is new, and locked until the transaction ends."""
    query = sa.select(machines).where(machines.c.name == name).with_for_update()
    if not (row := connection.execute(query).first()):
        insert_new(connection, machines, name=check_name("machine", name))
        row = connection.execute(query).one()
    return machine_of(row)


def find(connection: sa.Connection, name: str) -> Machine | None:
    row = connection.execute(sa.select(machines).where(machines.c.name == name)).first()
    return machine_of(row) if row else None


def every(connection: sa.Connection) -> list[Machine]:
    return [machine_of(row) for row in connection.execute(sa.select(machines).order_by("name"))]


def change(connection: sa.Connection, name: str, **values: Any) -> None:
    """Change what monitors know of a machine."""
    update = sa.update(machines).where(machines.c.name == name)
    connection.execute(update.values(published=False, **values))


def calibrate(
    connection: sa.Connection, name: str, calibration: Calibration, now: datetime
) -> None:
    """Store a calibration, which outdates all of the machine's limits."""
    claim(connection, name)
    change(connection, name, calibration=to_json(calibration), calibrated=now, healthy=True)
    connection.execute(sa.update(operations).where(operations.c.machine == name).values(stale=True))


def machine_of(row: sa.Row[Any]) -> Machine:
    return from_json(Machine, dict(row._mapping))
