import pytest

from cutwatch.processors.monitor.turns import MOST_TURNS, STATES_A_TURN, Turns

MANY = 100 * STATES_A_TURN


@pytest.mark.parametrize(
    ("held", "every"), [(0, 1), (STATES_A_TURN, 1), (STATES_A_TURN + 1, 2), (MANY, MOST_TURNS)]
)
def test_the_more_machines_a_monitor_holds_the_rarer_are_their_states(held, every):
    turns, in_full = Turns(), []
    for turn in range(1, 13):
        if turns.in_full(0, ["a", "b"], held) == ["a", "b"]:
            in_full.append(turn)
            turns.committed(0)
    assert in_full == list(range(every, 13, every))


def test_a_machine_with_news_is_saved_at_its_own_partitions_next_turn_and_once():
    turns = Turns()
    turns.press(["a"])
    assert turns.in_full(1, ["c"], MANY) == []
    assert [turns.in_full(0, ["a", "b"], MANY) for _ in range(2)] == [["a"], []]


def test_states_that_were_not_committed_stay_due():
    turns = Turns()
    saved = [turns.in_full(0, ["a"], MANY) for _ in range(MOST_TURNS + 1)]
    assert saved[-3:] == [[], ["a"], ["a"]]
