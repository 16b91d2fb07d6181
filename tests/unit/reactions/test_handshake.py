from datetime import timedelta

from cutwatch.model.handshakes import Handshake
from cutwatch.model.reactions import Action
from cutwatch.reactions import handshake
from cutwatch.reactions.policy import Whereabouts, decide
from cutwatch.settings.reactions import ReactionSettings
from cutwatch.telemetry.clock import now
from reacting import alarm

STOP, AFTER, CHANGE, REJECT = Action
START = now()
NOTHING = Handshake(machine="lathe-1")
WEAR = {"category": "wear", "kind": "wear_warning", "cause": None}


def at(seconds):
    return START + timedelta(seconds=seconds)


def told(state, *alarms, armed=True):
    for each in alarms:
        reaction = decide(each, Whereabouts(now=each.detected), ReactionSettings(armed=armed))
        state, _ = handshake.take(state, reaction, each.cut, START)
    return state


def arrived(state, *, calm=False):
    state, _ = handshake.note_written(state, START, [each.reaction.id for each in state.latches])
    return handshake.note_read(state, list(Action), START, calm=calm)[0]


def high(state, seconds=0, *, names_tools=False):
    return handshake.note_reset_high(state, at(seconds), rose=False, names_tools=names_tools)[0]


def pressed(state, **options):
    return high(handshake.note_reset_low(arrived(state), START), **options)


def test_a_repeat_acts_once_even_if_it_is_late_by_then_and_an_escalation_acts_again():
    warning = alarm(cause="chipping", severity="warning")
    state = pressed(told(NOTHING, warning))
    assert not told(state, warning).latches

    state = told(state, alarm(escalated=True))
    assert STOP in handshake.wanted(state)
    assert not told(pressed(state), alarm(escalated=True, late=True)).latches
    assert not told(pressed(told(NOTHING, alarm(escalated=True))), warning).latches


def test_what_was_only_recorded_does_not_count_as_acted_on():
    state = told(NOTHING, alarm(), armed=False)

    assert not state.latches
    assert told(state, alarm()).latches


def test_a_reset_that_is_stuck_or_older_than_the_action_does_not_answer_it():
    state = arrived(told(NOTHING, alarm()))
    assert high(state, 60).latches

    after = told(handshake.note_reset_low(state, START), alarm("b", cause="collision"))
    assert handshake.wanted(high(arrived(after))) == {STOP, REJECT}


def test_a_reset_that_rises_with_the_action_counts_once_it_outlasts_a_press():
    state = arrived(told(NOTHING, alarm()), calm=True)

    assert high(state, 0.5).latches
    assert not high(state, 1.5).latches


def test_a_second_worn_tool_is_named_once_the_first_is_changed():
    state = told(NOTHING, alarm("a", tool="T3", **WEAR), alarm("b", tool="DRILL12", **WEAR))
    assert handshake.details(state) == {"cause": 8, "channel": 1, "tool": 3, "tool_name": "T3"}
    assert not pressed(state).latches

    state = pressed(state, names_tools=True)
    assert not handshake.wanted(state)
    state = handshake.note_reset_low(state, START)
    assert (handshake.wanted(state), handshake.details(state)["tool"]) == ({CHANGE}, 12)


def test_clearing_one_alarm_leaves_what_another_needs():
    state = told(NOTHING, alarm("a", **WEAR), alarm("b"))
    assert handshake.details(state)["cause"] == 1

    state, _ = handshake.clear(state, [state.latches[1].reaction.id], START)

    assert handshake.wanted(state) == {CHANGE}
    assert state.releasing == (STOP, AFTER, REJECT)


def test_a_stop_that_has_not_arrived_fails_once_and_never_halts_a_later_cut():
    state = told(NOTHING, alarm())
    assert handshake.review(state, Whereabouts(now=at(1))) == (state, [])

    state, [failure] = handshake.review(state, Whereabouts(now=at(3), cuts=("cut-a",)))
    assert (failure.kind, STOP in handshake.wanted(state)) == ("failed", True)

    state, steps = handshake.review(state, Whereabouts(now=at(9), cuts=("cut-b",)))
    assert (steps, handshake.wanted(state)) == ([], {AFTER, CHANGE, REJECT})


def test_a_machine_that_is_never_reset_keeps_a_bounded_state_and_every_action():
    mild = (alarm(str(n), cause="unknown") for n in range(2 * handshake.MOST_ACTED))

    state = told(NOTHING, alarm(), *mild)

    assert len(state.latches) == handshake.MOST_LATCHES
    assert len(state.acted) == handshake.MOST_ACTED
    assert handshake.wanted(state) == {STOP, CHANGE, REJECT}
