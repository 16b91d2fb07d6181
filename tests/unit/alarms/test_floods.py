"""How far an answer reaches in a flood, and what becomes of a second person's comment."""

from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutwatch.mes.machine_state import state_of
from cutwatch.store.sql.alarms import alarm_actions, alarm_events, alarm_history, alarm_list, alarms
from cutwatch.telemetry.clock import now
from receivers import alarm, escalation

ANSWERS = ("acknowledge", "clear", "shelve")
NO_TOOL = {"kind": "load_fell", "severity": "critical", "value": 0.1, "limit": 6.7, "path": 4.8}
SPIKE = {"severity": "critical", "value": 28.7, "limit": 25.3, "path": 9.7}


def add(sql, *records):
    for record in records:
        alarms.add(sql, record)


def answer(sql, action, name, who="Ana", why=None):
    until = [now() + timedelta(hours=1)] * (action == "shelve")
    return getattr(alarm_actions, action)(sql, name, *until, who=who, why=why, now=now())


def calling(sql):
    """What still asks for a person, with each flood's count."""
    found = alarm_list.open_alarms(sql)
    return {each.alarm.id: each.status.count for each in found if each.status.state == "raised"}


def story(sql, name):
    return [(event.change, event.who, event.why) for event in alarm_history.history(sql, name)]


@pytest.mark.parametrize("action", ANSWERS)
@pytest.mark.parametrize(
    ("nuisance", "real"),
    [
        (SPIKE, SPIKE),
        (NO_TOOL, NO_TOOL | {"path": 12.0}),
        (NO_TOOL | {"value": 5.0}, NO_TOOL),
        ({"program": "shaft"}, {"program": "flange"}),
    ],
    ids=["the same record", "elsewhere in the cut", "worse", "another program"],
)
def test_an_answer_to_a_nuisance_leaves_the_news_in_its_flood_calling(sql, action, nuisance, real):
    add(sql, alarm("nuisance", **nuisance), alarm("real", **real))
    assert calling(sql) == {"nuisance": 2}

    assert answer(sql, action, "nuisance").status.count == 1

    assert calling(sql) == {"real": 1}
    assert state_of("A1", alarm_list.open_alarms(sql)).hold
    assert story(sql, "real") == [("raised", "cutwatch", None), ("unfolded", "cutwatch", None)]


@pytest.mark.parametrize(
    "other",
    [
        {"kind": "load_fell"},
        {"kind": "collision"},
        {"tool": "T2"},
        {"channel": 2},
        {"signal": "z_load"},
    ],
    ids=str,
)
def test_another_kind_tool_channel_or_signal_shows_at_once(sql, other):
    add(sql, alarm("a", **SPIKE), alarm("b", **SPIKE | other))
    assert calling(sql) == {"a": 1, "b": 1}


@pytest.mark.parametrize("fields", [{}, NO_TOOL], ids=["warnings", "no tool"])
@pytest.mark.parametrize("answered", ["a0", "a7"])
def test_a_flood_of_repeats_takes_one_answer(sql, fields, answered):
    add(sql, *(alarm(f"a{n}", part=str(n), **fields) for n in range(20)))
    assert calling(sql) == {"a0": 20}

    assert answer(sql, "clear", answered).status.count == 20

    assert alarm_list.open_alarms(sql) == []
    assert len(alarm_events.since(sql, 0, 99)) == 21


def test_an_answer_to_a_folded_alarm_leaves_a_worse_lead_and_its_other_news(sql):
    add(sql, alarm("lead", **SPIKE), alarm("w1"), alarm("other", **SPIKE), alarm("w2"))

    assert answer(sql, "clear", "w2").status.count == 2

    assert calling(sql) == {"lead": 2}
    assert [change for change, *_ in story(sql, "w1")] == ["raised", "unfolded", "cleared"]


@pytest.mark.parametrize("fields", [SPIKE, NO_TOOL])
def test_a_shelf_takes_in_nothing_critical(sql, fields):
    first, warning = alarm("a", **fields), alarm("c", kind=fields.get("kind", "load_rose"))
    add(sql, first)
    answer(sql, "shelve", "a")

    add(sql, warning)
    assert calling(sql) == {}
    add(sql, alarm("b", **fields), escalation(warning))

    assert calling(sql) == {"b": 2}
    assert alarm_list.get(sql, "a").status.count == 1


def test_a_lead_that_escalates_leaves_its_warnings_as_they_were(sql):
    first = alarm("a")
    add(sql, first, alarm("b"), alarm("c"))
    answer(sql, "acknowledge", "a")

    add(sql, escalation(first, kind="load_fell"))
    assert calling(sql) == {"a": 1}
    answer(sql, "clear", "a")

    [left] = alarm_list.open_alarms(sql)
    assert (left.alarm.id, left.status.state, left.status.count) == ("b", "acknowledged", 2)


@pytest.mark.parametrize("action", ["acknowledge", "clear", "unshelve"])
def test_a_second_persons_comment_is_kept_and_a_repeated_request_is_not(sql, action):
    add(sql, alarm("a"), alarm("b"))
    for _ in range(2):
        answer(sql, action, "a", "Ana", "looking")
        answer(sql, action, "a", "Bo", "the insert is chipped")

    for name in "ab":
        said = [(who, why) for _, who, why in story(sql, name)[1:]]
        assert said == [("Ana", "looking"), ("Bo", "the insert is chipped")]


def test_a_second_shelf_to_the_same_time_keeps_its_comment(sql):
    add(sql, alarm("a"))
    until = now() + timedelta(hours=1)
    for who in ("Ana", "Bo"):
        alarm_actions.shelve(sql, "a", until, who=who, why="trial", now=now())
    assert story(sql, "a")[1:] == [("shelved", "Ana", "trial"), ("commented", "Bo", "trial")]


ARRIVALS = {
    "warning": alarm,
    "other program": lambda name: alarm(name, program="other"),
    "spike": lambda name: alarm(name, **SPIKE),
    "escalation": lambda name: escalation(alarm(name), kind="load_fell"),
}
STEPS = st.tuples(st.sampled_from([*ARRIVALS, *ANSWERS, "unshelve"]), st.sampled_from("abcde"))


@given(st.lists(STEPS, max_size=25))
def test_in_any_order_no_breakage_is_answered_unseen_and_the_events_tell_all(database, steps):
    answered = set()
    with database.read() as sql:
        sql.exec_driver_sql("BEGIN")
        for step, name in steps:
            known = alarm_list.find(sql, name)
            if step in ARRIVALS:
                if alarms.add(sql, ARRIVALS[step](name)):
                    answered.discard(name)
            elif known and not (step == "shelve" and known.status.state == "cleared"):
                answer(sql, step, name)
                answered.add(name)
        everything = alarm_list.page(sql).alarms
        told = {each.alarm.id: alarm_history.history(sql, each.alarm.id) for each in everything}
    for each in everything:
        name, status = each.alarm.id, each.status
        assert each.alarm.severity != "critical" or name in answered or status.state == "raised"
        assert told[name][-1].status.state == status.state
        assert status.count == 1 + sum(other.status.folded_into == name for other in everything)
