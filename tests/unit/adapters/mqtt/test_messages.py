"""MQTT messages that cannot be used, or are stale."""

import pytest

from controls import EDGE, EPOCH, PLAIN, hear, message, one, ramp
from cutwatch.lab.controls.protocols.edge import EdgeRecorder
from cutwatch.lab.controls.protocols.mqtt import plain_message


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (b"{not json", "line 1"),
        (b"[" * 100_000, "recursion"),
        (b"42", "neither"),
        (one(10, x="left"), "'x' holds"),
        (one(10, x=[1, 2]), "'x' holds|differ"),
        (one(10, time=12.5), "Unix time"),
        ({"x": 1, "spindle_speed": 1, "spindle_torque": 1}, "needs a `time`"),
        ({"time": EPOCH, "x": 1, "rpm": 1}, "a spindle load"),
    ],
)
def test_a_bad_message_is_reported_once_and_costs_no_other(bad, cause):
    heard = hear(PLAIN, *map(one, range(10)), bad, bad, *map(one, range(10, 20)))

    assert heard.samples["spindle_torque"].tolist() == list(range(20))
    [event] = heard.events
    assert event.kind == "bad_message"
    assert any(words in event.message for words in cause.split("|"))


def test_retained_samples_are_stale_but_a_retained_header_counts():
    recorder = EdgeRecorder(0.008)
    stale = message(recorder.header() | recorder.payload(ramp(0, 10)), retain=True)

    assert len(hear(EDGE, stale, recorder.payload(ramp(50, 10))).samples) == 9
    assert not len(hear(PLAIN, message(plain_message(ramp(0, 10)), retain=True)).samples)
