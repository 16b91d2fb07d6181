from datetime import timedelta

import pytest

from cutwatch.alarms.life_cycle import StateError
from cutwatch.jobs.alarm_feedback import call_alarm
from cutwatch.store.sql.alarms import alarm_actions, alarm_history, alarm_list, alarms
from cutwatch.store.sql.alarms.feedback import Feedback
from cutwatch.store.sql.alarms.undoing import undo
from cutwatch.telemetry.clock import now
from receivers import alarm, escalation, link

HOUR = timedelta(hours=1)


def do(sql, action, name, *arguments, later=timedelta()):
    return action(sql, name, *arguments, who="Ana", now=now() + later)


def test_an_undone_answer_leaves_the_whole_flood_as_it_stood_however_often_it_is_sent(sql):
    for name in "ab":
        alarms.add(sql, alarm(name))
    for _ in range(2):
        do(sql, alarm_actions.shelve, "a", now() + HOUR)
    before = alarm_list.flood_of(sql, "a")
    do(sql, alarm_actions.clear, "b")

    for _ in range(2):
        do(sql, undo, "b")

    assert alarm_list.flood_of(sql, "a") == before
    told = [event.change for event in alarm_history.history(sql, "b")]
    assert told == ["raised", "shelved", "cleared", "undone"]


def test_a_shelf_that_has_run_out_meanwhile_does_not_come_back(sql):
    alarms.add(sql, alarm("a"))
    do(sql, alarm_actions.shelve, "a", now() + HOUR)
    do(sql, alarm_actions.clear, "a")

    assert do(sql, undo, "a", later=2 * HOUR).status.state == "raised"


def test_only_a_persons_answer_that_nothing_has_overtaken_is_undone(sql):
    for each in (alarm("new", "M1"), alarm("worse", "M2"), alarm("false", "M3")):
        alarms.add(sql, each)
    alarms.add(sql, link("lost", "signal_lost"))
    for name in ("worse", "lost"):
        do(sql, alarm_actions.clear, name)
    alarms.add(sql, escalation(alarm("worse", "M2")))
    alarms.add(sql, link("back", "signal_restored"))
    call_alarm(sql, "false", Feedback(good=True, who="Ana", comment=None, time=now()))

    causes = {"new": "no person", "worse": "no person", "false": "other way", "lost": "has gone"}
    for name, cause in causes.items():
        with pytest.raises(StateError, match=cause):
            do(sql, undo, name)
