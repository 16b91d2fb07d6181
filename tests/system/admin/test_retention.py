from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa

from archives import FAULT, fill_plant, store, verdicts_of, watch_and_archive
from cutwatch.admin.retention import Sweeper, sweep
from cutwatch.jobs.cut_feedback import call_cut, roll_back
from cutwatch.model.alarm import Alarm
from cutwatch.model.cut import Cut
from cutwatch.model.samples import CutSamples, row_type
from cutwatch.settings import Retention
from cutwatch.store.sql import pruning, tables
from cutwatch.store.sql.alarms import alarm_actions
from cutwatch.store.sql.alarms.feedback import Feedback
from cutwatch.store.sql.database import Database
from cutwatch.store.sql.reports import cut_totals
from cutwatch.telemetry.clock import now
from parts import good_parts, part


class Archive:
    def __init__(self, site):
        self.site, self.plant, self.database = site, site.plant, Database(site.settings)
        events = fill_plant(self.plant)
        self.good, self.faulty = (event.id for event in events if isinstance(event, Cut))
        self.alarm = next(event for event in events if isinstance(event, Alarm))
        self.references = self.column(tables.cuts.c.id, role="reference")

    def after(self, days, **keep):
        list(sweep(self.database, Retention(**keep), now() + timedelta(days)))

    def column(self, column, **equal):
        with self.database.read() as connection:
            return set(connection.scalars(sa.select(column).filter_by(**equal)))

    def execute(self, statement):
        with self.database.write() as connection:
            connection.execute(statement)

    cuts = property(lambda self: self.column(tables.cuts.c.id))
    sampled = property(lambda self: self.column(tables.cut_samples.c.cut))
    versions = property(lambda self: self.column(tables.limit_versions.c.version))
    with_events = property(lambda self: self.column(tables.alarm_events.c.alarm))


@pytest.fixture
def kept(site, monkeypatch):
    # So that pages end in the middle of what must stay.
    monkeypatch.setattr(pruning, "BATCH", 4)
    kept = Archive(site)
    with kept.database:
        yield kept


def test_samples_go_first_then_cuts_and_never_references_or_evidence(kept):
    needed = kept.references | {kept.faulty}
    assert len(needed) == 10

    kept.after(13)
    assert kept.cuts == kept.sampled == needed | {kept.good}
    kept.after(15)
    assert (kept.cuts, kept.sampled) == (needed | {kept.good}, needed)
    kept.after(5000)
    assert kept.cuts == kept.sampled == needed
    assert kept.column(tables.alarms.c.id) == {kept.alarm.id}
    assert verdicts_of(kept.plant) == ["ok", "alarm"]


def test_for_ever_is_for_ever(kept):
    before = kept.sampled

    kept.after(50_000, samples_days=float("inf"), cuts_days=float("inf"))

    assert kept.sampled == kept.cuts == before


def test_a_machine_whose_clock_says_1970_loses_no_fresh_cut(kept):
    kept.execute(sa.update(tables.cuts).values(time=datetime(1970, 1, 2, tzinfo=UTC)))

    kept.after(1)

    assert kept.good in kept.cuts & kept.sampled


def test_a_cut_that_a_person_judged_stays(kept):
    with kept.database.write() as connection:
        call_cut(connection, kept.good, Feedback(good=False, who="ann", comment=None, time=now()))

    kept.after(5000)

    assert kept.good in kept.cuts & kept.sampled


def test_samples_with_no_cut_go_unless_an_alarm_names_them(kept):
    for name in ("orphan", "alarmed"):
        one = {"signals": ("x",), "rows": bytes(row_type(("x",)).itemsize)}
        store(kept.database, CutSamples(cut=name, machine="A1", first_sequence=0, **one))
    store(kept.database, replace(kept.alarm, id="another", cut="alarmed"))

    kept.after(1)
    assert {"orphan", "alarmed"} <= kept.sampled
    kept.after(15)
    assert {"orphan", "alarmed"} & kept.sampled == {"alarmed"}


