from datetime import timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutwatch.alarms.floods import FLOOD
from cutwatch.alarms.life_cycle import RANK, StateError
from cutwatch.errors import InputError
from cutwatch.mes.machine_state import state_of
from cutwatch.store.sql.alarms import alarm_actions, alarm_events, alarm_history, alarm_list, alarms
from cutwatch.store.sql.alarms.alarm_list import AlarmFilter, NoSuchAlarmError
from cutwatch.telemetry.clock import now
from receivers import alarm, escalation, link

HOUR = timedelta(hours=1)


def add(sql, *records):
    for record in records:
        alarms.add(sql, record)


def do(sql, action, name, *until, **given):
    given = {"who": "Ana", "now": now()} | given
    return getattr(alarm_actions, action)(sql, name, *until, **given).status


def shown(sql):
    return {e.alarm.id: (e.status.state, e.status.count) for e in alarm_list.open_alarms(sql)}


def changes(sql, name):
    return [event.change for event in alarm_history.history(sql, name)]


def test_the_history_says_who_did_what_when_and_why(sql):
    add(sql, alarm("a"))
    then = now()
    do(sql, "acknowledge", "a", now=then)
    do(sql, "acknowledge", "a", who="Late")
    do(sql, "clear", "a", who="Bo", why=" new insert'; -- ")
    history = alarm_history.history(sql, "a")
    assert [(e.change, e.status.state, e.who, e.why) for e in history] == [
        ("raised", "raised", "cutwatch", None),
        ("acknowledged", "acknowledged", "Ana", None),
        ("cleared", "cleared", "Bo", "new insert'; --"),
    ]
    assert history[1].time == then
    assert shown(sql) == {}


def test_a_flood_is_one_alarm_with_a_count_and_an_event_for_each(sql):
    add(sql, alarm("a"), alarm("b"), alarm("c"), alarm("c"), alarm("d", "B2"))
    assert shown(sql) == {"a": ("raised", 3), "d": ("raised", 1)}
    events = [event for _, event in alarm_events.since(sql, 0, 99)]
    assert [(e.id, e.status.folded_into) for e in events] == [
        *[("a", None), ("b", "a"), ("c", "a"), ("d", None)]
    ]
    do(sql, "clear", "b")
    assert shown(sql) == {"d": ("raised", 1)}
    assert changes(sql, "c") == ["raised", "cleared"]


def test_a_pause_or_an_answer_ends_a_flood(sql):
    times = [now() + share * FLOOD for share in (0, 0.9, 1.8, 2.9, 3)]
    add(sql, *(alarm(name, detected=time) for name, time in zip("abcd", times, strict=False)))
    do(sql, "acknowledge", "d")
    add(sql, alarm("e", detected=times[4]))
    assert shown(sql) == {"a": ("raised", 3), "d": ("acknowledged", 1), "e": ("raised", 1)}


def test_a_critical_alarm_is_never_under_a_warning(sql):
    second = alarm("b")
    add(sql, alarm("a"), second, escalation(second))
    assert shown(sql) == {"a": ("raised", 1), "b": ("raised", 1)}
    add(sql, alarm("c", "B2"), alarm("d", "B2", severity="critical"), alarm("e", "B2"))
    assert (shown(sql)["c"], shown(sql)["d"]) == (("raised", 1), ("raised", 2))


@pytest.mark.parametrize("answer", ["acknowledge", "clear", "shelve"])
def test_an_escalation_calls_again_whatever_was_answered(sql, answer):
    first = alarm("a")
    add(sql, first)
    do(sql, answer, "a", *[now() + HOUR] * (answer == "shelve"))
    add(sql, escalation(first), first, escalation(first))
    found = alarm_list.get(sql, "a")
    assert (found.status.state, found.status.acknowledged) == ("raised", False)
    assert found.alarm.severity == "critical"
    assert changes(sql, "a")[2:] == ["escalated"]


def test_a_lost_link_stands_alone_until_the_signal_is_back(sql):
    add(sql, alarm("a"), link("lost", "signal_lost"), link("other", "signal_lost", "B2"))
    add(sql, alarm("b"))
    assert shown(sql) == {"a": ("raised", 2), "lost": ("raised", 1), "other": ("raised", 1)}
    add(sql, link("back", "signal_restored"))
    assert shown(sql).keys() == {"a", "other"}
    assert not alarm_list.get(sql, "lost").status.acknowledged
    status = do(sql, "acknowledge", "lost")
    assert (status.state, status.acknowledged) == ("cleared", True)


def test_samples_that_flow_again_end_what_an_adapter_had_reported(sql):
    add(sql, link("refused", "source_unusable"), link("slow", "source_too_slow"))
    add(sql, link("back", "signal_restored"))
    assert shown(sql) == {}


