from datetime import timedelta

import pytest

from cutwatch.bus.cloud_events import decode_with_headers
from cutwatch.bus.codec import decode, encode
from cutwatch.model.alarm import Alarm
from cutwatch.model.reactions import Action, Override, Reaction, ReactionCause
from cutwatch.reactions.policy import Whereabouts, decide
from cutwatch.settings.reactions import ReactionSettings
from cutwatch.telemetry.clock import now
from reacting import alarm

STOP, AFTER, CHANGE, REJECT = Action


def actions(event, settings=None, stored=(), **where):
    section = ReactionSettings(**settings or {})
    return decide(event, Whereabouts(now=now(), **where), section, stored).actions


def ago(*seconds):
    return tuple(now() - timedelta(seconds=each) for each in seconds)


def test_a_breakage_stops_at_once_and_a_warning_stops_nothing():
    assert actions(alarm()) == (STOP, CHANGE, REJECT)
    assert actions(alarm(cause="overload")) == (STOP, REJECT)
    assert actions(alarm(cause="overload", severity="warning")) == (REJECT,)
    assert actions(alarm(category="wear", kind="wear_warning", cause=None)) == (CHANGE,)


@pytest.mark.parametrize(
    "fields", [{"kind": "reference_outlier"}, {"category": "link", "kind": "reaction_failed"}]
)
def test_what_says_nothing_of_the_part_in_hand_is_never_acted_on(fields):
    assert decide(alarm(**fields), Whereabouts(now=now()), ReactionSettings()) is None


@pytest.mark.parametrize("flag", ["recorded", "simulated"])
def test_a_stream_that_no_machine_is_making_acts_only_on_trial(flag):
    assert actions(alarm(**{flag: True})) == ()
    assert STOP in actions(alarm(**{flag: True}), {"trial": True})


def test_an_alarm_too_late_for_its_cut_lets_the_part_finish():
    assert actions(alarm(late=True)) == (AFTER, CHANGE, REJECT)
    assert actions(alarm(age_s=5), {"actions": {"breakage": ["stop_now"]}}) == (AFTER, REJECT)
    assert STOP in actions(alarm(age_s=5), cuts=("cut-a",))


def test_an_alarm_of_a_part_long_gone_only_tells_people():
    assert actions(alarm(age_s=600)) == ()
    assert actions(alarm(age_s=50), parts_began=ago(40, 10)) == ()
    assert AFTER in actions(alarm(age_s=50), parts_began=ago(60, 10))
    assert AFTER in actions(alarm(age_s=600), parts_began=ago(2000, 700), followed=True)
    assert actions(alarm(age_s=600), parts_began=ago(2000, 700)) == ()


@pytest.mark.parametrize(
    "limits", [{"watch": "borrowed"}, {"watch": "scaled"}, {"provisional": True}]
)
def test_unconfirmed_limits_stop_at_once_only_for_a_breakage_or_a_collision(limits):
    assert STOP in actions(alarm(**limits))
    assert STOP in actions(alarm(cause="collision", **limits))
    assert actions(alarm(cause="overload", **limits)) == (AFTER, REJECT)
    assert actions(alarm(cause="chipping", **limits), {"actions": {"any": [STOP]}}) == (AFTER,)


def test_a_foreign_alarm_with_absurd_details_cannot_end_the_worker():
    for details in (b'{"channel": 99999999999}', b'{"sent": "2027-01-01T00:00:00"}'):
        foreign = decode_with_headers(encode(alarm()), [("details", details)], Alarm)

        reaction = decide(foreign, Whereabouts(now=now()), ReactionSettings())

        assert decode(encode(reaction), Reaction).channel is None


def test_the_most_specific_override_holds_and_the_consoles_beats_the_files():
    file = {"actions": {"breakage": [REJECT]}, "tools": {"t3": {"any": [AFTER]}}}
    stored = [Override(cause=ReactionCause.BREAKAGE, actions=(CHANGE,))]

    assert actions(alarm(tool="T1"), file) == (REJECT,)
    assert actions(alarm(tool="T1"), file, stored) == (CHANGE,)
    assert actions(alarm(), file, stored) == (AFTER,)
    assert actions(alarm(), file | {"operations": {"roughing": {"any": []}}}) == ()
    assert actions(alarm(category="wear", kind="wear_warning"), file) == (CHANGE,)


def test_an_override_finds_its_tool_in_any_unicode_form():
    file = {"tools": {"gro\u0308sse 1 ": {"any": []}}}

    assert actions(alarm(tool="Größe 1"), file) == ()
