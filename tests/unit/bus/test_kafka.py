"""Creating topics on a cluster that refuses some of it."""

import re
from concurrent.futures import Future
from pathlib import Path
from types import SimpleNamespace

import pytest
from confluent_kafka import KafkaError, KafkaException

from cutwatch.bus.kafka import NEEDED_SETTINGS, TOPIC_SETTINGS, Kafka
from cutwatch.errors import ServerError


@pytest.fixture
def create(monkeypatch):
    def create(refusal, existing=()):
        """`refusal` gives the broker's error code for a topic's settings. Returns what was made."""
        made = {}

        def answer(topic):
            future = Future()
            if code := refusal(topic.config):
                future.set_exception(KafkaException(KafkaError(code)))
            else:
                future.set_result(made.setdefault(topic.topic, topic.config))
            return future

        topics = {f"p.{name}": SimpleNamespace(partitions=[0]) for name in existing}
        admin = SimpleNamespace(
            list_topics=lambda timeout: SimpleNamespace(topics=topics, brokers=[1]),
            create_topics=lambda new: {topic.topic: answer(topic) for topic in new},
        )
        monkeypatch.setattr("cutwatch.bus.kafka.AdminClient", lambda _: admin)
        Kafka("broker", "p").create_topics()
        return made

    return create


def test_no_segment_is_smaller_than_confluent_cloud_takes(create):
    sizes = [int(each.get("segment.bytes", 2**30)) for each in create(lambda _: None).values()]

    assert min(sizes) >= 50 * 2**20


def test_a_topic_whose_tuning_is_refused_is_made_with_what_it_needs(create):
    made = create(lambda config: "segment.ms" in config and KafkaError.POLICY_VIOLATION)

    assert (len(made), made["p.state"]) == (len(TOPIC_SETTINGS), {"cleanup.policy": "compact"})


def test_with_no_right_to_create_them_the_missing_topics_are_listed(create):
    def forbidden(_):
        return KafkaError.TOPIC_AUTHORIZATION_FAILED

    assert create(forbidden, existing=TOPIC_SETTINGS) == {}
    with pytest.raises(ServerError, match=r"1 partitions each .*: p.state \(\S+=compact\)$"):
        create(forbidden, existing=TOPIC_SETTINGS.keys() - {"state"})


def test_the_manual_lists_every_topic_with_what_it_needs():
    page = (Path(__file__).parents[3] / "docs/deploy.md").read_text()
    rows = re.findall(r"^\| (`.*`) \| `([a-z.]+=\w+)` \|$", page, re.MULTILINE)

    assert {(t.strip("`"), setting) for topics, setting in rows for t in topics.split(", ")} == {
        (topic, f"{key}={value}")
        for topic, settings in TOPIC_SETTINGS.items()
        for key, value in settings.items()
        if key in NEEDED_SETTINGS
    }
