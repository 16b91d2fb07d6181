"""Calibrate the drives that have no calibration, from the air around their machine's cuts."""

from collections import defaultdict

import sqlalchemy as sa

from cutwatch.limits.production import fit_feed_axis, fit_spindle
from cutwatch.store.sql import tables
from cutwatch.store.sql.archive import cuts, machines, operations
from cutwatch.store.sql.database import Database, to_json
from cutwatch.telemetry.clock import now

MOST_CUTS = 300


def calibrate_from_production(database: Database) -> None:
    stale = sa.select(tables.operations.c.machine).where(tables.operations.c.stale).distinct()
    with database.read() as connection:
        due = [machines.find(connection, name) for name in connection.scalars(stale).all()]
    for machine in filter(None, due):
        with database.read() as connection:
            own = tables.cuts.c.machine == machine.name, tables.cuts.c.verdict != "alarm"
            recordings = [x for x in cuts.recordings(connection, MOST_CUTS, *own) if len(x.rows)]
        by_spindle, by_axis = defaultdict(list), defaultdict(list)
        for each in (each for each in recordings if each.cut.context.by_path):
            context = each.cut.context
            if context.spindle_is_recorded and not machine.calibration_for(context.load_role):
                by_spindle[context.load_role].append(each)
            for role, known in zip(context.axis_load_roles, machine.axes_of(context), strict=True):
                if role and not known:
                    by_axis[role].append(each)
        spindles = list(filter(None, map(fit_spindle, by_spindle.values())))
        axes = list(filter(None, (fit_feed_axis(*each) for each in by_axis.items())))
        if spindles or axes:
            with database.write() as connection:
                machines.calibrate(connection, machine.name, spindles, now())
                stored = [to_json(axis) for axis in (*machine.axes, *axes)]
                machines.change(connection, machine.name, axes=stored)
                operations.outdate(connection, machine.name)