def test_other_events_fold_only_with_their_own_repeats(sql):
    wear = {"category": "wear", "kind": "wear_warning"}
    add(sql, alarm("a"), *(alarm(name, tool=name[0], **wear) for name in ("1a", "1b", "2a")))
    add(sql, *(alarm(name, category="link", kind="samples_lost") for name in "xy"))
    add(sql, link("lost", "signal_lost"))
    counts = {name: count for name, (_, count) in shown(sql).items()}
    assert counts == {"a": 1, "1a": 2, "2a": 1, "x": 2, "lost": 1}


def test_a_shelf_takes_only_repeats_and_ends_on_time(sql):
    until = (now() + HOUR).astimezone(timezone(-5 * HOUR))
    add(sql, alarm("a", tool="T1"))
    do(sql, "shelve", "a", until)
    add(sql, alarm("b", tool="T1"), alarm("c", tool="T2"))
    add(sql, alarm("d", tool="T1", severity="critical"))
    alarm_actions.end_shelves(sql, until - timedelta(seconds=1))
    assert shown(sql) == {"a": ("shelved", 2), "c": ("raised", 1), "d": ("raised", 1)}
    assert alarm_list.get(sql, "b").status.shelved_until == until
    alarm_actions.end_shelves(sql, until)
    assert shown(sql)["a"] == ("raised", 2)
    assert changes(sql, "a") == ["raised", "shelved", "unshelved"]
    assert changes(sql, "b") == ["raised", "unshelved"]


def test_what_cannot_be_done_is_refused_and_leaves_no_trace(sql):
    add(sql, alarm("a"))
    for until in (now() - HOUR, now() + 200 * HOUR, (now() + HOUR).replace(tzinfo=None)):
        with pytest.raises(InputError, match="shelf"):
            do(sql, "shelve", "a", until)
    for unfit in ({"who": " "}, {"why": "x" * 2001}, {"why": "\0"}):
        with pytest.raises(InputError):
            do(sql, "clear", "a", **unfit)
    with pytest.raises(NoSuchAlarmError):
        do(sql, "clear", "b\0")
    assert changes(sql, "a") == ["raised"]
    do(sql, "clear", "a")
    with pytest.raises(StateError):
        do(sql, "shelve", "a", now() + HOUR)


def test_pages_are_filtered_and_go_on_from_their_cursor(sql):
    add(sql, *(alarm(f"a{n}", f"M{n % 2}") for n in range(6)))
    only = AlarmFilter(machines=["M0"], since=now() - HOUR)
    first = alarm_list.page(sql, only, limit=2)
    add(sql, alarm("new", "M0"))
    second = alarm_list.page(sql, only, cursor=first.cursor, limit=2)
    assert [e.alarm.id for e in first.alarms + second.alarms] == ["a0", "a2", "a4", "new"]
    assert (first.more, second.more) == (True, False)
    assert alarm_list.page(sql, only, cursor=second.cursor).cursor == second.cursor
    leads = alarm_list.page(sql, AlarmFilter(folded=False), newest_first=True).alarms
    assert [e.alarm.id for e in leads] == ["a1", "a0"]


def test_a_warning_holds_the_next_cut_until_seen_and_a_critical_alarm_until_cleared(sql):
    def state():
        return state_of("A1", alarm_list.open_alarms(sql))

    add(sql, link("lost", "signal_lost"), alarm("old", kind="reference_outlier"))
    do(sql, "shelve", "lost", now() + HOUR)
    assert (state().hold, state().link_lost) == (False, True)
    add(sql, alarm("a"))
    assert (state().hold, state().alarm) == (True, "a")
    do(sql, "acknowledge", "a")
    assert not state().hold
    add(sql, alarm("b", severity="critical"))
    do(sql, "acknowledge", "b")
    assert (state().hold, state().severity) == (True, "critical")
    do(sql, "clear", "b")
    assert not state().hold


STEPS = ("warning", "critical", "escalate", "acknowledge", "clear", "shelve", "unshelve")


@given(st.lists(st.tuples(st.sampled_from(STEPS), st.sampled_from("abcde")), max_size=25))
def test_in_any_order_every_alarm_is_counted_once_and_none_is_hidden(database, steps):
    with database.read() as sql:
        sql.exec_driver_sql("BEGIN")
        for step, name in steps:
            known = alarm_list.find(sql, name)
            if step in RANK:
                add(sql, alarm(name, severity=step))
            elif step == "escalate":
                add(sql, escalation(alarm(name)))
            elif known and not (step == "shelve" and known.status.state == "cleared"):
                do(sql, step, name, *[now() + HOUR] * (step == "shelve"))
        everything = {each.alarm.id: each for each in alarm_list.page(sql).alarms}
    for name, each in everything.items():
        lead = everything[each.status.folded_into or name]
        assert lead.status.folded_into is None
        assert RANK[lead.alarm.severity] >= RANK[each.alarm.severity]
        assert lead.status.state == each.status.state
        assert each.status.count == 1 + sum(
            other.status.folded_into == name for other in everything.values()
        )
