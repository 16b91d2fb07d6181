"""The monitor's CPU and bytes on a backlog: beside its peers, by form, and by the plant's size."""

import json
import subprocess
import time
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import sqlalchemy as sa
from common import servers
from load import PERIOD_S, Factory, FrameMessages, SampleMessages
from measuring import SPAWN, from_the_start, medians, report, resident_kb

from cutwatch.bus.lag import Lag
from cutwatch.processors.monitor.service import Monitor
from cutwatch.store.redis.cache import Cache
from cutwatch.store.redis.held_limits import HeldLimits
from cutwatch.store.sql import tables
from cutwatch.store.sql.database import Database

# Each engine, and the share of the backlog that it is given.
QUICK_ENGINES = {"consume_only": 1.0, "consume_tuned": 1.0, "plain_loop": 1.0}
# These run in the first round only, or they alone would take minutes.
SLOW_ENGINES = {"bytewax": 0.4, "quix_streams": 0.3, "faust": 0.04}
# Kafka Streams, with a cached, logged store and with state on the heap: the names of its figures.
STREAMS_ENGINES = {"store": "kafka_streams", "heap": "kafka_streams_heap"}
HERE = Path(__file__).parent
FORMS = {
    "frames_of_1": FrameMessages,
    "frames_of_12": partial(FrameMessages, samples=12),
    "release_0_1_samples": SampleMessages,
}
# A backlog's machines, and the samples of each.
CPU_BACKLOG = (100, 15_000)
SCALE_BACKLOGS = ((100, 30_000), (1000, 4400), (10_000, 2600))
ARCHIVE_BACKLOG = (1000, 2500)
CPU_ROUNDS = 3


def drain(kafka, redis, total, results):
    """The shipped monitor on a backlog: CPU microseconds a message, and its memory at the end."""
    worker = Monitor(kafka, HeldLimits(Cache(redis, kafka.prefix)))
    worker.start()
    while not (done := worker.step()):
        pass
    marks = [(time.process_time(), done)]
    for goal in (total / 2, total):
        while done < goal:
            done += worker.step()
        marks.append((time.process_time(), done))
    kilobytes = resident_kb()
    # Closing writes the last checkpoint of every machine, which the whole cost includes.
    worker.close()
    start, half, end, closed = np.array([*marks, (time.process_time(), done)])
    spans = {"whole": closed - start, "first_half": half - start, "second_half": end - half}
    results.put(({name: cpu / count * 1e6 for name, (cpu, count) in spans.items()}, kilobytes))


@contextmanager
def backlog(machines, ticks, form=FrameMessages):
    """A site, its Kafka, its Redis, and what was published there. One part in ten is faulty."""
    with servers() as (site, kafka, redis):
        factory = Factory(site, kafka, redis, machines, faulty_every=10)
        yield site, kafka, redis, factory.publish(ticks, live=False, form=form)


def monitor_cost(kafka, redis, sent):
    """As `drain` gives it, but for a sample, and in a fresh process."""
    results = SPAWN.Queue()
    process = SPAWN.Process(target=drain, args=(kafka, redis, sent.messages, results))
    process.start()
    costs, kilobytes = results.get(timeout=300)
    process.join()
    return {name: sent.a_sample(cost) for name, cost in costs.items()} | {"kb": kilobytes}


def peer_cost(command, kafka, sent, share=1.0):
    command = [*command, kafka.bootstrap, kafka.name("samples"), str(int(sent.messages * share))]
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=300)
    assert done.returncode == 0, done.stderr
    return sent.a_sample(float(done.stdout.split()[-1]))


def python_costs(peers_python, engines, kafka, sent):
    return {
        engine: peer_cost([peers_python, HERE / "peers.py", engine], kafka, sent, share)
        for engine, share in engines.items()
    }


def streams_costs(kafka, sent):
    built = HERE / "kafka_streams" / "target"
    java = ["java", "-XX:+UseParallelGC", "-Xms1g", "-cp", f"{built}/classes:{built}/libs/*"]
    java += ["Peer", HERE.parents[1] / "schemas" / "frame.avsc"]
    return {name: peer_cost([*java, form], kafka, sent) for form, name in STREAMS_ENGINES.items()}


def times_streams(costs, suffix=""):
    return {f"times_{x}{suffix}": costs[x] / costs["monitor"] for x in STREAMS_ENGINES.values()}


