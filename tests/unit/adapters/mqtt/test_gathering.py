import pytest

from cutwatch.adapters.mqtt.gathering import Gathering


def waits(seconds_of_spans, armed=False):
    """The wait at the end of each second, in ms, given the spans of that second's messages."""
    gathering, found = Gathering(), []
    for second, spans in enumerate(seconds_of_spans):
        for span_s in spans:
            gathering.note(span_s, armed=armed)
        found.append(round(gathering.wait_s(second * 1.01) * 1000, 3))
    return found


@pytest.mark.parametrize(("span_s", "wait_ms"), [(0.001, 1), (0.048, 16), (0.096, 32), (2.0, 32)])
def test_a_source_waits_for_a_small_share_of_what_it_has_held_back_itself(span_s, wait_ms):
    assert waits([[span_s]]) == [wait_ms]


def test_the_quickest_source_sets_the_pace_until_it_has_gone():
    assert waits([[0.096, 0.006], [0.096], [0.096]]) == [2, 2, 32]


def test_a_message_without_samples_changes_nothing():
    assert waits([[0.096, 0.0]]) == [32]


@pytest.mark.parametrize(("span_s", "wait_ms"), [(0.008, 1), (0.096, 4), (2.0, 4)])
def test_a_machine_that_may_be_stopped_waits_for_half_a_sample_period_at_most(span_s, wait_ms):
    assert waits([[span_s]], armed=True) == [wait_ms]
