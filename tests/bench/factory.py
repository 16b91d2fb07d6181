"""The monitor against its peers on real Apache Kafka. The last line printed is JSON.

    python factory.py PEERS_PYTHON [cpu] [forms] [latency] [scale] [archive] [stops] [soak]

The soak takes 20 minutes, and runs only if it is named.
"""

import json
import multiprocessing
import os
import resource
import statistics
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import sqlalchemy as sa
from common import CONFIGURED, cpu_s, servers
from confluent_kafka import OFFSET_BEGINNING, TopicPartition
from load import PERIOD_S, Factory, FrameMessages, SampleMessages, is_marked

from cutwatch.bus.codec import decode
from cutwatch.bus.frame_reader import HEADER, Frame
from cutwatch.bus.lag import Lag
from cutwatch.bus.sender import Sender
from cutwatch.model.alarm import Alarm
from cutwatch.processors.monitor.service import Monitor
from cutwatch.store.redis.cache import Cache
from cutwatch.store.redis.held_limits import HeldLimits
from cutwatch.store.sql import tables
from cutwatch.store.sql.database import Database

# Each engine, and the share of the backlog that it is given.
QUICK_ENGINES = {"consume_only": 1.0, "consume_tuned": 1.0, "plain_loop": 1.0}
# These run in the first round only, or they alone would take minutes.
SLOW_ENGINES = {"bytewax": 0.4, "quix_streams": 0.3, "faust": 0.04}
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
LIVE_ROUNDS = 3
LIVE_MACHINES, LIVE_S = 500, 20
# Larger plants are tried in turn, for less long, until one is too much.
LARGER_PLANTS, LARGER_S = (1000, 1500, 2000, 2500, 3000, 4000), 10
# Alarms from a live round's first seconds are left out: every machine builds its envelope then.
WARM_UP_S = 4
SOAK_MACHINES, SOAK_S = 200, 1200
SPAWN = multiprocessing.get_context("spawn")


def report(name, **figures):
    print(name, json.dumps({key: round(value, 3) for key, value in figures.items()}), flush=True)
    return figures


def resident_kb(pid="self"):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * resource.getpagesize() // 1024


def host_cpu_s():
    user, nice, system, _, _, *interrupts = Path("/proc/stat").read_text().split()[1:8]
    return sum(map(int, (user, nice, system, *interrupts))) / os.sysconf("SC_CLK_TCK")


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


def peer_costs(peers_python, engines, kafka, sent):
    costs = {}
    for engine, share in engines.items():
        command = [peers_python, Path(__file__).with_name("peers.py"), engine]
        command += [kafka.bootstrap, kafka.name("samples"), str(int(sent.messages * share))]
        done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=200)
        assert done.returncode == 0, done.stderr
        costs[engine] = sent.a_sample(float(done.stdout.split()[-1]))
    return costs


def cpu(peers_python):
    """The monitor and the peers on the same backlog, of frames of one sample."""
    rounds, slow = [], {}
    for _ in range(CPU_ROUNDS):
        with backlog(*CPU_BACKLOG) as (_, kafka, redis, sent):
            costs = {"monitor": monitor_cost(kafka, redis, sent)["whole"]}
            costs |= peer_costs(peers_python, QUICK_ENGINES, kafka, sent)
            slow = slow or report(
                "CPU us a sample", **peer_costs(peers_python, SLOW_ENGINES, kafka, sent)
            )
        fastest = min(costs["plain_loop"], *slow.values())
        ratios = {
            "times_fastest_peer": fastest / costs["monitor"],
            "over_consuming": costs["monitor"] / costs["consume_only"],
            "over_tuned_consuming": costs["monitor"] / costs["consume_tuned"],
        }
        report("CPU us a sample", **costs, **ratios)
        rounds.append(ratios)
    return medians(rounds)


def medians(rounds):
    return {name: statistics.median(each[name] for each in rounds) for name in rounds[0]}


def forms(_):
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


def from_the_start(kafka, topic, **settings):
    consumer, name = kafka.consumer("subscriber", **settings), kafka.name(topic)
    consumer.assign([TopicPartition(name, n, OFFSET_BEGINNING) for n in range(kafka.partitions)])
    return consumer


def run_monitor(kafka, redis, stop, ready):
    stopping = threading.Event()
    threading.Thread(target=lambda: (stop.wait(), stopping.set()), daemon=True).start()
    Monitor(kafka, HeldLimits(Cache(redis, kafka.prefix))).run(stopping, ready.set)


