"""Each change is made from the command line, and judged by what `check` then says."""

import shutil
from dataclasses import replace
from datetime import timedelta

import pytest

from archives import contents, watch_and_archive
from cutwatch.detection.engine import Engine
from cutwatch.jobs.cut_feedback import roll_back
from cutwatch.jobs.editing.rework import switch_rework
from cutwatch.jobs.review import redraw
from cutwatch.model.changes import Author
from cutwatch.model.reactions import Override
from cutwatch.model.reasons import Why, code_of
from cutwatch.settings import Servers
from cutwatch.store.sql import tables
from cutwatch.store.sql.archive.catalogue import StoredCatalogue
from cutwatch.store.sql.database import Database
from cutwatch.store.sql.reactions import overrides
from cutwatch.telemetry.clock import now
from feeds import cuts_in, feed
from parts import good_parts, part
from pins import pin
from sites import Site


class Edits(Site):
    """`operation` is the one that is being changed."""

    operation = None

    def edit(self, command, *arguments, status=0):
        return self.ask("operations", command, self.operation, *arguments, status=status)

    def stored(self):
        return next(each for each in self.answers("operations") if each["id"] == self.operation)

    def report(self, stream):
        return next(self.plant.check([stream]))

    def halfway(self, clock_ahead=timedelta()):
        """How a good live cut stands, from a control whose clock may be off."""
        stream = part("A1")
        trace = replace(stream.trace, time=stream.trace.time + (now() + clock_ahead).timestamp())
        with Database(self.settings) as database:
            engine = Engine(StoredCatalogue(database), now)
            engine.apply("A1", replace(stream.context, recorded=False))
            list(feed(engine, replace(stream, trace=trace), slice(len(trace) // 2), sent=now()))
        status = engine.statuses("A1")[0]
        return code_of(status.why) or status.coverage

    def outcome(self, case="ok", lathe="A1"):
        """The verdict, or the reason why there is none."""
        report = self.report(part(lathe, case))
        return (
            code_of(report.cuts[0].why_not_ok)
            if report.verdict == "unmonitored"
            else report.verdict
        )


@pytest.fixture
def site(taught, tmp_path):
    site = Edits(shutil.copytree(taught.settings.home, tmp_path / "home"), Servers())
    site.operation = site.report(part("A1")).cuts[0].operation
    return site


def test_a_name_is_shown_and_each_change_is_recorded_once(site):
    for _ in range(2):
        site.edit("name", " Face ", "--who", "ana", "--why", "as on the drawing")

    assert "Face: X" in site.ask("operations").stdout
    [change] = site.answers("changes", "--operation", site.operation)
    assert (change["who"], change["why"]) == ("ana", "as on the drawing")
    assert change["summary"] == "named it Face"


def test_an_excluded_operation_is_never_ok_and_alarms_only_at_a_collision(site):
    site.edit("exclude")

    assert [site.outcome(case) for case in ("ok", "breakage")] == [Why.EXCLUDED] * 2
    assert site.outcome("collision") == "alarm"
    assert site.outcome(lathe="B") is Why.LENDER_EDITED
    site.edit("include")
    assert [site.outcome(case) for case in ("ok", "breakage")] == ["ok", "alarm"]


def test_a_roll_back_keeps_an_exclusion(site):
    version = site.stored()["limit_version"]
    site.edit("exclude")

    with Database(site.settings) as database, database.write() as connection:
        roll_back(connection, site.operation, version)
    site.plant.recompute()

    assert site.outcome() is Why.EXCLUDED


def test_a_stretch_raises_no_alarm_the_rest_does_and_the_proof_knows(site):
    at = site.report(part("A1", "groove")).alarms[0].path
    before = site.stored()["proof"]["loss_s"]

    site.edit("exclude", "--from", at - 2, "--to", at + 6)

    assert [site.outcome(case) for case in ("ok", "groove")] == [Why.STRETCH_EXCLUDED] * 2
    assert site.outcome("missing") == "alarm"
    assert site.halfway() is Why.STRETCH_EXCLUDED
    after = site.stored()["proof"]["loss_s"]
    assert max(filter(None, after)) > 3 * max(filter(None, before))


def test_a_fixed_limit_alarms_even_where_the_learned_ones_are_excluded(site):
    load = site.report(part("A1")).cuts[0].load
    site.edit("exclude")
    assert "good references would alarm" in site.edit("limit", load, status=2).stderr

    site.edit("limit", round(2.2 * load, 1))

    assert site.outcome() is Why.EXCLUDED
    [alarm] = site.report(part("A1", "inclusion")).alarms
    assert (alarm.cause, alarm.limit) == ("overload", round(2.2 * load, 1))
    site.edit("limit", "--clear")
    assert site.outcome("inclusion") is Why.EXCLUDED


def test_an_operation_is_watched_and_proved_by_its_chosen_signals(pin_plant, tmp_path):
    site = Edits(shutil.copytree(pin_plant.settings.home, tmp_path / "home"), Servers())
    both = ["spindle_torque", "z_current"]
    drill = next(
        each
        for each in site.answers("operations")
        if each["tool"].startswith("DRILL") and each["proof"]["signals"] == both
    )
    site.operation, missing = drill["id"], pin(case="missing_tool", tool=drill["tool"])[0]

    for signal in both:
        site.edit("signals", signal)

        assert site.stored()["proof"]["signals"] == [signal]
        alarms = [x for x in site.report(missing).alarms if x.operation == site.operation]
        assert {each.signal for each in alarms} == {signal}


def test_an_operation_that_is_taught_again_learns_from_its_next_cuts(site):
    site.edit("teach-again")
    assert site.outcome() is Why.LEARNING

    watch_and_archive(site.plant, *good_parts("A1", 8, first=20))
    assert site.stored()["obstacle"] is None
    watch_and_archive(site.plant, *good_parts("A1", 3, first=30))
    site.plant.recompute()

    assert (site.stored()["state"], site.outcome()) == ("provisional", "ok")


def test_a_removed_operation_judges_no_more_and_its_cuts_stay(site):
    cuts = len(site.rows(tables.cuts))
    with Database(site.settings) as database, database.write() as connection:
        override = Override(operation=site.operation, actions=())
        overrides.put(connection, "A1", override, who="ana", now=now())

    site.edit("remove", "--yes")

    assert site.outcome() is Why.LEARNING
    assert len(site.rows(tables.cuts)) == cuts
    assert not site.rows(tables.reaction_overrides)
    assert site.answers("changes")[0]["kind"] == "operation_removed"


def test_mistakes_change_nothing(site):
    before = contents(site.settings)

    for arguments, cause in {
        ("exclude", "--from", 5): "both --from and --to",
        ("exclude", "--from", 5, "--to", 3): "to a later place",
        ("exclude", "--from", 500, "--to", 600): "outside the cut",
        ("exclude", "--from", 0, "--to", 600): "the whole cut",
        ("exclude", "--who", " "): "user",
        ("signals", "z_current"): "it has spindle_torque",
        ("limit", 0): "above 0",
        ("limit", "nan"): "finite",
        ("limit",): "either a limit or --clear",
        ("remove",): "--yes",
    }.items():
        assert cause in site.edit(*arguments, status=2).stderr
    assert "no operation" in site.ask("operations", "exclude", "absent", status=2).stderr
    assert contents(site.settings) == before


def test_in_rework_a_lack_of_load_is_no_alarm_and_nothing_is_ok_or_learned(site):
    site.ask("rework", "on", "--machine", "A1", "--why", "batch 7")

    assert [site.outcome(case) for case in ("ok", "missing")] == [Why.REWORK_SWITCHED] * 2
    assert [site.outcome(case) for case in ("inclusion", "collision")] == ["alarm"] * 2
    assert site.outcome(lathe="B") == "ok"
    [cut] = cuts_in(watch_and_archive(site.plant, part("A1", "missing")))
    assert code_of(cut.why_no_reference) is Why.REWORK_SWITCHED
    assert not site.plant.learn(good_parts("A1", 1, first=40)).skipped

    site.ask("rework", "off", "--machine", "A1")

    assert [site.outcome(case) for case in ("ok", "missing")] == ["ok", "alarm"]
    with Database(site.settings) as database:
        assert redraw(database, cut.id, current=True).verdict == "unmonitored"
    assert [each["kind"] for each in site.answers("changes")] == ["rework_off", "rework_on"]


def test_rework_goes_off_by_itself(site):
    author = Author(who="ana", time=now())
    with Database(site.settings) as database:
        earlier = replace(author, time=now() - timedelta(minutes=31))
        switch_rework(site.settings, database, "A1", 30, earlier)

    assert site.outcome("missing") == "alarm"
    assert site.halfway(timedelta(hours=-6)) == "watched"


def test_rework_works_for_a_control_whose_clock_is_ahead(site):
    site.ask("rework", "on", "--machine", "A1")

    assert site.halfway(timedelta(hours=1)) is Why.REWORK_SWITCHED
