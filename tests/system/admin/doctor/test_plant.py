"""What only a real broker can show. The rest is in test_operations.py."""

import time

import pytest
from confluent_kafka import Producer
from confluent_kafka.admin import NewTopic

from cutwatch.admin.doctor.plant import Doctor
from sites import eventually


def test_it_finds_a_monitor_that_is_behind_and_a_state_topic_that_is_not_compacted(site):
    if not site.settings.servers.kafka:
        pytest.skip("the embedded broker has no topic settings, and cannot describe a group")
    kafka = site.kafka
    with kafka.admin() as admin:
        admin.create_topics([NewTopic(kafka.name("state"), 4)])[kafka.name("state")].result()
        eventually(lambda: kafka.name("state") in admin.list_topics(timeout=10).topics)
    kafka.create_topics()
    producer = Producer(kafka.client_settings())
    for age_s in (600, 500, 400, -60):
        stamp = int((time.time() - age_s) * 1000)
        producer.produce(kafka.name("samples"), b"", b"lathe", timestamp=stamp)
    producer.flush(30)
    stuck = kafka.consumer("monitor")
    stuck.subscribe([kafka.name("samples")])
    eventually(lambda: stuck.poll(0.1) is not None)

    findings = {each.subject: each for each in Doctor(site.settings, 0.1).findings()}
    stuck.close()

    assert findings["monitor"].message.startswith("3 message(s) have waited")
    assert "cleanup.policy=compact" in findings[f"topic {kafka.name('state')}"].advice
