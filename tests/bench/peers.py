"""The Python stream engines that the monitor is compared with, each on the same light job.

    python peers.py ENGINE BOOTSTRAP TOPIC MESSAGES

prints the CPU microseconds a message, all threads included, from the first message to the last.
This runs in an environment of its own, as the engines' dependencies conflict with cutwatch's.
"""

import io
import json
import math
import os
import sys
import tempfile
import time
import uuid
from itertools import accumulate
from operator import itemgetter
from pathlib import Path

import fastavro
from fastavro.schema import fingerprint, to_parsing_canonical_form

SCHEMA = fastavro.parse_schema(
    json.loads((Path(__file__).parents[2] / "schemas/frame.avsc").read_text())
)
HEADER = b"\xc3\x01" + bytes.fromhex(fingerprint(to_parsing_canonical_form(SCHEMA), "CRC-64-AVRO"))
SIGNALS = itemgetter("x", "z", "spindle_speed", "spindle_torque")
FRESH = (0.0,) * 7


def values_of(stated):
    if isinstance(stated, list):
        return stated
    scale = 10.0 ** stated["decimals"]
    return [whole / scale for whole in accumulate(stated["steps"])]


def job(state, value):
    """Decode a frame, and take each sample: the next state, and whether to alarm.

    The decoding is the call that Quix Streams' and Bytewax's own Avro deserializers make.
    """
    if not value.startswith(HEADER):
        return state, False
    frame = fastavro.schemaless_reader(io.BytesIO(value[len(HEADER) :]), SCHEMA)
    columns = {column["signal"]: values_of(column["values"]) for column in frame["columns"]}
    x, z, speed, feed, mean, variance, path = state
    alarm = False
    # About 40 float operations a sample.
    for to_x, to_z, rpm, torque in zip(*SIGNALS(columns), strict=True):
        step = math.sqrt((to_x - x) ** 2 + (to_z - z) ** 2)
        feed += 0.2 * (step * 7500.0 - feed)
        load = torque - 2.0 - 1e-3 * rpm - 1e-7 * rpm * rpm - 2.0 * (rpm - speed)
        mean += 0.05 * (load - mean)
        variance += 0.05 * ((load - mean) ** 2 - variance)
        alarm |= abs(load - mean) > 6.0 * math.sqrt(variance) + 0.1 * mean
        x, z, speed, path = to_x, to_z, rpm, path + step
    return (x, z, speed, feed, mean, variance, path), alarm


class Meter:
    """Prints the CPU a message, and ends the process, once it has counted `total`."""

    def __init__(self, total):
        self.total, self.seen = total, 0

    def count(self, messages=1):
        if not self.seen:
            self.began, self.first = time.process_time(), messages
        self.seen += messages
        if self.seen >= self.total:
            print((time.process_time() - self.began) / (self.seen - self.first) * 1e6, flush=True)
            # An engine's own way of stopping is not what is measured.
            os._exit(0)


def fetches(bootstrap, topic, group, **settings):
    from confluent_kafka import Consumer

    consumer = Consumer(
        {
            "bootstrap.servers": bootstrap,
            "group.id": group,
            "auto.offset.reset": "earliest",
            "fetch.queue.backoff.ms": 5,
            **settings,
        }
    )
    consumer.subscribe([topic])
    while True:
        if messages := consumer.consume(2000, 0.01):
            yield messages


def consume_only(bootstrap, topic, group, meter):
    for messages in fetches(bootstrap, topic, group):
        meter.count(len(messages))


def consume_tuned(bootstrap, topic, group, meter):
    """With the monitor's settings, under which the client keeps no offsets by itself."""
    tuned = {"enable.auto.commit": False, "enable.auto.offset.store": False}
    for messages in fetches(bootstrap, topic, group, **tuned, **{"queued.min.messages": 20_000}):
        meter.count(len(messages))


def plain_loop(bootstrap, topic, group, meter):
    states = {}
    for messages in fetches(bootstrap, topic, group):
        for message in messages:
            key = message.key()
            states[key], _ = job(states.get(key, FRESH), message.value())
        meter.count(len(messages))


def quix_streams(bootstrap, topic, group, meter):
    from quixstreams import Application

    app = Application(
        broker_address=bootstrap,
        consumer_group=group,
        auto_offset_reset="earliest",
        state_dir=tempfile.mkdtemp(),
        use_changelog_topics=False,
        loglevel="ERROR",
    )

    def step(value, state):
        after, alarm = job(state.get("state", FRESH), value)
        state.set("state", after)
        meter.count()
        return alarm

    app.dataframe(app.topic(topic, value_deserializer="bytes")).filter(step, stateful=True)
    app.run()


def bytewax(bootstrap, topic, group, meter):
    from bytewax import operators as op
    from bytewax.connectors.kafka import KafkaSource
    from bytewax.connectors.stdio import StdOutSink
    from bytewax.dataflow import Dataflow
    from bytewax.testing import run_main

    def step(state, message):
        meter.count()
        return job(state or FRESH, message.value)

    flow = Dataflow("bench")
    source = KafkaSource(
        [bootstrap], [topic], batch_size=1000, add_config={"fetch.queue.backoff.ms": 5}
    )
    keyed = op.key_on("key", op.input("in", flow, source), lambda message: message.key.decode())
    alarms = op.filter_value("alarms", op.stateful_map("job", keyed, step), lambda alarm: False)
    op.output("out", alarms, StdOutSink())
    run_main(flow)


def faust(bootstrap, topic, group, meter):
    import asyncio

    from faust import App

    async def main():
        app = App(
            group,
            broker=f"kafka://{bootstrap}",
            datadir=tempfile.mkdtemp(),
            web_enabled=False,
            topic_disable_leader=True,
        )
        states = {}

        @app.agent(app.topic(topic, key_serializer="raw", value_serializer="raw"))
        async def watch(stream):
            async for key, value in stream.items():
                states[key], _ = job(states.get(key, FRESH), value)
                meter.count()

        await app.start()
        await asyncio.Event().wait()

    asyncio.run(main())


if __name__ == "__main__":
    engine, bootstrap, topic, total = sys.argv[1:]
    globals()[engine](bootstrap, topic, f"{topic}.{uuid.uuid4().hex}", Meter(int(total)))
