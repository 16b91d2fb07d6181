from dataclasses import replace
from datetime import timedelta

from archives import store
from cutwatch.detection.engine import Engine
from cutwatch.model.cut import Cut
from cutwatch.model.reactions import Ground
from cutwatch.reactions.policy import Whereabouts, decide
from cutwatch.settings.reactions import ReactionSettings
from cutwatch.store.sql.archive.catalogue import StoredCatalogue
from cutwatch.store.sql.database import Database
from cutwatch.telemetry.clock import now
from parts import good_parts, part


def test_a_fast_clock_does_not_make_an_old_fault_one_of_the_part_in_hand(plant):
    ahead = now() + timedelta(hours=2)
    with Database(plant.settings) as database:
        for age_s, stream in ((600, part("A1", "missing")), (0, part("A1"))):
            for event in Engine(StoredCatalogue(database), now).watch(stream):
                made = {"time": ahead - timedelta(seconds=age_s)} if isinstance(event, Cut) else {}
                store(database, replace(event, **made))

    [late] = plant.learn(good_parts("A1")).alarms

    where = Whereabouts(now=now(), followed=True, parts_began=(now() - timedelta(seconds=20),))
    assert decide(late, where, ReactionSettings(trial=True)).grounds == (Ground.LONG_GONE,)