def test_a_part_that_is_made_rarely_keeps_its_candidates_while_it_learns(kept):
    watch_and_archive(kept.plant, part("A1", tool="rare"))
    [candidate] = kept.column(tables.cuts.c.id, role="candidate")

    kept.after(200)
    assert candidate in kept.sampled
    kept.after(401)
    assert candidate not in kept.cuts | kept.sampled


def test_old_versions_go_with_their_cuts_but_not_the_current_the_newest_or_an_alarms(kept):
    generations = []
    for first in (10, 20, 30):
        [operation] = kept.plant.learn(good_parts("A1", first=first), replace=True).operations
        generations.append((max(kept.versions), kept.column(tables.cuts.c.id, role="reference")))
    current, dropped, newest = generations
    with kept.database.write() as connection:
        roll_back(connection, operation.id, current[0])

    kept.after(300, versions_kept=1)
    assert dropped[0] in kept.versions
    assert dropped[1] <= kept.sampled
    kept.after(401, versions_kept=1)

    assert kept.versions == {kept.alarm.limit_version, current[0], newest[0]}
    assert kept.cuts == kept.sampled == kept.references | current[1] | newest[1] | {kept.faulty}


def test_events_go_only_when_their_alarm_is_cleared_and_every_subscriber_has_them(kept):
    watch_and_archive(kept.plant, part("A1", FAULT, seed=101))
    with kept.database.write() as connection:
        for name in kept.with_events:
            alarm_actions.clear(connection, name, who="ann", why="seen", now=now())
    cleared = kept.with_events
    store(kept.database, replace(kept.alarm, id="open", machine="A2"))
    store(kept.database, replace(kept.alarm, id="last", machine="A3"))
    kept.execute(sa.insert(tables.subscriptions).values(name="mes", position=0))
    kept.after(401)
    assert kept.alarm.id in kept.with_events

    kept.execute(sa.update(tables.subscriptions).values(position=1000))
    kept.execute(sa.insert(tables.deliveries).values(subscriber="mes", event=1, machine="A1"))
    kept.after(401)
    assert kept.alarm.id in kept.with_events

    kept.execute(sa.delete(tables.deliveries))
    kept.after(399)
    assert kept.alarm.id in kept.with_events
    kept.after(401)
    assert kept.with_events == {"open", "last"}
    assert kept.column(tables.alarms.c.id) >= cleared


def test_a_cut_that_a_version_comes_to_rest_on_in_the_middle_of_a_sweep_stays(kept):
    batches = sweep(kept.database, Retention(), now() + timedelta(15))
    next(batches)
    for good in (True, False):
        with kept.database.write() as connection:
            call_cut(
                connection, kept.good, Feedback(good=good, who="ann", comment=None, time=now())
            )
        kept.plant.recompute()
    kept.execute(sa.delete(tables.verdicts))

    list(batches)

    assert kept.good in kept.sampled


def test_a_sweep_goes_on_where_its_time_ran_out(kept):
    kept.execute(sa.update(tables.cut_samples).values(stored=now() - timedelta(15)))
    sweeper = Sweeper(kept.database, Retention())

    removed = [sweeper.work(0)["cut_samples"] for _ in range(50)]

    assert sum(removed) > 0
    assert kept.sampled == kept.references | {kept.faulty}


def test_recompute_prunes_as_the_settings_say(kept):
    kept.execute(sa.update(tables.cut_samples).values(stored=now() - timedelta(3)))
    with (kept.site.home / "cutwatch.toml").open("a") as file:
        file.write("[retention]\nsamples_days = 2\n")

    assert "Retention removed" in kept.site.run("recompute").stdout
    assert kept.good not in kept.sampled


def test_reports_and_searches_forget_what_the_archive_does(kept):
    def counted():
        with kept.database.read() as connection:
            totals = cut_totals.between(connection, now() - timedelta(1), now() + timedelta(1))
        return sum(each.cuts for each in totals)

    watch_and_archive(kept.plant, part("A1", seed=107, part="SN 7"))
    kept.after(399)
    assert (counted(), kept.column(tables.part_names.c.part)) == (3, {"SN 7"})

    kept.after(401)

    assert (counted(), kept.column(tables.part_names.c.part)) == (0, set())
    assert kept.column(tables.cut_totals.c.minute) == {cut_totals.ORIGIN}
