"""Choosing a topic, and finding its clock, from the messages that were heard."""

from pathlib import Path

import pytest

from controls import EPOCH, hear, message
from cutwatch.adapters.discovery.proposal import propose
from cutwatch.adapters.discovery.source import Request
from cutwatch.adapters.mqtt.discovery import MqttDiscovery
from cutwatch.errors import InputError
from scrambled import part_of

TRACE = part_of("meters, 100 ms", 2)
KEYS = dict(zip(TRACE.signals, "abcdef", strict=True))
SAMPLES = [
    {"ts": round((EPOCH + time) * 1e3)} | {KEYS[r]: v[row] for r, v in TRACE.signals.items()}
    for row, time in enumerate(TRACE.time)
]


def heard_on(topics):
    discovery = MqttDiscovery(Request("mqtt://127.0.0.1", Path()))
    for topic, contents in topics.items():
        for content in contents:
            (each := message(content)).topic = topic
            discovery.take(each)
    return discovery


def test_the_one_topic_with_samples_is_found_among_others():
    weather = [{"celsius": 20 + n, "humidity": 40} for n in range(5)]
    discovery = heard_on({"hall/weather": weather, "hall/L4": SAMPLES, "hall/text": ["up"]})
    section = propose(discovery, discovery.heard()).entry["adapter"]
    assert (discovery.name, section["topic"], section["period_ms"]) == ("L4", "hall/L4", 100)
    assert section["map"] == KEYS | {"time": "ts"}
    assert len(hear(section, *SAMPLES[:50]).samples) > 40


def test_a_gateway_that_sends_only_changes_is_set_up_so():
    changes = [
        {key: value for key, value in now.items() if value != before.get(key)}
        for before, now in zip([{}, *SAMPLES], SAMPLES, strict=False)
    ]
    discovery = heard_on({"L4": changes})
    assert propose(discovery, discovery.heard()).entry["adapter"]["on_change"]


@pytest.mark.parametrize(
    ("topics", "cause"),
    [
        ({"L4": SAMPLES[:9], "L5": SAMPLES[:9]}, "choose one with --topic: L4, L5"),
        ({"L4": [{"axes": {"x": 1}}]}, "L4: its values are in nested objects"),
        ({"L4": [{"x": n / 3, "load": 2} for n in range(9)]}, "L4: .* a time or a counter"),
        ({"M1": [{"HFData": [[1, 2]]}]}, "M1: Edge's Header has not come"),
    ],
)
def test_what_cannot_be_used_is_said_by_topic(topics, cause):
    with pytest.raises(InputError, match=cause):
        heard_on(topics).heard()
