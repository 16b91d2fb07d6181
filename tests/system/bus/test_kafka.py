"""A broker that has a `compression.type` hands out every batch in that codec."""

import threading

import pytest
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource

from cutwatch.adapters.replay import replay
from cutwatch.bus.kafka import TOPIC_SETTINGS
from cutwatch.store.sql import tables
from parts import good_parts, part
from sites import eventually

CODECS = ("gzip", "snappy", "lz4", "zstd")


def compress(kafka, codec):
    entry = ConfigEntry("compression.type", codec, incremental_operation=AlterConfigOpType.SET)
    topics = [
        ConfigResource("topic", kafka.name(topic), incremental_configs=[entry])
        for topic in TOPIC_SETTINGS
    ]
    with kafka.admin() as admin:
        for change in admin.incremental_alter_configs(topics).values():
            change.result()

        def in_force():
            answers = admin.describe_configs(topics).values()
            return all(each.result()["compression.type"].value == codec for each in answers)

        eventually(in_force, codec)


def test_cuts_and_alarms_are_archived_whatever_the_brokers_codec(site):
    if not site.settings.servers.kafka:
        pytest.skip("only Apache Kafka compresses by itself: set CUTWATCH_KAFKA")
    site.plant.learn(good_parts("A1"))
    with site.started("up") as up:
        for count, codec in enumerate(CODECS, 1):
            compress(site.kafka, codec)
            replay(site.kafka, {"A1": [part("A1", "missing", 100 + count)]}, 0, threading.Event())

            def archived(count=count):
                assert up.poll() is None, "`up` has ended"
                alarms = site.rows(tables.alarms, category="cut")
                return len(alarms) == len(site.rows(tables.cuts, verdict="alarm")) == count

            eventually(archived, f"the cut and alarm in {codec}")
