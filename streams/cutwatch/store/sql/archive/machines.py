"""Machines in SQL."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from cutwatch.model.machine import Calibration, DriveCalibration, Machine
from cutwatch.model.names import check_name, tidy_name
from cutwatch.store.sql.alarms.alarm_events import stored_time
from cutwatch.store.sql.database import from_json, insert_all_new, insert_new, to_json
from cutwatch.store.sql.lists import among
from cutwatch.store.sql.tables import machines

_NAMED = sa.select(machines).where(among(machines.c.name, "names"))
_FREE = _NAMED.with_for_update(skip_locked=True)


def claim(connection: sa.Connection, name: str) -> Machine:
    """The machine, created if it is new, and locked until the transaction ends."""
    name = check_name("machine", name)
    while not (machine := lock(connection, name)):
        insert_new(connection, machines, name=name)
    return machine


def lock(connection: sa.Connection, name: str) -> Machine | None:
    """As `claim`, for work that must not bring back a machine that was renamed or removed."""
    query = sa.select(machines).where(machines.c.name == name).with_for_update()
    return machine_of(row) if (row := connection.execute(query).first()) else None


def claim_some(connection: sa.Connection, names: Collection[str]) -> dict[str, Machine]:
    """As `claim`, for those that nobody holds; if all are held, for the first, once it is free.

    It never waits for one while it holds another, so it cannot deadlock, whatever order others
    lock in. The exception is machines that are being created, which everyone does in name order.
    """
    given = {"names": names}
    if not (rows := connection.execute(_FREE, given).all()):
        new = sorted(set(names) - set(connection.scalars(_NAMED, given)))
        insert_all_new(connection, machines, [{"name": check_name("machine", n)} for n in new])
        rows = connection.execute(_FREE, given).all()
    found = [machine_of(row) for row in rows] or [claim(connection, min(names))]
    return {machine.name: machine for machine in found}


def find(connection: sa.Connection, name: str) -> Machine | None:
    row = connection.execute(sa.select(machines).filter_by(name=tidy_name(name))).first()
    return machine_of(row) if row else None


def every(connection: sa.Connection) -> list[Machine]:
    return [machine_of(row) for row in connection.execute(sa.select(machines).order_by("name"))]


def named(connection: sa.Connection, names: Collection[str]) -> list[Machine]:
    return [machine_of(row) for row in connection.execute(_NAMED, {"names": names})]


def change(connection: sa.Connection, name: str, **values: Any) -> None:
    """Change what monitors know of a machine."""
    update = sa.update(machines).where(machines.c.name == name)
    connection.execute(update.values(published=False, **values))


def calibrate(
    connection: sa.Connection, name: str, fitted: Collection[DriveCalibration], now: datetime
) -> None:
    """Store these drives' calibrations, and keep the others'."""
    machine = claim(connection, name).with_calibrations(fitted)
    spindles, axes = ([*map(to_json, each)] for each in (machine.calibrations, machine.axes))
    change(connection, name, calibrations=spindles, axes=axes)
    if any(isinstance(each, Calibration) for each in fitted):
        change(connection, name, calibrated=now, healthy=True)


def machine_of(row: sa.Row[Any]) -> Machine:
    values = dict(zip(machines.c.keys(), row, strict=True))
    until = row.rework_until and stored_time(row.rework_until)
    return from_json(Machine, values | {"rework_until": until})