def run_relay(kafka, redis, stop, ready):
    """Consumes, and passes on the marked frames, with the monitor's client settings."""
    consumer, sender = kafka.consumer("monitor"), Sender(kafka)
    sender.connect("alarms")
    consumer.subscribe([kafka.name("samples")], on_assign=lambda *_: ready.set())
    while not stop.is_set():
        if (first := consumer.poll(0.05)) is not None:
            for message in (first, *consumer.consume(2000, 0)):
                if is_marked(value := message.value()):
                    sender.send("alarms", message.key().decode(), [value])
    consumer.close()


def subscribe(kafka, stop, ready, results):
    """When each alarm's sample was due, and when the alarm arrived."""
    consumer = from_the_start(kafka, "alarms")
    consumer.poll(1)
    ready.set()
    arrivals = []
    while not stop.is_set():
        if (message := consumer.poll(0.1)) is not None:
            arrivals.append((message.value(), time.time()))
    times = []
    for value, arrived in arrivals:
        if value.startswith(HEADER):
            times.append((decode(value, Frame).sent, arrived))
        elif (alarm := decode(value, Alarm)).category == "cut" and not alarm.escalated:
            times.append((alarm.time.timestamp(), arrived))
    results.put(times)


@contextmanager
def running(target, *arguments, results=()):
    stop, ready = SPAWN.Event(), SPAWN.Event()
    process = SPAWN.Process(target=target, args=(*arguments, stop, ready, *results))
    process.start()
    try:
        assert ready.wait(120)
        yield process
    finally:
        stop.set()


def live(worker, machines, seconds):
    """Each alarm's delay in ms. Every second part is faulty, so there are enough for a p99."""
    with servers() as (site, kafka, redis):
        factory = Factory(site, kafka, redis, machines, faulty_every=2)
        results = SPAWN.Queue()
        with running(worker, kafka, redis) as process, running(subscribe, kafka, results=[results]):
            began, used, own = time.time(), cpu_s(process.pid), time.process_time()
            host = host_cpu_s()
            sent = factory.publish(int(seconds / PERIOD_S), live=True)
            elapsed = time.time() - began
            shares = {
                "worker_cores": cpu_s(process.pid) - used,
                "adapter_cores": time.process_time() - own,
                "host_cores": host_cpu_s() - host,
            }
            time.sleep(2)
        due, arrived = np.array(results.get()).T
        process.join()
    delays = (arrived - due)[due > began + WARM_UP_S] * 1000
    report(
        f"{worker.__name__}, {machines} machines",
        alarms=len(delays),
        p50_ms=np.median(delays),
        p99_ms=np.quantile(delays, 0.99),
        adapter_latest_ms=sent.latest_s * 1000,
        **{name: value / elapsed for name, value in shares.items()},
    )
    return delays


def latency(_):
    """Alarms' delays, and the most machines at which their median is within a sample period."""
    workers = (run_relay, run_monitor)
    rounds = [
        [live(worker, LIVE_MACHINES, LIVE_S) for worker in workers] for _ in range(LIVE_ROUNDS)
    ]
    relay, ours = (np.concatenate(runs) for runs in zip(*rounds, strict=True))
    relay_p99, p99 = np.quantile(relay, 0.99), np.quantile(ours, 0.99)
    report("all rounds", alarms=len(ours), relay_p50_ms=np.median(relay), p50_ms=np.median(ours))
    held = LIVE_MACHINES if np.median(ours) <= PERIOD_S * 1000 else 0
    for machines in LARGER_PLANTS if held else ():
        if np.median(live(run_monitor, machines, LARGER_S)) > PERIOD_S * 1000:
            break
        held = machines
    figures = {"p99_ms": p99, "relay_p99_ms": relay_p99, "p99_over_relay": p99 / relay_p99}
    return figures | {"machines": held}


def scale(_):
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


def archive(_):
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


def stops(_):
    # It builds on this file's relay.
    from stops import measure

    return measure()


def soak(_):
    with servers() as (site, kafka, redis):
        factory = Factory(site, kafka, redis, SOAK_MACHINES, faulty_every=10)
        with running(run_monitor, kafka, redis) as process:
            adapter = threading.Thread(target=factory.publish, args=(int(SOAK_S / PERIOD_S), True))
            adapter.start()
            sizes = []
            for _ in range(SOAK_S // 60):
                time.sleep(60)
                sizes.append(resident_kb(process.pid) // 1024)
            adapter.join()
        process.join()
    print("resident MB each minute:", sizes)
    return {"soak_growth_mb": sizes[-1] - sizes[1]}


if __name__ == "__main__":
    if not CONFIGURED["kafka"]:
        sys.exit("This needs Apache Kafka: use `make bench`, or set CUTWATCH_KAFKA.")
    figures = {}
    for name in sys.argv[2:] or ("cpu", "forms", "latency", "scale", "archive", "stops"):
        figures |= globals()[name](sys.argv[1])
    print(json.dumps({name: round(value, 2) for name, value in figures.items()}))
