"""What the machine did is read from its cuts: here, those of a lathe that obeys."""

from dataclasses import replace
from datetime import timedelta

import pytest

from archives import store
from cutwatch import sim
from cutwatch.detection.engine import Engine
from cutwatch.jobs.reactions import timeline
from cutwatch.lab.demo.lathes import TEACHER
from cutwatch.model.cut import Cut
from cutwatch.store.sql.archive.catalogue import StoredCatalogue
from cutwatch.telemetry.clock import now
from reacting import alarm
from reaction_records import SET, record

DRILL = TEACHER.job.tools[1].name
HELD_AFTER_S = 0.2


def test_a_stop_shows_when_the_slides_stood_and_when_the_sister_began(database):
    def make(conditions, began):
        for event in Engine(StoredCatalogue(database), now).watch(TEACHER.part(conditions, None)):
            if isinstance(event, Cut):
                made.append(event := replace(event, time=began + timedelta(seconds=event.end_s)))
            store(database, event)

    made, began = [], now()
    whole = sim.make_part(TEACHER.centre, TEACHER.job)
    broke_s = next(cut.start_s for cut in whole.cuts if cut.tool == DRILL) + 0.3
    make(sim.PartConditions(held_s=broke_s + HELD_AFTER_S), began)
    where = {"machine": TEACHER.name, "tool": DRILL, "cut": made[-1].id}
    broken = alarm(age_s=-broke_s, sequence=round(broke_s / whole.trace.period_s), **where)
    store(database, broken)
    sister = sim.PartConditions(seed=1, edges={DRILL: sim.EdgeState(sister=f"{DRILL}_2")})
    make(sister, broken.sent + timedelta(seconds=6))

    with database.write() as connection:
        record(connection, broken, SET | {"reset": 5.0})
        [reaction] = timeline.of_alarm(connection, broken.id)

    *_, stood, reset, resumed = reaction.steps
    assert (stood.kind, reset.kind, reaction.held) == ("stood_still", "reset", False)
    assert stood.delay_s == pytest.approx(HELD_AFTER_S + 0.03, abs=0.05)
    assert resumed.message == f"cutting again with {DRILL}_2, a sister of {DRILL}"
    assert resumed.delay_s == pytest.approx(6 + broke_s, abs=2)
