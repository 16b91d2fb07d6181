"""An archived alarm is drawn between the limits that raised it."""

from dataclasses import replace

import pytest

from archives import watch_and_archive
from cutwatch import sim
from cutwatch.jobs.review import redraw
from cutwatch.model.alarm import Alarm
from cutwatch.store.sql.archive import machines, programs
from cutwatch.store.sql.database import Database
from cutwatch.telemetry.clock import now
from parts import good_parts, parameterisation, part, planned


def test_a_scaled_cuts_alarm_keeps_its_limits_also_once_the_calibration_is_refined(plant):
    plant.calibrate([parameterisation("A1")])
    taught, new = [sim.facing(number) for number in (1, 2, 4)], sim.facing(3)
    plant.learn(planned(x, job.program) for job in taught for x in good_parts("A1", 5, job=job))
    stream = planned(part("A1", "missing", job=new), new.program)
    with Database(plant.settings) as database:
        with database.write() as connection:
            programs.add(connection, stream.program)
        alarm = next(x for x in watch_and_archive(plant, stream) if isinstance(x, Alarm))
        drawn = redraw(database, alarm.cut, current=False)
        with database.write() as connection:
            [old] = machines.find(connection, "A1").calibrations
            refined = replace(old, friction_forward=tuple(1.5 * x for x in old.friction_forward))
            machines.calibrate(connection, "A1", [refined], now())
        later = redraw(database, alarm.cut, current=False)

    assert (alarm.watch, drawn.note) == ("scaled", None)
    assert drawn.curve.violation.limit == pytest.approx(alarm.limit, rel=1e-3)
    assert any(later.curve.high)
    assert later.limit_versions == drawn.limit_versions