def cpu(peers_python):
    """The monitor and every peer on frames of one sample; it and Kafka Streams on those of 12."""
    rounds, slow = [], {}
    for _ in range(CPU_ROUNDS):
        with backlog(*CPU_BACKLOG) as (_, kafka, redis, sent):
            costs = {"monitor": monitor_cost(kafka, redis, sent)["whole"]}
            costs |= streams_costs(kafka, sent)
            costs |= python_costs(peers_python, QUICK_ENGINES, kafka, sent)
            slow = slow or report(
                "CPU us a sample", **python_costs(peers_python, SLOW_ENGINES, kafka, sent)
            )
        # The fastest in Python, as Kafka Streams has figures of its own.
        fastest = min(costs["plain_loop"], *slow.values())
        ratios = times_streams(costs) | {
            "times_fastest_peer": fastest / costs["monitor"],
            "over_consuming": costs["monitor"] / costs["consume_only"],
            "over_tuned_consuming": costs["monitor"] / costs["consume_tuned"],
        }
        report("CPU us a sample", **costs, **ratios)
        with backlog(*CPU_BACKLOG, FORMS["frames_of_12"]) as (_, kafka, redis, sent):
            costs = {"monitor": monitor_cost(kafka, redis, sent)["whole"]}
            costs |= streams_costs(kafka, sent)
        of_12 = times_streams(costs, "_on_12")
        report("CPU us a sample, in frames of 12", **costs, **of_12)
        rounds.append(ratios | of_12)
    return medians(rounds)


def forms():
    """The monitor's CPU a sample, and Kafka's bytes, with the same samples in each form."""
    rounds, sizes = [], {}
    for number in range(CPU_ROUNDS):
        costs = {}
        for name, form in FORMS.items():
            with backlog(*CPU_BACKLOG, form) as (_, kafka, redis, sent):
                costs[f"us_{name}"] = monitor_cost(kafka, redis, sent)["whole"]
                if not number:
                    sizes[f"kafka_bytes_{name}"] = log_bytes(kafka, sent.messages) / sent.samples
        rounds.append(report("monitor's CPU a sample", **costs))
    return medians(rounds) | report("bytes a sample", **sizes)


def log_bytes(kafka, messages):
    """The size of the samples topic: what a consumer receives, as Kafka sends its log unchanged.

    Fetches are large, because a batch that does not fit into one is partly sent twice.
    """
    received = []
    settings = {
        "max.partition.fetch.bytes": 50_000_000,
        "statistics.interval.ms": 100,
        "stats_cb": lambda text: received.append(json.loads(text)["rx_bytes"]),
    }
    with closing(from_the_start(kafka, "samples", **settings)) as consumer:
        while messages > 0:
            messages -= len(consumer.consume(10_000, 0.1))
        received.clear()
        while not received:
            consumer.poll(0.1)
    return received[-1]


def scale():
    """The cost in a backlog's second half: in the first, every machine builds its envelope."""
    found = []
    for machines, ticks in SCALE_BACKLOGS:
        with backlog(machines, ticks) as (_, kafka, redis, sent):
            found.append(report(f"{machines} machines", **monitor_cost(kafka, redis, sent)))
    few, many = found[0], found[-1]
    return {
        "cost_at_10000_over_100": many["second_half"] / few["second_half"],
        "kb_a_machine": (many["kb"] - few["kb"]) / (SCALE_BACKLOGS[-1][0] - SCALE_BACKLOGS[0][0]),
    }


def archive():
    """How many machines' cuts one `cutwatch process` takes in, and the room that they take."""
    with backlog(*ARCHIVE_BACKLOG) as (site, kafka, redis, sent):
        monitor_cost(kafka, redis, sent)
        with site.started("process"), Lag(kafka, "process") as lag:
            began = time.monotonic()
            lag.wait(patience_s=300)
            seconds = time.monotonic() - began
        sizes = archived_bytes(site)
    return report("archive", machines_archived=sent.samples * PERIOD_S / seconds, **sizes)


def archived_bytes(site):
    """For each archived sample: packed and, in PostgreSQL, with its table's pages and indexes."""
    table = tables.cut_samples
    sizes = {"database_bytes": sa.func.sum(sa.func.length(table.c.rows))}
    with Database(site.settings) as database, database.read() as connection:
        if connection.dialect.name == "postgresql":
            sizes["database_bytes_on_disk"] = sa.func.pg_total_relation_size(table.name)
        samples = connection.scalar(sa.select(sa.func.sum(table.c["count"])))
        return {name: connection.scalar(sa.select(size)) / samples for name, size in sizes.items()}
