from cutwatch.ledger.stretches import Stretch
from cutwatch.processors.monitor.rounds import MOST_STRETCHES, Rounds
from cutwatch.telemetry.clock import now

TIME = now()
STRETCH = Stretch(machine="A1", start=TIME, end=TIME, finding="idle")


def holding():
    rounds = Rounds("broker", {0: TIME})
    rounds.hold(0)
    return rounds


def test_a_heartbeat_claims_no_progress_and_displaces_no_round_that_does():
    rounds = holding()
    assert [each.read_to for each in rounds.heartbeats()] == [None]
    assert [each.read_to for each in rounds.due(0, [], last=False)] == [TIME]


def test_rounds_are_given_again_until_they_are_confirmed_and_only_the_last_claims_progress():
    rounds = holding()
    failed = rounds.due(0, [STRETCH] * (MOST_STRETCHES + 1), last=False)
    assert [(len(each.stretches), each.read_to) for each in failed] == [
        (MOST_STRETCHES, None),
        (1, TIME),
    ]
    assert rounds.due(0, [], last=False) == failed

    rounds.confirm(0, failed)

    [following] = rounds.due(0, [STRETCH], last=False)
    assert following.previous == failed[-1].time
