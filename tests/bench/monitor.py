"""CPU a sample of the monitor draining a backlog, beside plain loops on the same backlog.

Set CUTWATCH_KAFKA for a real broker; the embedded one holds only a small backlog.
"""

import io
import json
import math
import statistics
import time
import tracemalloc
from dataclasses import replace

import fastavro
import numpy as np
from common import servers
from confluent_kafka import OFFSET_BEGINNING, TopicPartition

from cutwatch import sim
from cutwatch.bus.codec import HEADER_SIZE, encode, schema
from cutwatch.bus.sample_codec import HEADER, WIRE, encode_samples
from cutwatch.bus.sender import Sender
from cutwatch.clock import now
from cutwatch.jobs.publish import publish_limits
from cutwatch.method.samples import from_trace
from cutwatch.method.watcher import Watcher
from cutwatch.processors.monitor import BATCH, Monitor
from cutwatch.store.cache import Cache
from cutwatch.store.catalogue import StoredCatalogue
from cutwatch.store.database import Database
from cutwatch.store.held_limits import HeldLimits
from parts import good_parts, parameterisation, part

ROUNDS = 3
JOB = sim.facing(3)


def teach(site, url, machines):
    site.plant.calibrate(parameterisation("A1", name) for name in machines)
    site.plant.learn(each for name in machines for each in good_parts("A1", job=JOB, machine=name))
    with Database(site.settings) as database:
        publish_limits(database, Cache(url, site.settings.servers.prefix))


def messages_of(machine, number, parts):
    """One machine's parts, each a stream with its heartbeats. One part in ten is faulty."""
    for made in range(parts):
        case = "groove" if (number + made) % 10 == 0 else "ok"
        stream = part("A1", case, 100 + (number + made) % 20, JOB, machine=machine)
        context = replace(stream.context, stream=f"{made:016x}")
        heartbeat = encode(replace(context, event="state"))
        yield encode(context)
        for index, sample in enumerate(encode_samples(from_trace(stream.trace, context, WIRE))):
            yield sample
            if index % 125 == 124:
                yield heartbeat
        yield encode(replace(context, event="end"))


def fill(kafka, machines, parts):
    """Interleave the machines sample by sample, as they would arrive."""
    sender = Sender(kafka, **{"linger.ms": 20})
    sources = {name: messages_of(name, number, parts) for number, name in enumerate(machines)}
    count = 0
    while sources:
        for name, source in list(sources.items()):
            if (message := next(source, None)) is None:
                del sources[name]
            else:
                sender.send("samples", name, [message])
                count += 1
    sender.flush()
    return count


def drain(step, total):
    """CPU microseconds a message, all threads included, from the first message to the last."""
    while not (first := step()):
        pass
    done, began = first, time.process_time()
    while done < total:
        done += step()
    return (time.process_time() - began) / (total - first) * 1e6


def plain_loop(kafka, total, work):
    consumer = kafka.consumer("plain")
    topic = kafka.name("samples")
    partitions = consumer.list_topics(topic, 10).topics[topic].partitions
    consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in partitions])

    def step():
        messages = consumer.consume(BATCH, 0.01)
        work(messages)
        return len(messages)

    cost = drain(step, total)
    consumer.close()
    return cost


def light_job():
    """A fastavro decode and about 40 float operations a sample, with state by key."""
    sample_schema, states = schema("Sample"), {}

    def work(messages):
        for message in messages:
            value = message.value()
            if not value.startswith(HEADER):
                continue
            s = fastavro.schemaless_reader(io.BytesIO(value[HEADER_SIZE:]), sample_schema)
            x, y, z, speed, feed, mean, variance, path = states.get(message.key(), (0.0,) * 8)
            step = math.sqrt((s["x"] - x) ** 2 + (s["y"] - y) ** 2 + (s["z"] - z) ** 2)
            feed += 0.2 * (step * 7500.0 - feed)
            rpm = s["spindle_speed"]
            load = s["spindle_torque"] - 2.0 - 1e-3 * rpm - 1e-7 * rpm * rpm - 2.0 * (rpm - speed)
            mean += 0.05 * (load - mean)
            variance += 0.05 * ((load - mean) ** 2 - variance)
            if abs(load - mean) > 6.0 * math.sqrt(variance) + 0.1 * mean:
                path = 0.0
            states[message.key()] = (s["x"], s["y"], s["z"], rpm, feed, mean, variance, path + step)

    return work


def monitor(kafka, url, total):
    """The shipped monitor, with its cuts, alarms and checkpoints."""
    worker = Monitor(kafka, HeldLimits(Cache(url, kafka.prefix)))
    worker.start()
    cost = drain(worker.step, total)
    worker.close()
    return cost


def peak_memory(site, seconds):
    """Bytes allocated at most while watching one cut that lasts this long."""
    stream = part("A1", job=JOB)
    with Database(site.settings) as database:
        watcher = Watcher(StoredCatalogue(database), now)
        watcher.apply("long", stream.context)
        second = from_trace(stream.trace, stream.context)[:125].copy()
        slots = np.zeros(len(second), np.intp)
        tracemalloc.start()
        for elapsed in range(seconds):
            second["sequence"] = np.arange(125) + 125 * elapsed
            second["x"], second["z"] = 0.0, second["sequence"] * 0.04
            for _ in watcher.feed(second, slots):
                pass
        assert watcher.tracks[0].cut.start_sequence < 125
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return peak


def one_round():
    with servers() as (site, kafka, url):
        count, parts = (20, 4) if kafka.embedded else (100, 12)
        machines = [f"lathe-{number}" for number in range(count)]
        teach(site, url, machines)
        total = fill(kafka, machines, parts)
        figures = {
            "consume_only_us": plain_loop(kafka, total, lambda messages: None),
            "plain_loop_us": plain_loop(kafka, total, light_job()),
            "monitor_us": monitor(kafka, url, total),
        }
        figures["monitor_over_plain"] = figures["monitor_us"] / figures["plain_loop_us"]
        figures["peak_bytes_1_min_cut"] = peak_memory(site, 60)
        figures["peak_bytes_100_min_cut"] = peak_memory(site, 6000)
        print(
            "embedded" if kafka.embedded else "Apache Kafka", total, "messages", _rounded(figures)
        )
    return figures


def _rounded(figures):
    return {name: round(value, 3) for name, value in figures.items()}


if __name__ == "__main__":
    rounds = [one_round() for _ in range(ROUNDS)]
    print(
        json.dumps(
            _rounded({name: statistics.median(r[name] for r in rounds) for name in rounds[0]})
        )
    )
