from datetime import timedelta

import pytest

from cutwatch.errors import InputError
from cutwatch.jobs.reactions.trial_report import Calls, trial_report
from cutwatch.store.sql.alarms import feedback
from cutwatch.store.sql.reactions import stops
from cutwatch.telemetry.clock import now
from reacting import alarm
from reaction_records import LOST, NOT_ARMED, SET, record

WARNING = {"severity": "warning", "cause": "overload"}


@pytest.fixture
def happens(database, store):
    def happens(one, delays, call=None):
        store(one)
        with database.write() as connection:
            record(connection, one, delays)
            if call is not None:
                given = feedback.Feedback(good=not call, who="Ada", comment=None, time=now())
                feedback.record(connection, feedback.subject_of(one), given)

    return happens


def report(database, machines=(), **options):
    with database.read() as connection:
        return trial_report(connection, machines, **options)


def counted(database, since_s=3600, before_s=0):
    with database.read() as connection:
        since, before = (now() - timedelta(seconds=each) for each in (since_s, before_s))
        return stops.count(connection, since, before)["lathe-1"]


def test_what_a_machine_would_have_done_is_set_against_the_calls(database, happens):
    happens(alarm("a", age_s=500), NOT_ARMED, call=True)
    happens(alarm("b", age_s=400), NOT_ARMED, call=False)
    happens(alarm("c", age_s=300, simulated=True), NOT_ARMED)
    happens(alarm("d", age_s=200, cause="chipping"), NOT_ARMED, call=True)
    happens(alarm("e", age_s=100, **WARNING), NOT_ARMED, call=False)

    own, quiet = report(database, ["lathe-2"])

    assert (own.stops, own.stops_made) == (Calls(3, 1, 1, 1), 0)
    assert (own.tool_changes, own.rejects) == (Calls(1, 1, 0, 0), Calls(1, 0, 1, 0))
    assert [each.alarm for each in own.outcomes] == list("edcba")
    assert own.conclusion == (
        "1 stop(s) were called false; 1 stop(s) await a call; "
        "1 alarm(s) came from replayed or simulated streams."
    )
    assert (quiet.machine, quiet.conclusion) == ("lathe-2", "Nothing called for a stop.")
    assert (counted(database).would_have, counted(database).made) == (3, 0)


def test_an_alarm_and_its_escalation_count_once_by_the_graver(database, happens):
    happens(alarm(age_s=60, **WARNING), SET)
    happens(alarm(age_s=59, escalated=True), SET | {"written": 0.006, "reset": 30})

    [own] = report(database)

    assert (own.stops.total, own.stops_made, own.rejects.total) == (1, 1, 0)
    assert own.median_delay_s == pytest.approx(0.006)


def test_a_machine_that_stands_is_not_stopped_again(database, happens):
    happens(alarm("a", age_s=600), SET | {"reset": 100})
    happens(alarm("b", age_s=599), SET | {"reset": 99})
    happens(alarm("c", age_s=300), SET)

    assert report(database)[0].stops.total == 2
    assert counted(database, before_s=100).stood_s == pytest.approx(300, abs=5)


def test_the_rest_of_a_part_that_would_have_been_stopped_adds_no_stop(database, happens):
    for name, part in zip("abc", ("P1", "P1", "P2"), strict=True):
        happens(alarm(name, age_s=1, part=part), NOT_ARMED)
    assert report(database)[0].stops.total == 2


def test_a_stop_that_did_not_arrive_was_not_made(database, happens):
    happens(alarm("a", age_s=60), LOST)
    happens(alarm("b", age_s=30), LOST | {"written": 1.5, "read_back": 1.6})

    [own] = report(database)

    assert (own.stops.total, own.stops_made, own.failed) == (2, 1, 1)


def test_only_the_period_counts(database, happens):
    happens(alarm("old", age_s=8 * 86_400), NOT_ARMED)
    happens(alarm("new", age_s=60), NOT_ARMED)

    assert [each.alarm for each in report(database)[0].outcomes] == ["new"]
    assert report(database, before=now() - timedelta(days=2))[0].outcomes[0].alarm == "old"
    with pytest.raises(InputError, match="ends before it begins"):
        report(database, since=now() + timedelta(days=1))


def test_a_late_stop_that_comes_after_the_reset_of_the_last_is_another(database, happens):
    happens(alarm("a", age_s=600), SET | {"reset": 10})
    happens(alarm("b", age_s=599), {"decided": 20, "written": 20.1, "read_back": 20.2})
    assert report(database)[0].stops_made == 2
