"""References, learned from files or from live cuts, and the batch job that builds on them."""

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from archives import store
from cutwatch.detection.engine import Engine
from cutwatch.errors import InputError, ServerError
from cutwatch.store.sql import tables
from cutwatch.store.sql.archive import operations
from cutwatch.store.sql.archive.catalogue import StoredCatalogue
from cutwatch.store.sql.database import Database
from cutwatch.telemetry.clock import now
from parts import TURNING, good_parts, parameterisation, part, with_rows


def produce(plant, streams, deliveries=1):
    """What the monitor, the archive and the batch job would do; returns the job's events."""
    raised = []
    with Database(plant.settings) as database:
        for stream in streams:
            for event in Engine(StoredCatalogue(database), now).watch(stream) * deliveries:
                store(database, event)
            raised += plant.recompute().alarms
    return raised


def states(plant, machine="A1"):
    with Database(plant.settings) as database, database.read() as connection:
        found = operations.select(connection, tables.operations.c.machine == machine)
    return [(each.state, each.reference_count) for each in found]


def test_an_outlier_among_the_references_is_reported_and_left_out(plant):
    faulty = part("A1", "groove")

    learned = plant.learn([*good_parts("A1", 8), faulty])

    assert [(a.kind, a.stream) for a in learned.alarms] == [
        ("reference_outlier", faulty.context.stream)
    ]
    assert learned.operations[0].reference_count == 8
    assert next(plant.check([faulty])).verdict == "alarm"


def test_learning_a_file_twice_counts_it_once(plant):
    plant.learn(good_parts("A1", 3))

    assert plant.learn(good_parts("A1", 4)).operations[0].reference_count == 4
    assert plant.learn(good_parts("A1", 2), replace=True).operations[0].reference_count == 2


def test_disturbed_cuts_are_passed_over(plant):
    learned = plant.learn(
        [part("A1"), part("A1", "hold"), with_rows(part("A1", seed=5), slice(200, None))]
    )

    assert [cut.disturbance for _, cut in learned.skipped] == [
        "the feed was held",
        "the stream began in mid-cut",
    ]
    assert learned.operations[0].reference_count == 1


def test_a_collision_in_a_run_that_is_called_good_is_pointed_out(plant):
    assert [alarm.kind for alarm in plant.learn([part("A1", "collision")]).alarms] == ["collision"]


def test_a_run_with_no_cut_is_refused_and_nothing_is_stored(plant):
    with pytest.raises(InputError, match="no cut found"):
        plant.learn([*good_parts("A1", 2), with_rows(part("A1"), slice(30))])

    assert not plant.settings.home.exists()


def test_recompute_touches_only_what_changed(plant):
    plant.learn(good_parts("A1", 3) + good_parts("A1", 3, job=TURNING) + good_parts("A2", 3))
    assert plant.recompute().operations == []

    versions = [each.limit_version for each in plant.learn(good_parts("A2", 4)).operations]

    assert versions == [7]


@pytest.mark.parametrize("deliveries", [1, 2])
def test_live_cuts_become_references_once_nine_agree_and_then_stay(plant, deliveries):
    plant.calibrate([parameterisation("A1")])
    faults = [part("A1", case) for case in ("missing", "worn", "groove")]

    assert produce(plant, [*faults, *good_parts("A1", 8)], deliveries) == []
    assert states(plant) == [("learning", 0)]
    late = produce(plant, good_parts("A1", 4, first=8), deliveries)

    assert states(plant) == [("provisional", 9)]
    assert sorted(a.stream for a in late) == sorted(fault.context.stream for fault in faults)
    assert all(alarm.late for alarm in late)


def test_cuts_in_the_air_are_never_learned(plant):
    plant.calibrate([parameterisation("A1")])

    produce(plant, (part("A1", "missing", seed) for seed in range(10)))

    assert states(plant) == [("learning", 0)]


def test_only_cuts_that_passed_the_borrowed_limits_become_a_machines_own(plant):
    plant.calibrate(parameterisation(name) for name in ("A1", "B"))
    plant.learn(good_parts("A1"))
    unfit = [part("B", case, seed) for case in ("worn", "slow") for seed in range(9)]

    produce(plant, [*unfit, *good_parts("B", 8)])
    assert states(plant, "B") == [("learning", 0)]
    produce(plant, good_parts("B", 1, first=8))

    assert states(plant, "B") == [("provisional", 9)]
    assert next(plant.check([part("B")])).cuts[0].source_machines == ("B",)


def test_each_pass_of_a_program_learns_its_own_limits(plant):
    plant.calibrate([parameterisation("A1")])

    assert produce(plant, good_parts("A1", 10, job=TURNING)) == []

    assert states(plant) == [("provisional", 9)] * 4


def test_the_migrations_build_the_tables_that_the_code_uses(plant):
    with Database(plant.settings) as database, database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


def test_a_database_from_a_newer_release_is_left_alone(plant):
    with Database(plant.settings) as database, database.write() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))

    with pytest.raises(ServerError, match="newer cutwatch"):
        Database(plant.settings)
